//! Checks an access token: by its signature, or else by asking the issuer.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::Header;
use serde_json::{Map, Value};

use super::{
    claims::{self, EXPIRED, INCOMPLETE, NOT_FOR_ACCESS, OTHER_AUDIENCE, Refusal, TOO_EARLY},
    introspection::{Introspection, Registration},
    keys::{KeySet, Keys},
    verified::VerifiedToken,
};
use crate::contract::Caller;

const MAX_TOKEN_BYTES: usize = 16_384;

const NOT_A_JWT: Refusal = Refusal::invalid("it is not a signed JWT");

/// Whose tokens are accepted, and for whom they must be meant.
pub struct IssuerSettings {
    pub url: String,
    /// This server's public URL.
    pub audience: String,
    /// What a token's `aud` may be, if not that URL.
    pub token_audiences: Vec<String>,
    pub registration: Option<Registration>,
}

/// The authorization server whose tokens are accepted.
pub struct Issuer {
    /// This server's public URL.
    pub audience: String,
    token_audiences: Vec<String>,
    pub(super) keys: Arc<Keys>,
    introspection: Option<Introspection>,
}

impl Issuer {
    /// Why the issuer's keys cannot be had, if they cannot.
    pub async fn probe(url: &str) -> Result<(), String> {
        Keys::new(url)?.try_fetch().await
    }

    /// Starts even if the issuer is down, as it may be back before the first call.
    pub async fn new(settings: IssuerSettings) -> Result<Self, String> {
        let IssuerSettings { url, audience, mut token_audiences, registration } = settings;
        let keys = Arc::new(Keys::new(&url)?);
        keys.fetch().await;
        if token_audiences.is_empty() {
            token_audiences.push(audience.clone());
        }
        let introspection = registration.map(|registration| Introspection::new(registration, keys.client.clone()));
        Ok(Self { audience, token_audiences, keys, introspection })
    }

    pub async fn has_keys(&self) -> bool {
        self.keys.current().await.is_some()
    }

    /// The issuer's name, as its own metadata spells it.
    pub fn name(&self) -> String {
        self.keys.issuer()
    }

    pub async fn verify(&self, token: &str) -> Result<Arc<Caller>, Refusal> {
        let set = self.keys.current().await.ok_or(Refusal::Unavailable)?;
        let known = set.verified.get(token).map(Ok).or_else(|| self.introspection.as_ref()?.known(token));
        let verified = match known {
            Some(verdict) => verdict?,
            None => Box::pin(self.verify_anew(token, set)).await?,
        };
        if jsonwebtoken::get_current_timestamp() >= verified.expiry {
            return Err(EXPIRED);
        }
        Ok(verified.caller)
    }

    async fn verify_anew(&self, token: &str, set: Arc<KeySet>) -> Result<VerifiedToken, Refusal> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(Refusal::invalid("it is longer than 16 kB"));
        }
        // A token that names another issuer is never shown to this one.
        let named = part(token, 1).and_then(|claims| Some(claims.get("iss")?.as_str()? == set.metadata.issuer));
        let introspection = self.introspection.as_ref().filter(|_| named != Some(false));
        match (self.verify_signed(token, set.clone()).await, introspection) {
            // Some issuers' tokens are JWTs that only they can make sense of.
            (Err(why), Some(introspection)) if ![EXPIRED, TOO_EARLY, OTHER_AUDIENCE].contains(&why) => {
                introspection.verify(token, &set.metadata, &self.token_audiences).await
            }
            (verdict, _) => verdict,
        }
    }

    async fn verify_signed(&self, token: &str, mut set: Arc<KeySet>) -> Result<VerifiedToken, Refusal> {
        let header = match jsonwebtoken::decode_header(token) {
            Ok(header) if header.crit.is_none() => header,
            Ok(_) => return Err(NOT_A_JWT),
            Err(_) => return Err(of_unknown_algorithm(token).unwrap_or(NOT_A_JWT)),
        };
        let mut checked = self.check(token, &header, &set);
        if checked.is_none() {
            set = self.keys.rotated(&set).await;
            checked = self.check(token, &header, &set);
        }
        let verified = checked.unwrap_or(Err(Refusal::of("signature", "no key of the issuer has signed it")))?;
        set.verified.remember(token, verified.clone());
        Ok(verified)
    }

    /// None if no key of the set made the signature.
    fn check(&self, token: &str, header: &Header, set: &KeySet) -> Option<Result<VerifiedToken, Refusal>> {
        let checked = set.decode(token, header, &self.token_audiences)?;
        Some(checked.and_then(|claims| {
            if self.may_be_an_id_token(header, &claims, set) {
                return Err(NOT_FOR_ACCESS);
            }
            read_claims(&set.metadata.issuer, token, &claims).ok_or(INCOMPLETE)
        }))
    }

    /// A `--token-audience` is often a client's ID, which that client's ID tokens name too.
    fn may_be_an_id_token(&self, header: &Header, claims: &Map<String, Value>, set: &KeySet) -> bool {
        let says_access = header.typ.as_ref().is_some_and(|kind| kind.to_lowercase().ends_with("at+jwt"));
        let names_this_server = claims::texts(claims.get("aud")).any(|named| named == self.audience);
        let can_ask = self.introspection.is_some() && set.metadata.introspection.is_some();
        let has_marks = ["nonce", "at_hash", "events"].iter().any(|name| claims.contains_key(*name));
        !says_access && !names_this_server && (has_marks || can_ask)
    }
}

/// The header or the claims of a JWT.
pub(super) fn part(token: &str, position: usize) -> Option<Map<String, Value>> {
    claims::parse(&URL_SAFE_NO_PAD.decode(token.split('.').nth(position)?).ok()?)
}

pub(super) fn of_unknown_algorithm(token: &str) -> Option<Refusal> {
    let header = part(token, 0)?;
    // The name goes into a response header.
    let is_plain = |name: &&str| name.len() <= 12 && name.chars().all(|letter| letter.is_ascii_alphanumeric());
    let name = header.get("alg")?.as_str().filter(is_plain)?;
    let is_unknown = name.parse::<jsonwebtoken::Algorithm>().is_err();
    is_unknown
        .then(|| Refusal::Invalid { reason: "algorithm", why: format!("its algorithm {name} is not supported").into() })
}

fn read_claims(issuer: &str, token: &str, checked: &Map<String, Value>) -> Option<VerifiedToken> {
    let expiry = checked.get("exp")?.as_f64()? as u64;
    if !checked.get("iss")?.is_string() || !checked.get("sub")?.is_string() {
        return None;
    }
    claims::caller_of(issuer, token, part(token, 1)?, expiry)
}
