//! Makes a caller of a token's claims, whether a signature or the issuer itself has vouched for them.

use std::{borrow::Cow, fmt::Display, sync::Arc};

use serde_json::{Map, Value};

use super::verified::VerifiedToken;
use crate::{contract::Caller, credentials::CredentialFault};

/// How far ahead of ours the issuer's clock may be. Expiry gets no such grace.
pub const CLOCK_SKEW_SECONDS: u64 = 30;

pub const INCOMPLETE: Refusal = Refusal::invalid("it needs a valid iss, aud, exp and sub");
pub const EXPIRED: Refusal = Refusal::of("expired", "it has expired");
pub const TOO_EARLY: Refusal = Refusal::of("not_yet_valid", "it is not valid yet");
pub const OTHER_AUDIENCE: Refusal = Refusal::of("audience", "it is meant for another audience");
pub const NOT_FOR_ACCESS: Refusal = Refusal::of("not_an_access_token", "it is not a bearer access token");
pub const OTHER_ISSUER: Refusal = Refusal::of("issuer", "it is from another issuer");

/// Why a token or a sign-in is not accepted.
#[derive(Clone, PartialEq)]
pub enum Refusal {
    Invalid {
        /// One of a few words, for a metric.
        reason: &'static str,
        why: Cow<'static, str>,
    },
    /// The issuer or the store cannot be asked, so nothing is known.
    Unavailable,
}

impl Refusal {
    pub const fn of(reason: &'static str, why: &'static str) -> Self {
        Self::Invalid { reason, why: Cow::Borrowed(why) }
    }

    pub const fn invalid(why: &'static str) -> Self {
        Self::of("malformed", why)
    }

    /// In the issuer's words, or for a fault that has none of Strait's.
    pub fn told(why: String) -> Self {
        Self::Invalid { reason: "refused", why: why.into() }
    }

    /// The cause goes to the log alone.
    pub fn unavailable(cause: impl Display) -> Self {
        tracing::warn!(%cause, "a sign-in could not be checked");
        Self::Unavailable
    }
}

impl From<CredentialFault> for Refusal {
    fn from(fault: CredentialFault) -> Self {
        if fault.is_final() || matches!(fault, CredentialFault::Unconnected) {
            return Self::told(fault.to_string());
        }
        Self::unavailable(fault)
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        CredentialFault::from(error).into()
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::unavailable(error)
    }
}

/// Reads claims so that no number is rounded.
pub fn parse(json: &[u8]) -> Option<Map<String, Value>> {
    serde_json::from_str(&crate::number::quote_long(str::from_utf8(json).ok()?)).ok()
}

/// The texts of a claim that is one text, or a list.
pub fn texts(claim: Option<&Value>) -> impl Iterator<Item = &str> {
    let all = claim.into_iter().flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
    all.filter_map(Value::as_str)
}

/// None if the claims have no subject.
pub fn caller_of(issuer: &str, token: &str, claims: Map<String, Value>, expiry: u64) -> Option<VerifiedToken> {
    let subject = claims.get("sub")?.as_str().filter(|subject| !subject.is_empty())?.to_owned();
    let scopes = texts(claims.get("scope").or(claims.get("scp"))).flat_map(str::split_whitespace);
    let scopes = scopes.map(String::from).collect();
    let caller = Caller { token: Some(token.into()), ..Caller::new(Some(issuer), Some(&subject), scopes, claims) };
    Some(VerifiedToken { caller: Arc::new(caller), expiry })
}
