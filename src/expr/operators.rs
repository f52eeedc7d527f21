//! Stand-ins for CEL's comparisons and arithmetic, which round an integer that meets a decimal, or refuse the pair.
//!
//! A long number may also arrive as text: from an answer, a claim or a model. It is compared by its value, or else
//! `!=` would hold between a number and its own digits.

use std::cmp::Ordering;

use cel::{ExecutionError, ResolveResult, Value as Cel, common::ast::operators};
use serde_json::Number;

use crate::number::{self, Decimal, MAX_SAFE_INTEGER};

/// A function that is called in place of one of CEL's operators.
pub struct StandIn {
    pub operator: &'static str,
    pub name: &'static str,
    pub run: fn(Cel, Cel) -> ResolveResult,
}

pub const STAND_INS: [StandIn; 12] = [
    StandIn { operator: operators::ADD, name: "@add", run: |a, b| calculate(Arithmetic::Add, a, b) },
    StandIn { operator: operators::SUBSTRACT, name: "@subtract", run: |a, b| calculate(Arithmetic::Subtract, a, b) },
    StandIn { operator: operators::MULTIPLY, name: "@multiply", run: |a, b| calculate(Arithmetic::Multiply, a, b) },
    StandIn { operator: operators::DIVIDE, name: "@divide", run: |a, b| calculate(Arithmetic::Divide, a, b) },
    StandIn { operator: operators::MODULO, name: "@modulo", run: |a, b| calculate(Arithmetic::Modulo, a, b) },
    StandIn { operator: operators::EQUALS, name: "@equal", run: |a, b| Ok(equal(&a, &b)?.into()) },
    StandIn { operator: operators::NOT_EQUALS, name: "@unequal", run: |a, b| Ok((!equal(&a, &b)?).into()) },
    StandIn { operator: operators::LESS, name: "@less", run: |a, b| Ok(order(&a, &b)?.is_lt().into()) },
    StandIn { operator: operators::LESS_EQUALS, name: "@at_most", run: |a, b| Ok(order(&a, &b)?.is_le().into()) },
    StandIn { operator: operators::GREATER, name: "@greater", run: |a, b| Ok(order(&a, &b)?.is_gt().into()) },
    StandIn { operator: operators::GREATER_EQUALS, name: "@at_least", run: |a, b| Ok(order(&a, &b)?.is_ge().into()) },
    StandIn { operator: operators::IN, name: "@within", run: |a, b| Ok(is_within(&a, &b)?.into()) },
];

/// Below this, fifteen digits still reach to the thousandths.
const ROUNDED_BELOW: f64 = 1e12;

fn undecided() -> ExecutionError {
    ExecutionError::function_error("operator", "it has no exact result for these values")
}

fn as_number(value: &Cel) -> Option<Number> {
    match value {
        Cel::Int(number) => Some((*number).into()),
        Cel::UInt(number) => Some((*number).into()),
        Cel::Float(number) => Number::from_f64(*number),
        _ => None,
    }
}

fn is_long_text(value: &Cel) -> bool {
    matches!(value, Cel::String(text) if number::is_long(text))
}

fn as_decimal(value: &Cel) -> Option<Decimal> {
    match value {
        Cel::String(text) => Decimal::parse(text),
        _ => Decimal::of(&as_number(value)?),
    }
}

/// How two values compare as numbers, if they are numbers or one is a long number as text.
fn numeric_order(a: &Cel, b: &Cel) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (as_number(a), as_number(b)) {
        return Some(number::compare(&a, &b));
    }
    if is_long_text(a) || is_long_text(b) { Some(as_decimal(a)?.compare(&as_decimal(b)?)) } else { None }
}

fn equal(a: &Cel, b: &Cel) -> Result<bool, ExecutionError> {
    match (a, b) {
        (Cel::String(one), Cel::String(other)) if one == other => Ok(true),
        // Two spellings of one number, or two different ids: nothing tells which.
        (Cel::String(_), Cel::String(_)) if numeric_order(a, b) == Some(Ordering::Equal) => Err(undecided()),
        (Cel::String(_), Cel::String(_)) => Ok(false),
        (Cel::List(a), Cel::List(b)) if a.len() == b.len() => {
            for (a, b) in a.iter().zip(b.iter()) {
                if !equal(a, b)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Cel::Map(a), Cel::Map(b)) if a.map.len() == b.map.len() => {
            for (key, a) in a.map.iter() {
                let Some(b) = b.get(key) else { return Ok(false) };
                if !equal(a, b)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => Ok(numeric_order(a, b).map_or_else(|| a == b, Ordering::is_eq)),
    }
}

fn order(a: &Cel, b: &Cel) -> Result<Ordering, ExecutionError> {
    match (a, b, numeric_order(a, b)) {
        // As text, 99 comes after 100. Nothing tells which order was meant.
        (Cel::String(a), Cel::String(b), Some(as_numbers)) if a.cmp(b) != as_numbers => Err(undecided()),
        (_, _, Some(as_numbers)) => Ok(as_numbers),
        (Cel::Bytes(a), Cel::Bytes(b), None) => Ok(a.cmp(b)),
        (Cel::Null, _, None) => Err(undecided()),
        _ => a.partial_cmp(b).ok_or_else(undecided),
    }
}

fn is_within(wanted: &Cel, container: &Cel) -> Result<bool, ExecutionError> {
    let may_be_key = matches!(wanted, Cel::String(_) | Cel::Bool(_)) || as_number(wanted).is_some();
    match container {
        Cel::List(items) => is_among(wanted, items),
        Cel::Map(map) if may_be_key => is_among(wanted, &map.map.keys().map(Cel::from).collect::<Vec<_>>()),
        _ => Err(undecided()),
    }
}

fn is_among(wanted: &Cel, items: &[Cel]) -> Result<bool, ExecutionError> {
    for item in items {
        if equal(wanted, item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Clone, Copy, PartialEq)]
enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

impl Arithmetic {
    fn on_integers(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Modulo => a.checked_rem(b),
        }
    }

    fn by_cel(self, a: Cel, b: Cel) -> ResolveResult {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Modulo => a % b,
        }
    }
}

/// The value as an integer, if it is a whole number within 64 bits.
fn whole(value: &Cel) -> Option<i128> {
    match value {
        Cel::Int(number) => Some((*number).into()),
        Cel::UInt(number) => Some((*number).into()),
        Cel::Float(number) if number.fract() == 0.0 && number.abs() < u64::MAX as f64 => Some(*number as i128),
        _ => None,
    }
}

fn calculate(operation: Arithmetic, a: Cel, b: Cel) -> ResolveResult {
    let (Some(left), Some(right)) = (as_number(&a), as_number(&b)) else {
        // `+` would join the digits of two long numbers.
        return if is_long_text(&a) && is_long_text(&b) { Err(undecided()) } else { operation.by_cel(a, b) };
    };
    let has_float = left.is_f64() || right.is_f64();
    if let (Some(x), Some(y)) = (whole(&a), whole(&b)) {
        let leaves_fraction = has_float && operation == Arithmetic::Divide && x.checked_rem(y) != Some(0);
        if !leaves_fraction {
            let result = operation.on_integers(x, y).ok_or_else(undecided)?;
            return match (&a, &b, i64::try_from(result), u64::try_from(result)) {
                _ if has_float && result.unsigned_abs() <= MAX_SAFE_INTEGER.into() => Ok(Cel::Float(result as f64)),
                (Cel::UInt(_), Cel::UInt(_), _, Ok(unsigned)) => Ok(Cel::UInt(unsigned)),
                (_, _, Ok(signed), _) => Ok(Cel::Int(signed)),
                (_, _, _, Ok(unsigned)) => Ok(Cel::UInt(unsigned)),
                _ => Err(undecided()),
            };
        }
    }
    calculate_decimals(operation, &left, &right)
}

/// Rounds to fifteen digits, so that 0.1 + 0.2 is within a limit of 0.3. It fails where that would lose a real amount.
fn calculate_decimals(operation: Arithmetic, a: &Number, b: &Number) -> ResolveResult {
    let float = |number: &Number| {
        number.as_f64().filter(|float| float.abs() < MAX_SAFE_INTEGER as f64).map(Cel::Float).ok_or_else(undecided)
    };
    let Cel::Float(result) = operation.by_cel(float(a)?, float(b)?)? else { return Err(undecided()) };
    let rounded = format!("{result:.14e}").parse().unwrap_or(result);
    let is_kept = result.abs() < ROUNDED_BELOW || (rounded == result && result.abs() < 1e15) || result.is_infinite();
    if is_kept { Ok(Cel::Float(rounded)) } else { Err(undecided()) }
}
