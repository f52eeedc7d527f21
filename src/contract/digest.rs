//! The short hash by which the store knows a caller, a call or a path.

use serde_json::Value;

use super::input::canonical;
use crate::text::sha256;

/// Equal values have the same digest, however they are spelt. Stored records hold these, so the method never changes.
pub fn digest(value: &Value) -> String {
    sha256(canonical(value).as_bytes())[..32].into()
}
