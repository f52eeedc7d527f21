//! A tool's arguments: the few repairs made before validation, and the validation itself.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Check, Dialect, Failure, Others, Problem, Schema, Schemas, Types, bounds, explain, float};
use crate::number::{self, MAX_SAFE_INTEGER};

pub const CLEAR_FIELDS: &str = "clear_fields";

const INEXACT: &str = "holds a number that is too large or too long to be exact; give an integer within 64 bits, or \
                       a decimal of up to 15 digits";

/// Explaining a failure tries every branch of every union, which grows exponentially with depth.
const EXPLAINED_DEPTH: usize = 12;

pub type Arguments = Map<String, Value>;

#[derive(Debug)]
pub struct Input {
    /// A closed object with a property for each argument.
    pub check: Check,
    /// The selection's values for arguments that a call leaves out.
    pub defaults: IndexMap<String, Value>,
    pub examples: Vec<Arguments>,
    /// Whether `clear_fields` is Strait's own argument here.
    pub clears: bool,
}

impl Input {
    /// The arguments as the rest of the pipeline sees them, or all that is wrong with them.
    pub fn accept(&self, schemas: &Schemas, arguments: Arguments, dialect: Dialect) -> Result<Arguments, Failure> {
        let mut repair = Repair { schemas, looks: 0, problems: Vec::new() };
        let root = &self.check.schema;
        let mut accepted = Map::new();
        for (name, mut value) in arguments {
            match root.properties.get(&name) {
                Some(_) if value.is_null() && !root.required.contains(&name) => continue,
                Some(id) => repair.value(&name, &schemas[*id], &mut value, dialect, 1),
                None => {}
            }
            accepted.insert(name, value);
        }
        for (name, default) in &self.defaults {
            accepted.entry(name).or_insert_with(|| default.clone());
        }
        let mut problems = repair.problems;
        let value = Value::Object(accepted);
        let validator = self.check.validator(schemas)?;
        if problems.is_empty() && !validator.is_valid(&value) {
            let deep = value.as_object().into_iter().flatten().filter(|(_, value)| depth(value) > EXPLAINED_DEPTH);
            problems
                .extend(deep.map(|(name, _)| Problem::new(name, "this, or another argument, does not fit its schema")));
            if problems.is_empty() {
                problems = explain::problems(validator, &value, root);
            }
        }
        match value {
            Value::Object(accepted) if problems.is_empty() => self.clear(accepted),
            _ => Err(Problem::refusal(problems)),
        }
    }

    /// Turns `clear_fields` into nulls, which is how rules and the encoder see a cleared field.
    fn clear(&self, mut arguments: Arguments) -> Result<Arguments, Failure> {
        if self.clears
            && let Some(Value::Array(names)) = arguments.shift_remove(CLEAR_FIELDS)
        {
            for name in names.iter().filter_map(Value::as_str) {
                if arguments
                    .insert(name.into(), Value::Null)
                    .is_some_and(|given| self.defaults.get(name) != Some(&given))
                {
                    let problem = format!("is also in `{CLEAR_FIELDS}`; give it a value or clear it, not both");
                    return Err(Problem::refusal(vec![Problem::new(name, problem)]));
                }
            }
        }
        Ok(arguments)
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// How far a value is from a schema. Any number of a later kind counts for less than one of an earlier kind.
type Distance = u64;
/// Validation would refuse it.
const MISFIT: Distance = 1 << 40;
/// It is taken, but the tool's definition shows another shape.
const UNSHOWN: Distance = 1 << 20;
/// It is JSON text, where another branch might take the text as it is.
const DECODED: Distance = 1;

/// Unions within unions multiply the work of choosing. After this many looks in a call, only the top level decides.
const MAX_LOOKS: usize = 200_000;

struct Repair<'s> {
    schemas: &'s Schemas,
    looks: usize,
    problems: Vec<Problem>,
}

/// The value that this text spells, where the schema takes such a value and no text.
fn decoded(schema: &Schema, value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|_| !schema.types.has(Types::STRING))?;
    let decoded: Value = serde_json::from_slice(&number::marked(text)).ok()?;
    let types = if number::is_mark(&decoded) { Types::INTEGER } else { Types::of(&decoded) };
    (!decoded.is_null() && schema.types.has(types) && (!decoded.is_number() || text.trim() == text)).then_some(decoded)
}

impl<'s> Repair<'s> {
    fn value(&mut self, argument: &str, schema: &'s Schema, value: &mut Value, mut dialect: Dialect, level: usize) {
        if level > bounds::DEPTH {
            return self
                .problems
                .push(Problem::new(argument, format!("is nested deeper than {} levels", bounds::DEPTH)));
        }
        if let Some(decoded) = decoded(schema, value) {
            // No strict mode reaches inside text, so what is there is plain JSON.
            (*value, dialect) = (decoded, Dialect::Mcp);
        }
        if number::is_mark(value) {
            return self.problems.push(Problem::new(argument, INEXACT));
        }
        let schema = if schema.branches.is_empty() { schema } else { self.nearest(schema, value, dialect, 0).1 };
        match value {
            Value::Number(number) if number.is_f64() && float(number).fract() == 0.0 => {
                if float(number).abs() < MAX_SAFE_INTEGER as f64 {
                    *value = (float(number) as i64).into();
                } else if !schema.types.has(Types::NUMBER) {
                    let problem = "is too large to be exact; give a 64-bit integer as text, in digits";
                    self.problems.push(Problem::new(argument, problem));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(argument, self.item(schema, index), item, dialect, level + 1);
                }
            }
            Value::Object(fields) => {
                fields.retain(|name, field| !(field.is_null() && self.null_means_absent(schema, name, dialect)));
                for (name, field) in fields {
                    self.value(argument, self.field(schema, name), field, dialect, level + 1);
                }
            }
            _ => {}
        }
    }

    fn item(&self, list: &Schema, index: usize) -> &'s Schema {
        &self.schemas[list.prefix_items.get(index).copied().or(list.items).unwrap_or(Schemas::ANY)]
    }

    fn field(&self, object: &Schema, name: &str) -> &'s Schema {
        &self.schemas[match (object.properties.get(name), object.others) {
            (Some(id), _) => *id,
            (None, Others::Allowed(id)) if object.patterned.is_empty() => id,
            (None, _) => Schemas::ANY,
        }]
    }

    /// Inside an argument, a null that the document allows is meant, unless the dialect has no other way to say "absent".
    fn null_means_absent(&self, object: &Schema, name: &str, dialect: Dialect) -> bool {
        let optional = object.properties.get(name).filter(|_| !object.required.iter().any(|required| required == name));
        optional.is_some_and(|id| dialect == Dialect::Openai || !self.schemas[*id].types.has(Types::NULL))
    }

    /// The branch of a union that the value was most likely written for. Validation has the last word.
    fn nearest(&mut self, schema: &'s Schema, value: &Value, dialect: Dialect, depth: usize) -> (Distance, &'s Schema) {
        let mut nearest = (Distance::MAX, schema);
        for branch in schema.alternatives().into_iter().filter(|branch| branch.types.has(Types::of(value))) {
            let distance = self.distance(branch, value, dialect, depth, nearest.0);
            if distance < nearest.0 {
                nearest = (distance, branch);
            }
        }
        (if nearest.0 == Distance::MAX { MISFIT } else { nearest.0 }, nearest.1)
    }

    /// For a branch of the value's type. The count stops once it reaches `enough`.
    fn distance(
        &mut self,
        branch: &Schema,
        value: &Value,
        dialect: Dialect,
        depth: usize,
        enough: Distance,
    ) -> Distance {
        self.looks += 1;
        if let Some(values) = branch.values.as_ref().filter(|_| !value.is_null()) {
            return if values.contains(value) { 0 } else { MISFIT };
        }
        if depth > bounds::DEPTH || (depth > 0 && self.looks > MAX_LOOKS) {
            return 0;
        }
        let (mut distance, mut parts) = (0, Vec::new());
        match value {
            Value::Object(fields) => {
                let is_open = !branch.is_closed() || !branch.patterned.is_empty();
                distance += UNSHOWN * Distance::from(is_open && dialect.is_strict());
                distance += MISFIT * branch.required.iter().filter(|name| !fields.contains_key(*name)).count() as u64;
                for (name, field) in fields {
                    if !is_open && !branch.properties.contains_key(name) {
                        distance = distance.saturating_add(MISFIT);
                    } else if field.is_null() && self.null_means_absent(branch, name, dialect) {
                        distance += UNSHOWN * Distance::from(dialect != Dialect::Openai);
                    } else {
                        parts.push((self.field(branch, name), field));
                    }
                }
                // Scalars first: a discriminator rules a branch out before its nested fields are walked.
                parts.sort_by_key(|(_, field)| Types::NESTED.has(Types::of(field)));
            }
            Value::Array(items) => {
                parts.extend(items.iter().enumerate().map(|(at, item)| (self.item(branch, at), item)))
            }
            // A whole number too large to be exact is still good as a float.
            Value::Number(number) if number.is_f64() && !branch.types.has(Types::NUMBER) => return DECODED,
            _ => {}
        }
        for (schema, part) in parts {
            if distance >= enough {
                break;
            }
            distance = distance.saturating_add(match decoded(schema, part) {
                Some(part) => self.nearest(schema, &part, Dialect::Mcp, depth + 1).0.saturating_add(DECODED),
                None => self.nearest(schema, part, dialect, depth + 1).0,
            });
        }
        distance
    }
}

/// One text for all the spellings of a value: key order, and `5.0` against `5`, make no difference.
pub fn canonical(value: &Value) -> String {
    fn normal(value: &mut Value) {
        match value {
            Value::Number(number)
                if number.is_f64() && float(number).fract() == 0.0 && float(number).abs() < MAX_SAFE_INTEGER as f64 =>
            {
                *value = (float(number) as i64).into()
            }
            Value::Array(items) => items.iter_mut().for_each(normal),
            Value::Object(fields) => {
                fields.sort_keys();
                fields.values_mut().for_each(normal);
            }
            _ => {}
        }
    }
    let mut value = value.clone();
    normal(&mut value);
    value.to_string()
}
