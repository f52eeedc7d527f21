//! A length of time, as a lock writes it.

use std::time::Duration;

use crate::contract::written_as_text;

/// A length of time, written like `10m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LockedPeriod(pub Duration);

impl std::str::FromStr for LockedPeriod {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        humantime::parse_duration(text).map(Self).map_err(|_| format!("`{text}` is not a duration"))
    }
}

impl std::fmt::Display for LockedPeriod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

written_as_text!(LockedPeriod, "a duration, such as `10m`");
