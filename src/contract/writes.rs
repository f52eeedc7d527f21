//! What guards a write: confirmation, a spending limit, and how repeats are known.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rate;
use crate::expr::Expr;

pub const IDEMPOTENCY_KEY: &str = "idempotency_key";
pub const DEFAULT_WINDOW: Duration = Duration::from_secs(600);

/// Which calls a person must agree to.
#[derive(Debug, Default)]
pub struct Confirm {
    /// None if every call needs it.
    pub condition: Option<Expr>,
    pub summary: Option<Summary>,
    pub route: ConfirmRoute,
}

/// What that person reads above the arguments.
#[derive(Debug)]
pub enum Summary {
    Text(String),
    Computed(Expr),
}

/// Who may give a confirmation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConfirmRoute {
    /// The client's user, or a person who runs `strait approve`.
    #[default]
    Any,
    /// Only a person who runs `strait approve`.
    Approve,
}

/// A limit on the sum of a caller's writes.
#[derive(Debug)]
pub struct Spend {
    pub amount: Expr,
    pub limit: Rate,
}

/// How a repeated write is recognised.
#[derive(Debug)]
pub struct Idempotency {
    /// Where the API takes a key, if it honours one.
    pub header: Option<http::HeaderName>,
    pub window: Duration,
}

impl Default for Idempotency {
    fn default() -> Self {
        Self { header: None, window: DEFAULT_WINDOW }
    }
}
