//! Tests a catalog through an MCP client against a mock: cases derived from each contract, and the owner's fixtures.

mod arguments;
mod faults;
mod fixtures;
mod guards;
mod mock;
mod rig;
mod sample;
mod subject;
mod world;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

pub use self::{
    fixtures::{Fixture, Reply},
    mock::Answer,
    rig::*,
    sample::sample,
    world::World,
};
use crate::{
    contract::Catalog,
    gateway::Shared,
    review::tested::{Tested, Verdict},
};

/// A tool's cases mostly wait for its time-out.
const TOOLS_AT_ONCE: usize = 16;

/// Ends a case that cannot be made for this contract.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Underived(String);

type Outcome = anyhow::Result<()>;

fn underived<T>(why: impl Into<String>) -> anyhow::Result<T> {
    Err(Underived(why.into()).into())
}

fn tested(tool: &str, kind: &'static str, name: &str, outcome: Outcome) -> Tested {
    let verdict = match &outcome {
        Ok(()) => Verdict::Passed,
        Err(error) if error.is::<Underived>() => Verdict::NotDerived,
        Err(_) => Verdict::Failed,
    };
    let why = outcome.err().map(|error| crate::text::escape_invisible(&format!("{error:#}")));
    Tested { tool: crate::text::one_line(tool), kind, name: crate::text::one_line(name), verdict, why }
}

pub async fn run(offline: &Offline, fixtures: &[Fixture]) -> anyhow::Result<Vec<Tested>> {
    let folder = tempfile::tempdir()?;
    let shared = Arc::new(Shared::temporary(folder.path()).await?);
    let progress = indicatif::ProgressBar::new(offline.catalog.tools.len() as u64)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let derived = futures::stream::iter(offline.catalog.tools.values()).map(|tool| {
        let catalog = Catalog { tools: [(tool.name.clone(), tool.clone())].into(), ..offline.catalog.clone() };
        subject::test(tool, catalog, &shared)
    });
    let mut cases: Vec<_> = derived.buffered(TOOLS_AT_ONCE).inspect(|_| progress.inc(1)).try_concat().await?;
    for fixture in fixtures {
        cases.push(tested(&fixture.tool, "fixture", &fixture.name, fixture.run(offline, &shared).await));
    }
    Ok(cases)
}

pub fn junit(name: &str, cases: &[Tested]) -> anyhow::Result<String> {
    use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
    let mut suites = indexmap::IndexMap::new();
    for case in cases {
        let mut status = match case.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::NotDerived => TestCaseStatus::skipped(),
        };
        if let Some(why) = &case.why {
            status.set_message(why.as_str());
        }
        let mut written = TestCase::new(case.title(), status);
        written.set_classname(format!("{name}.{}", case.tool));
        suites.entry(&case.tool).or_insert_with(|| TestSuite::new(case.tool.as_str())).add_test_case(written);
    }
    Ok(Report::new(name).add_test_suites(suites.into_values()).to_string()?)
}
