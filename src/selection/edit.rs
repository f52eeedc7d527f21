//! Changes to a selection's text that leave its comments, order and line ends as they are.

use std::ops::Range;

use super::{At, Positions};

/// Appends tools, each given as block YAML that starts in the first column, to the `tools` of a selection.
pub fn append_tools(text: &str, tools: &str) -> Result<String, String> {
    let positions = Positions::new(text);
    let top_keys = positions.keys_under(&At::default());
    let heading = positions.exact(&At::top("tools")).map(|spans| spans.key.clone());
    let first_tool = positions.keys_under(&At::top("tools")).into_iter().next();
    if is_flow_style(text, &top_keys, heading.as_ref(), first_tool.as_ref()) {
        return Err("its `tools` are written in braces; write them in block style, one key to a line".into());
    }
    let margin = top_keys.first().map_or("", |key| before_on_line(text, key.start));
    let indent = match &first_tool {
        Some(tool) => before_on_line(text, tool.start).to_owned(),
        None => format!("{margin}  "),
    };
    let block_start = heading.as_ref().or(top_keys.last()).map_or(0, |key| key.start);
    let end = end_of_block(text, block_start, &top_keys, margin);

    let mut head = text[..end].to_owned();
    if let (Some(key), None) = (&heading, &first_tool) {
        // `tools: {}` and `tools: null` become `tools:`, and keep any comment.
        let line = text[key.end..].lines().next().unwrap_or_default();
        let value = line.find(" #").map_or(line, |comment| &line[..comment]);
        head.replace_range(key.end..key.end + value.trim_end().len(), ":");
    }
    let mut added = String::from(if head.ends_with('\n') { "" } else { "\n" });
    if heading.is_none() {
        added += &format!("\n{margin}tools:\n");
    } else if first_tool.is_some() {
        added += "\n";
    }
    for line in tools.lines() {
        added += &if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") };
    }
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(head + &added.replace('\n', line_break) + &text[end..])
}

/// Whether the file or its `tools` are written in braces, so that lines cannot be appended.
fn is_flow_style(
    text: &str,
    top_keys: &[Range<usize>],
    heading: Option<&Range<usize>>,
    first_tool: Option<&Range<usize>>,
) -> bool {
    let starts_line = |key: &Range<usize>| before_on_line(text, key.start).trim().is_empty();
    if text.trim_start().starts_with('{') || !top_keys.iter().all(starts_line) {
        return true;
    }
    let Some(tool) = first_tool else { return false };
    let opens_brace = |line: &str| line.trim_start_matches([':', ' ']).starts_with('{');
    !starts_line(tool) || text[heading.map_or(0, |key| key.end)..tool.start].lines().any(opens_brace)
}

/// The end of the last line under the top-level key at `start`. A comment at the margin belongs to the next key.
fn end_of_block(text: &str, start: usize, top_keys: &[Range<usize>], margin: &str) -> usize {
    let next_key = top_keys.iter().find(|key| key.start > start);
    let until = next_key.map_or(text.len(), |key| line_start(text, key.start));
    let mut end = text[start..].find('\n').map_or(text.len(), |offset| start + offset + 1);
    let mut at = end;
    for line in text[end.min(until)..until].split_inclusive('\n') {
        at += line.len();
        let content = line.strip_prefix(margin).unwrap_or(line);
        if !line.trim().is_empty() && !content.starts_with('#') && !line.starts_with("...") {
            end = at;
        }
    }
    end
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn before_on_line(text: &str, at: usize) -> &str {
    &text[line_start(text, at)..at]
}

/// Replaces one scalar. None if the result would not read back as intended, as with an anchor or a block scalar.
pub fn replace_scalar(text: &str, at: &At, value: &str) -> Option<String> {
    let span = Positions::new(text).exact(at)?.scalar.clone()?;
    let is_quoted = text[span.clone()].starts_with(['"', '\'']);
    let written = if is_quoted { serde_json::Value::from(value).to_string() } else { crate::yaml::scalar(value) };
    let edited = format!("{}{written}{}", &text[..span.start], &text[span.end..]);
    let mut intended = crate::yaml::parse(text).ok()?;
    *intended.pointer_mut(&format!("/{}", at.0.join("/")))? = value.into();
    (crate::yaml::parse(&edited).ok()? == intended).then_some(edited)
}

#[cfg(test)]
mod tests {

    use super::append_tools;

    #[test]
    fn tools_are_appended_whatever_the_layout() {
        let cases = [
            ("a: 1", "a: 1\n\ntools:\n  t:\n    x: 1\n"),
            ("tools: {}  # none\nb: 2\n", "tools:  # none\n  t:\n    x: 1\nb: 2\n"),
            (
                "tools:\r\n    s: {x: 0}\r\n\r\n# why\r\nb: 2\r\n",
                "tools:\r\n    s: {x: 0}\r\n\r\n    t:\r\n      x: 1\r\n\r\n# why\r\nb: 2\r\n",
            ),
            (
                "tools:\n  s:\n    x: 0\n    # y: 1\n...\n",
                "tools:\n  s:\n    x: 0\n    # y: 1\n\n  t:\n    x: 1\n...\n",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(append_tools(before, "t:\n  x: 1\n").unwrap(), after);
        }
    }

    #[test]
    fn flow_style_is_refused() {
        for text in ["{\n\"tools\": {}\n}", "tools: {s: {x: 0}}", "tools: {\n  s: 1\n}"] {
            assert!(append_tools(text, "t: 1\n").is_err(), "{text}");
        }
    }
}
