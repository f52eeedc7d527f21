//! A plain value that fits a schema. Callers check the fit where it matters, as a rule such as `not` may spoil it.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use crate::contract::{Others, Schema, Schemas, Types, bounds, float};

/// Enough values for any real record, and a bound on a schema that requires itself.
const MAX_VALUES: usize = 3_000;

struct Sampler<'s> {
    schemas: &'s Schemas,
    /// How many levels get their optional fields too.
    full_levels: usize,
    made: usize,
}

pub fn sample(schemas: &Schemas, schema: &Schema, full_levels: usize) -> Value {
    Sampler { schemas, full_levels, made: 0 }.value(schema, 0, 0)
}

impl Sampler<'_> {
    /// Different values of `nth` give different values, where that is easy.
    fn value(&mut self, schema: &Schema, level: usize, nth: usize) -> Value {
        self.made += 1;
        let forms = schema.alternatives();
        let schema = forms.iter().find(|form| !form.types.is(Types::NONE)).copied().unwrap_or(schema);
        if let Some(values) = &schema.values {
            return values.get(nth % values.len().max(1)).cloned().unwrap_or_default();
        }
        match schema.types {
            _ if level > bounds::DEPTH || self.made > MAX_VALUES => Value::Null,
            types if types.has(Types::OBJECT) && (!schema.properties.is_empty() || types.is(Types::OBJECT)) => {
                self.object(schema, level)
            }
            types if types.has(Types::STRING) => text(schema, nth).into(),
            types if types.has(Types::INTEGER) => number(schema, nth),
            types if types.has(Types::BOOLEAN) => true.into(),
            types if types.has(Types::ARRAY) => {
                let least = schema.item_count.min.unwrap_or(0).max((level < 4).into());
                let wanted = least.min(schema.item_count.max_or(bounds::ENTRIES));
                let item = |at: usize| schema.prefix_items.get(at).copied().or(schema.items).unwrap_or(Schemas::ANY);
                (0..wanted.min(bounds::ENTRIES) as usize)
                    .map(|at| self.value(&self.schemas[item(at)], level + 1, at))
                    .collect()
            }
            _ => Value::Null,
        }
    }

    fn object(&mut self, schema: &Schema, level: usize) -> Value {
        let other = if let Others::Allowed(id) = schema.others { id } else { Schemas::ANY };
        let least = schema.property_count.min.unwrap_or(0).min(bounds::ENTRIES) as usize;
        let mut fields = Map::new();
        let spare = (0..least).filter(|_| !schema.is_closed()).map(|at| format!("key{at}"));
        for name in schema.required.iter().chain(schema.properties.keys()).cloned().chain(spare) {
            let is_wanted = level < self.full_levels || schema.required.contains(&name) || fields.len() < least;
            if is_wanted && !fields.contains_key(&name) {
                let field = &self.schemas[schema.properties.get(&name).copied().unwrap_or(other)];
                fields.insert(name, self.value(field, level + 1, 0));
            }
        }
        fields.into()
    }
}

fn number(schema: &Schema, nth: usize) -> Value {
    let unit = schema.multiple_of.as_ref().map_or(1.0, float);
    let [low, high] = [(&schema.minimum, 1.0), (&schema.maximum, -1.0)].map(|(bound, inward)| {
        let Some(bound) = bound else { return -inward * f64::INFINITY };
        let units = (float(&bound.value) / unit * inward).ceil() * inward;
        (units + if bound.exclusive && units * unit == float(&bound.value) { inward } else { 0.0 }) * unit
    });
    let number: f64 = if low <= high {
        (unit * (nth + 1) as f64).clamp(low, high)
    } else {
        // No multiple of the unit is within the bounds, so take their middle.
        [&schema.minimum, &schema.maximum].into_iter().flatten().map(|bound| float(&bound.value) / 2.0).sum()
    };
    if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
}

fn text(schema: &Schema, nth: usize) -> String {
    let fits =
        |text: &String| (schema.length.min.unwrap_or(1)..=schema.max_length()).contains(&(text.chars().count() as u64));
    if let Some(pattern) = schema.pattern.as_ref().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
        let tries = [1, 0, 2, 4].into_iter().chain(schema.length.min.map(|least| least.min(4_096) as u32)).chain(5..64);
        return tries.map(|repeats| spell(&pattern, repeats)).find(fits).unwrap_or_default();
    }
    match schema.format.as_deref().unwrap_or_default() {
        "date-time" => "2026-03-01T10:00:00Z".into(),
        "date" => "2026-03-01".into(),
        "time" => "10:00:00Z".into(),
        "duration" => "PT1H".into(),
        "email" => "ann@example.com".into(),
        "hostname" => "example.com".into(),
        "ipv4" => "192.0.2.1".into(),
        "ipv6" => "2001:db8::1".into(),
        "uri" | "uri-reference" | "url" => "https://example.com/sample".into(),
        "uuid" => format!("00000000-0000-4000-8000-{nth:012}"),
        "byte" | "binary" => "c2FtcGxl".into(),
        _ => {
            let word = if nth == 0 { "sample".into() } else { format!("{nth}sample") };
            let length =
                (word.len() as u64).max(schema.length.min.unwrap_or(0)).min(schema.max_length()).min(bounds::TEXT);
            word.chars().cycle().take(length as usize).collect()
        }
    }
}

/// Text that matches, with each repetition as near to `repeats` as it allows.
fn spell(pattern: &Hir, repeats: u32) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |char: &char| class.iter().any(|range| (range.start()..=range.end()).contains(char));
            let readable = "a1A".chars().chain('!'..='~').find(has);
            readable.or(class.iter().next().map(|range| range.start())).map(String::from).unwrap_or_default()
        }
        HirKind::Repetition(each) => {
            let part = spell(&each.sub, repeats.min(2));
            let times = repeats.clamp(each.min, each.max.unwrap_or(u32::MAX)) as usize;
            part.repeat(times.min(bounds::TEXT as usize / part.len().max(1)))
        }
        HirKind::Capture(group) => spell(&group.sub, repeats),
        HirKind::Concat(parts) => parts.iter().map(|part| spell(part, repeats)).collect(),
        HirKind::Alternation(choices) => {
            choices.iter().map(|choice| spell(choice, repeats)).find(|text| !text.is_empty()).unwrap_or_default()
        }
        _ => String::new(),
    }
}
