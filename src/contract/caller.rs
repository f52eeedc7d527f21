//! Who is calling. It comes from the server's side, never from an argument.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

#[derive(Debug, Clone)]
pub struct Caller {
    /// What cursors, rates and records are bound to. A subject is unique only within its issuer.
    pub id: String,
    pub scopes: BTreeSet<String>,
    /// `caller`, as expressions see it.
    pub facts: Value,
}

impl Caller {
    pub fn new(
        issuer: Option<&str>,
        subject: Option<&str>,
        scopes: BTreeSet<String>,
        claims: Map<String, Value>,
    ) -> Self {
        let mut facts = json!({"scopes": scopes, "claims": claims});
        if let Some(subject) = subject {
            facts["subject"] = subject.into();
        }
        Self { id: json!([issuer, subject]).to_string(), scopes, facts }
    }
}
