//! Patterns as documents write them, in the syntax that the validator reads.

use std::collections::HashMap;

use serde_json::json;

use crate::{contract::validator, text::shorten};

/// The patterns that have been read, so that each is read once.
#[derive(Default)]
pub struct Patterns(HashMap<String, Option<String>>);

impl Patterns {
    pub fn read(&mut self, pattern: &str) -> Result<String, String> {
        let read = self.0.entry(pattern.into()).or_insert_with(|| {
            [pattern.to_owned(), as_ecma(pattern)].into_iter().find(|each| validator(&json!({"pattern": each})).is_ok())
        });
        read.clone()
            .ok_or_else(|| format!("`{}` is not a regular expression that Strait can run", shorten(pattern, 80)))
    }
}

/// Documents are generated from Go, Ruby, Python and Java, and carry those languages' spellings.
fn as_ecma(pattern: &str) -> String {
    if let Some(rest) = pattern.strip_prefix("(?i)") {
        return format!("(?i:{})", as_ecma(rest));
    }
    let pattern = without_vast_counts(&pattern.replace("(?P<", "(?<"));
    let (mut out, mut chars, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    let mut after_class_escape = false;
    while let Some(char) = chars.next() {
        let follows_class_escape = std::mem::take(&mut after_class_escape);
        match char {
            '\\' => match chars.next() {
                Some('A') => out.push('^'),
                Some('z' | 'Z') => out.push('$'),
                Some(next)
                    if next.is_ascii_alphanumeric()
                        || "^$\\.*+?()[]{}|/".contains(next)
                        || (in_class && next == '-') =>
                {
                    after_class_escape = "dDwWsS".contains(next);
                    out.extend(['\\', next]);
                }
                next => out.push(next.unwrap_or('\\')),
            },
            '-' if in_class && follows_class_escape => out.push_str("\\-"),
            '[' if in_class && chars.peek() != Some(&':') => out.push_str("\\["),
            '[' | ']' if in_class == (char == ']') => {
                in_class = !in_class;
                out.push(char);
            }
            '{' if !in_class
                && !out.ends_with("\\p")
                && !out.ends_with("\\P")
                && !chars.peek().is_some_and(char::is_ascii_digit) =>
            {
                out.push_str("\\{");
            }
            '}' if !in_class && out.rfind('{').is_none_or(|at| out[..at].ends_with('\\')) => out.push_str("\\}"),
            _ => out.push(char),
        }
    }
    out
}

/// No message is ten million characters long, so `{0,2147483648}` means `{0,}`.
fn without_vast_counts(pattern: &str) -> String {
    regex::regex!(r"(\{[0-9]+,)[1-9][0-9]{7,}\}").replace_all(pattern, "$1}").into()
}
