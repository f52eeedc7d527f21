//! A catalog of tool contracts: all that the gateway knows.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Input, Output, Route, Schemas, Upstream};

#[derive(Debug)]
pub struct Catalog {
    pub name: String,
    pub upstream: Upstream,
    pub tools: IndexMap<String, Arc<Tool>>,
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// Such as `GET /orders`.
    pub operation: String,
    pub version: semver::Version,
    pub owner: Option<String>,
    pub risk: Risk,
    pub scopes: BTreeSet<String>,
    pub input: Input,
    pub route: Route,
    pub output: Output,
    pub schemas: Arc<Schemas>,
}

impl Tool {
    pub fn is_visible_to(&self, caller: &Caller) -> bool {
        self.scopes.is_subset(&caller.scopes)
    }
}

/// What a call can do. This, and not the HTTP method, decides what is a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Changes nothing.
    ReadOnly,
    /// Changes records that stay inside the API.
    WriteInternal,
    /// Has an effect outside the API, such as moving money.
    WriteExternal,
    /// Reaches people, as a message or a post does.
    HumanFacing,
    /// Removes something. Needs `scopes` and a confirmation.
    Destructive,
    /// Changes who can do what. Needs `scopes` and a confirmation.
    Privileged,
}

impl Risk {
    pub fn is_write(self) -> bool {
        self != Self::ReadOnly
    }

    pub fn is_guarded(self) -> bool {
        self >= Self::Destructive
    }
}

impl std::fmt::Display for Risk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Who is calling. It comes from the server's side, never from an argument.
#[derive(Debug, Clone, Default)]
pub struct Caller {
    pub scopes: BTreeSet<String>,
}
