//! `strait test`: runs the derived tests and the fixtures against a mock.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::{
    files::replace,
    output::print,
    runtime::block_on,
    shell::{Reported, Shell},
};
use crate::{
    contract::Dialect,
    review::tested::{self, Tested, Verdict},
    verify::testing::{self, Fixture, Offline},
};

/// Test each contract through an MCP client against a mock; the real API is never called
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait test selections/shop.yaml\n  strait test selections/shop.yaml cases.yaml --junit results.xml"
)]
pub struct TestCommand {
    selection: PathBuf,
    /// Your own cases: files, or a folder [default: mcp-fixtures/NAME.yaml beside the selection's folder, if it exists]
    fixtures: Vec<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print every case as JSON
    #[arg(long)]
    json: bool,
}

/// Of a folder, the file with the selection's name, or else every YAML file.
pub(super) fn fixtures(selection: &Path, given: &[PathBuf]) -> anyhow::Result<Vec<Fixture>> {
    let usual = Fixture::usual_path(selection);
    let mut files = Vec::new();
    if given.is_empty() && usual.is_file() {
        files.push(usual.clone());
    }
    for path in given {
        let own = path.join(usual.file_name().unwrap_or_default());
        if !path.is_dir() {
            files.push(path.clone());
        } else if own.is_file() {
            files.push(own);
        } else {
            files.extend(yaml_files(path)?);
        }
    }
    let mut fixtures = Vec::new();
    for file in &files {
        fixtures.extend(Fixture::read(file)?);
    }
    Ok(fixtures)
}

fn yaml_files(folder: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    let paths = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let files: BTreeSet<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "yaml" || end == "yml")).collect();
    anyhow::ensure!(!files.is_empty(), "{} holds no YAML file", folder.display());
    Ok(files)
}

impl TestCommand {
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let offline = Offline::new(shell.catalog(&self.selection, Dialect::Mcp)?)?;
        let cases = block_on(testing::run(&offline, &fixtures(&self.selection, &self.fixtures)?))?;
        anyhow::ensure!(!cases.is_empty(), "the selection has no tools, so nothing was tested");
        if let Some(path) = &self.junit {
            replace(path, testing::junit(&offline.catalog.name, &cases)?.as_bytes())?;
        }
        let passed = tested::count(&cases, Verdict::Failed) == 0;
        if self.json {
            print(format_args!("{:#}", json!({"ok": passed, "cases": cases})))?;
        } else {
            show(&cases)?;
        }
        if passed { Ok(()) } else { Err(Reported.into()) }
    }
}

fn show(cases: &[Tested]) -> anyhow::Result<()> {
    for tool in cases.iter().map(|case| &case.tool).collect::<indexmap::IndexSet<_>>() {
        let own = || cases.iter().filter(|case| case.tool == *tool);
        print(format_args!("{tool}: {} passed", own().filter(|case| case.verdict == Verdict::Passed).count()))?;
        for (case, why) in own().filter_map(|case| Some((case, case.why.as_ref()?))) {
            let verdict = if case.verdict == Verdict::Failed { "FAILED     " } else { "not derived" };
            print(format_args!("  {verdict}  {}: {why}", case.title()))?;
        }
    }
    print(format_args!("\n{}", tested::summary(cases)))
}
