//! The notice that a tool will go.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deprecated {
    /// The tool to call instead.
    #[serde(rename = "use", skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    /// Its last day, such as `2027-06-30`. After that day, in UTC, `check` fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub until: Option<jiff::civil::Date>,
}

impl Deprecated {
    pub fn is_overdue(&self) -> bool {
        self.until.is_some_and(|until| until < jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date())
    }
}

impl std::fmt::Display for Deprecated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let until = self.until.map(|until| format!(", and served until {until}")).unwrap_or_default();
        let instead = self.successor.as_ref().map(|name| format!(" Use {name} instead.")).unwrap_or_default();
        write!(f, "Deprecated{until}.{instead}")
    }
}
