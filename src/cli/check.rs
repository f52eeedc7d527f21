use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use futures::FutureExt;
use serde_json::json;

use super::{Outcome, Reported, Shell, block_on, count, flags::DialectFlag, print};
use crate::{
    author::load::SelectionFile,
    contract::Catalog,
    review,
    selection::{At, Code, Diagnostics, Severity},
};

/// Compile and lint selections; needs no secret, and no network unless --live
#[derive(clap::Args)]
#[command(after_help = "Example:\n  strait check selections/*.yaml --deny-warnings")]
pub struct Check {
    #[arg(required = true)]
    selections: Vec<PathBuf>,
    /// Fail unless each selection equals its lock
    #[arg(long, env = "STRAIT_LOCKED", value_parser = clap::builder::BoolishValueParser::new())]
    locked: bool,
    /// Fetch spec.url, and fail if it has changed in anything that a tool uses
    #[arg(long)]
    live: bool,
    /// Print the diagnostics as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialect: DialectFlag,
}

impl Check {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let (mut passed, mut diagnostics) = (true, Vec::new());
        let mut first_files = HashMap::new();
        for path in &self.selections {
            let mut source = match SelectionFile::open(path) {
                Ok(source) => source,
                Err(error) => {
                    super::log::fail(&error);
                    let mut fault = Diagnostics::default();
                    fault.add(Code::UnreadableFile, &At::default(), error.to_string(), "name a selection file");
                    diagnostics
                        .extend(fault.locate(&path.to_string_lossy(), "").iter().map(|diagnostic| json!(diagnostic)));
                    passed = false;
                    continue;
                }
            };
            let catalog = source.compile(self.dialect.dialect);
            if let Some(catalog) = &catalog {
                crate::compile::review(catalog, &mut source.diagnostics);
                check_names(catalog, path, &mut first_files, &mut source.diagnostics);
                if self.locked
                    && let Some(note) = review::check_locked(&mut source, catalog)
                {
                    super::log::say(note);
                }
                if self.live {
                    block_on(review::check_live(&mut source, catalog).map(Ok))?;
                }
            }
            if self.json {
                diagnostics.extend(source.located().iter().map(|diagnostic| json!(diagnostic)));
            } else {
                let _ = shell.report(&source);
                let verdict = catalog.filter(|_| source.diagnostics.errors() == 0).map_or_else(
                    || count(source.diagnostics.errors(), "error"),
                    |catalog| count(catalog.tools.len(), "tool"),
                );
                print(format_args!(
                    "{}: {verdict}, {}",
                    path.display(),
                    count(source.diagnostics.count(Severity::Warning), "warning")
                ))?;
            }
            passed &= shell.passes(&source);
        }
        if self.json {
            print(format_args!("{:#}", json!({"ok": passed, "diagnostics": diagnostics})))?;
        }
        if passed { Ok(()) } else { Err(Reported.into()) }
    }
}

/// Warns of each tool whose name an earlier selection has. `first_files` holds the file that had each name first.
fn check_names(
    catalog: &Catalog,
    path: &Path,
    first_files: &mut HashMap<String, PathBuf>,
    diagnostics: &mut Diagnostics,
) {
    for name in catalog.tools.keys() {
        let Some(first) = first_files.get(name) else {
            first_files.insert(name.clone(), path.into());
            continue;
        };
        let message = format!("{} also has a tool `{name}`, so one server cannot serve both", first.display());
        let fix = "rename one, or check apart the selections that are served apart";
        diagnostics.add_key(Code::DuplicateTool, &At::top("tools").key(name), message, fix);
    }
}
