//! Refuses a number in the selection that reading the file has rounded.

use serde_json::Value;

use super::Compiler;
use crate::{
    number,
    selection::{At, Code, Positions},
};

impl Compiler<'_, '_> {
    /// Checks each number of a value against its spelling in the file.
    pub(super) fn check_numbers(&mut self, value: &Value, at: &At) {
        match value {
            Value::Number(number) if number.is_f64() => {
                let spans = self.positions.get_or_init(|| Positions::new(self.text)).exact(at);
                let Some(span) = spans.and_then(|spans| spans.scalar.clone()) else { return };
                if number::is_rounded(self.text[span].trim_start_matches('+')) {
                    let fix = "write an integer within 64 bits, a decimal of up to 15 digits, or text in quotes";
                    self.diagnostics.add(Code::InvalidValue, at, format!("this would be rounded to {number}"), fix);
                }
            }
            Value::Array(items) => {
                for (position, item) in items.iter().enumerate() {
                    self.check_numbers(item, &at.key(position));
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.check_numbers(field, &at.key(name));
                }
            }
            _ => {}
        }
    }
}
