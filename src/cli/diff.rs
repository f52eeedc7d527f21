use std::path::PathBuf;

use anyhow::Context;

use super::{Outcome, Shell, print};
use crate::{
    contract::Dialect,
    review::{self, Lock},
};

/// Compare a selection with its lock
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait diff selections/shop.yaml\n  strait diff selections/shop.yaml --format md >> CHANGELOG.md"
)]
pub struct Diff {
    selection: PathBuf,
    /// Another lock to compare with, such as the main branch's
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    format: DiffFormat,
}

#[derive(clap::Args)]
pub struct DiffFormat {
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "markdown")]
    Md,
    Json,
}

impl DiffFormat {
    pub fn is_json(&self) -> bool {
        self.json || self.format == Format::Json
    }

    pub fn show(&self, diff: &review::Diff) -> String {
        match self.format {
            _ if self.is_json() => format!("{:#}", serde_json::json!(diff)),
            Format::Md => diff.markdown(),
            _ => diff.text(),
        }
    }
}

impl Diff {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let (source, catalog) = shell.compile(&self.selection, Dialect::Mcp)?;
        let path = self.lock.unwrap_or_else(|| Lock::path_of(&self.selection));
        let locked =
            Lock::read(&path)?.with_context(|| format!("there is no {}; `strait lock` writes it", path.display()))?;
        print(self.format.show(&review::diff(&locked, &Lock::new(&catalog, &source.text))))
    }
}
