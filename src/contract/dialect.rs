//! What each family of clients accepts in a tool definition. The sources are listed in `docs/clients.md`.

use serde_json::Value;

use super::STANDARD_FORMATS;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// JSON Schema 2020-12 that every MCP client takes
    #[default]
    Mcp,
    /// OpenAI's strict mode
    Openai,
    /// Anthropic's strict tool use
    Anthropic,
    /// Gemini's function declarations
    Gemini,
}

impl Dialect {
    /// Whether a limit can be stated as this keyword. If not, it moves into the description.
    pub(super) fn takes(self, keyword: &str, value: &Value) -> bool {
        let text = value.as_str().unwrap_or_default();
        match (self, keyword) {
            (_, "format") if !STANDARD_FORMATS.contains(&text) => false,
            (_, "pattern") if !is_portable(text) => false,
            (Self::Mcp, _) => true,
            (Self::Openai | Self::Anthropic | Self::Gemini, "pattern") => !needs_backtracking(text),
            (Self::Openai, "format") => !text.starts_with("uri"),
            (Self::Openai, _) => matches!(
                keyword,
                "enum"
                    | "minimum"
                    | "maximum"
                    | "exclusiveMinimum"
                    | "exclusiveMaximum"
                    | "multipleOf"
                    | "minItems"
                    | "maxItems"
            ),
            (Self::Anthropic, "format") => text != "uri-reference",
            (Self::Anthropic, "minItems") => value == 1,
            (Self::Anthropic, "enum") => all(value, |member| !member.is_array() && !member.is_object()),
            (Self::Anthropic, _) => false,
            (Self::Gemini, "format") => text == "date-time",
            (Self::Gemini, "enum") => all(value, |member| member.as_str().is_some_and(|text| !text.is_empty())),
            (Self::Gemini, _) => {
                matches!(keyword, "minimum" | "maximum" | "minLength" | "maxLength" | "minItems" | "maxItems")
            }
        }
    }

    /// Strict modes have no open objects, so maps travel as JSON text there.
    pub(super) fn is_strict(self) -> bool {
        self != Self::Mcp
    }
}

fn all(list: &Value, test: impl Fn(&Value) -> bool) -> bool {
    list.as_array().is_some_and(|members| members.iter().all(test))
}

fn needs_backtracking(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!", "\\b", "\\B", "\\1", "\\2", "\\k"].iter().any(|mark| pattern.contains(mark))
}

/// Whether the pattern means the same to JavaScript, with its `u` flag, and to Python. A client that cannot compile one
/// pattern may refuse every tool, so anything doubtful is left to the contract.
fn is_portable(pattern: &str) -> bool {
    let chars: Vec<char> = pattern.chars().collect();
    let mut at = 0;
    let mut in_class = false;
    while let Some(&char) = chars.get(at) {
        let next = |ahead: usize| chars.get(at + ahead).copied().unwrap_or('\0');
        match char {
            '\\' if is_portable_escape(&chars, at, in_class) => at += 1,
            '\\' => return false,
            '[' if in_class && next(1) == ':' => return false,
            '[' => in_class = true,
            ']' if in_class => in_class = false,
            _ if in_class => {}
            // Flags and named groups are spelt differently in the two languages.
            '(' if next(1) == '?' && !":=!".contains(next(2)) && !(next(2) == '<' && "=!".contains(next(3))) => {
                return false;
            }
            '*' | '+' | '?' if next(1) == '+' => return false,
            // A brace must open a count, such as `{1,64}`.
            '{' => match chars[at + 1..].iter().position(|char| !char.is_ascii_digit() && *char != ',') {
                Some(digits) if next(1).is_ascii_digit() && next(digits + 1) == '}' => at += digits + 1,
                _ => return false,
            },
            '}' | ']' => return false,
            _ => {}
        }
        at += 1;
    }
    true
}

/// Judges the escape whose backslash is at `at`. `in_class` says that it stands between square brackets.
fn is_portable_escape(chars: &[char], at: usize, in_class: bool) -> bool {
    let next = |ahead: usize| chars.get(at + ahead).copied().unwrap_or('\0');
    let escaped = next(1);
    if "dDwWsS".contains(escaped) {
        // A set such as `\w` cannot be either end of a range.
        let starts_range = next(2) == '-' && next(3) != ']';
        let ends_range = at > 1 && chars[at - 1] == '-' && chars[at - 2] != '[';
        return !(in_class && (starts_range || ends_range));
    }
    if "xu".contains(escaped) {
        return next(2) != '{';
    }
    "^$\\.*+?()[]{}|/bBtnrfv123456789".contains(escaped) || (in_class && escaped == '-')
}

#[cfg(test)]
mod tests {
    use super::is_portable;

    #[test]
    fn only_patterns_that_every_client_compiles_are_portable() {
        for pattern in [r"^[\w\-.]{1,64}$", r"^(?!x)(?:a|b)+\d{2}$", r"[a-z\d-]\/"] {
            assert!(is_portable(pattern), "{pattern}");
        }
        for pattern in [r"(?i)a", r"\Aa\z", r"\p{L}", r"a\-b", r"[\w-.]", r"[[:alpha:]]", r"{id}", r"(?P<x>a)"] {
            assert!(!is_portable(pattern), "{pattern}");
        }
    }
}
