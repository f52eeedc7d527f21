//! Sends a request and reads its answer, within a deadline and a size.

use std::{error::Error, path::PathBuf, sync::OnceLock};

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, StatusCode};
use tokio::time::Instant;

use super::{Credential, Request, Retries, Secrets, read_secret};
use crate::contract::{Catalog, Tls, Upstream};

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
    /// The status, and the limit that the body passed.
    TooLarge(StatusCode, usize),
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
    let causes: indexmap::IndexSet<_> = causes.map(ToString::to_string).collect();
    Vec::from_iter(causes).join(": ")
}

pub struct Api {
    upstream: Upstream,
    uses_tls: bool,
    /// Built on first use: reading the system's certificates takes longer than all the rest of a start.
    client: OnceLock<Result<reqwest::Client, String>>,
    pub retries: Retries,
}

fn with_tls(mut builder: reqwest::ClientBuilder, tls: &Tls) -> Result<reqwest::ClientBuilder, String> {
    let read = |path: &PathBuf| std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
    if let Some(path) = &tls.ca {
        let authorities = reqwest::Certificate::from_pem_bundle(&read(path)?).ok().filter(|found| !found.is_empty());
        builder = builder.tls_certs_merge(authorities.ok_or(format!("{} holds no PEM certificate", path.display()))?);
    }
    let files: Vec<_> = tls.certificate.iter().chain(&tls.key).map(read).collect::<Result<_, _>>()?;
    if !files.is_empty() {
        let identity = reqwest::Identity::from_pem(&files.join(&b'\n'));
        builder = builder
            .identity(identity.map_err(|_| "`upstream.tls` needs a PEM `certificate` and its unencrypted PEM `key`")?);
    }
    Ok(builder)
}

impl Api {
    pub fn new(catalog: &Catalog) -> Self {
        let uses_tls = catalog.urls().flatten().any(|url| url.scheme() == "https");
        Self {
            upstream: catalog.upstream.clone(),
            uses_tls,
            client: OnceLock::new(),
            retries: Retries::new(catalog.upstream.retries),
        }
    }

    pub fn ready(&self) -> Result<(), String> {
        self.upstream.tls.iter().try_for_each(|_| self.client().map(drop))?;
        self.credential().map(drop)
    }

    fn client(&self) -> Result<&reqwest::Client, String> {
        let build = || {
            // Half the deadline, so that a host that never answers is known not to have got the request.
            let builder = http_client().connect_timeout(self.upstream.timeout / 2);
            let builder = if self.upstream.direct { builder.no_proxy() } else { builder };
            match &self.upstream.tls {
                Some(tls) => with_tls(builder, tls)?,
                None if self.uses_tls => builder,
                None => builder.tls_certs_only([]),
            }
            .build()
            .map_err(cause)
        };
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    fn credential(&self) -> Result<Option<Credential>, String> {
        self.upstream.auth.as_ref().map(|auth| Ok(Credential::new(auth, read_secret(auth.secret())?))).transpose()
    }

    pub async fn send(&self, mut request: Request, deadline: Instant) -> Result<Response, Fault> {
        let credential = self.credential().map_err(Fault::Credential)?;
        credential
            .iter()
            .try_for_each(|credential| credential.sign(&mut request))
            .map_err(|fault| Fault::Credential(fault.into()))?;
        let secrets = credential.map(|credential| credential.secrets).unwrap_or_default();
        tokio::time::timeout_at(
            deadline,
            exchange(self.client().map_err(Fault::NotSent)?, request, secrets, self.upstream.max_response_bytes),
        )
        .await
        .map_err(|_| Fault::Timeout)?
    }
}

async fn exchange(
    client: &reqwest::Client,
    request: Request,
    secrets: Secrets,
    limit: usize,
) -> Result<Response, Fault> {
    let mut outgoing = reqwest::Request::new(request.method, request.url);
    *outgoing.headers_mut() = request.headers;
    *outgoing.body_mut() = request.body.map(Into::into);
    let fault = |error: reqwest::Error| {
        if error.is_connect() || error.is_builder() { Fault::NotSent(cause(error)) } else { Fault::Lost(cause(error)) }
    };
    let mut response = client.execute(outgoing).await.map_err(fault)?;
    let (status, mut body) = (response.status(), BytesMut::new());
    while let Some(chunk) = response.chunk().await.map_err(fault)? {
        if body.len() + chunk.len() > limit {
            return Err(Fault::TooLarge(status, limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status, headers: std::mem::take(response.headers_mut()), body: body.freeze(), secrets })
}
