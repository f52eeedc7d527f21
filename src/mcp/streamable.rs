//! The streamable HTTP transport: answers one request of a caller who is already known.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use http::{HeaderMap, StatusCode};
use indexmap::IndexSet;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio_util::sync::CancellationToken;

use super::{direct, handler::Server, live::Live, numbers, sessions::Sessions};
use crate::contract::{Caller, Tool};

/// What stands behind `/mcp`.
pub struct Endpoint {
    live: Arc<Live>,
    hosts: Vec<String>,
    sessions: Sessions,
    service: StreamableHttpService<Server, LocalSessionManager>,
}

impl Endpoint {
    /// `hosts` are the names that a request's `Host` and `Origin` may have.
    pub fn new(server: Server, hosts: Vec<String>) -> Self {
        let live = server.live.clone();
        // Without these checks, any web page could reach this port through DNS rebinding.
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_cancellation_token(live.abandoned.child_token())
            .with_allowed_origins(hosts.iter().flat_map(|host| origins(host)))
            .with_allowed_hosts(hosts.clone())
            .enforce_origin_validation();
        let sessions = Sessions::new();
        let for_session = move || Ok(Server::new(server.live.clone(), server.local.clone()));
        let service = StreamableHttpService::new(for_session, sessions.manager.clone(), config);
        Self { live, hosts, sessions, service }
    }

    pub async fn handle(&self, request: Request, caller: Arc<Caller>) -> Response {
        if let Some(session) = session_id(request.headers()) {
            if !self.sessions.belongs_to(&session, &caller) {
                return (StatusCode::NOT_FOUND, "Not Found: Session not found").into_response();
            }
            return self.pass_to_rmcp(request, caller).await;
        }
        let request = match direct::answer(request, &self.hosts, &self.live, &caller).await {
            Ok(response) => return response,
            Err(unusual) => *unusual,
        };
        let response = self.pass_to_rmcp(request, caller.clone()).await;
        if let Some(session) = session_id(response.headers()) {
            let claims = IndexSet::<_>::from_iter(self.live.served().tools().flat_map(Tool::scoping_claims));
            self.sessions.opened(&session, &caller, Vec::from_iter(claims)).await;
        }
        response
    }

    async fn pass_to_rmcp(&self, request: Request, caller: Arc<Caller>) -> Response {
        let mut request = request.map(|body| Body::from_stream(numbers::marked(body.into_data_stream())));
        request.extensions_mut().insert(caller);
        // The guard is dropped with the response's body, which is early only if the connection has closed.
        let hung_up = CancellationToken::new();
        request.extensions_mut().insert(hung_up.clone());
        let guard = hung_up.drop_guard();
        let opens_standing_stream = request.method() == http::Method::GET;
        let response = Box::pin(self.service.handle(request)).await.map(Body::new);
        if response.body().size_hint().exact().is_some() {
            return response;
        }
        let stopping = self.live.stopping.clone();
        let end = async move {
            let _guard = guard;
            // A session's standing stream carries no call, and must not hold up a stop.
            if opens_standing_stream { stopping.cancelled().await } else { std::future::pending().await }
        };
        response.map(|body| Body::from_stream(body.into_data_stream().take_until(end)))
    }
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("mcp-session-id")?.to_str().unwrap_or_default().into())
}

/// A host that is named without a port is allowed on any.
fn origins(host: &str) -> [String; 2] {
    let has_port = host.contains(':') && !host.ends_with(']');
    let any_port = if has_port { "" } else { ":*" };
    [format!("http://{host}{any_port}"), format!("https://{host}{any_port}")]
}
