//! Warnings about tools that a model would use badly.

use std::collections::{BTreeSet, HashSet};

use super::{findings::Findings, snake_case};
use crate::{
    contract::{Catalog, Dialect, Location, Others, Policy, SchemaId, Source, Step, Tool, Types},
    selection::{At, Code, Diagnostics},
};

/// About 2,000 tokens, which every turn of a conversation pays for.
const HEAVY_BYTES: usize = 8_000;
const FILLERS: &[&str] = &["a", "an", "the", "of", "for", "to", "in", "by", "one", "and", "or", "with", "it", "s"];
const READS: &[&str] = &["read", "fetch", "retrieve", "show", "view", "return"];
const VAGUE: &[&str] = &[
    "do",
    "run",
    "exec",
    "execute",
    "handle",
    "process",
    "manage",
    "call",
    "invoke",
    "perform",
    "get",
    "list",
    "set",
    "post",
    "put",
    "create",
    "update",
    "delete",
    "search",
    "query",
    "send",
    "api",
    "data",
    "info",
    "item",
    "thing",
    "stuff",
    "tool",
    "request",
    "action",
    "operation",
    "object",
    "resource",
    "endpoint",
    "misc",
    "helper",
    "util",
    "my",
    "all",
];
const SELECTORS: &[&str] =
    &["q", "query", "filter", "search", "where", "selector", "criteria", "match", "matcher", "jql", "glob", "all"];

/// The word without its plural `s`. Every verb for reading becomes `get`.
fn stem(word: &str) -> String {
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s')).unwrap_or(word);
    if READS.contains(&singular) { "get".into() } else { singular.into() }
}

fn words(text: &str) -> BTreeSet<String> {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !FILLERS.contains(word)).map(stem).collect()
}

/// A tool, with the words of its name and of its description.
struct Wording<'t> {
    tool: &'t Tool,
    name: BTreeSet<String>,
    description: BTreeSet<String>,
}

impl Wording<'_> {
    /// Tools are alike if their names have the same words, or they share a risk and 80% of their descriptions' words.
    fn is_confusable_with(&self, other: &Self) -> bool {
        let shared = self.description.intersection(&other.description).count();
        let all = self.description.union(&other.description).count().max(1);
        let is_alike = self.name == other.name || (self.tool.risk == other.tool.risk && shared * 5 >= all * 4);
        is_alike && !self.tool.points_to(&other.tool.name) && !other.tool.points_to(&self.tool.name)
    }
}

pub fn check(catalog: &Catalog, diagnostics: &mut Diagnostics) {
    let mut earlier: Vec<Wording<'_>> = Vec::new();
    for tool in catalog.tools.values() {
        let wording = Wording { tool, name: words(&tool.name), description: words(&tool.description) };
        let mut findings = Findings { tool, diagnostics };
        let at = At::top("tools").key(&tool.name);
        if let Some(other) = earlier.iter().find(|other| wording.is_confusable_with(other)) {
            let message = format!("a model would confuse `{}` with `{}`", tool.name, other.tool.name);
            let fix = "say in `not_for` when to use the other, by its name";
            findings.warn(Code::ConfusableTools, at.clone(), message, fix);
        }
        if wording.name.len() < 2 || wording.name.iter().all(|word| VAGUE.contains(&word.as_str())) {
            let message = format!("`{}` does not say what it does, and to what", tool.name);
            let fix = "name an action and its object, such as `refund_order`";
            findings.warn(Code::VagueName, at.clone(), message, fix);
        }
        if !wording.description.is_empty() && wording.description == words(&tool.summary) {
            let message = "the description only repeats the document's summary".into();
            let fix = "say when to use the tool, and what comes back";
            findings.warn(Code::RepeatedSummary, at.key("description"), message, fix);
        }
        let bytes = tool.definition(Dialect::Mcp).to_string().len();
        if bytes > HEAVY_BYTES {
            let message = format!("the definition has {bytes} bytes, which a model reads at every turn");
            findings.warn(
                Code::HeavyDefinition,
                at.clone(),
                message,
                "expose fewer inputs, and choose `output.fields`",
            );
        }
        if tool.risk.is_write() {
            check_write(&mut findings, &at);
        } else if has_writing_method(&tool.plan.main) {
            let message =
                format!("a {} is marked `read_only`, so it is retried, and has no ledger", tool.plan.main.route.method);
            findings.warn(Code::UnderstatedRisk, at.key("risk"), message, "give it the risk of what it changes");
        }
        check_lookups(&mut findings);
        earlier.push(wording);
    }
}

/// POST is left out, because searches often use it.
fn has_writing_method(step: &Step) -> bool {
    ["PUT", "PATCH", "DELETE"].contains(&step.route.method.as_str())
}

fn check_lookups(findings: &mut Findings<'_>) {
    let tool = findings.tool;
    let code = Code::UnderstatedRisk;
    for lookup in &tool.plan.lookups {
        if has_writing_method(lookup)
            && !tool.policy.waived.contains_key(&Policy::lookup_waiver(&code.to_string(), &lookup.name))
        {
            let message = format!(
                "the lookup `{}` is a {} marked `read_only`, so it is retried, and has no ledger or confirmation",
                lookup.name, lookup.route.method
            );
            let at = At::top("lookups").key(&lookup.name).key("risk");
            findings.warn(code, at, message, "look the record up with a GET");
        }
    }
}

fn check_write(findings: &mut Findings<'_>, at: &At) {
    let tool = findings.tool;
    let arguments = &tool.input.check.schema.properties;
    for (argument, _) in arguments.iter().filter(|(_, id)| is_free_form(tool, **id, &mut HashSet::new())) {
        let message =
            format!("`{argument}` holds a free-form object, so a model can write fields that nobody reviewed");
        findings.warn(
            Code::FreeFormWrite,
            at.key("input").key(argument),
            message,
            "expose its fields one by one, with `from`",
        );
    }
    let is_selector = |name: &&String| {
        let name = snake_case(name);
        SELECTORS.contains(&name.rsplit('_').next().unwrap_or_default().trim_end_matches('s'))
    };
    let names_target = tool.plan.main.route.fills.iter().any(|fill| {
        fill.place.location() == Some(Location::Path)
            || matches!(&fill.source, Source::Argument(name) if tool.input.check.schema.required.contains(name))
    });
    let how = match arguments.keys().find(is_selector) {
        Some(argument) => format!("`{argument}` chooses its targets"),
        None if ["find_and_", "search_and_"].iter().any(|mark| tool.name.contains(mark)) => {
            "its name says that it searches".into()
        }
        None if tool.plan.main.route.method == http::Method::DELETE && !names_target => {
            "no argument names its target".into()
        }
        None => return,
    };
    let message = format!("nobody sees which records this write will reach: {how}");
    findings.warn(Code::WritePicksTargets, at.clone(), message, "search in a read tool, and write by id");
}

fn is_free_form(tool: &Tool, id: SchemaId, seen: &mut HashSet<SchemaId>) -> bool {
    let schema = &tool.schemas[id];
    let is_open = |form: &&crate::contract::Schema| {
        let takes_anything =
            if let Others::Allowed(id) = form.others { tool.schemas[id].types.is_any() } else { !form.is_closed() };
        form.types.has(Types::OBJECT) && form.values.is_none() && takes_anything
    };
    let mut inner = schema.alternatives().into_iter().flat_map(|form| form.properties.values().chain(&form.items));
    seen.insert(id) && (schema.alternatives().iter().any(is_open) || inner.any(|id| is_free_form(tool, *id, seen)))
}

impl Tool {
    fn points_to(&self, other: &str) -> bool {
        self.description.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == other)
    }
}
