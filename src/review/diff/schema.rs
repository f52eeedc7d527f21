//! Compares two schemas of a lock: what takes less is breaking, and what takes more is a change of authority.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::notes::{BOTH, Classes, GUARD, Notes, WORDS, changed, shown};
use crate::{
    contract::{Types, validator},
    review::change::Class::{Authority, Breaking},
};

/// Each limit, the types that it applies to, and whether a greater number takes more.
const LIMITS: [(&str, Types, bool); 6] = [
    ("minLength", Types::STRING, false),
    ("maxLength", Types::STRING, true),
    ("minItems", Types::ARRAY, false),
    ("maxItems", Types::ARRAY, true),
    ("minProperties", Types::OBJECT, false),
    ("maxProperties", Types::OBJECT, true),
];
const BOUNDS: [(&str, &str, bool); 2] = [("minimum", "exclusiveMinimum", false), ("maximum", "exclusiveMaximum", true)];
const CONSTRAINTS: [(&str, Types); 6] = [
    ("pattern", Types::STRING),
    ("format", Types::STRING),
    ("multipleOf", Types::NUMBER),
    ("uniqueItems", Types::ARRAY),
    ("prefixItems", Types::ARRAY),
    ("patternProperties", Types::OBJECT),
];

/// The keywords that are compared, beside those of the three tables above.
const OTHER_KEYWORDS: [&str; 13] = [
    "$ref",
    "$defs",
    "description",
    "remark",
    "type",
    "enum",
    "anyOf",
    "oneOf",
    "allOf",
    "items",
    "properties",
    "required",
    "additionalProperties",
];

fn is_known_keyword(key: &str) -> bool {
    OTHER_KEYWORDS.contains(&key)
        || LIMITS.iter().any(|(known, ..)| *known == key)
        || BOUNDS.iter().any(|(inclusive, exclusive, _)| *inclusive == key || *exclusive == key)
        || CONSTRAINTS.iter().any(|(known, _)| *known == key)
}

/// The items of a JSON list. Anything else has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each key of either object, with both its values.
fn pairs<'v>(old: &'v Value, new: &'v Value) -> impl Iterator<Item = (&'v str, &'v Value, &'v Value)> {
    let keys: IndexSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    keys.into_iter().map(|key| (key.as_str(), &old[key], &new[key]))
}

/// The schema that a `$ref` in `root` points to, or else the schema itself.
pub fn resolve<'v>(root: &'v Value, schema: &'v Value) -> &'v Value {
    let target = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
    target.unwrap_or(schema)
}

/// `name` is empty for a tool's arguments.
pub fn compare(notes: &mut Notes, name: &str, old: &Value, new: &Value) {
    Walk { roots: [old, new], notes, seen: HashSet::new() }.schemas(name, [old, new]);
}

type Pair<'v> = [&'v Value; 2];
type Seen = HashSet<[*const Value; 2]>;

struct Walk<'v, 'n> {
    roots: Pair<'v>,
    notes: &'n mut Notes,
    /// Schemas may be recursive, and a shared one is reported at its first use.
    seen: Seen,
}

pub fn types(schema: &Value) -> Types {
    match &schema["type"] {
        _ if schema == false => Types::NONE,
        Value::String(name) => Types::named(name).unwrap_or_default(),
        Value::Array(names) => {
            names.iter().filter_map(|name| Types::named(name.as_str()?)).fold(Types::NONE, |all, one| all | one)
        }
        _ => Types::ANY,
    }
}

/// The range of `int32` and `int64` is written as a rule of its own.
fn is_range(rule: &Value) -> bool {
    rule.as_object().is_some_and(|rule| rule.len() == 2) && rule["minimum"].is_i64() && rule["maximum"].is_i64()
}

/// How far numbers may go in one direction, in an order where more takes more, and the keyword that says so.
fn reach(schema: &Value, (inclusive, exclusive, upward): (&str, &str, bool)) -> ((f64, i128, bool), Value) {
    let ranges = list(&schema["allOf"]).iter().filter(|rule| is_range(rule));
    let stated = ranges.chain([schema]).flat_map(|each| [(inclusive, &each[inclusive]), (exclusive, &each[exclusive])]);
    let measured = stated.filter_map(|(keyword, value)| {
        let (sign, number) = (if upward { 1 } else { -1 }, value.as_number()?);
        let rough = number.as_f64()?;
        let exact = number.as_i128().unwrap_or(rough as i128);
        Some((
            (rough * f64::from(sign), exact.saturating_mul(sign.into()), keyword == inclusive),
            json!({keyword: value}),
        ))
    });
    measured.fold(((f64::INFINITY, 0, true), "none".into()), |least, each| if each.0 < least.0 { each } else { least })
}

impl<'v> Walk<'v, '_> {
    fn resolved(&self, pair: Pair<'v>) -> Pair<'v> {
        [0, 1].map(|side| resolve(self.roots[side], pair[side]))
    }

    /// Equal, however their definitions are numbered.
    fn same(&self, pair: Pair<'v>, seen: &mut Seen) -> bool {
        match self.resolved(pair) {
            pair if !seen.insert(pair.map(std::ptr::from_ref)) => true,
            [Value::Array(old), Value::Array(new)] => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.same([old, new], seen))
            }
            [old @ Value::Object(_), new @ Value::Object(_)] => pairs(old, new).all(|(key, before, after)| {
                old.get(key).is_some() == new.get(key).is_some() && self.same([before, after], seen)
            }),
            [old, new] => old == new,
        }
    }

    /// Those of each side that the other has no equal of.
    fn unmatched(&self, old: Vec<&'v Value>, mut new: Vec<&'v Value>) -> [Vec<&'v Value>; 2] {
        let is_left = |old: &&'v Value| {
            new.iter().position(|new| self.same([old, new], &mut Seen::new())).map(|at| new.remove(at)).is_none()
        };
        let old = old.into_iter().filter(is_left).collect();
        [old, new]
    }

    fn schemas(&mut self, name: &str, pair: Pair<'v>) {
        let pair @ [old, new] = self.resolved(pair);
        if !self.seen.insert(pair.map(std::ptr::from_ref)) || (old.is_null() && new.is_null()) {
            return;
        }
        let it = if name.is_empty() { "the input".into() } else { format!("`{name}`") };
        for key in ["description", "remark"] {
            self.notes.setting(&format!("the {key} of {it}"), &old[key], &new[key], WORDS);
        }
        for (key, before, after) in pairs(old, new) {
            if before != after && !is_known_keyword(key) {
                self.notes.add(BOTH, format!("`{key}` of {it}, which is no keyword that Strait compares, differs"));
            }
        }
        if pair.iter().any(|schema| schema.get("anyOf").or(schema.get("oneOf")).is_some()) {
            return self.union(name, &it, pair);
        }
        let (before, after) = (types(old), types(new));
        for (class, less, more) in [(Breaking, after, before), (Authority, before, after)] {
            if !less.has(more) {
                let [before, after] = [before, after]
                    .map(|types| if types == Types::NONE { "nothing".into() } else { types.to_string() });
                self.notes.add(&[class], format!("{it} takes {after}, and took {before}"));
            }
        }
        if pair.iter().any(|schema| schema["enum"].is_array()) {
            return self.values(&it, pair);
        }
        self.limits(&it, pair, before & after);
        if (before & after).has(Types::ARRAY) {
            self.schemas(&format!("{name}[]"), pair.map(|schema| &schema["items"]));
        }
        if (before & after).has(Types::OBJECT) {
            self.object(name, pair);
        }
    }

    fn union(&mut self, name: &str, it: &str, pair: Pair<'v>) {
        let [old, new] = pair.map(|schema| match schema.get("anyOf").or(schema.get("oneOf")) {
            Some(branches) => list(branches).iter().collect(),
            None => vec![schema],
        });
        let ([old, new], count) = (self.unmatched(old, new), self.notes.all.len());

        old.iter().zip(&new).for_each(|(old, new)| self.schemas(name, [old, new]));
        if old.len() != new.len() {
            let (class, what) = if old.len() > new.len() { (Breaking, "fewer") } else { (Authority, "more") };
            self.notes.add(&[class], format!("{it} takes {what} forms"));
        }
        // Where exactly one branch must fit, a wider branch can refuse a value, and a narrower one admit it.
        let [was_exclusive, is_exclusive] = pair.map(|schema| schema.get("oneOf").is_some());
        let has_changed = self.notes.all[count..].iter().any(|note| BOTH.contains(&note.class));
        if was_exclusive != is_exclusive || (is_exclusive && has_changed) {
            self.notes.add(BOTH, format!("other values may fit exactly one form of {it}"));
        }
    }

    /// With a list of values on either side, each can be tried on the other.
    fn values(&mut self, it: &str, pair: Pair<'v>) {
        let checks = [0, 1].map(|side| {
            validator(&json!({"allOf": [pair[side]], "$defs": self.roots[side].get("$defs").unwrap_or(&json!({}))}))
                .ok()
        });
        let takes = |side: usize, value: &Value| checks[side].as_ref().map(|check| check.is_valid(value));
        for (side, class, verb) in [(0, Breaking, "no longer"), (1, Authority, "now also")] {
            let is_only_here =
                |value: &&Value| takes(side, value) != Some(false) && takes(1 - side, value) != Some(true);
            match pair[side]["enum"]
                .as_array()
                .map(|values| values.iter().filter(is_only_here).cloned().collect::<Vec<_>>())
            {
                Some(values) if values.is_empty() => {}
                Some(values) => self.notes.add(&[class], format!("{it} {verb} takes {}", shown(&values))),
                None => self
                    .notes
                    .add(&[class], format!("{it} {verb} takes values beyond {}", shown(&pair[1 - side]["enum"]))),
            }
        }
    }

    fn limits(&mut self, it: &str, pair @ [old, new]: Pair<'v>, common: Types) {
        for (key, _, upward) in LIMITS.into_iter().filter(|(_, types, _)| common.meets(*types)) {
            let [before, after] = pair.map(|schema| schema[key].as_u64().unwrap_or(if upward { u64::MAX } else { 0 }));
            let class = if (after > before) == upward { Authority } else { Breaking };
            self.notes.setting(&format!("`{key}` of {it}"), &old[key], &new[key], Classes::always(&[class]));
        }
        for bound in BOUNDS.into_iter().filter(|_| common.meets(Types::NUMBER)) {
            let [before, after] = pair.map(|schema| reach(schema, bound));
            if before.0 != after.0 {
                let class = if after.0 > before.0 { Authority } else { Breaking };
                self.notes.add(&[class], changed(&format!("the bound of {it}"), &before.1, &after.1));
            }
        }
        for (key, types) in CONSTRAINTS.into_iter().filter(|(_, types)| common.meets(*types)) {
            if !self.same([&old[key], &new[key]], &mut Seen::new()) {
                match key.starts_with("prefix") || types == Types::OBJECT {
                    true => self.notes.add(BOTH, format!("`{key}` of {it} changed")),
                    false => self.notes.setting(&format!("`{key}` of {it}"), &old[key], &new[key], GUARD),
                }
            }
        }
        let [old, new] = pair.map(|schema| list(&schema["allOf"]).iter().filter(|rule| !is_range(rule)).collect());
        for (rules, (class, verdict)) in self.unmatched(old, new).iter().zip([(Authority, "gone"), (Breaking, "new")]) {
            rules
                .iter()
                .for_each(|rule| self.notes.add(&[class], format!("a rule on {it} is {verdict}: {}", shown(rule))));
        }
    }

    fn object(&mut self, name: &str, pair @ [old, new]: Pair<'v>) {
        let child = |key: &str| if name.is_empty() { key.into() } else { format!("{name}.{key}") };
        let noun = if name.is_empty() { "the argument" } else { "the field" };
        let [was_open, is_open] =
            pair.map(|schema| schema["additionalProperties"] != false || schema.get("patternProperties").is_some());
        for (key, before, after) in pairs(&old["properties"], &new["properties"]) {
            match (before, after) {
                // In an open object, a declared field is the more limited one.
                (Value::Null, _) => self
                    .notes
                    .add(if was_open { BOTH } else { &[Authority] }, format!("{noun} `{}` is new", child(key))),
                (_, Value::Null) => {
                    self.notes.add(if is_open { BOTH } else { &[Breaking] }, format!("{noun} `{}` is gone", child(key)))
                }
                _ => self.schemas(&child(key), [before, after]),
            }
        }
        for (these, those, class, verdict) in [(new, old, Breaking, "now"), (old, new, Authority, "no longer")] {
            let only_here = list(&these["required"]).iter().filter(|key| !list(&those["required"]).contains(key));
            for key in only_here.filter_map(Value::as_str).filter(|key| is_open || new["properties"].get(key).is_some())
            {
                self.notes.add(&[class], format!("{noun} `{}` is {verdict} required", child(key)));
            }
        }
        self.schemas(&child("*"), pair.map(|schema| &schema["additionalProperties"]));
    }
}
