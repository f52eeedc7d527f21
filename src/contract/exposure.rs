//! What a contract lets out of an answer, and what its rules read there, as a lock lists them.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use serde_json::{Map, Value};

use super::{Others, Pick, Tool, Types, View};

/// Past these, an answer's fields are not listed. All of them are exposed whatever the document says.
const MAX_FIELDS: usize = 400;
const MAX_FIELD_DEPTH: usize = 4;

#[derive(Default)]
pub struct Exposure {
    /// Each field that a result may hold, with its type and any other path that it comes from.
    pub fields: Map<String, Value>,
    /// The objects that are given with all their fields, declared or not.
    pub whole: BTreeSet<String>,
    /// The `writeOnly` fields of those.
    pub withheld: BTreeSet<String>,
}

fn type_name(types: Types) -> String {
    if types.is_any() { "any".into() } else { types.without(Types::NULL).to_string() }
}

impl Tool {
    pub fn data(&self) -> View<'_> {
        self.output.body(&self.schemas).at(&self.output.steps())
    }

    /// The document's type for each field of a record that a rule reads, or none if it has no such field.
    pub fn fields_read(&self) -> BTreeMap<String, Option<String>> {
        let mut found = BTreeMap::new();
        let own = self.expressions().into_iter().map(|expr| (expr, self));
        let of_lookups =
            self.policy.lookups.iter().filter_map(|lookup| Some((lookup.output.keep_if.as_ref()?, lookup)));
        let is_lookups = |expr| of_lookups.clone().any(|(theirs, _)| std::ptr::eq(theirs, expr));
        for (expr, owner) in own.filter(|(expr, _)| !is_lookups(*expr)).chain(of_lookups.clone()) {
            for read in expr.reads().iter().filter(|read| read.len() > 1) {
                let lookup =
                    self.policy.lookups.iter().find(|lookup| lookup.name == read[0] && lookup.output.pick == Pick::All);
                let Some(source) = lookup.or((read[0] == "item").then_some(owner)) else { continue };
                let name = if std::ptr::eq(source, self) { "item" } else { &source.name };
                let view = read[1..].iter().try_fold(source.data(), |view, key| step_into(view, key));
                found.insert(format!("{name}.{}", read[1..].join(".")), view.map(|view| type_name(view.types())));
            }
        }
        found
    }
}

fn step_into<'s>(view: View<'s>, key: &str) -> Option<View<'s>> {
    let view = view.records();
    (view.names().is_empty() || view.names().contains(key) || view.withholds(key)).then(|| view.property(key))
}

fn withheld(tool: &Tool, path: &str, view: &View<'_>) -> BTreeSet<String> {
    let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
    let mut next = VecDeque::from_iter(view.options(Types::ANY).map(|schema| (path.to_owned(), schema)));
    while let Some((path, schema)) = next.pop_front() {
        if !seen.insert(std::ptr::from_ref(schema)) {
            continue;
        }
        found.extend(schema.withheld.iter().map(|name| format!("{path}.{name}")));
        let other = if let Others::Allowed(id) = schema.others { Some(("*", id)) } else { None };
        let mut named: Vec<_> = schema.properties.iter().map(|(name, id)| (name.as_str(), *id)).chain(other).collect();
        named.sort_by_key(|(name, _)| *name);
        let inner = schema.branches.iter().chain(schema.items.map(|id| &tool.schemas[id]));
        next.extend(inner.map(|schema| (path.clone(), schema)));
        next.extend(named.into_iter().map(|(name, id)| (format!("{path}.{name}"), &tool.schemas[id])));
    }
    found
}

pub fn of(tool: &Tool) -> Exposure {
    let (mut exposure, mut found, in_body) = (Exposure::default(), Map::new(), tool.output.from.location().is_none());
    let mut next =
        VecDeque::from_iter(in_body.then(|| ("data".to_owned(), tool.data(), &tool.output.pick, String::new(), 0)));
    while let Some((path, view, pick, origin, depth)) = next.pop_front() {
        let (types, records) = (view.types(), view.records());
        let of = if types.is(Types::ARRAY) { format!(" of {}", type_name(records.types())) } else { String::new() };
        found.insert(path.clone(), format!("{}{of}{origin}", type_name(types)).into());
        match pick {
            Pick::Fields(fields) => next.extend(fields.iter().map(|(name, field)| {
                let view = field.from.0.iter().fold(view.clone(), |view, step| {
                    if matches!(step, super::Step::Key(_)) { view.records().step(step) } else { view.step(step) }
                });
                let origin =
                    if field.from.to_string() == *name { String::new() } else { format!(", from {}", field.from) };
                (format!("{path}.{name}"), view, &field.pick, origin, 0)
            })),
            Pick::All => {
                if depth == 0 && (path == "data" || records.types().has(Types::OBJECT)) {
                    exposure.withheld.extend(withheld(tool, &path, &view));
                    exposure.whole.insert(path.clone());
                }
                let mut names = records.names();
                names.sort();
                if depth == 0 || (depth < MAX_FIELD_DEPTH && found.len() + next.len() + names.len() <= MAX_FIELDS) {
                    next.extend(names.into_iter().map(|name| {
                        (format!("{path}.{name}"), records.property(name), pick, String::new(), depth + 1)
                    }));
                } else if !names.is_empty() {
                    found.insert(format!("{path}.*"), "not listed".into());
                }
            }
        }
    }
    found.sort_keys();
    Exposure { fields: found, ..exposure }
}
