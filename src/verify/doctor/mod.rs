//! Finds the layer at fault from read-only checks, and says how sure that is.

mod calls;
mod case;
mod diagnosis;
mod plan;
mod probes;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::{calls::Recorded, case::Case, diagnosis::Report, probes::*};
use crate::text::{one_line, shorten};

/// A fault in an earlier layer can look like one in a later.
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

#[derive(Clone, Serialize)]
pub struct Check {
    pub check: String,
    pub status: Status,
    pub time: Timestamp,
    pub detail: String,
    #[serde(skip)]
    blame: Option<Blame>,
    /// For evidence from the past: the start of the names of the checks that would show the same fault now.
    #[serde(skip)]
    retest: Option<String>,
}

impl Check {
    fn new(name: impl Into<String>, status: Status, detail: impl ToString) -> Self {
        let (time, detail) = (Timestamp::now(), shorten(&one_line(&detail.to_string()), 600));
        Self {
            check: name.into(),
            status,
            time: time.round(jiff::Unit::Second).unwrap_or(time),
            detail,
            blame: None,
            retest: None,
        }
    }

    fn passed(name: impl Into<String>, detail: impl ToString) -> Self {
        Self::new(name, Status::Passed, detail)
    }

    fn skipped(name: impl Into<String>, why: impl ToString) -> Self {
        Self::new(name, Status::Skipped, why)
    }

    fn failed(name: impl Into<String>, blame: Blame, detail: impl ToString) -> Self {
        Self { blame: Some(blame), ..Self::new(name, Status::Failed, detail) }
    }

    /// A check that only `layer` can fail.
    pub fn of(name: &str, layer: Layer, outcome: Result<String, String>) -> Self {
        outcome.map_or_else(|fault| Self::failed(name, Blame::Only(layer), fault), |seen| Self::passed(name, seen))
    }
}

/// Evidence older than this says little of the present.
fn is_stale(time: Timestamp) -> bool {
    Timestamp::now().duration_since(time) > jiff::SignedDuration::from_hours(24)
}

fn word(name: impl Serialize) -> String {
    serde_json::json!(name).as_str().unwrap_or_default().into()
}
