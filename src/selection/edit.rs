//! Changes to a selection's text that leave its comments, order and line ends as they are.

use super::{At, Positions};

/// Appends tools, each given as block YAML that starts in the first column, to the `tools` of a selection.
pub fn append_tools(text: &str, tools: &str) -> Result<String, String> {
    const FLOW: &str = "its `tools` are written in braces; write them in block style, one key to a line";
    let positions = Positions::new(text);
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let starts_line = |at: usize| text[line_start(at)..at].trim().is_empty();
    let top = positions.keys_under(&At::default());
    if text.trim_start().starts_with('{') || !top.iter().all(|key| starts_line(key.start)) {
        return Err(FLOW.into());
    }
    let margin = top.first().map_or("", |key| &text[line_start(key.start)..key.start]);
    let heading = positions.exact(&At::top("tools")).map(|spans| spans.key.clone());
    let existing = positions.keys_under(&At::top("tools"));
    let indent = match existing.first() {
        Some(first)
            if starts_line(first.start)
                && !text[heading.clone().unwrap_or_default().end..first.start].lines().any(opens_flow) =>
        {
            text[line_start(first.start)..first.start].to_owned()
        }
        Some(_) => return Err(FLOW.into()),
        None => format!("{margin}  "),
    };

    // The new tools go after the last line that belongs to `tools`: a comment at the margin introduces the next key.
    let from = heading.as_ref().or(top.last()).map_or(0, |key| key.start);
    let until = top.iter().find(|key| key.start > from).map_or(text.len(), |key| line_start(key.start));
    let mut end = line_end(from);
    let mut at = end;
    for line in text[end.min(until)..until].split_inclusive('\n') {
        at += line.len();
        let content = line.strip_prefix(margin).unwrap_or(line);
        if !line.trim().is_empty() && !content.starts_with('#') && !line.starts_with("...") {
            end = at;
        }
    }

    let mut head = text[..end].to_owned();
    if let Some(key) = heading.as_ref().filter(|_| existing.is_empty()) {
        // `tools: {}` and `tools: null` become `tools:`, and keep any comment.
        let line = text[key.end..].lines().next().unwrap_or_default();
        let value = line.find(" #").map_or(line, |comment| &line[..comment]);
        head.replace_range(key.end..key.end + value.trim_end().len(), ":");
    }
    let mut added = String::from(if head.ends_with('\n') { "" } else { "\n" });
    match heading {
        None => added += &format!("\n{margin}tools:\n"),
        Some(_) if !existing.is_empty() => added += "\n",
        Some(_) => {}
    }
    for line in tools.lines() {
        added += &if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") };
    }
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(head + &added.replace('\n', line_break) + &text[end..])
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

fn opens_flow(line: &str) -> bool {
    line.trim_start_matches([':', ' ']).starts_with('{')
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
