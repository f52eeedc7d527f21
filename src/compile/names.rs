//! Names that every client takes, derived from those of a document.

use heck::ToSnakeCase;

pub const MAX_NAME: usize = 64;

fn is_name(name: &str, first: fn(char) -> bool, rest: fn(char) -> bool) -> bool {
    name.len() <= MAX_NAME && name.starts_with(first) && name.chars().all(rest)
}

pub fn is_tool_name(name: &str) -> bool {
    is_name(name, |c| c.is_ascii_lowercase(), |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

pub fn is_argument_name(name: &str) -> bool {
    is_name(name, |c| c.is_ascii_alphabetic() || c == '_', |c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn argument_name(wire: &str) -> String {
    if is_argument_name(wire) {
        return wire.into();
    }
    let spelt = wire.replace("<=", " lte ").replace(">=", " gte ").replace('<', " lt ").replace('>', " gt ");
    let words: Vec<_> = spelt.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, if name.is_empty() { "arg" } else { "arg_" });
    }
    name.truncate(MAX_NAME);
    name
}

/// The words of any text in `snake_case`, with only ASCII letters and digits.
pub fn snake_case(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case()
}

/// The name itself, or with the lowest number that makes it free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let cut = |suffix: String| format!("{}{suffix}", &name[..name.len().min(MAX_NAME - suffix.len())]);
    let numbered = (2..).map(|number| cut(format!("_{number}")));
    [cut(String::new())].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
