//! Compares two schemas of a lock: what takes less is breaking, and what takes more is a change of authority.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::notes::{BOTH, Classes, GUARD, Notes, WORDS, changed, shown};
use crate::{
    contract::{Types, validator},
    review::change::Class::{Authority, Breaking},
};

/// Which end of a range a keyword sets. A greater upper end takes more, and a greater lower end takes less.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Lower,
    Upper,
}

/// Each limit on a size, and the types that it applies to.
const LIMITS: [(&str, Types, End); 6] = [
    ("minLength", Types::STRING, End::Lower),
    ("maxLength", Types::STRING, End::Upper),
    ("minItems", Types::ARRAY, End::Lower),
    ("maxItems", Types::ARRAY, End::Upper),
    ("minProperties", Types::OBJECT, End::Lower),
    ("maxProperties", Types::OBJECT, End::Upper),
];

/// The keywords that bound a number at one end.
struct Bound {
    inclusive: &'static str,
    exclusive: &'static str,
    end: End,
}

const BOUNDS: [Bound; 2] = [
    Bound { inclusive: "minimum", exclusive: "exclusiveMinimum", end: End::Lower },
    Bound { inclusive: "maximum", exclusive: "exclusiveMaximum", end: End::Upper },
];
const CONSTRAINTS: [(&str, Types); 6] = [
    ("pattern", Types::STRING),
    ("format", Types::STRING),
    ("multipleOf", Types::NUMBER),
    ("uniqueItems", Types::ARRAY),
    ("prefixItems", Types::ARRAY),
    ("patternProperties", Types::OBJECT),
];

/// The keywords that are compared, beside those of the three tables above.
const OTHER_KEYWORDS: &str =
    "$ref $defs description remark type enum anyOf oneOf allOf items properties required additionalProperties";

fn is_known_keyword(key: &str) -> bool {
    OTHER_KEYWORDS.split(' ').any(|known| known == key)
        || LIMITS.iter().any(|(known, ..)| *known == key)
        || BOUNDS.iter().any(|bound| bound.inclusive == key || bound.exclusive == key)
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

/// The old schema, and the new.
type Pair<'v> = [&'v Value; 2];
type Seen = HashSet<[*const Value; 2]>;

struct Walk<'v, 'n> {
    roots: Pair<'v>,
    notes: &'n mut Notes,
    /// Schemas may be recursive, and a shared one is reported at its first use.
    seen: Seen,
}

pub fn types(schema: &Value) -> Types {
    if schema == false {
        return Types::NONE;
    }
    match &schema["type"] {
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

/// How far numbers may go towards one end. A greater reach takes more, and the fields are compared in order.
#[derive(PartialEq, PartialOrd)]
struct Reach {
    rough: f64,
    /// Tells apart large integers that round to the same float.
    exact: i128,
    is_inclusive: bool,
}

/// The tightest bound that a schema has at one end, and the keyword that sets it.
fn tightest(schema: &Value, bound: &Bound) -> (Reach, Value) {
    let sign: i8 = if bound.end == End::Upper { 1 } else { -1 };
    let mut least = Reach { rough: f64::INFINITY, exact: 0, is_inclusive: true };
    let mut written = json!("none");
    for rule in list(&schema["allOf"]).iter().filter(|rule| is_range(rule)).chain([schema]) {
        for keyword in [bound.inclusive, bound.exclusive] {
            let Some(number) = rule[keyword].as_number() else { continue };
            let Some(rough) = number.as_f64() else { continue };
            let exact = number.as_i128().unwrap_or(rough as i128).saturating_mul(sign.into());
            let reach = Reach { rough: rough * f64::from(sign), exact, is_inclusive: keyword == bound.inclusive };
            if reach < least {
                least = reach;
                written = json!({keyword: number});
            }
        }
    }
    (least, written)
}

/// The branches of a union.
pub fn branches(schema: &Value) -> Option<&[Value]> {
    schema.get("anyOf").or(schema.get("oneOf")).map(list)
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
        let mut only_old = Vec::new();
        for schema in old {
            match new.iter().position(|other| self.same([schema, other], &mut Seen::new())) {
                Some(at) => {
                    new.remove(at);
                }
                None => only_old.push(schema),
            }
        }
        [only_old, new]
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
        if pair.iter().any(|schema| branches(schema).is_some()) {
            return self.union(name, &it, pair);
        }
        let (before, after) = (types(old), types(new));
        let named = |types: Types| if types == Types::NONE { "nothing".into() } else { types.to_string() };
        let sentence = || format!("{it} takes {}, and took {}", named(after), named(before));
        if !after.has(before) {
            self.notes.add(&[Breaking], sentence());
        }
        if !before.has(after) {
            self.notes.add(&[Authority], sentence());
        }
        if pair.iter().any(|schema| schema["enum"].is_array()) {
            return self.values(&it, pair);
        }
        self.limits(&it, pair, before & after);
        self.constraints(&it, pair, before & after);
        if (before & after).has(Types::ARRAY) {
            self.schemas(&format!("{name}[]"), pair.map(|schema| &schema["items"]));
        }
        if (before & after).has(Types::OBJECT) {
            self.object(name, pair);
        }
    }

    fn union(&mut self, name: &str, it: &str, pair: Pair<'v>) {
        let [old, new] = pair.map(|schema| branches(schema).map_or_else(|| vec![schema], Vec::from_iter));
        let [old, new] = self.unmatched(old, new);
        let earlier_notes = self.notes.all.len();
        for (old, new) in old.iter().zip(&new) {
            self.schemas(name, [old, new]);
        }
        if old.len() != new.len() {
            let (class, what) = if old.len() > new.len() { (Breaking, "fewer") } else { (Authority, "more") };
            self.notes.add(&[class], format!("{it} takes {what} forms"));
        }
        // Where exactly one branch must fit, a wider branch can refuse a value, and a narrower one admit it.
        let [was_exclusive, is_exclusive] = pair.map(|schema| schema.get("oneOf").is_some());
        let has_changed = self.notes.all[earlier_notes..].iter().any(|note| BOTH.contains(&note.class));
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
        for (this, other, class, verb) in [(0, 1, Breaking, "no longer"), (1, 0, Authority, "now also")] {
            let Some(values) = pair[this]["enum"].as_array() else {
                self.notes.add(&[class], format!("{it} {verb} takes values beyond {}", shown(&pair[other]["enum"])));
                continue;
            };
            let is_only_here = |value: &&Value| takes(this, value) != Some(false) && takes(other, value) != Some(true);
            let only_here = Vec::from_iter(values.iter().filter(is_only_here));
            if !only_here.is_empty() {
                self.notes.add(&[class], format!("{it} {verb} takes {}", shown(&only_here)));
            }
        }
    }

    /// Compares sizes and the bounds of numbers, for the types that both sides take.
    fn limits(&mut self, it: &str, pair @ [old, new]: Pair<'v>, common: Types) {
        for (key, _, end) in LIMITS.into_iter().filter(|(_, types, _)| common.meets(*types)) {
            let no_limit = if end == End::Upper { u64::MAX } else { 0 };
            let [before, after] = pair.map(|schema| schema[key].as_u64().unwrap_or(no_limit));
            let takes_more = if end == End::Upper { after > before } else { after <= before };
            let class = if takes_more { Authority } else { Breaking };
            self.notes.setting(&format!("`{key}` of {it}"), &old[key], &new[key], Classes::always(&[class]));
        }
        if !common.meets(Types::NUMBER) {
            return;
        }
        for bound in &BOUNDS {
            let (before, old_keyword) = tightest(old, bound);
            let (after, new_keyword) = tightest(new, bound);
            if before != after {
                let class = if after > before { Authority } else { Breaking };
                self.notes.add(&[class], changed(&format!("the bound of {it}"), &old_keyword, &new_keyword));
            }
        }
    }

    /// Compares the keywords whose values have no order, such as `pattern`.
    fn constraints(&mut self, it: &str, pair @ [old, new]: Pair<'v>, common: Types) {
        for (key, types) in CONSTRAINTS {
            if !common.meets(types) || self.same([&old[key], &new[key]], &mut Seen::new()) {
                continue;
            }
            if key == "prefixItems" || key == "patternProperties" {
                self.notes.add(BOTH, format!("`{key}` of {it} changed"));
            } else {
                self.notes.setting(&format!("`{key}` of {it}"), &old[key], &new[key], GUARD);
            }
        }
        let [old, new] = pair.map(|schema| list(&schema["allOf"]).iter().filter(|rule| !is_range(rule)).collect());
        let [gone, added] = self.unmatched(old, new);
        for rule in gone {
            self.notes.add(&[Authority], format!("a rule on {it} is gone: {}", shown(rule)));
        }
        for rule in added {
            self.notes.add(&[Breaking], format!("a rule on {it} is new: {}", shown(rule)));
        }
    }

    fn object(&mut self, name: &str, pair @ [old, new]: Pair<'v>) {
        let child = |key: &str| if name.is_empty() { key.into() } else { format!("{name}.{key}") };
        let noun = if name.is_empty() { "the argument" } else { "the field" };
        let [was_open, is_open] =
            pair.map(|schema| schema["additionalProperties"] != false || schema.get("patternProperties").is_some());
        for (key, before, after) in pairs(&old["properties"], &new["properties"]) {
            // An open object takes any value for an undeclared field, so there a declaration also refuses values.
            if before.is_null() {
                self.notes.add(if was_open { BOTH } else { &[Authority] }, format!("{noun} `{}` is new", child(key)));
            } else if after.is_null() {
                self.notes.add(if is_open { BOTH } else { &[Breaking] }, format!("{noun} `{}` is gone", child(key)));
            } else {
                self.schemas(&child(key), [before, after]);
            }
        }
        let is_taken = |key: &&str| is_open || new["properties"].get(key).is_some();
        for key in required_only_by(new, old).filter(is_taken) {
            self.notes.add(&[Breaking], format!("{noun} `{}` is now required", child(key)));
        }
        for key in required_only_by(old, new).filter(is_taken) {
            self.notes.add(&[Authority], format!("{noun} `{}` is no longer required", child(key)));
        }
        self.schemas(&child("*"), pair.map(|schema| &schema["additionalProperties"]));
    }
}

fn required_only_by<'v>(this: &'v Value, other: &'v Value) -> impl Iterator<Item = &'v str> {
    list(&this["required"]).iter().filter(|key| !list(&other["required"]).contains(key)).filter_map(Value::as_str)
}
