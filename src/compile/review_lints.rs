//! Warnings about what a security reviewer would ask. A tool's `waive` answers one with a reason.

use std::sync::LazyLock;

use indexmap::IndexSet;
use serde_json::Value;

use super::{findings::Findings, snake_case};
use crate::{
    contract::{
        Allow, BUILT_IN_PROTECTIONS, Catalog, Dialect, Fill, Location, Protection, Schema, Source, Summary, Tool, Types,
    },
    selection::{At, Code, Diagnostics, suggest},
    text::shorten,
};

pub fn review(catalog: &Catalog, diagnostics: &mut Diagnostics) {
    super::design_lints::check(catalog, diagnostics);
    super::void_rules::check(catalog, diagnostics);
    let binds_identity =
        catalog.tools.values().any(|tool| tool.plan.scoping().iter().any(|expr| expr.reads_variable("caller")));
    let mut identities = Vec::new();
    for (name, tool) in &catalog.tools {
        check_deprecation(catalog, tool, diagnostics);
        let mut findings = Findings { tool, diagnostics };
        let at = At::top("tools").key(&tool.key);
        for (argument, id) in &tool.input.check.schema.properties {
            let at = at.key("input").key(argument);
            match unchecked_hint(tool, argument, &tool.schemas[*id]) {
                Some(NameHint::Identity) if tool.policy.waived.contains_key(&Code::IdentityArgument.to_string()) => {}
                Some(NameHint::Identity) => identities.push((&**tool, argument.as_str())),
                Some(NameHint::Credential) => {
                    let message = format!("`{argument}` looks like a credential, which would pass through the model");
                    findings.warn(Code::CredentialArgument, at, message, "use `upstream.auth`");
                }
                Some(NameHint::Url) => {
                    let message =
                        format!("the model chooses `{argument}`, which looks like a URL that the API may call");
                    findings.warn(Code::UrlArgument, at, message, "narrow it with a `pattern`");
                }
                None => {}
            }
        }
        if binds_identity && let Some(id) = unchecked_id(tool) {
            let message = format!("`{name}` reaches a record by `{id}`, and nothing checks whose record that is");
            let fix = if tool.risk.is_write() {
                "add a lookup with a `keep_if`"
            } else {
                "add `output.keep_if`, or a lookup with one"
            };
            findings.warn(Code::UncheckedRecord, at.clone(), message, fix);
        }
        let in_refusals = || tool.policy.allow.iter().find_map(|rule| sensitive(&rule.otherwise.clone().into()));
        if let Some(kind) = sensitive(&tool.definition(Dialect::Mcp)).or_else(in_refusals) {
            let message = format!("text that the model sees holds what looks like {kind}");
            findings.warn(Code::SensitiveText, at, message, "replace the description, value or example");
        }
    }
    // Whether to tie callers to their own records is one decision. Once it is made, each gap is a fault of its own.
    for group in identities.chunks(if binds_identity { 1 } else { usize::MAX }) {
        warn_of_identities(group, diagnostics);
    }
    super::repeats::fold(diagnostics);
}

fn warn_of_identities(arguments: &[(&Tool, &str)], diagnostics: &mut Diagnostics) {
    let Some(&(tool, first)) = arguments.first() else { return };
    let names = Vec::from_iter(arguments.iter().map(|(_, name)| *name).collect::<IndexSet<_>>());
    let tools = arguments.iter().map(|(tool, _)| &tool.name).collect::<IndexSet<_>>().len();
    let looks = if names.len() == 1 { "looks" } else { "each look" };
    let mut message =
        format!("the model chooses `{}`, which {looks} like a tenant or a user", shorten(&names.join("`, `"), 200));
    if tools > 1 {
        message += &format!(", in {tools} tools");
    }
    let at = At::top("tools").key(&tool.name).key("input").key(first);
    let fix = "`bind` it to the caller, or check it in a rule";
    Findings { tool, diagnostics }.warn(Code::IdentityArgument, at, message, fix);
}

/// Whether the model is free to choose an identity, a credential or a URL with this argument.
fn unchecked_hint(tool: &Tool, argument: &str, schema: &Schema) -> Option<NameHint> {
    // A summary only shows an argument.
    let summary = tool.policy.confirm.as_ref().and_then(|confirm| confirm.summary.as_ref());
    let is_summary = |expr| matches!(summary, Some(Summary::Computed(shown)) if std::ptr::eq(shown, expr));
    let is_checked = tool.expressions().into_iter().any(|expr| !is_summary(expr) && expr.reads_field("args", argument));
    if schema.values.is_some() || schema.types.is(Types::BOOLEAN) || is_checked {
        return None;
    }
    let is_url = schema.format.as_deref().is_some_and(|format| format.starts_with("uri"));
    let is_own = |fill: &&Fill| matches!(&fill.source, Source::Argument(name) if name == argument);
    let place = tool.plan.main.route.fills.iter().find(is_own).map(|fill| fill.place.to_string());
    let names = [Some(argument), place.as_deref().and_then(|place| place.rsplit('.').next())];
    let hint = |name: &str| match looks_like(name)? {
        NameHint::Credential if !holds_secret(name) => None,
        NameHint::Url if ["_id", "_ids", "_name"].iter().any(|end| snake_case(name).ends_with(end)) => None,
        hint => Some(hint),
    };
    match names.into_iter().flatten().find_map(hint).or(is_url.then_some(NameHint::Url))? {
        NameHint::Identity if tool.plan.main.output.keep_if.is_some() => None,
        NameHint::Url if schema.pattern.is_some() => None,
        hint => Some(hint),
    }
}

fn check_deprecation(catalog: &Catalog, tool: &Tool, diagnostics: &mut Diagnostics) {
    let Some(deprecated) = &tool.deprecated else { return };
    let at = At::top("tools").key(&tool.key).key("deprecated");
    if deprecated.is_overdue() {
        let message = format!("the last day of `{}` has passed", tool.name);
        diagnostics.add(Code::PastDeprecation, &at.key("until"), message, "remove the tool, or give it a later date");
    }
    let others = || catalog.tools.keys().map(String::as_str).filter(|name| *name != tool.name);
    if let Some(name) =
        deprecated.successor.as_ref().filter(|name| **name == tool.name || !catalog.tools.contains_key(*name))
    {
        let message = format!("this selection serves no other tool `{name}`");
        diagnostics.add(Code::UnknownSuccessor, &at.key("use"), message, suggest(name, others()));
    }
}

/// What a name suggests that its value is.
#[derive(Clone, Copy, PartialEq)]
pub enum NameHint {
    Identity,
    Credential,
    Url,
}

pub fn looks_like(name: &str) -> Option<NameHint> {
    let name = snake_case(name);
    let words: Vec<_> = name.split('_').filter(|word| !["id", "ids", "uuid", "name", "x"].contains(word)).collect();
    match words[..] {
        [.., "page" | "next" | "continuation" | "sync" | "pagination", "token"] => None,
        [
            ..,
            "password" | "passphrase" | "secret" | "token" | "credential" | "credentials" | "apikey" | "authorization",
        ] => Some(NameHint::Credential),
        [.., "api" | "private" | "secret" | "access" | "app", "key"] => Some(NameHint::Credential),
        [.., "url" | "urls" | "uri" | "webhook" | "callback" | "endpoint" | "addr"] => Some(NameHint::Url),
        [
            ..,
            "tenant" | "org" | "organization" | "organisation" | "account" | "workspace" | "user" | "username"
            | "owner" | "sudo",
        ] => Some(NameHint::Identity),
        ["on", "behalf", "of"] | ["impersonate"] => Some(NameHint::Identity),
        _ => None,
    }
}

/// Whether a value of this name is a secret itself, and not the name or the ID of one.
pub fn holds_secret(name: &str) -> bool {
    // Most names are ruled out here, without being split into words.
    let lower = name.to_ascii_lowercase();
    ["pass", "secret", "token", "credential", "key", "authorization"].iter().any(|mark| lower.contains(mark))
        && !["id", "ids", "name"].iter().any(|end| lower.ends_with(end))
        && looks_like(name) == Some(NameHint::Credential)
}

/// A path argument that nothing ties to the caller. A bound header does not count: many APIs ignore it on a read by id.
fn unchecked_id(tool: &Tool) -> Option<&str> {
    let in_path = || tool.plan.main.route.fills.iter().filter(|fill| fill.place.location() == Some(Location::Path));
    let checks = tool.plan.steps().filter_map(|each| each.output.keep_if.as_ref());
    let reads_record =
        |rule: &&Allow| !tool.voids(rule) && rule.condition.reads().iter().any(|read| read[0] != "caller");
    let mut checks = checks.chain(tool.policy.allow.iter().filter(reads_record).map(|rule| &rule.condition));
    let is_scoped = tool.plan.steps().flat_map(|each| &each.route.fills).any(|fill| {
        fill.place.location() == Some(Location::Path)
            && matches!(&fill.source, Source::Bound(expr, _) if expr.reads_variable("caller"))
    });
    let id =
        in_path().find_map(|fill| if let Source::Argument(name) = &fill.source { Some(name.as_str()) } else { None });
    id.filter(|_| !is_scoped && !checks.any(|expr| expr.reads_variable("caller")))
}

fn sensitive(value: &Value) -> Option<String> {
    static SECRETS: LazyLock<Vec<Protection>> = LazyLock::new(|| {
        BUILT_IN_PROTECTIONS.iter().filter_map(|(name, pattern)| Protection::new(name, pattern).ok()).collect()
    });
    let personal = regex::regex!(r"(?-u)[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}|\b\d{3}-\d\d-\d{4}\b");
    let is_real =
        |found: regex::Match<'_>| !["example", ".test", ".invalid"].iter().any(|mark| found.as_str().contains(mark));
    match value {
        Value::String(text) if personal.find_iter(text).any(is_real) => Some("personal data".into()),
        Value::String(text) => {
            SECRETS.iter().find(|secret| secret.is_in(text)).map(|secret| format!("a secret ({})", secret.name))
        }
        Value::Array(items) => items.iter().find_map(sensitive),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "_meta").find_map(|(_, field)| sensitive(field))
        }
        _ => None,
    }
}
