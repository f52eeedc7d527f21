//! A tool's arguments: the few repairs made before validation, and the validation itself.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Check, Dialect, Failure, Others, Problem, Schema, Schemas, Types, bounds, explain, float};

pub const CLEAR_FIELDS: &str = "clear_fields";

/// The largest integer that every JSON client keeps exact.
pub const MAX_SAFE_INTEGER: u64 = 1 << 53;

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
        let mut repair = Repair { schemas, dialect, problems: Vec::new() };
        let root = &self.check.schema;
        let mut accepted = Map::new();
        for (name, mut value) in arguments {
            match root.properties.get(&name) {
                Some(_) if value.is_null() && !root.required.contains(&name) => continue,
                Some(id) => repair.value(&name, &schemas[*id], &mut value, 1),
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

struct Repair<'s> {
    schemas: &'s Schemas,
    dialect: Dialect,
    problems: Vec<Problem>,
}

impl Repair<'_> {
    fn value(&mut self, argument: &str, schema: &Schema, value: &mut Value, level: usize) {
        if level > bounds::DEPTH {
            return self
                .problems
                .push(Problem::new(argument, format!("is nested deeper than {} levels", bounds::DEPTH)));
        }
        if let Value::String(text) = value
            && !schema.types.has(Types::STRING)
            && let Ok(decoded) = serde_json::from_str::<Value>(text)
            && !decoded.is_null()
            && schema.types.has(Types::of(&decoded))
            && (!decoded.is_number() || text.trim() == text)
        {
            *value = decoded;
        }
        let schema = self.branch(schema, value);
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
                    let id = schema.prefix_items.get(index).copied().or(schema.items).unwrap_or(Schemas::ANY);
                    self.value(argument, &self.schemas[id], item, level + 1);
                }
            }
            Value::Object(fields) => {
                fields.retain(|name, field| !(field.is_null() && self.null_means_absent(schema, name)));
                for (name, field) in fields {
                    let id = match (schema.properties.get(name), schema.others) {
                        (Some(id), _) => *id,
                        (None, Others::Allowed(id)) if schema.patterned.is_empty() => id,
                        (None, _) => Schemas::ANY,
                    };
                    self.value(argument, &self.schemas[id], field, level + 1);
                }
            }
            _ => {}
        }
    }

    /// Inside an argument, a null that the document allows is meant, unless the dialect has no other way to say "absent".
    fn null_means_absent(&self, object: &Schema, name: &str) -> bool {
        let optional = object.properties.get(name).filter(|_| !object.required.iter().any(|required| required == name));
        optional.is_some_and(|id| self.dialect == Dialect::Openai || !self.schemas[*id].types.has(Types::NULL))
    }

    /// The branch of a union that the value was most likely written for. Validation has the last word.
    fn branch<'b>(&self, schema: &'b Schema, value: &Value) -> &'b Schema {
        if schema.branches.is_empty() {
            return schema;
        }
        let misfits = |branch: &&Schema| {
            let sample = |id: super::SchemaId| self.schemas[id].types;
            match value {
                Value::Object(fields) => {
                    let misfit = |(name, field): &(&String, &Value)| match branch.properties.get(*name) {
                        Some(_) if field.is_null() => false,
                        Some(id) => {
                            !sample(*id).has(Types::of(field))
                                || self.schemas[*id].values.as_ref().is_some_and(|values| !values.contains(field))
                        }
                        None => branch.is_closed(),
                    };
                    let missing = branch.required.iter().filter(|name| fields.get(*name).is_none_or(Value::is_null));
                    fields.iter().filter(misfit).count() + missing.count()
                }
                Value::Array(items) => {
                    items.iter().filter(|item| !branch.items.map_or(Types::ANY, sample).has(Types::of(item))).count()
                }
                _ => usize::from(!branch.types.has(Types::NUMBER)),
            }
        };
        let typed = schema.alternatives().into_iter().filter(|branch| branch.types.has(Types::of(value)));
        typed.min_by_key(misfits).unwrap_or(schema)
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
