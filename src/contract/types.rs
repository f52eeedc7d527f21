//! The JSON types that a schema allows.

use std::ops::{BitAnd, BitOr};

use serde_json::{Number, Value};

use crate::number;

/// A set of JSON types. `NUMBER` includes `INTEGER`, so that intersecting the two gives integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);
    pub const NESTED: Self = Self(32 | 64);
    const NAMED: [(&str, Self); 7] = [
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("string", Self::STRING),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| *known == name).map(|(_, types)| *types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) => Self::of_number(number),
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn of_number(number: &Number) -> Self {
        if !number.is_f64() || float(number).fract() == 0.0 { Self::INTEGER } else { Self::NUMBER }
    }

    pub fn has(self, other: Self) -> bool {
        self & other == other
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether, null aside, these are the types of `other` and no more.
    pub fn is(self, other: Self) -> bool {
        self.without(Self::NULL) == other
    }

    pub fn is_any(self) -> bool {
        self | Self::NULL == Self::ANY
    }

    pub fn each(self) -> impl Iterator<Item = (&'static str, Self)> {
        Self::NAMED
            .into_iter()
            .filter(move |(_, one)| self.has(*one) && !(*one == Self::INTEGER && self.has(Self::NUMBER)))
    }

    /// The value as one of these types, where a scalar has a spelling in it: `7` as text, or `"7"` as a number.
    pub fn coerce(self, value: &Value) -> Value {
        match value {
            _ if self.has(Self::of(value)) => value.clone(),
            Value::Number(_) | Value::Bool(_) if self.has(Self::STRING) => value.to_string().into(),
            Value::String(text) if !number::has_rounded(text) => {
                text.parse().ok().filter(|read| self.has(Self::of(read))).unwrap_or_else(|| value.clone())
            }
            _ => value.clone(),
        }
    }

    /// The value of a `type` keyword.
    pub fn keyword(self) -> Value {
        match self.each().map(|(name, _)| name).collect::<Vec<_>>()[..] {
            [only] => only.into(),
            ref several => several.into(),
        }
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl std::fmt::Display for Types {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.each().map(|(name, _)| name).collect::<Vec<_>>().join(" or "))
    }
}

impl BitOr for Types {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

pub fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}
