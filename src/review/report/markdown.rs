//! The report for a pull request.

use super::{content::Report, sheet::Sheet};
use crate::review::{Accounted, Status, escape::markdown_text};

/// A longer list is folded, so that a pull request stays readable.
const MOST_UNFOLDED: usize = 25;

fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = rows.into_iter().map(|row| format!("| {} |\n", row.map(|cell| markdown_text(&cell)).join(" | ")));
    format!("| {} |\n|{}\n{}", heading.join(" | "), "---|".repeat(N), rows.collect::<String>())
}

/// Nothing, if the section has no entries.
fn section(title: &str, entries: usize, body: &str) -> String {
    if entries == 0 {
        String::new()
    } else if entries > MOST_UNFOLDED {
        format!("\n## {title}\n\n<details><summary>Show all {entries}</summary>\n\n{body}\n</details>\n")
    } else {
        format!("\n## {title}\n\n{body}")
    }
}

fn operations<'a>(title: &str, all: impl IntoIterator<Item = &'a Accounted>) -> String {
    let row = |each: &Accounted| {
        let flags = Vec::from_iter(each.evidence.iter().map(|(flag, why)| format!("{flag} ({why})"))).join("; ");
        [each.operation.clone(), each.risk.to_string(), flags, each.reason.clone().unwrap_or(each.summary.clone())]
    };
    let rows = Vec::from_iter(all.into_iter().map(row));
    section(title, rows.len(), &table(["Operation", "Risk", "Flags", "Reason or summary"], rows))
}

fn sheet(tool: &Sheet) -> String {
    let (name, purpose) = (markdown_text(&tool.name), markdown_text(&tool.description));
    let mut text = format!("### {name}\n\n| Purpose | {purpose} |\n|---|---|\n");
    for (heading, lines) in tool.rows() {
        let cell = Vec::from_iter(lines.iter().map(|line| markdown_text(line))).join("<br>");
        text += &format!("| {heading} | {cell} |\n");
    }
    text
}

impl Report {
    pub fn markdown(&self) -> String {
        let (unflagged, flagged): (Vec<_>, Vec<_>) =
            self.with(Status::Unreviewed).partition(|each| each.flags.is_empty());
        let warnings =
            self.warnings.iter().map(|each| [each.code.clone(), each.line.to_string(), each.message.clone()]);
        let shortfalls = self.shortfalls();
        let limits: String = self.limits.iter().map(|line| format!("- {}\n", markdown_text(line))).collect();
        let rollback: String = self.rollback.iter().map(|line| format!("- {line}\n")).collect();
        let parts = [
            format!("# Review of {}\n\n{}\n\n", markdown_text(&self.name), self.headline()),
            table(["Fact", "Value"], self.facts().into_iter().map(|(name, value)| [name.into(), value])),
            operations("Flagged, and not reviewed", flagged),
            section("Warnings", self.warnings.len(), &table(["Code", "Line", "Message"], warnings)),
            operations("Exposed", self.with(Status::Exposed)),
            operations("Read by the server alone", self.with(Status::Lookup)),
            operations("Excluded", self.with(Status::Excluded)),
            operations("Not reviewed", unflagged),
            section("Tools", self.tools.len(), &Vec::from_iter(self.tools.iter().map(sheet)).join("\n")),
            section("Tests that did not pass or run", shortfalls.len(), &table(["Tool", "Case", "Why"], shortfalls)),
            section("Known limits", 1, &limits),
            section("How to roll back", 1, &rollback),
        ];
        parts.concat().trim_end().into()
    }
}
