//! `strait diff`: shows how a selection differs from its lock.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Context;

use super::{
    log::say,
    output::{count, print},
    shell::Shell,
};
use crate::{
    contract::Dialect,
    review::{self, Class, Lock},
};

/// Compare a selection with its lock
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait diff selections/shop.yaml\n  strait diff selections/shop.yaml --format md >> CHANGELOG.md\n  strait diff selections/shop.yaml --lock main.lock --fail-on authority"
)]
pub struct DiffCommand {
    selection: PathBuf,
    /// Another lock to compare with, such as the main branch's
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Exit with status 1 if there is a change of this class; it repeats
    #[arg(long, value_enum, value_name = "CLASS", value_delimiter = ',')]
    fail_on: Vec<Class>,
    #[command(flatten)]
    format: DiffFormat,
}

/// The flags that say how to print a diff.
#[derive(clap::Args)]
pub struct DiffFormat {
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: DiffStyle,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DiffStyle {
    Text,
    #[value(alias = "markdown")]
    Md,
    Json,
}

impl DiffFormat {
    pub fn is_json(&self) -> bool {
        self.json || self.format == DiffStyle::Json
    }

    pub fn show(&self, diff: &review::Diff) -> String {
        let style = if self.json { DiffStyle::Json } else { self.format };
        match style {
            DiffStyle::Json => format!("{:#}", serde_json::json!(diff)),
            DiffStyle::Md => diff.markdown(),
            DiffStyle::Text => diff.text(),
        }
    }
}

impl DiffCommand {
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let (source, catalog) = shell.compile(&self.selection, Dialect::Mcp)?;
        let path = self.lock.unwrap_or_else(|| Lock::path_of(&self.selection));
        let locked =
            Lock::read(&path)?.with_context(|| format!("there is no {}; `strait lock` writes it", path.display()))?;
        let now = Lock::in_format(locked.format, &catalog, &source.text);
        let diff = review::diff(&locked, &now);
        if let Some(note) = locked.format_note(&path) {
            say(note);
        }
        if diff.changes.is_empty() && now != locked {
            say("note: the lock is written differently now, so `--locked` refuses it; `strait lock` writes it anew");
        }
        print(self.format.show(&diff))?;

        let mut refused = Vec::new();
        for class in BTreeSet::from_iter(self.fail_on) {
            let number = diff.changes.iter().filter(|change| change.class == class).count();
            if number > 0 {
                refused.push(count(number, &format!("{class} change")));
            }
        }
        anyhow::ensure!(refused.is_empty(), "--fail-on found {}", refused.join(" and "));
        Ok(())
    }
}
