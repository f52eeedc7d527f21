//! Escapes text from a document or a selection, for Markdown that a pull request will show.

use crate::text::escape_invisible;

/// Text that a renderer shows as it is: no markup, link, image, mention or table cell can start in it.
pub fn markdown_text(text: &str) -> String {
    let text = escape_invisible(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut written = String::new();
    let mut code_end = 0;
    for (at, char) in text.char_indices() {
        if at < code_end {
            continue;
        }
        if !written.ends_with('`')
            && let Some(name) = leading_code(&text[at..])
        {
            written += &format!("`{name}`");
            code_end = at + name.len() + 2;
            continue;
        }
        let (before, after) = (&text[..at], &text[at + char.len_utf8()..]);
        let is_in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match char {
            '<' => written += "&lt;",
            '>' => written += "&gt;",
            '&' => written += "&amp;",
            // Mentions and bare addresses are found after escapes are undone, so an empty comment splits them.
            '@' | '#' if after.starts_with(char::is_alphanumeric) => written += &format!("{char}<!-- -->"),
            ':' if after.starts_with("//") => written += ":<!-- -->",
            '.' if before.to_lowercase().ends_with("www") => written += "<!-- -->.",
            '_' if is_in_word => written.push(char),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => written.extend(['\\', char]),
            '-' | '+' | '=' if at == 0 => written.extend(['\\', char]),
            _ => written.push(char),
        }
    }
    written
}

/// The plain name between backticks that the text starts with. It is safe to leave as code.
fn leading_code(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('`')?.split_once('`')?;
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_./{}-".contains(c));
    is_plain.then_some(name)
}
