//! The results of `strait test`, as that command and the report show them.

use serde::Serialize;

/// How a test case ended. `NotDerived` means that Strait could not make the case.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    NotDerived,
}

/// One test case, and its result.
#[derive(Serialize)]
pub struct Tested {
    pub tool: String,
    pub kind: &'static str,
    pub name: String,
    pub verdict: Verdict,
    pub why: Option<String>,
}

impl Tested {
    pub fn title(&self) -> String {
        if self.name.is_empty() { self.kind.into() } else { format!("{}: {}", self.kind, self.name) }
    }
}

pub fn count(cases: &[Tested], verdict: Verdict) -> usize {
    cases.iter().filter(|case| case.verdict == verdict).count()
}

pub fn summary(cases: &[Tested]) -> String {
    let [passed, failed, underived] =
        [Verdict::Passed, Verdict::Failed, Verdict::NotDerived].map(|verdict| count(cases, verdict));
    format!("{passed} passed, {failed} failed, {underived} not derived")
}
