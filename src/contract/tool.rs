//! A catalog of tool contracts: all that the gateway knows.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BaseUrl, Caller, ErrorRule, Input, Output, Paging, Rate, Route, Schemas, Upstream};

#[derive(Debug)]
pub struct Catalog {
    pub name: String,
    pub upstream: Upstream,
    /// For each caller, over all tools.
    pub rate: Rate,
    pub tools: IndexMap<String, Arc<Tool>>,
}

impl Catalog {
    pub fn urls(&self) -> impl Iterator<Item = &BaseUrl> {
        self.tools.values().filter_map(|tool| tool.route.base.as_ref()).chain([&self.upstream.url])
    }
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
    pub paging: Option<Paging>,
    pub errors: Vec<ErrorRule>,
    pub rate: Option<Rate>,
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
