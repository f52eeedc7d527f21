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
    /// The caller's own access token, which goes nowhere but to a token exchange.
    pub token: Option<secrecy::SecretString>,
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
        Self { id: json!([issuer, subject]).to_string(), scopes, facts, token: None }
    }

    /// All that the token grants, without what differs from one token to the next.
    pub fn grant(&self) -> String {
        let mut claims = self.facts["claims"].as_object().cloned().unwrap_or_default();
        claims.retain(|name, _| !["exp", "iat", "nbf", "jti"].contains(&name.as_str()));
        super::canonical(&json!([self.id, claims]))
    }

    /// Just the given parts of `caller`.
    pub fn excerpt(&self, paths: &[super::Steps]) -> Value {
        paths.iter().filter_map(|path| Some((path.to_string(), path.get(&self.facts)?.clone()))).collect()
    }
}
