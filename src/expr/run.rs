//! Runs an expression over JSON values.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, IdedExpr, ResolveResult, Value as Cel,
    common::ast::{self, CallExpr, LiteralValue, operators},
    objects::Key,
};
use serde_json::Value;

use super::Expr;

type Operation = fn(Cel, Cel) -> ResolveResult;

/// CEL refuses `300 + 0.5`, and JSON does not tell the two kinds of number apart. These stand in for its operators.
pub const ARITHMETIC: [(&str, &str, Operation); 4] = [
    (operators::ADD, "@add", |a, b| a + b),
    (operators::SUBSTRACT, "@subtract", |a, b| a - b),
    (operators::MULTIPLY, "@multiply", |a, b| a * b),
    (operators::DIVIDE, "@divide", |a, b| a / b),
];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let _ = env.add_extension(cel::extensions::strings);
    Arc::new(env)
});

static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut context = Context::with_env(ENV.clone());
    for (_, name, operation) in ARITHMETIC {
        let _ = context.add_function(name, move |a: Cel, b: Cel| calculate(operation, a, b));
    }
    context
});

fn calculate(operation: Operation, a: Cel, b: Cel) -> ResolveResult {
    let (a, b) = match (a, b) {
        (Cel::Int(a), b @ Cel::Float(_)) => (Cel::Float(a as f64), b),
        (a @ Cel::Float(_), Cel::Int(b)) => (a, Cel::Float(b as f64)),
        same => same,
    };
    // Fifteen digits are exact, so that 0.1 + 0.2 is within a limit of 0.3.
    Ok(match operation(a, b)? {
        Cel::Float(result) => Cel::Float(format!("{result:.14e}").parse().unwrap_or(result)),
        result => result,
    })
}

pub fn compile(source: &str) -> Result<IdedExpr, String> {
    let first_fault = |faults: cel::ParseErrors| {
        let fault =
            faults.errors.first().map(|fault| (fault.pos.1, fault.msg.split(" expecting ").next().unwrap_or_default()));
        fault.map(|(column, message)| format!("{message}, at character {column}")).unwrap_or_default()
    };
    ENV.compile(source).map(|program| program.expression().clone()).map_err(first_fault)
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

impl Expr {
    /// `variable` gives the value of each name. The fault is for the log, and quotes no value.
    pub fn value<'v>(&self, variable: impl Fn(&str) -> Option<&'v Value>) -> Result<Value, String> {
        let mut context = ROOT.new_inner_scope();
        let reads: Vec<&[String]> = self.reads().iter().map(Vec::as_slice).collect();
        for (name, below) in branches(&reads) {
            if let Some(value) = variable(name) {
                context.add_variable_from_value(name, to_cel(value, &below));
            }
        }
        let why = match context.resolve(&self.0.tree).map(|value| to_json(&value)) {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => "its value is not JSON".into(),
            Err(ExecutionError::NoSuchKey(key)) if self.source().contains(key.as_str()) => {
                format!("`{key}` is missing")
            }
            Err(_) => "a value is missing, or has the wrong type".into(),
        };
        Err(format!("`{}` failed: {why}", self.source()))
    }

    pub fn holds<'v>(&self, variable: impl Fn(&str) -> Option<&'v Value>) -> Result<bool, String> {
        self.value(variable)?.as_bool().ok_or_else(|| format!("`{}` is neither true nor false", self.source()))
    }
}

/// The reads by their first name, each with what is read below it.
fn branches<'r>(reads: &[&'r [String]]) -> impl Iterator<Item = (&'r str, Vec<&'r [String]>)> {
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
        Value::Number(number) => number
            .as_i64()
            .map(Cel::Int)
            .or(number.as_u64().map(Cel::UInt))
            .or(number.as_f64().map(Cel::Float))
            .unwrap_or(Cel::Null),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Cel::List(Arc::new(items.iter().map(|item| to_cel(item, &[])).collect())),
        Value::Object(fields) if is_whole => {
            map(fields.iter().map(|(name, field)| (name.clone(), to_cel(field, &[]))).collect())
        }
        Value::Object(fields) => map(branches(reads)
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
            let field = |(key, field): (&Key, _)| {
                if let Key::String(name) = key { Some((name.to_string(), to_json(field)?)) } else { None }
            };
            let mut fields: serde_json::Map<_, _> = map.map.iter().map(field).collect::<Option<_>>()?;
            fields.sort_keys();
            fields.into()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Expr;

    #[test]
    fn numbers_behave_as_people_expect() {
        let args = json!({"whole": 300, "part": 300.5, "list": [1, 2.0], "name": "Ann"});
        for source in [
            "args.part > args.whole && args.whole == 300.0 && 2 in args.list",
            "args.whole + 0.5 == args.part && args.whole * 1.1 == 330 && 0.1 + 0.2 <= 0.3",
            "args.list.exists_one(n, n + 1 == 3) && args.list.map(n, n * 2)[0] == 2",
            "args.name.lowerAscii() + '!' == 'ann!' && !has(args.other) && args['name'].size() == 3",
        ] {
            assert_eq!(Expr::parse(source).unwrap().holds(|_| Some(&args)), Ok(true), "{source}");
        }
    }

    #[test]
    fn reads_and_unknown_functions_are_found_before_any_call() {
        let reads = Expr::parse("order.lines.all(line, line.sku != args['sku']) && has(caller.claims.x)").unwrap();
        assert_eq!(
            reads.reads().iter().map(|read| read.join(".")).collect::<Vec<_>>(),
            ["order.lines", "args.sku", "caller.claims.x"]
        );
        assert_eq!(Expr::parse("args.a.startswith('x')").unwrap_err(), "there is no function `startswith`");
    }
}
