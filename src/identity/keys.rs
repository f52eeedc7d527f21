//! Finds the issuer's signing keys, and keeps them fresh.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation, errors::ErrorKind, jwk::Jwk};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::{
    claims::{self, CLOCK_SKEW_SECONDS, EXPIRED, INCOMPLETE, OTHER_AUDIENCE, OTHER_ISSUER, Refusal, TOO_EARLY},
    verified::VerifiedTokens,
};
use crate::net::{self, cause};

/// How soon a key that the issuer withdraws stops working.
const REFRESH_AFTER: Duration = Duration::from_secs(300);
/// How long known keys outlast an outage of the issuer.
const TRUST_FOR: Duration = Duration::from_secs(3600);
/// However many unknown keys callers name, the issuer is asked no more often than this.
const BETWEEN_FETCHES: Duration = Duration::from_secs(3);

/// What the issuer says of itself.
#[derive(Clone)]
pub struct Metadata {
    /// Its name, as it spells it.
    pub issuer: String,
    keys: Url,
    pub introspection: Option<Url>,
    pub authorization: Option<Url>,
    pub token: Option<Url>,
    pub userinfo: Option<Url>,
    pub scopes: Vec<String>,
    /// How a client may show its secret to the token endpoint.
    pub client_auth: Vec<String>,
}

/// The issuer's keys as one fetch found them.
pub struct KeySet {
    pub metadata: Metadata,
    keys: Vec<(Value, DecodingKey)>,
    fetched: Instant,
    /// Tokens whose signatures these keys have verified. They are forgotten with the keys.
    pub verified: VerifiedTokens,
}

impl KeySet {
    /// The claims of a token, or why they are not valid. None if no key of this set has signed it.
    pub fn decode(
        &self,
        token: &str,
        header: &Header,
        audiences: &[String],
    ) -> Option<Result<Map<String, Value>, Refusal>> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.metadata.issuer]);
        validation.set_audience(audiences);
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        self.candidates(header).find_map(|key| match jsonwebtoken::decode(token, key, &validation) {
            Ok(decoded) => Some(Ok(decoded.claims)),
            Err(error) => why_invalid(error.kind()).map(Err),
        })
    }

    fn candidates(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |(jwk, key): &&(Value, DecodingKey)| {
            key.family() == header.alg.family()
                && header.kid.as_ref().is_none_or(|id| jwk["kid"] == **id)
                && jwk.get("alg").is_none_or(|algorithm| *algorithm == json!(header.alg))
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }
}

/// None if it is only that another key has signed the token.
fn why_invalid(error: &ErrorKind) -> Option<Refusal> {
    Some(match error {
        ErrorKind::InvalidSignature => return None,
        ErrorKind::ExpiredSignature => EXPIRED,
        ErrorKind::ImmatureSignature => TOO_EARLY,
        ErrorKind::InvalidAudience => OTHER_AUDIENCE,
        ErrorKind::InvalidIssuer => OTHER_ISSUER,
        _ => INCOMPLETE,
    })
}

/// The issuer's current key set, fetched again when it is old or a token names an unknown key.
pub struct Keys {
    configured: String,
    url: Url,
    pub client: reqwest::Client,
    set: ArcSwapOption<KeySet>,
    last_asked: Mutex<Option<Instant>>,
}

impl Keys {
    pub fn new(issuer: &str) -> Result<Self, String> {
        let url = Url::parse(issuer)
            .ok()
            .filter(net::is_confidential)
            .ok_or("--issuer must be an https URL, or an http one on loopback")?;
        let client = if url.scheme() == "http" { net::loopback_client() } else { net::fresh_client() };
        let client = client.timeout(Duration::from_secs(5)).build().map_err(cause)?;
        Ok(Self { configured: issuer.into(), url, client, set: ArcSwapOption::empty(), last_asked: Mutex::new(None) })
    }

    pub fn issuer(&self) -> String {
        self.set.load().as_ref().map_or(&self.configured, |set| &set.metadata.issuer).clone()
    }

    pub async fn current(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let trusted = || self.set.load_full().filter(|set| set.fetched.elapsed() < TRUST_FOR);
        let Some(set) = trusted() else {
            // Boxed, or the state of a fetch would be a part of every request.
            Box::pin(self.refresh()).await;
            return trusted();
        };
        if set.fetched.elapsed() > REFRESH_AFTER && self.last_asked.try_lock().is_ok_and(|last| may_ask(*last)) {
            let keys = self.clone();
            tokio::spawn(async move { keys.refresh().await });
        }
        Some(set)
    }

    /// The newest keys that can be had now.
    pub async fn rotated(&self, known: &Arc<KeySet>) -> Arc<KeySet> {
        self.refresh().await;
        self.set.load_full().unwrap_or_else(|| known.clone())
    }

    async fn refresh(&self) {
        let mut last = self.last_asked.lock().await;
        if may_ask(*last) {
            // Set before as well, as a caller who hangs up cancels the fetch.
            *last = Some(Instant::now());
            self.fetch().await;
            *last = Some(Instant::now());
        }
    }

    pub async fn fetch(&self) {
        if let Err(cause) = self.try_fetch().await {
            tracing::warn!(cause, "the issuer's keys could not be fetched");
        }
    }

    pub async fn try_fetch(&self) -> Result<(), String> {
        let known = self.set.load_full().filter(|set| set.fetched.elapsed() < REFRESH_AFTER);
        let metadata = match known {
            Some(set) => set.metadata.clone(),
            None => self.discover().await?,
        };
        let address = &metadata.keys;
        let document = self.get(address.as_str()).await?;
        let listed = document["keys"].as_array().ok_or(format!("{address} is not a key set"))?;
        let keys = listed.iter().filter_map(signing_key).collect();
        let set = KeySet { metadata, keys, fetched: Instant::now(), verified: VerifiedTokens::default() };
        self.set.store(Some(Arc::new(set)));
        Ok(())
    }

    /// By RFC 8414 or else OpenID Connect.
    async fn discover(&self) -> Result<Metadata, String> {
        let (origin, path) = (self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        let addresses = indexmap::IndexSet::from([
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ]);
        let mut faults = Vec::new();
        for address in addresses {
            match self.read_metadata(&address).await {
                Ok(found) => return Ok(found),
                Err(fault) => faults.push(fault),
            }
        }
        Err(faults.join("; "))
    }

    async fn read_metadata(&self, address: &str) -> Result<Metadata, String> {
        let metadata = self.get(address).await?;
        let endpoint = |key: &str| Url::parse(metadata[key].as_str()?).ok().filter(net::is_confidential);
        if let Some(issuer) = metadata["issuer"].as_str()
            && issuer.trim_end_matches('/') == self.configured.trim_end_matches('/')
            && let Some(keys) = endpoint("jwks_uri")
        {
            let list = |key: &str| claims::texts(metadata.get(key)).map(String::from).collect();
            return Ok(Metadata {
                issuer: issuer.into(),
                keys,
                introspection: endpoint("introspection_endpoint"),
                authorization: endpoint("authorization_endpoint"),
                token: endpoint("token_endpoint"),
                userinfo: endpoint("userinfo_endpoint"),
                scopes: list("scopes_supported"),
                client_auth: list("token_endpoint_auth_methods_supported"),
            });
        }
        Err(format!("{address} names another issuer, or no https `jwks_uri`"))
    }

    async fn get(&self, address: &str) -> Result<Value, String> {
        let response = self.client.get(address).send().await.and_then(reqwest::Response::error_for_status);
        let bytes = net::read_small(response.map_err(|error| format!("{address}: {}", cause(error)))?).await?;
        serde_json::from_slice(&bytes).map_err(|_| format!("{address} is not JSON"))
    }
}

fn signing_key(jwk: &Value) -> Option<(Value, DecodingKey)> {
    let key = DecodingKey::from_jwk(&Jwk::deserialize(jwk).ok()?).ok()?;
    // A shared secret in a public list would let anyone sign.
    (key.family() != AlgorithmFamily::Hmac && jwk["use"] != "enc").then(|| (jwk.clone(), key))
}

fn may_ask(last: Option<Instant>) -> bool {
    last.is_none_or(|last| last.elapsed() >= BETWEEN_FETCHES)
}
