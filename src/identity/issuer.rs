//! Checks an access token's signature and claims, and makes a caller of it.

use std::{
    collections::BTreeSet,
    sync::{Arc, PoisonError},
};

use jsonwebtoken::{Validation, errors::ErrorKind};
use serde_json::{Map, Value};

use super::keys::{KeySet, Keys};
use crate::contract::Caller;

/// How far ahead of ours the issuer's clock may be. Expiry gets no such grace.
const CLOCK_SKEW_SECONDS: u64 = 30;
const MAX_TOKEN_BYTES: usize = 16_384;
const MAX_REMEMBERED_TOKENS: usize = 16_384;

/// Why an access token is not accepted.
pub enum Refusal {
    Invalid(&'static str),
    /// The issuer's keys cannot be had, so nothing is known about the token.
    Unavailable,
}

/// The authorization server whose tokens are accepted.
pub struct Issuer {
    pub audience: String,
    keys: Arc<Keys>,
}

impl Issuer {
    /// Why the issuer's keys cannot be had, if they cannot.
    pub async fn probe(url: &str) -> Result<(), String> {
        Keys::new(url)?.try_fetch().await
    }

    /// Starts even if the issuer is down, as it may be back before the first call.
    pub async fn new(url: &str, audience: &str) -> Result<Self, String> {
        let keys = Arc::new(Keys::new(url)?);
        keys.fetch().await;
        Ok(Self { audience: audience.into(), keys })
    }

    pub async fn has_keys(&self) -> bool {
        self.keys.current().await.is_some()
    }

    /// The issuer's name, as its own metadata spells it.
    pub fn name(&self) -> String {
        self.keys.issuer()
    }

    pub async fn verify(&self, token: &str) -> Result<Arc<Caller>, Refusal> {
        let mut set = self.keys.current().await.ok_or(Refusal::Unavailable)?;
        let remembered = set.verified.read().unwrap_or_else(PoisonError::into_inner).get(token).cloned();
        let (caller, expiry) = match remembered {
            Some(found) => found,
            None => {
                let header = jsonwebtoken::decode_header(token)
                    .ok()
                    .filter(|header| token.len() <= MAX_TOKEN_BYTES && header.crit.is_none());
                let header = header.ok_or(Refusal::Invalid("it is not a signed JWT"))?;
                let mut checked = self.check(token, &header, &set);
                if checked.is_none() {
                    set = self.keys.rotated(&set).await;
                    checked = self.check(token, &header, &set);
                }
                let found =
                    checked.ok_or(Refusal::Invalid("no key of the issuer has signed it"))?.map_err(Refusal::Invalid)?;
                let mut verified = set.verified.write().unwrap_or_else(PoisonError::into_inner);
                if verified.len() >= MAX_REMEMBERED_TOKENS {
                    verified.clear();
                }
                verified.insert(token.into(), found.clone());
                found
            }
        };
        if jsonwebtoken::get_current_timestamp() < expiry {
            Ok(caller)
        } else {
            Err(Refusal::Invalid("it has expired"))
        }
    }

    /// The caller and the expiry, or the fault; none if no known key made the signature.
    fn check(
        &self,
        token: &str,
        header: &jsonwebtoken::Header,
        set: &KeySet,
    ) -> Option<Result<(Arc<Caller>, u64), &'static str>> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&set.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);
        set.candidates(header).find_map(|key| {
            let claims = match jsonwebtoken::decode::<Map<String, Value>>(token, key, &validation)
                .map_err(|error| error.into_kind())
            {
                Ok(decoded) => decoded.claims,
                Err(ErrorKind::InvalidSignature) => return None,
                Err(ErrorKind::ExpiredSignature) => return Some(Err("it has expired")),
                Err(ErrorKind::ImmatureSignature) => return Some(Err("it is not valid yet")),
                Err(ErrorKind::InvalidAudience) => return Some(Err("it is meant for another audience")),
                Err(ErrorKind::InvalidIssuer) => return Some(Err("it is from another issuer")),
                Err(_) => return Some(Err(INCOMPLETE)),
            };
            Some(caller(&set.issuer, token, claims).ok_or(INCOMPLETE))
        })
    }
}

const INCOMPLETE: &str = "it needs a valid iss, aud, exp and sub";

/// The claims of a verified token, read again so that no number is rounded.
fn exact_claims(token: &str) -> Option<Map<String, Value>> {
    use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
    let payload = String::from_utf8(URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    serde_json::from_str(&crate::number::quote_long(&payload)).ok()
}

fn caller(issuer: &str, token: &str, claims: Map<String, Value>) -> Option<(Arc<Caller>, u64)> {
    let subject = claims.get("sub")?.as_str().filter(|subject| !subject.is_empty())?.to_owned();
    let expiry = claims.get("exp")?.as_f64().filter(|_| claims.get("iss").is_some_and(Value::is_string))? as u64;
    let granted = claims.get("scope").or(claims.get("scp")).unwrap_or(&Value::Null);
    let granted =
        granted.as_array().map_or(std::slice::from_ref(granted), Vec::as_slice).iter().filter_map(Value::as_str);
    let scopes: BTreeSet<_> = granted.flat_map(str::split_whitespace).map(String::from).collect();
    let claims = exact_claims(token)?;
    Some((
        Arc::new(Caller { token: Some(token.into()), ..Caller::new(Some(issuer), Some(&subject), scopes, claims) }),
        expiry,
    ))
}
