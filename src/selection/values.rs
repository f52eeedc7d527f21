//! The kinds of value that several keys of a selection take.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use crate::contract::written_as_text;

/// A CEL expression.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(extend("type" = ["string", "boolean", "number"]))]
pub struct Expression(pub String);

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(source) => Ok(Self(source)),
            constant @ (Value::Bool(_) | Value::Number(_)) => Ok(Self(constant.to_string())),
            _ => Err(D::Error::custom(
                "this is not an expression; put one that holds `: ` or starts with a bracket in quotes",
            )),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Period(pub Duration);

impl std::str::FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);
        let period = humantime::parse_duration(text).ok().filter(|period| !period.is_zero() && *period <= YEAR);
        period
            .map(Self)
            .ok_or(format!("`{text}` is not a duration above zero and up to a year, such as `500ms`, `30s` or `10m`"))
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

#[derive(Debug, Clone)]
pub struct Version(pub semver::Version);

impl std::str::FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a version of three numbers, such as `1.2.0`"))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

written_as_text!(Period, "a duration with its unit, such as `30s`");
written_as_text!(Version, "a version of three numbers, such as `1.2.0`");

/// A key whose entries are all commented out reads as null.
pub(super) fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
