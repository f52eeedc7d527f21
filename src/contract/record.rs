//! A contract as JSON, and its hash.

use serde_json::{Value, json};

use super::{Tool, digest, lock::LockedTool};

/// An object without the keys that say nothing.
pub fn pruned(mut record: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == false || *value == json!([]) || *value == json!({});
    if let Some(fields) = record.as_object_mut() {
        fields.retain(|_, value| !is_empty(value));
    }
    record
}

impl Tool {
    /// Stored approvals and audit lines hold this, so it must never change for a selection that has not.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| digest(&self.record()))
    }

    pub fn record(&self) -> Value {
        json!(LockedTool::new(self))
    }
}
