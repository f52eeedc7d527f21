use std::path::PathBuf;

use serde::Serialize;

use super::{Outcome, Reported, Shell, count, print, table};
use crate::{
    author::draft::{draft, draft_risk},
    author::load::SelectionFile,
    compile::{Compiler, exclusion_of},
    contract::Risk,
    text::{one_line, shorten},
};

/// Find operations in the pinned document
#[derive(clap::Args)]
#[command(after_help = "Example:\n  strait ops selections/gitea.yaml create issue")]
pub struct Ops {
    selection: PathBuf,
    /// Words that must all be in the method, path, id, summary or tags
    words: Vec<String>,
    /// Print the operations as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Found {
    operation: String,
    id: Option<String>,
    risk: Risk,
    unsupported: Option<String>,
    summary: String,
    excluded: Option<String>,
}

impl Ops {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let mut source = SelectionFile::open(&self.selection)?;
        let found = source.with_compiler(|compiler| self.find(compiler));
        source.diagnostics.keep_errors();
        shell.report(&source)?;
        let found = found.ok_or(Reported)?;
        if self.json {
            return print(serde_json::to_string_pretty(&found)?);
        }
        let row = |each: &Found| {
            let unsupported = each.unsupported.as_ref().map(|why| format!("unsupported: {why}"));
            let note = unsupported
                .or(each.excluded.as_ref().map(|why| format!("excluded: {why}")))
                .unwrap_or(shorten(&each.summary, 70));
            [&each.operation, each.id.as_deref().unwrap_or("-"), &each.risk.to_string(), &note].map(one_line)
        };
        if !found.is_empty() {
            print(table(&found.iter().map(row).collect::<Vec<_>>()))?;
        }
        let next = if found.is_empty() {
            "try fewer words".into()
        } else {
            format!("next: strait add {} OPERATION", self.selection.display())
        };
        anstream::eprintln!("{}; {next}", count(found.len(), "operation"));
        Ok(())
    }

    fn find(&self, mut compiler: Compiler<'_, '_>) -> Vec<Found> {
        let (index, selection) = (compiler.index, compiler.selection);
        let words = self.words.join(" ").to_lowercase();
        index.unreadable.iter().for_each(|(path, why)| {
            anstream::eprintln!("warning: {}", one_line(&format!("{path} cannot be read: {why}")))
        });
        let found = index.entries.iter().filter_map(|entry| {
            let operation = index.operation(entry).ok();
            let (summary, tags) =
                operation.map(|operation| (operation.summary, operation.tags.join(" "))).unwrap_or_default();
            let text =
                format!("{} {} {summary} {tags}", entry.label, entry.id.as_deref().unwrap_or_default()).to_lowercase();
            words.split_whitespace().all(|word| text.contains(word)).then(|| Found {
                operation: entry.label.clone(),
                id: entry.id.clone(),
                risk: draft_risk(entry),
                unsupported: draft(&mut compiler, entry, |_| false).err(),
                summary: one_line(summary),
                excluded: exclusion_of(&selection.excluded, entry).map(|exclusion| exclusion.reason.clone()),
            })
        });
        found.collect()
    }
}
