//! An amount for each period of time, such as `1200/min`.

use std::time::Duration;

use super::written_as_text;

/// Each unit with its length in seconds. The first spelling of a unit is the one that is printed.
const UNITS: [(&str, u64); 9] = [
    ("s", 1),
    ("sec", 1),
    ("second", 1),
    ("min", 60),
    ("minute", 60),
    ("h", 3600),
    ("hour", 3600),
    ("day", 86_400),
    ("d", 86_400),
];

/// A limit on calls or on spending.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    pub amount: f64,
    pub period: Duration,
}

impl std::str::FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fault = || format!("`{text}` is not a rate; write a number above 0, then /s, /min, /h or /day");
        let (amount, unit) = text.split_once('/').ok_or_else(fault)?;
        let amount = amount.trim().parse().ok().filter(|amount| *amount > 0.0 && *amount <= 1e12).ok_or_else(fault)?;
        let (_, seconds) = UNITS.iter().find(|(name, _)| *name == unit.trim()).ok_or_else(fault)?;
        Ok(Self { amount, period: Duration::from_secs(*seconds) })
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let unit = UNITS.iter().find(|(_, seconds)| *seconds == self.period.as_secs()).map_or("s", |(name, _)| name);
        write!(f, "{}/{unit}", self.amount)
    }
}

written_as_text!(Rate, "a rate, such as `60/min`");
