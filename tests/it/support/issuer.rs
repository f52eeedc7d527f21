//! An OAuth issuer that publishes its keys, and signs whatever a test asks it to.

use std::sync::Arc;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde_json::{Value, json};

use super::{Agent, Answer, Api, Project, Server, Way, sha256};

/// Only a name: nothing connects to it.
pub const AUDIENCE: &str = "https://mcp.example/mcp";

pub struct Issuer {
    pub api: Api,
    pub url: String,
    metadata_path: String,
}

/// A key is derived from its id, so that any test can sign with any key.
fn key(id: &str) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&hex::decode(sha256(id)).unwrap()).unwrap()
}

impl Issuer {
    pub fn start() -> Self {
        Self::at("", "/.well-known/openid-configuration")
    }

    /// An issuer whose name ends in `path`. It publishes the key `k1`.
    pub fn at(path: &str, metadata_path: &str) -> Self {
        let api = Api::start();
        let issuer = Self { url: format!("{}{path}", api.url()), api, metadata_path: metadata_path.into() };
        issuer.publish(vec![Self::public_key("k1")]);
        issuer
    }

    pub fn public_key(id: &str) -> Value {
        json!({"kty": "OKP", "crv": "Ed25519", "kid": id, "x": BASE64.encode(key(id).public_key())})
    }

    pub fn publish(&self, keys: Vec<Value>) {
        let metadata = json!({"issuer": self.url, "jwks_uri": format!("{}/keys", self.api.url())});
        let metadata_path = self.metadata_path.clone();
        self.api.script(move |request| match request.path() {
            "/keys" => Answer::json(json!({"keys": keys})),
            path if path == metadata_path => Answer::json(metadata.clone()),
            _ => Answer::empty(404),
        });
    }

    /// Good claims for `ann`, with these changes. Null takes a claim away.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims = json!({"iss": self.url, "aud": AUDIENCE, "sub": "ann", "exp": expiry});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, claim| !claim.is_null());
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        Self::sign("k1", json!({"alg": "EdDSA", "kid": "k1"}), self.claims(changes))
    }

    pub fn sign(key_id: &str, header: Value, claims: Value) -> String {
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(key(key_id).sign(signed.as_bytes())))
    }

    /// A server that trusts this issuer.
    pub async fn server(&self, project: &Project, flags: &[&str]) -> Arc<Server> {
        Arc::new(Server::start(project, &[flags, &["--issuer", &self.url, "--audience", AUDIENCE]].concat()).await)
    }

    pub async fn agent(&self, way: Way, server: &Arc<Server>, changes: Value) -> Agent {
        Agent::join(way, server, &[("authorization", &format!("Bearer {}", self.token(changes)))]).await
    }
}
