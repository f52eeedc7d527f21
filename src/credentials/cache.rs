//! Keeps OAuth access tokens, so that many calls at once cause one token request.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use secrecy::ExposeSecret;
use tokio::time::Instant;

use super::{
    login,
    oauth::{CredentialFault, TokenEndpoint, Tokens},
    secret::read_secret,
};
use crate::contract::{Auth, Caller};

/// Calls that waited for a request that failed share its failure.
const REMEMBER_FAILURE: Duration = Duration::from_secs(1);
const MAX_CALLERS: usize = 10_000;

/// When a caller's latest token request ended, and how. It is locked during a renewal, so that other calls wait.
type SharedRenewal = Arc<tokio::sync::Mutex<Option<(Instant, Result<Tokens, CredentialFault>)>>>;

/// Checks that the credential's secret can be read, and for a login that someone has signed in.
pub fn check_present(auth: &Auth) -> Result<(), String> {
    if let Some(secret) = auth.secret() {
        read_secret(secret)?;
    }
    if let Auth::Login(settings) = auth { login::is_signed_in(settings) } else { Ok(()) }
}

#[derive(Default)]
pub struct TokenCache(Mutex<HashMap<String, SharedRenewal>>);

impl TokenCache {
    fn renewal_for(&self, key: String) -> SharedRenewal {
        let mut renewals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if renewals.len() >= MAX_CALLERS && !renewals.contains_key(&key) {
            renewals.retain(|_, latest| Arc::strong_count(latest) > 1);
        }
        renewals.entry(key).or_default().clone()
    }

    /// `refused` is a token that the API has just answered with 401.
    pub async fn token(
        &self,
        auth: &Auth,
        endpoint: &TokenEndpoint,
        caller: &Caller,
        refused: Option<&str>,
    ) -> Result<String, CredentialFault> {
        let (key, subject) = match (auth, &caller.token) {
            (Auth::TokenExchange(_), Some(token)) => (caller.grant(), Some(token.clone())),
            (Auth::TokenExchange(_), None) => {
                return Err(CredentialFault::Missing("this caller has no token to exchange".into()));
            }
            _ => (String::new(), None),
        };
        let mut latest = self.renewal_for(key).lock_owned().await;
        match &*latest {
            Some((_, Ok(tokens))) if tokens.is_usable(refused) => return Ok(tokens.access.clone()),
            Some((when, Err(fault))) if when.elapsed() < REMEMBER_FAILURE => return Err(fault.clone()),
            _ => {}
        }
        let (endpoint, is_login, refused) =
            (endpoint.clone(), matches!(auth, Auth::Login(_)), refused.map(String::from));
        // In a task of its own: cancelled halfway, a renewal would lose a refresh token that has been rotated.
        let renewal = tokio::spawn(async move {
            let renewed = match is_login {
                true => login::renew(&endpoint, refused.as_deref()).await,
                false => endpoint.request(subject.as_ref().map(ExposeSecret::expose_secret)).await,
            };
            *latest = Some((Instant::now(), renewed.clone()));
            renewed.map(|tokens| tokens.access)
        });
        renewal.await.map_err(|error| CredentialFault::Unreachable(error.to_string()))?
    }
}
