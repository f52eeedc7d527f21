//! What the person who asks knows already, may do, and wants. `docs/doctor.md` describes the file.

use std::{path::Path, time::Duration};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::check::{Blame, Check, Layer, is_stale};

/// The contents of a case file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub(super) context: Value,
    evidence: Vec<Observation>,
    pub(super) constraints: Constraints,
    pub(super) success: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "text, or `what` with an optional `time` (RFC 3339) and `layer`")]
enum Observation {
    Text(String),
    Full { what: String, time: Option<jiff::Timestamp>, layer: Option<Layer> },
}

/// The limits that a plan must stay within.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Constraints {
    pub authority: Option<Authority>,
    pub risk: Option<Grade>,
    #[serde(deserialize_with = "duration")]
    pub downtime: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub budget: Option<Duration>,
}

/// What a person may change, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    ReadOnly,
    /// May change the selection, and reload.
    Selection,
    /// May change credentials and infrastructure, and restart.
    Operator,
}

/// The size of a risk, or of the confidence in a diagnosis.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    None,
    Low,
    Medium,
    High,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let given = Value::deserialize(deserializer)?;
    if given == "none" || given == 0 || given == false {
        return Ok(Some(Duration::ZERO));
    }
    let parsed = given.as_str().and_then(|text| humantime::parse_duration(text).ok());
    parsed.map(Some).ok_or_else(|| serde::de::Error::custom("write a time such as `30m`, or `none`"))
}

impl Case {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        serde_path_to_error::deserialize(crate::author::load::read_yaml(path)?)
            .map(Option::unwrap_or_default)
            .map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
    }

    pub(super) fn checks(&self) -> impl Iterator<Item = Check> {
        self.evidence.iter().map(|observation| match observation {
            Observation::Full { what, time: Some(time), .. } if is_stale(*time) => {
                Check { time: *time, ..Check::skipped("reported", format!("stale, being over a day old: {what}")) }
            }
            Observation::Full { what, time: Some(time), layer: Some(layer) } if *layer != Layer::None => {
                let retest = match layer {
                    Layer::Store => Some("store".into()),
                    Layer::Spec => Some("live_document".into()),
                    Layer::ToolDesign => None,
                    _ => Some("example:".into()),
                };
                Check { time: *time, retest, ..Check::failed("reported", Blame::Likely(*layer, &[]), what) }
            }
            Observation::Full { what, .. } | Observation::Text(what) => {
                Check::skipped("reported", format!("not weighed, for lack of a `time` or a `layer`: {what}"))
            }
        })
    }
}
