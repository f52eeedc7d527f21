//! Sends a request and reads its answer, within a deadline and a size.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper_util::{
    client::legacy::{Client, ResponseFuture},
    rt::{TokioExecutor, TokioTimer},
};
use secrecy::ExposeSecret;
use tokio::time::Instant;
use url::Url;

use super::{
    connector::{Connector, Forwarded},
    fault::Fault,
    request::Request,
    retry::Retries,
    stream,
    tls::Trust,
};
use crate::{
    contract::{Catalog, Secrets, Tls, Upstream, is_json},
    net::{self, Download, Unread, cause, proxy::Proxies},
};

/// The API's answer, of any status.
#[derive(Clone)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether the body is only the start of a stream that was still open.
    pub is_unfinished: bool,
    /// The secrets that the request carried, and that the API may echo.
    pub secrets: Secrets,
}

/// How long a request may take.
#[derive(Clone, Copy)]
pub struct Patience {
    pub deadline: Instant,
    /// When to settle for what has arrived of a stream, if a part is of any use to the caller.
    pub for_a_stream: Option<Instant>,
}

/// The connection that a request takes.
#[derive(Clone, Copy)]
pub enum Connection {
    /// An idle one if there is any, which the API may be closing at this very moment.
    Pooled,
    /// A new one, for a request that must not be lost that way.
    Fresh,
    /// A new one to a host that is not the API's, and that must not learn who Strait is.
    Anonymous,
}

/// The HTTP clients and the retry budget for one selection's API.
///
/// Calls use hyper's client. reqwest adds a layer for redirects and one for retries to it, which Strait must turn off, and
/// which still parse and copy each request.
pub struct Api {
    upstream: Upstream,
    trust: Arc<Trust>,
    proxies: Arc<Proxies>,
    pooled: Client<Connector, Full<Bytes>>,
    fresh: Client<Connector, Full<Bytes>>,
    /// For a redirect to another host, which never gets the client certificate.
    anonymous: Client<Connector, Full<Bytes>>,
    /// These two are for a token endpoint, and are built on first use.
    secure_tokens: OnceLock<Result<reqwest::Client, String>>,
    loopback_tokens: OnceLock<Result<reqwest::Client, String>>,
    pub retries: Retries,
}

impl Api {
    pub fn new(catalog: &Catalog) -> Self {
        let upstream = &catalog.upstream;
        let files = upstream.tls.clone().unwrap_or_default();
        let without_identity = Arc::new(Trust::new(Tls { ca: files.ca.clone(), ..Tls::default() }));
        let trust = Arc::new(Trust::new(files));
        let proxies = Arc::new(if upstream.direct { Proxies::none() } else { Proxies::from_environment() });
        let client = |trust: &Arc<Trust>, most_idle: usize| {
            // Half the deadline, so that a host that never answers is known not to have got the request.
            let connector = Connector::new(trust.clone(), proxies.clone(), upstream.timeout / 2);
            let mut builder = Client::builder(TokioExecutor::new());
            builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).pool_max_idle_per_host(most_idle);
            builder.build(connector)
        };
        Self {
            upstream: upstream.clone(),
            pooled: client(&trust, usize::MAX),
            fresh: client(&trust, 0),
            anonymous: client(&without_identity, 0),
            trust,
            proxies,
            secure_tokens: OnceLock::new(),
            loopback_tokens: OnceLock::new(),
            retries: Retries::new(upstream.retries),
        }
    }

    /// Reads the files of `upstream.tls` now, so that they cannot differ later.
    pub fn check_tls(&self) -> Result<(), String> {
        if self.upstream.tls.is_some() { self.trust.config().map(drop) } else { Ok(()) }
    }

    /// The client for an OAuth token endpoint. One that takes plain HTTP is on loopback.
    ///
    /// Neither keeps a connection: a refresh token that rotates cannot be sent twice.
    pub fn token_client(&self, token_url: &str) -> Result<reqwest::Client, String> {
        if Url::parse(token_url).is_ok_and(|url| url.scheme() == "http") {
            let build = || net::loopback_client().tls_certs_only([]).build().map_err(cause);
            return self.loopback_tokens.get_or_init(build).clone();
        }
        let build = || {
            let builder = net::fresh_client().connect_timeout(self.upstream.timeout / 2);
            let builder = if self.upstream.direct { builder.no_proxy() } else { builder };
            builder.tls_backend_preconfigured(Arc::unwrap_or_clone(self.trust.config()?)).build().map_err(cause)
        };
        self.secure_tokens.get_or_init(build).clone()
    }

    /// The proxy that requests to `url` go through, without its password.
    pub fn proxy_for(&self, url: &Url) -> Option<Url> {
        self.proxies.for_uri(&url.as_str().parse().ok()?)?.uri().to_string().parse().ok()
    }

    /// A `HEAD` with no credential. Any answer shows that the handshake works.
    pub async fn greet(&self, url: &Url) -> Result<(), Fault> {
        let request = Request { method: Method::HEAD, url: url.clone(), headers: HeaderMap::new(), body: None };
        match self
            .start(request, Connection::Fresh, &mut Secrets::default())?
            .await
            .map_err(|error| Fault::of(&error, self.upstream.tls.as_ref()))
        {
            Err(unsent @ (Fault::NotSent(_) | Fault::Setup(_))) => Err(unsent),
            _ => Ok(()),
        }
    }

    /// Masks the secrets that are not the credential's own.
    pub fn add_secrets(&self, secrets: &mut Secrets) {
        for secret in &self.upstream.fixed_secrets {
            secrets.add(secret.expose_secret());
        }
    }

    /// `secrets` are those of the credential that the request carries.
    pub async fn send(
        &self,
        request: Request,
        connection: Connection,
        mut secrets: Secrets,
        patience: Patience,
    ) -> Result<Response, Fault> {
        self.add_secrets(&mut secrets);
        if Instant::now() >= patience.deadline {
            return Err(Fault::NotSent("no time was left to send the request".into()));
        }
        let sending = self.start(request, connection, &mut secrets)?;
        let exchange = pin!(async {
            let response = sending.await.map_err(|error| Fault::of(&error, self.upstream.tls.as_ref()))?;
            receive(response, self.upstream.max_response_bytes, secrets, patience).await
        });
        tokio::time::timeout_at(patience.deadline, exchange).await.map_err(|_| Fault::Timeout)?
    }

    /// `secrets` gains the proxy's password, which its error pages may echo.
    fn start(&self, request: Request, connection: Connection, secrets: &mut Secrets) -> Result<ResponseFuture, Fault> {
        let Request { method, url, mut headers, body } = request;
        let uri = Uri::try_from(String::from(url)).map_err(|cause| Fault::NotSent(cause.to_string()))?;
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        headers.entry(header::ACCEPT_ENCODING).or_insert(net::ACCEPT_ENCODING);
        headers.entry(header::USER_AGENT).or_insert(net::USER_AGENT);
        if let Some(password) = self.proxies.password_for(&uri) {
            add_basic_password(secrets, &password);
            headers.entry(header::PROXY_AUTHORIZATION).or_insert(password);
        }
        let mut outgoing = http::Request::new(Full::new(body.unwrap_or_default()));
        (*outgoing.method_mut(), *outgoing.uri_mut(), *outgoing.headers_mut()) = (method, uri, headers);
        let client = match connection {
            Connection::Pooled => &self.pooled,
            Connection::Fresh => &self.fresh,
            Connection::Anonymous => &self.anonymous,
        };
        Ok(client.request(outgoing))
    }
}

/// Both as it is sent, and decoded.
fn add_basic_password(secrets: &mut Secrets, header: &HeaderValue) {
    let encoded = header.to_str().unwrap_or_default().trim_start_matches("Basic ");
    secrets.add(encoded);
    if let Some((_user, password)) =
        String::from_utf8_lossy(&STANDARD.decode(encoded).unwrap_or_default()).split_once(':')
    {
        secrets.add(password);
    }
}

async fn receive(
    response: http::Response<Incoming>,
    limit: usize,
    secrets: Secrets,
    patience: Patience,
) -> Result<Response, Fault> {
    let status = response.status();
    if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED && response.extensions().get::<Forwarded>().is_some() {
        return Err(Fault::refused_by_proxy());
    }
    let may_be_a_stream = status.is_success() && response.body().size_hint().exact().is_none();
    let mut download = Download::new(response, limit);
    let (body, is_unfinished) = match patience.for_a_stream.filter(|_| may_be_a_stream) {
        None => (download.finish().await, false),
        Some(time) => match Box::pin(tokio::time::timeout_at(time, download.finish())).await {
            Ok(whole) => (whole, false),
            Err(_) => match start_of_stream(&download) {
                Some(part) => (Ok(part), true),
                None => (download.finish().await, false),
            },
        },
    };
    let body = body.map_err(|unread| match unread {
        Unread::TooLarge(limit) => Fault::TooLarge(status, limit),
        Unread::Broken(cause) => Fault::Lost(cause),
    })?;
    Ok(Response { status, headers: std::mem::take(download.response.headers_mut()), body, is_unfinished, secrets })
}

fn start_of_stream(download: &Download<Incoming>) -> Option<Bytes> {
    let media_type = download.response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    stream::usable_part(&download.so_far(), media_type.is_some_and(is_json)).map(Bytes::copy_from_slice)
}
