//! The streamable HTTP transport: answers one request of a caller who is already known.
//!
//! A response is JSON. It is an event stream only if something must go before it: progress, a question, or a change.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::Body,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::json;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    error::RpcError,
    headers::{self, EVENTS, JSON, McpHeaders},
    link::{Carrier, Link},
    live::Live,
    message::{self, Handshake, Id, Message, Request, Unreadable},
    outlive::Outliving,
    peer::Peer,
    pending::SessionKey,
    respond::{self, Accepted},
    sessions::{Session, Sessions},
    write,
};
use crate::{
    contract::{Caller, new_id},
    observe::Trace,
};

const MAX_BODY_BYTES: usize = 4 << 20;
/// How long a client has for a request's head, and again for its body. It also ends an idle connection.
pub const REQUEST_PATIENCE: Duration = Duration::from_secs(25);

/// What stands behind `/mcp`.
pub struct Endpoint {
    live: Arc<Live>,
    sessions: Sessions,
    /// Where a client learns of the issuer. Empty if there is none.
    metadata_url: String,
}

/// An HTTP request that is not acted on.
struct Refusal {
    status: StatusCode,
    id: Option<Id>,
    error: RpcError,
}

impl Refusal {
    fn new(status: StatusCode, message: &str) -> Self {
        Self { status, id: None, error: RpcError::invalid_request(message) }
    }

    fn of(self, id: &Id) -> Self {
        Self { id: Some(id.clone()), ..self }
    }
}

impl From<RpcError> for Refusal {
    fn from(error: RpcError) -> Self {
        Self { status: StatusCode::BAD_REQUEST, id: None, error }
    }
}

impl Endpoint {
    pub fn new(live: Arc<Live>, metadata_url: String) -> Self {
        Self { live, sessions: Sessions::default(), metadata_url }
    }

    pub async fn handle(&self, request: http::Request<hyper::body::Incoming>, caller: Arc<Caller>) -> Response {
        let (parts, body) = request.into_parts();
        drop(parts.uri);
        let answered = match parts.method {
            Method::POST => self.post(parts.headers, body, caller).await,
            Method::GET => self.get(&parts.headers, &caller),
            Method::DELETE => self.delete(&parts.headers, &caller),
            _ => Ok(not_allowed("GET, POST, DELETE")),
        };
        answered
            .unwrap_or_else(|Refusal { status, id, error }| json_response(status, write::error(id.as_ref(), &error)))
    }

    async fn post(
        &self,
        all_headers: HeaderMap,
        body: hyper::body::Incoming,
        caller: Arc<Caller>,
    ) -> Result<Response, Refusal> {
        if !headers::accepts(&all_headers, JSON) || !headers::accepts(&all_headers, EVENTS) {
            let message = "`Accept` must name both application/json and text/event-stream";
            return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, message));
        }
        if !headers::has_json(&all_headers) {
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "`Content-Type` must be application/json"));
        }
        let message = message::read(&read_body(body).await?);
        let message = message.map_err(|Unreadable { id, error }| Refusal { id, ..error.into() })?;
        let headers = McpHeaders::read(&all_headers);
        match message {
            Message::Request(mut request) => {
                let found = headers.map_err(Refusal::from).and_then(|all| self.client_of(&mut request, &all, &caller));
                let (peer, session) = found.map_err(|refusal| refusal.of(&request.id))?;
                if request.meta.trace.is_none() {
                    request.meta.trace = Trace::read(|name| all_headers.get(name)?.to_str().ok());
                }
                // These and the URI hold the connection's buffer, which it would otherwise replace during each call.
                drop(all_headers);
                let request = request.accept(peer.revision).map_err(|(id, error)| {
                    // In a session, 404 would mean that the session has ended.
                    let is_missing = error.is_unknown_method() && session.is_none();
                    Refusal {
                        status: if is_missing { StatusCode::NOT_FOUND } else { StatusCode::OK },
                        id: Some(id),
                        error,
                    }
                })?;
                if let Some(scopes) = request.step_up(&self.live, &caller).await {
                    return Ok(self.ask_for_scopes(&Vec::from_iter(scopes).join(" ")));
                }
                Ok(self.respond(request, caller, peer, session).await)
            }
            Message::Initialize(handshake) => {
                let opened = headers.map_err(Refusal::from).and_then(|all| self.open(&handshake, &all, &caller));
                opened.map_err(|refusal| refusal.of(&handshake.id))
            }
            Message::Notification(notification) => {
                let headers = headers?;
                let is_of_handshake_era = headers.is_of_handshake_era()?;
                headers.check_method(&notification.method, !is_of_handshake_era)?;
                if is_of_handshake_era {
                    respond::to_notification(&self.live, self.session(&headers, &caller)?.key, notification);
                }
                Ok(StatusCode::ACCEPTED.into_response())
            }
            Message::Answer { question, choice } => {
                if respond::to_answer(&self.live, self.session(&headers?, &caller)?.key, question, choice) {
                    return Ok(StatusCode::ACCEPTED.into_response());
                }
                // With this status a load balancer tries its next server, which may be the one that asked.
                let message = "this question has ended, or another server asked it";
                Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message))
            }
        }
    }

    fn ask_for_scopes(&self, scopes: &str) -> Response {
        let (quoted, url) = (scopes.replace('\\', "\\\\").replace('"', "\\\""), &self.metadata_url);
        let challenge = format!(r#"Bearer error="insufficient_scope", scope="{quoted}", resource_metadata="{url}""#);
        let body = json!({"error": "insufficient_scope", "error_description": format!("This tool needs: {scopes}")});
        ([(header::WWW_AUTHENTICATE, challenge)], json_response(StatusCode::FORBIDDEN, body.to_string()))
            .into_response()
    }

    fn open(&self, handshake: &Handshake, headers: &McpHeaders<'_>, caller: &Caller) -> Result<Response, Refusal> {
        headers.check_handshake(handshake)?;
        let session = self.sessions.open(&self.live, caller, handshake.peer.clone()).map_err(RpcError::internal)?;
        let response = json_response(StatusCode::OK, respond::to_handshake(&self.live, handshake));
        Ok(([(headers::SESSION, session)], response).into_response())
    }

    fn session(&self, headers: &McpHeaders<'_>, caller: &Caller) -> Result<Session, Refusal> {
        let Some(id) = headers.session else {
            let message = "`Mcp-Session-Id` is required before 2026-07-28; `initialize` gives one";
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
        };
        let session = self.sessions.find(&self.live, caller, id);
        session.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "Session not found; send `initialize` again"))
    }

    /// The client that made a request, and its session if it is of an era that has them.
    fn client_of(
        &self,
        request: &mut Request,
        headers: &McpHeaders<'_>,
        caller: &Caller,
    ) -> Result<(Peer, Option<SessionKey>), Refusal> {
        headers.check_request(request)?;
        let is_of_handshake_era = headers.is_of_handshake_era()?;
        let needs_session = is_of_handshake_era && request.meta.version.is_none();
        if !needs_session && headers.session.is_none() {
            return Ok((request.meta.peer(None)?, None));
        }
        let Session { key, peer, .. } = self.session(headers, caller)?;
        Ok((request.meta.peer(is_of_handshake_era.then_some(peer))?, is_of_handshake_era.then_some(key)))
    }

    async fn respond(
        &self,
        request: Accepted,
        caller: Arc<Caller>,
        peer: Peer,
        session: Option<SessionKey>,
    ) -> Response {
        let (outbox, mut earlier) = mpsc::channel(1);
        let (cancel, hung_up) = (CancellationToken::new(), CancellationToken::new());
        // The guard is dropped early only if the connection has closed, which cancels a request that has no session.
        let leaving = if session.is_some() { hung_up.clone() } else { cancel.clone() }.drop_guard();
        let link =
            Link { live: self.live.clone(), caller, peer, carrier: Carrier::Tcp, session, outbox, cancel, hung_up };
        // A call whose client leaves still runs to its audit line.
        let mut running = Outliving::new(respond::to_request(link, request));
        let first = tokio::select! {
            biased;
            response = &mut running => return match (earlier.try_recv().ok(), response) {
                (None, Some(response)) => json_response(StatusCode::OK, response),
                (message, response) => events(stream::iter(message.into_iter().chain(response))),
            },
            Some(first) = earlier.recv() => first,
        };
        let response = tokio::spawn(running);
        let last = async move {
            let _leaving = leaving;
            stream::iter(response.await.ok().flatten())
        };
        let others = stream::poll_fn(move |context| earlier.poll_recv(context));
        events(stream::iter([first]).chain(others).chain(stream::once(last).flatten()))
    }

    /// A session's standing stream, which tells of changes to the tool list.
    fn get(&self, all_headers: &HeaderMap, caller: &Caller) -> Result<Response, Refusal> {
        if !headers::accepts(all_headers, EVENTS) {
            return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, "`Accept` must name text/event-stream"));
        }
        let headers = McpHeaders::read(all_headers)?;
        if !headers.is_of_handshake_era()? {
            return Ok(not_allowed("POST"));
        }
        let session = self.session(&headers, caller)?;
        let mut changes = self.live.changes.subscribe();
        if session.has_other_tools_than(&self.live, caller) {
            changes.mark_changed();
        }
        let notices = stream::unfold(changes, |mut changes| async move {
            changes.changed().await.ok()?;
            Some((write::notification(respond::LIST_CHANGED, &json!({})), changes))
        });
        // It carries no call, so it ends with its session, and must not hold up a stop.
        let ended = self.live.stopping.child_token();
        let entry = self.live.requests.add(session.key, Id::Text(new_id()), ended.clone());
        Ok(events(notices.take_until(async move {
            let _open = entry;
            ended.cancelled().await;
        })))
    }

    fn delete(&self, all_headers: &HeaderMap, caller: &Caller) -> Result<Response, Refusal> {
        let headers = McpHeaders::read(all_headers)?;
        if !headers.is_of_handshake_era()? {
            return Ok(not_allowed("POST"));
        }
        self.sessions.end(&self.live, &self.session(&headers, caller)?);
        Ok(StatusCode::ACCEPTED.into_response())
    }
}

async fn read_body(body: hyper::body::Incoming) -> Result<Bytes, Refusal> {
    match timeout(REQUEST_PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => {
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "a request can be up to 4 MiB"))
        }
        Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "the request's body is cut short")),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time")),
    }
}

fn json_response(status: StatusCode, message: String) -> Response {
    let mut response = Response::new(Body::from(message));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// The events have no IDs, because nothing is kept from which a stream could be resumed.
fn events(messages: impl Stream<Item = String> + Send + 'static) -> Response {
    let events = Sse::new(messages.map(|message| Ok::<_, Infallible>(Event::default().data(message))));
    ([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::default())).into_response()
}

fn not_allowed(allowed: &'static str) -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, allowed)]).into_response()
}
