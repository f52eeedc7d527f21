//! The report for a pull request.

use super::Report;
use crate::{
    review::{Accounted, Status},
    text::escape_invisible,
};

/// Text that a renderer shows as it is: no markup, link, image, mention or table cell can start in it.
pub fn markdown_text(text: &str) -> String {
    let text = escape_invisible(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let (mut written, mut done) = (String::new(), 0);
    for (at, char) in text.char_indices() {
        // A plain name between backticks stays code.
        let is_plain =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_./{}-".contains(c));
        let code =
            text[at..].strip_prefix('`').and_then(|rest| rest.split_once('`')).map(|(name, _)| name).filter(is_plain);
        if let Some(name) = code.filter(|_| at >= done && !written.ends_with('`')) {
            (written, done) = (format!("{written}`{name}`"), at + name.len() + 2);
        }
        if at < done {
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

fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = rows.into_iter().map(|row| format!("| {} |\n", row.map(|cell| markdown_text(&cell)).join(" | ")));
    format!("| {} |\n|{}\n{}", heading.join(" | "), "---|".repeat(N), rows.collect::<String>())
}

fn operations<'a>(all: impl Iterator<Item = &'a Accounted>) -> String {
    let row = |each: &Accounted| {
        let flags = Vec::from_iter(each.evidence.iter().map(|(flag, why)| format!("{flag} ({why})"))).join("; ");
        [each.operation.clone(), each.risk.to_string(), flags, each.reason.clone().unwrap_or(each.summary.clone())]
    };
    table(["Operation", "Risk", "Flags", "Reason or summary"], all.map(row))
}

impl Report {
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# Review of {}\n\n{}\n", markdown_text(&self.name), self.headline())];
        parts.push(table(["Fact", "Value"], self.facts().into_iter().map(|(name, value)| [name.into(), value])));
        let mut section = |title: &str, count: usize, body: String| {
            // Long lists are folded, so that a pull request stays readable.
            let body = if count > 25 {
                format!("<details><summary>Show all {count}</summary>\n\n{body}\n</details>\n")
            } else {
                body
            };
            parts.extend((count > 0).then(|| format!("## {title}\n\n{body}")));
        };
        let unreviewed =
            |flagged: bool| self.with(Status::Unreviewed).filter(move |each| each.flags.is_empty() != flagged);
        section("Flagged, and not reviewed", unreviewed(true).count(), operations(unreviewed(true)));
        let warnings =
            self.warnings.iter().map(|each| [each.code.clone(), each.line.to_string(), each.message.clone()]);
        section("Warnings", self.warnings.len(), table(["Code", "Line", "Message"], warnings));
        for (title, status) in
            [("Exposed", Status::Exposed), ("Read by the server alone", Status::Lookup), ("Excluded", Status::Excluded)]
        {
            section(title, self.with(status).count(), operations(self.with(status)));
        }
        section("Not reviewed", unreviewed(false).count(), operations(unreviewed(false)));
        let sheet = |tool: &super::Sheet| {
            let rows = tool.rows().into_iter().map(|(name, lines)| {
                format!("| {name} | {} |\n", Vec::from_iter(lines.iter().map(|line| markdown_text(line))).join("<br>"))
            });
            format!(
                "### {}\n\n| Purpose | {} |\n|---|---|\n{}",
                markdown_text(&tool.name),
                markdown_text(&tool.description),
                rows.collect::<String>()
            )
        };
        section("Tools", self.tools.len(), Vec::from_iter(self.tools.iter().map(sheet)).join("\n"));
        let shortfalls = self.shortfalls();
        section("Tests that did not pass or run", shortfalls.len(), table(["Tool", "Case", "Why"], shortfalls));
        section("Known limits", 1, self.limits.iter().map(|line| format!("- {}\n", markdown_text(line))).collect());
        section("How to roll back", 1, self.rollback.iter().map(|line| format!("- {line}\n")).collect());
        parts.join("\n").trim_end().into()
    }
}
