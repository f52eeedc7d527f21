//! The short hash by which the store knows a caller, a call or a path.

use serde_json::Value;

use super::float;
use crate::{number::MAX_SAFE_INTEGER, text::sha256};

/// Equal values have the same digest, however they are spelt. Stored records hold these, so the method never changes.
pub fn digest(value: &Value) -> String {
    sha256(canonical(value).as_bytes())[..32].into()
}

/// One text for all the spellings of a value: key order, and `5.0` against `5`, make no difference.
pub fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    normalize(&mut value);
    value.to_string()
}

fn normalize(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let number = float(number);
            if number.fract() == 0.0 && number.abs() < MAX_SAFE_INTEGER as f64 {
                *value = (number as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => {
            fields.sort_keys();
            fields.values_mut().for_each(normalize);
        }
        _ => {}
    }
}
