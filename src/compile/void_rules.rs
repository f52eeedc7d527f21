//! Warns of a top-level rule that misses a tool, because the tool has another name for the argument that it reads.

use std::collections::{HashMap, HashSet};

use super::{findings::Findings, snake_case};
use crate::{
    contract::{Catalog, Fill, Place, SchemaId, Selector, Source, Tool, View},
    expr::Expr,
    selection::{At, Code, Diagnostics},
};

/// An argument that a rule asks for.
#[derive(PartialEq, Eq, Hash)]
struct Asked<'c> {
    rule: &'c str,
    argument: String,
}

/// An argument with which the model fills a place.
struct Way<'t> {
    argument: &'t str,
    place: &'t Place,
    /// What the argument holds, where it is sent as it stands.
    schema: Option<SchemaId>,
}

pub fn check(catalog: &Catalog, diagnostics: &mut Diagnostics) {
    let guarded = guarded_places(catalog);
    for tool in catalog.tools.values() {
        for rule in tool.policy.allow.iter().map(|rule| &rule.condition) {
            for argument in rule.asked_arguments() {
                let asked = Asked { rule: rule.source(), argument };
                let places = guarded.get(&asked).map_or(&[][..], Vec::as_slice);
                for way in ways(tool) {
                    if evades(tool, &way, &asked.argument, places) && !is_checked(tool, rule, way.argument) {
                        warn(Findings { tool, diagnostics }, &asked, &way);
                    }
                }
            }
        }
    }
}

fn warn(mut findings: Findings<'_>, asked: &Asked<'_>, way: &Way<'_>) {
    let (tool, name, other) = (&findings.tool.name, &asked.argument, way.argument);
    let message = format!(
        "the rule `{}` does not guard `{tool}`: it reads `args.{name}`, and the tool fills `{}` from `{other}`",
        asked.rule, way.place
    );
    let fix = format!("expose it as `{name}`, or give the tool the same rule for `args.{other}`");
    findings.warn(Code::VoidRule, At::top("tools").key(tool).key("input").key(other), message, &fix);
}

/// The places that each asked argument fills, in the tools that do take it.
fn guarded_places(catalog: &Catalog) -> HashMap<Asked<'_>, Vec<&Place>> {
    let mut guarded: HashMap<_, Vec<_>> = HashMap::new();
    for tool in catalog.tools.values() {
        for rule in tool.policy.allow.iter().map(|rule| &rule.condition) {
            let asked = rule.asked_arguments();
            for way in ways(tool).into_iter().filter(|way| asked.iter().any(|name| name == way.argument)) {
                let places = guarded.entry(Asked { rule: rule.source(), argument: way.argument.into() }).or_default();
                if !places.contains(&way.place) {
                    places.push(way.place);
                }
            }
        }
    }
    guarded
}

fn ways(tool: &Tool) -> Vec<Way<'_>> {
    let arguments = &tool.input.check.schema.properties;
    let mut ways = Vec::new();
    for Fill { place, source } in tool.plan.steps().flat_map(|each| &each.route.fills) {
        let source = if let Source::AsText(inner) = source { inner } else { source };
        match source {
            Source::Argument(name) => ways.push(Way { argument: name, place, schema: arguments.get(name).copied() }),
            Source::Bound(expr, _) => {
                let read = arguments.keys().filter(|name| expr.reads_field("args", name));
                ways.extend(read.map(|name| Way { argument: name, place, schema: None }));
            }
            _ => {}
        }
    }
    ways
}

/// Whether a way leads to what the argument `name` stands for, past a rule on that argument.
fn evades(tool: &Tool, way: &Way<'_>, name: &str, places: &[&Place]) -> bool {
    if way.argument == name {
        return false;
    }
    let is_inside = places.iter().any(|place| place.contains(way.place));
    // Beside the argument itself, a field of the same name is most likely another thing.
    if tool.input.check.schema.properties.contains_key(name) {
        return is_inside;
    }
    let names: Vec<_> = places.iter().filter_map(|place| last_name(place)).chain([snake_case(name)]).collect();
    let holds_it = |id: SchemaId| {
        let is_open_around = !tool.schemas[id].is_closed() && places.iter().any(|place| way.place.contains(place));
        is_open_around || declares(tool, id, &names)
    };
    is_inside || last_name(way.place).is_some_and(|last| names.contains(&last)) || way.schema.is_some_and(holds_it)
}

/// A place's own name, spelt so that `repoName` and `repo_name` are one.
fn last_name(place: &Place) -> Option<String> {
    match place {
        Place::Parameter(_, name) => Some(snake_case(name)),
        Place::Body(steps) => {
            steps.0.iter().rfind(|step| matches!(step, Selector::Key(_))).map(|key| snake_case(&key.key()))
        }
    }
}

/// Whether a schema has a field of one of the names, at any depth.
fn declares(tool: &Tool, root: SchemaId, names: &[String]) -> bool {
    let (mut seen, mut pending) = (HashSet::from([root]), vec![root]);
    while let Some(id) = pending.pop() {
        if View::new(&tool.schemas, [id]).names().iter().any(|field| names.contains(&snake_case(field))) {
            return true;
        }
        pending.extend(tool.schemas[id].children().into_iter().filter(|child| seen.insert(*child)));
    }
    false
}

/// Whether a rule, this one or another, holds the argument against all the values and facts that this one uses.
fn is_checked(tool: &Tool, rule: &Expr, argument: &str) -> bool {
    let asked = rule.asked_arguments();
    let mut values = rule.literals();
    values.retain(|value| !asked.iter().any(|name| value == name));
    tool.policy.allow.iter().map(|other| &other.condition).any(|other| {
        let literals = other.literals();
        other.named_arguments().iter().any(|name| name == argument)
            && values.iter().all(|value| literals.contains(value))
            && rule.reads().iter().all(|read| read[0] == "args" || other.reads().contains(read))
    })
}
