//! The rules that a call must pass, and the text that must not cross in either direction.

use std::borrow::Cow;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Tool;
use crate::expr::Expr;

pub const MASK: &str = "[masked]";

#[derive(Debug, Default)]
pub struct Policy {
    /// Reads to make first, in order. Each is known to expressions by its name.
    pub lookups: Vec<Tool>,
    pub allow: Vec<Allow>,
}

#[derive(Debug)]
pub struct Allow {
    pub condition: Expr,
    pub otherwise: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Protection {
    pub name: String,
    pub pattern: Regex,
    /// Whether a match counts only with a valid check digit.
    pub(super) luhn: bool,
}

pub const BUILT_IN_PROTECTIONS: [(&str, &str); 3] = [
    (
        "card_number",
        r"(?-u:\b)(?:[3-6][0-9]|2[2-7])[0-9]{2}(?:(?:[ -]?[0-9]{4}){3}|[ -]?[0-9]{6}[ -]?[0-9]{3,5})(?-u:\b)",
    ),
    (
        "private_key",
        r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|$)",
    ),
    (
        "access_token",
        concat!(
            r"(?-u)\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|gh[pousr]_\w{30,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}",
            r"|[sr]k_(?:live|test)_\w{16,}|sk-[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|ya29\.[\w-]{20,}|npm_\w{36}",
            r"|[Bb]earer +[\w.~+/-]{20,}=*)"
        ),
    ),
];

impl Protection {
    pub fn new(name: &str, pattern: &str) -> Result<Self, regex::Error> {
        Ok(Self { name: name.into(), pattern: Regex::new(pattern)?, luhn: pattern == BUILT_IN_PROTECTIONS[0].1 })
    }

    fn counts(&self, found: &str) -> bool {
        let digits = found.chars().rev().filter_map(|char| char.to_digit(10));
        let weighted =
            |(position, digit): (usize, u32)| if position % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
        !found.is_empty() && (!self.luhn || digits.enumerate().map(weighted).sum::<u32>() % 10 == 0)
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.pattern.find_iter(text).any(|found| self.counts(found.as_str()))
    }

    pub fn is_in_value(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_in(text),
            Value::Number(number) => self.is_in(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.is_in_value(item)),
            Value::Object(fields) => fields.iter().any(|(name, field)| self.is_in(name) || self.is_in_value(field)),
            Value::Null | Value::Bool(_) => false,
        }
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.pattern.replace_all(
            text,
            |found: &Captures<'_>| if self.counts(&found[0]) { MASK.into() } else { found[0].to_owned() },
        )
    }
}
