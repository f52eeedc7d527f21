//! Runs an expression over JSON values.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value as Cel,
    common::ast::{self, CallExpr, LiteralValue},
    objects::Key,
};
use serde_json::Value;

use super::{
    operators::STAND_INS,
    tree::{self, Read},
};
use crate::number::{self, Decimal};

/// Why an expression has no value.
pub enum NoValue {
    NotJson,
    NoSuchKey(String),
    Other,
}

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let _ = env.add_extension(cel::extensions::strings);
    Arc::new(env)
});

static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut context = Context::with_env(ENV.clone());
    for stand_in in STAND_INS {
        let run = stand_in.run;
        let _ = context.add_function(stand_in.name, move |a: Cel, b: Cel| run(a, b));
    }
    context
});

pub fn compile(source: &str) -> Result<IdedExpr, String> {
    let program = ENV.compile(source).map_err(first_fault)?;
    for node in tree::nodes(program.expression()) {
        let ast::Expr::Literal(LiteralValue::Double(value)) = &node.expr else { continue };
        let start = program.source_info().offset_for(node.id).map_or(0, |(start, _)| start as usize);
        if let Some(spelling) = rounded_literal(source, start, *value.inner()) {
            return Err(format!("`{spelling}` would be rounded, as it has more digits than a decimal keeps"));
        }
    }
    Ok(program.expression().clone())
}

fn first_fault(faults: cel::ParseErrors) -> String {
    let Some(fault) = faults.errors.first() else { return String::new() };
    let (_, column) = fault.pos;
    let message = fault.msg.split(" expecting ").next().unwrap_or_default();
    format!("{message}, at character {column}")
}

/// The spelling of the decimal at an offset, if the parser made another value of it.
fn rounded_literal(source: &str, start: usize, value: f64) -> Option<&str> {
    let spelling =
        regex::regex!(r"^[-\s]*([0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]+)?)").captures(source.get(start..)?)?.get(1)?.as_str();
    let is_that_integer = Decimal::parse(spelling) == Decimal::parse(&format!("{:.0}", value.abs()));
    (number::is_rounded(spelling) && !is_that_integer).then_some(spelling)
}

/// cel has no list of its functions, so this makes the call on nulls, and looks at how it fails.
pub fn has_function(call: &CallExpr) -> bool {
    let null = || IdedExpr { id: 0, expr: ast::Expr::Literal(LiteralValue::Null) };
    let target = call.target.as_ref().map(|_| Box::new(null()));
    let probe =
        CallExpr { func_name: call.func_name.clone(), target, args: call.args.iter().map(|_| null()).collect() };
    !matches!(
        ROOT.resolve(&IdedExpr { id: 0, expr: ast::Expr::Call(probe) }),
        Err(ExecutionError::UndeclaredReference(_))
    )
}

/// The value of a node, which reads no more than `reads`.
pub fn evaluate<'v>(
    node: &IdedExpr,
    reads: &[Read],
    variable: &impl Fn(&str) -> Option<&'v Value>,
) -> Result<Value, NoValue> {
    let mut context = ROOT.new_inner_scope();
    let reads: Vec<&[String]> = reads.iter().map(Vec::as_slice).collect();
    for (name, below) in by_first_name(&reads) {
        if let Some(value) = variable(name) {
            context.add_variable_from_value(name, to_cel(value, &below));
        }
    }
    match context.resolve(node) {
        Ok(value) => to_json(&value).ok_or(NoValue::NotJson),
        Err(ExecutionError::NoSuchKey(key)) => Err(NoValue::NoSuchKey(key.to_string())),
        Err(_) => Err(NoValue::Other),
    }
}

/// The reads by their first name, each with what is read below it.
fn by_first_name<'r>(reads: &[&'r [String]]) -> impl Iterator<Item = (&'r str, Vec<&'r [String]>)> {
    let is_first =
        |(at, read): &(usize, &&[String])| !reads[..*at].iter().any(|earlier| earlier.first() == read.first());
    reads.iter().enumerate().filter(is_first).filter_map(|(_, read)| read.first()).map(|name| {
        (name.as_str(), reads.iter().filter(|read| read.first() == Some(name)).map(|read| &read[1..]).collect())
    })
}

/// Converts only what is read, so that a rule on one field of a large record costs little.
fn to_cel(value: &Value, reads: &[&[String]]) -> Cel {
    let is_whole = reads.is_empty() || reads.iter().any(|read| read.is_empty());
    let map = |fields: HashMap<String, Cel>| Cel::Map(fields.into());
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => Cel::Int(signed),
            (None, Some(unsigned)) => Cel::UInt(unsigned),
            (None, None) => number.as_f64().map_or(Cel::Null, Cel::Float),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Cel::List(Arc::new(items.iter().map(|item| to_cel(item, &[])).collect())),
        Value::Object(fields) if is_whole => {
            map(fields.iter().map(|(name, field)| (name.clone(), to_cel(field, &[]))).collect())
        }
        Value::Object(fields) => map(by_first_name(reads)
            .filter_map(|(name, below)| Some((name.into(), to_cel(fields.get(name)?, &below))))
            .collect()),
    }
}

fn to_json(value: &Cel) -> Option<Value> {
    Some(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => serde_json::Number::from_f64(*number)?.into(),
        Cel::String(text) => text.as_str().into(),
        Cel::Timestamp(time) => time.to_rfc3339().into(),
        Cel::List(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Cel::Map(map) => {
            let mut fields = serde_json::Map::new();
            for (key, field) in map.map.iter() {
                let Key::String(name) = key else { return None };
                fields.insert(name.to_string(), to_json(field)?);
            }
            fields.sort_keys();
            fields.into()
        }
        _ => return None,
    })
}
