//! Sends a request and reads its answer, within a deadline and a size.

use std::error::Error;

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, StatusCode};
use tokio::time::Instant;

use super::{Credential, Request, Secrets, read_secret};
use crate::contract::{Auth, Upstream};

/// Counted after decompression.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The secrets that the request carried, and that the API may echo.
    pub secrets: Secrets,
}

/// Why there is no answer. The texts are for the log.
#[derive(Debug)]
pub enum Fault {
    /// Strait has no credential to send.
    Credential(String),
    /// Nothing reached the API.
    NotSent(String),
    /// The request may have reached the API.
    Lost(String),
    Timeout,
    TooLarge(StatusCode),
}

pub fn http_client() -> reqwest::ClientBuilder {
    // A redirect could lead past the rules, and reqwest's own retries could repeat a write.
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("strait/", env!("CARGO_PKG_VERSION")))
}

/// An error with its causes, and without the URL, whose query may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub struct Api {
    client: reqwest::Client,
    auth: Option<Auth>,
}

impl Api {
    pub fn new(upstream: &Upstream) -> Result<Self, String> {
        Ok(Self { client: http_client().build().map_err(cause)?, auth: upstream.auth.clone() })
    }

    pub fn credential(&self) -> Result<Option<Credential>, String> {
        self.auth.as_ref().map(|auth| Ok(Credential::new(auth, read_secret(auth.secret())?))).transpose()
    }

    pub async fn send(&self, mut request: Request, deadline: Instant) -> Result<Response, Fault> {
        let credential = self.credential().map_err(Fault::Credential)?;
        credential
            .iter()
            .try_for_each(|credential| credential.sign(&mut request))
            .map_err(|fault| Fault::Credential(fault.into()))?;
        let secrets = credential.map(|credential| credential.secrets).unwrap_or_default();
        tokio::time::timeout_at(deadline, exchange(&self.client, request, secrets)).await.map_err(|_| Fault::Timeout)?
    }
}

async fn exchange(client: &reqwest::Client, request: Request, secrets: Secrets) -> Result<Response, Fault> {
    let mut outgoing = reqwest::Request::new(request.method, request.url);
    *outgoing.headers_mut() = request.headers;
    *outgoing.body_mut() = request.body.map(Into::into);
    let fault = |error: reqwest::Error| {
        if error.is_connect() || error.is_builder() { Fault::NotSent(cause(error)) } else { Fault::Lost(cause(error)) }
    };
    let mut response = client.execute(outgoing).await.map_err(fault)?;
    let (status, mut body) = (response.status(), BytesMut::new());
    while let Some(chunk) = response.chunk().await.map_err(fault)? {
        if body.len() + chunk.len() > MAX_ANSWER_BYTES {
            return Err(Fault::TooLarge(status));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status, headers: std::mem::take(response.headers_mut()), body: body.freeze(), secrets })
}
