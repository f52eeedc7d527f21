//! One piece of evidence, and the layers that it can blame.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::{one_line, shorten};

/// Where a fault can be. The order matters: a fault in an earlier layer can look like one in a later layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Spec,
    Store,
    Authorization,
    Upstream,
    SchemaMapping,
    OutputDesign,
    ToolDesign,
    None,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// It could not be made, or its evidence is too old to count.
    Skipped,
}

/// What a failed check says of the cause.
#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// Nothing else could fail it this way.
    Only(Layer),
    Likely(Layer, &'static [Layer]),
    AnyOf(&'static [Layer]),
}

/// One thing that was looked at, and what was found.
#[derive(Clone, Serialize)]
pub struct Check {
    pub check: String,
    pub status: Status,
    pub time: Timestamp,
    pub detail: String,
    #[serde(skip)]
    pub(super) blame: Option<Blame>,
    /// For evidence from the past: the check that would show the same fault now. `example:` means every example.
    #[serde(skip)]
    pub(super) retest: Option<String>,
}

impl Check {
    pub(super) fn new(name: impl Into<String>, status: Status, detail: impl ToString) -> Self {
        let time = Timestamp::now();
        Self {
            check: name.into(),
            status,
            time: time.round(jiff::Unit::Second).unwrap_or(time),
            detail: shorten(&one_line(&detail.to_string()), 600),
            blame: None,
            retest: None,
        }
    }

    pub(super) fn passed(name: impl Into<String>, detail: impl ToString) -> Self {
        Self::new(name, Status::Passed, detail)
    }

    pub(super) fn skipped(name: impl Into<String>, why: impl ToString) -> Self {
        Self::new(name, Status::Skipped, why)
    }

    pub(super) fn failed(name: impl Into<String>, blame: Blame, detail: impl ToString) -> Self {
        Self { blame: Some(blame), ..Self::new(name, Status::Failed, detail) }
    }

    /// A check that only `layer` can fail.
    pub fn of(name: &str, layer: Layer, outcome: Result<String, String>) -> Self {
        outcome.map_or_else(|fault| Self::failed(name, Blame::Only(layer), fault), |seen| Self::passed(name, seen))
    }
}

/// Evidence older than this says little of the present.
pub fn is_stale(time: Timestamp) -> bool {
    Timestamp::now().duration_since(time) > jiff::SignedDuration::from_hours(24)
}

/// The name of an enum variant, as the JSON report spells it.
pub fn word(name: impl Serialize) -> String {
    serde_json::json!(name).as_str().unwrap_or_default().into()
}
