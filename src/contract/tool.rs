//! A catalog of tool contracts: all that the gateway knows.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BaseUrl, Caller, Confirm, ErrorRule, Idempotency, Input, Output, Paging, Policy, Protection, Rate, Route, Schemas,
    Source, Spend, Step, Steps, Summary, Upstream,
};
use crate::expr::Expr;

#[derive(Debug, Clone)]
pub struct Catalog {
    pub name: String,
    pub upstream: Upstream,
    /// For each caller, over all tools.
    pub rate: Rate,
    pub tools: IndexMap<String, Arc<Tool>>,
    /// The parts of `caller` that decide whose records a call reaches. One subject may act for several tenants.
    pub identity: Vec<Steps>,
    /// The parts of `caller` that any expression reads.
    pub caller_reads: Vec<Steps>,
}

impl Catalog {
    pub fn needs_store(&self) -> bool {
        self.tools.values().any(|tool| tool.needs_store())
    }

    pub fn urls(&self) -> impl Iterator<Item = &BaseUrl> {
        self.tools
            .values()
            .flat_map(|tool| tool.with_lookups())
            .filter_map(|tool| tool.route.base.as_ref())
            .chain([&self.upstream.url])
    }
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The document's own words for the operation. No model sees them.
    pub summary: String,
    /// Such as `GET /orders`.
    pub operation: String,
    pub version: semver::Version,
    pub owner: Option<String>,
    pub deprecated: Option<Deprecated>,
    pub risk: Risk,
    pub scopes: BTreeSet<String>,
    pub input: Input,
    pub route: Route,
    pub output: Output,
    pub paging: Option<Paging>,
    pub errors: Vec<ErrorRule>,
    pub rate: Option<Rate>,
    pub policy: Policy,
    pub confirm: Option<Confirm>,
    pub spend: Option<Spend>,
    pub idempotency: Idempotency,
    /// The arguments that the audit log masks.
    pub sensitive: BTreeSet<String>,
    pub protect: Arc<[Protection]>,
    /// The parts of `caller` without which every call would be refused.
    pub needs: Vec<Steps>,
    /// The reason for each lint that does not apply.
    pub waived: IndexMap<String, String>,
    pub schemas: Arc<Schemas>,
    pub hash: std::sync::OnceLock<String>,
}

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

/// The parts of `caller` that expressions read, each down to one claim.
pub fn caller_paths<'e>(expressions: impl IntoIterator<Item = &'e Expr>) -> Vec<Steps> {
    caller_paths_in(expressions.into_iter().flat_map(Expr::reads))
}

/// The parts of `caller` among these reads, each down to one claim.
pub fn caller_paths_in<'r>(reads: impl IntoIterator<Item = &'r crate::expr::Read>) -> Vec<Steps> {
    let reads = reads.into_iter().filter(|read| read[0] == "caller");
    let paths: BTreeSet<_> = reads.map(|read| &read[1..read.len().min(3)]).collect();
    paths.into_iter().map(|path| Steps(path.iter().cloned().map(Step::Key).collect())).collect()
}

impl Tool {
    /// A read with no policy.
    pub fn new(name: &str, operation: &str, input: Input, route: Route, output: Output) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            summary: String::new(),
            operation: operation.into(),
            version: semver::Version::new(1, 0, 0),
            owner: None,
            deprecated: None,
            risk: Risk::ReadOnly,
            scopes: BTreeSet::new(),
            input,
            route,
            output,
            paging: None,
            errors: Vec::new(),
            rate: None,
            policy: Policy::default(),
            protect: Arc::default(),
            needs: Vec::new(),
            waived: IndexMap::new(),
            schemas: Arc::default(),
            confirm: None,
            spend: None,
            idempotency: Idempotency::default(),
            sensitive: BTreeSet::new(),
            hash: Default::default(),
        }
    }

    pub fn with_lookups(&self) -> impl Iterator<Item = &Self> {
        self.policy.lookups.iter().chain([self])
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Expr> {
        self.route
            .fills
            .iter()
            .filter_map(|fill| if let Source::Bound(expr, _) = &fill.source { Some(expr) } else { None })
    }

    /// The expressions that decide which records are reached.
    pub fn scoping(&self) -> Vec<&Expr> {
        self.with_lookups().flat_map(|each| each.bindings().chain(&each.output.keep_if)).collect()
    }

    /// The claims that those expressions read. They tell one tenant's writes from another's, for the same subject.
    pub fn scoping_claims(&self) -> Vec<Steps> {
        let claims = Steps(vec![Step::Key("claims".into())]);
        let read = caller_paths(self.scoping()).into_iter();
        // To read all of `caller` is to read all claims.
        let read = read.map(|path| if path.0.is_empty() { claims.clone() } else { path });
        read.filter(|path| path.starts_with(&claims)).collect()
    }

    pub fn expressions(&self) -> Vec<&Expr> {
        let errors = self.with_lookups().flat_map(|each| &each.errors).map(|rule| &rule.condition);
        let confirm = self.confirm.iter().flat_map(|confirm| {
            let summary = if let Some(Summary::Computed(expr)) = &confirm.summary { Some(expr) } else { None };
            confirm.condition.iter().chain(summary)
        });
        let rules =
            self.policy.allow.iter().map(|rule| &rule.condition).chain(self.spend.iter().map(|spend| &spend.amount));
        self.scoping().into_iter().chain(rules).chain(confirm).chain(errors).collect()
    }

    pub fn needs_store(&self) -> bool {
        self.risk.is_write() || self.confirm.is_some()
    }

    pub fn reads_lookup(&self, expr: &Expr) -> bool {
        self.policy.lookups.iter().any(|lookup| expr.reads_variable(&lookup.name))
    }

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
