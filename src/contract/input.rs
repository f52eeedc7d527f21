//! A tool's arguments: their defaults and their validation.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Check, Dialect, Failure, Problem, Schemas, explain, repair::Repair};

pub const CLEAR_FIELDS: &str = "clear_fields";

/// Explaining a failure tries every branch of every union, which grows exponentially with depth.
const EXPLAINED_DEPTH: usize = 12;

/// The arguments of one call, by name.
pub type Arguments = Map<String, Value>;

/// The arguments that a tool takes.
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
        let mut repair = Repair::new(schemas);
        let root = &self.check.schema;
        let mut accepted = Map::new();
        for (name, mut value) in arguments {
            match root.properties.get(&name) {
                Some(_) if value.is_null() && !root.required.contains(&name) => continue,
                Some(id) => repair.argument(&name, &schemas[*id], &mut value, dialect),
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
            for (name, argument) in value.as_object().into_iter().flatten() {
                if depth(argument) > EXPLAINED_DEPTH {
                    problems.push(Problem::new(name, "this, or another argument, does not fit its schema"));
                }
            }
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
                let given = arguments.insert(name.into(), Value::Null);
                if given.is_some_and(|given| self.defaults.get(name) != Some(&given)) {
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
