//! Streamable HTTP at `/mcp`, as an OAuth resource server where there is an issuer.

use std::{collections::BTreeSet, net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::{any, get},
    serve::ListenerExt,
};
use futures::StreamExt;
use http::{HeaderMap, StatusCode, header};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use serde_json::json;
use tokio::net::TcpListener;
use url::Url;

use super::{Scrapers, Server, direct, health, sessions::Sessions};
use crate::{
    contract::{Caller, pruned},
    identity::{Issuer, Refusal},
};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const METADATA: &str = "/.well-known/oauth-protected-resource";
const SESSION: &str = "mcp-session-id";

#[derive(Default)]
pub struct Access {
    pub issuer: Option<Arc<Issuer>>,
    /// An address of their own for metrics.
    pub metrics: Option<SocketAddr>,
    /// Host names to accept beside loopback and the audience's.
    pub hosts: Vec<String>,
}

struct Endpoint {
    server: Server,
    issuer: Option<Arc<Issuer>>,
    hosts: Vec<String>,
    sessions: Sessions,
    service: StreamableHttpService<Server, LocalSessionManager>,
}

pub async fn listen(address: SocketAddr, access: &Access) -> anyhow::Result<TcpListener> {
    let is_allowed = address.ip().is_loopback() || access.issuer.is_some();
    anyhow::ensure!(
        is_allowed,
        "{address} is not a loopback address, so callers must be authenticated; add --issuer and --audience"
    );
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

pub async fn serve_http(server: Server, listener: TcpListener, access: Access) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    let audience = access.issuer.as_ref().and_then(|issuer| Url::parse(&issuer.audience).ok());
    let mut hosts = [access.hosts, LOOPBACK.map(String::from).into()].concat();
    hosts.extend(
        address.to_string().rsplit_once(':').filter(|_| address.ip().is_loopback()).map(|(host, _)| host.to_owned()),
    );
    hosts.extend(audience.as_ref().and_then(Url::host_str).map(String::from));
    let origins = |host: &String| {
        ["http", "https"].map(|scheme| {
            format!("{scheme}://{host}{}", if host.ends_with(']') || !host.contains(':') { ":*" } else { "" })
        })
    };
    // Without these checks, any web page could reach this port through DNS rebinding.
    let config = StreamableHttpServerConfig::default()
        .with_json_response(true)
        .with_cancellation_token(server.live.abandoned.child_token())
        .with_allowed_origins(hosts.iter().flat_map(origins))
        .with_allowed_hosts(hosts.clone())
        .enforce_origin_validation();
    let scrapers =
        if address.ip().is_loopback() && access.metrics.is_none() { Scrapers::Loopback } else { Scrapers::Nobody };
    let (health, stopping) =
        (health(server.live.clone(), access.issuer.clone(), scrapers), server.live.stopping.clone());
    let (sessions, live, local) = (Sessions::new(), server.live.clone(), server.local.clone());
    let service = StreamableHttpService::new(
        move || Ok(Server::new(live.clone(), local.clone())),
        sessions.manager.clone(),
        config,
    );
    let router = Router::new()
        .route("/mcp", any(mcp))
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}/{{*path}}"), get(metadata));
    let router = router.with_state(Arc::new(Endpoint { server, issuer: access.issuer, hosts, sessions, service }));
    let serving = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router.merge(health));
    Ok(serving.with_graceful_shutdown(stopping.cancelled_owned()).await?)
}

async fn mcp(State(endpoint): State<Arc<Endpoint>>, mut request: Request) -> Response {
    let caller = match endpoint.caller(request.headers()).await {
        Ok(caller) => caller,
        Err(refusal) => return *refusal,
    };
    let session = |headers: &HeaderMap| headers.get(SESSION).map(|id| id.to_str().unwrap_or_default().to_owned());
    let given = session(request.headers());
    if given.as_ref().is_some_and(|id| !endpoint.sessions.belongs_to(id, &caller.id)) {
        return (StatusCode::NOT_FOUND, "Not Found: Session not found").into_response();
    }
    if given.is_none() {
        request = match direct::answer(request, &endpoint.hosts, &endpoint.server.live, &caller).await {
            Ok(response) => return response,
            Err(request) => *request,
        };
    }
    request = request.map(|body| Body::from_stream(super::numbers::marked(body.into_data_stream())));
    request.extensions_mut().insert(caller.clone());
    let is_standing = request.method() == http::Method::GET;
    let response = Box::pin(endpoint.service.handle(request)).await;
    if let Some(id) = session(response.headers()).filter(|_| given.is_none()) {
        endpoint.sessions.opened(&id, &caller.id).await;
    }
    // A session's standing stream carries no call, and must not hold up a stop.
    let stopping = endpoint.server.live.stopping.clone().cancelled_owned();
    response.map(|body| {
        if is_standing {
            Body::from_stream(Body::new(body).into_data_stream().take_until(stopping))
        } else {
            Body::new(body)
        }
    })
}

async fn metadata(State(endpoint): State<Arc<Endpoint>>) -> Response {
    let Some(issuer) = &endpoint.issuer else { return StatusCode::NOT_FOUND.into_response() };
    let document = json!({
        "resource": issuer.audience,
        "authorization_servers": [issuer.name()],
        "scopes_supported": endpoint.basic_scopes(),
        "bearer_methods_supported": ["header"],
    });
    ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], Json(pruned(document))).into_response()
}

impl Endpoint {
    /// Clients ask for all that is listed, so the scopes of destructive and privileged tools are not.
    fn basic_scopes(&self) -> BTreeSet<String> {
        let served = self.server.live.served();
        let tools = served.entries.values().map(|entry| &entry.tool);
        tools.filter(|tool| !tool.risk.is_guarded()).flat_map(|tool| tool.scopes.clone()).collect()
    }

    async fn caller(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Box<Response>> {
        let Some(issuer) = &self.issuer else { return Ok(self.server.local.clone()) };
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let error = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            None => String::new(),
            Some((_, token)) => match issuer.verify(token.trim()).await {
                Ok(caller) => return Ok(caller),
                Err(Refusal::Invalid(why)) => {
                    format!(", error=\"invalid_token\", error_description=\"The token is refused: {why}\"")
                }
                Err(Refusal::Unavailable) => {
                    return Err((
                        StatusCode::SERVICE_UNAVAILABLE,
                        [(header::RETRY_AFTER, "5")],
                        "The token issuer cannot be reached.",
                    )
                        .into_response()
                        .into());
                }
            },
        };
        let address = Url::parse(&issuer.audience)
            .map(|url| format!("{}{METADATA}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/')));
        let scopes = Vec::from_iter(self.basic_scopes()).join(" ");
        let scopes = if scopes.is_empty() { scopes } else { format!(", scope=\"{scopes}\"") };
        let challenge = format!("Bearer resource_metadata=\"{}\"{scopes}{error}", address.unwrap_or_default());
        Err((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)], "A valid access token is needed.")
            .into_response()
            .into())
    }
}
