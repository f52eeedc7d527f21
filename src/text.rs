//! Small operations on text that several modules need.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use sha2::{Digest, Sha256};

/// What is percent-encoded in a part of a URL: all but RFC 3986's unreserved characters.
pub const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// At most `limit` characters, ending in an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The known name that `name` is most likely a typo of.
pub fn near_miss<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name = shorten(name, 200).to_lowercase();
    let distances = known.into_iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= (name.chars().count() / 3).max(1)).then_some(nearest)
}

/// One line with no control characters, so that text from a document cannot drive a terminal or end a YAML comment.
pub fn one_line(text: &str) -> String {
    let is_break = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || ('\u{202a}'..='\u{202e}').contains(&c)
            || ('\u{2066}'..='\u{2069}').contains(&c)
    };
    text.split(is_break).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Writes each character that a reader could not see, or that could drive a terminal, as a JSON escape.
/// U+FE0F stays, as it is a part of many emoji.
pub fn escape_invisible(text: &str) -> String {
    let escape =
        |found: &regex::Captures<'_>| found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    regex::regex!(r"[[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]--\u{fe0f}]")
        .replace_all(text, escape)
        .into()
}

/// A path template without the query or fragment that some documents write into it.
pub fn without_query(template: &str) -> &str {
    template.split(['?', '#']).next().unwrap_or_default()
}

/// A path template with `mark` in place of each variable.
pub fn without_variables(path: &str, mark: &str) -> String {
    Vec::from_iter(path.split(['{', '}']).step_by(2)).join(mark)
}

/// Text as it is, and any other value as JSON.
pub fn of_value(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, &'static str> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, _, true) => Err("it is not UTF-8 text; save it as UTF-8"),
    }
}

/// In lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Whether text fits a pattern in which `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut inner) = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail)) else { return false };
    for piece in middle.split('*') {
        let Some((_, after)) = inner.split_once(piece) else { return false };
        inner = after;
    }
    true
}
