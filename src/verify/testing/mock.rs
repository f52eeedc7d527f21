//! A stand-in for the API on loopback: it gives the answers that it is told to, and keeps what it was sent.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    response::Response,
};
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{spec::members, upstream::Request};

/// What the mock says to one request.
#[derive(Clone, Default)]
pub struct MockAnswer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The answer waits for this.
    pub held: Option<CancellationToken>,
}

impl From<&Value> for MockAnswer {
    /// From `{status, headers}`, with JSON as `body`, or else `text` or `base64`.
    fn from(given: &Value) -> Self {
        let bytes = given["base64"].as_str().and_then(crate::contract::decode_base64);
        let (media_type, body) = match (given.get("body"), given["text"].as_str(), bytes) {
            (Some(json), ..) => ("application/json", json.to_string().into()),
            (_, Some(text), _) => ("text/plain", text.into()),
            (.., bytes) => ("application/octet-stream", bytes.unwrap_or_default()),
        };
        let mut headers: HeaderMap = members(&given["headers"])
            .filter_map(|(name, value)| Some((name.parse().ok()?, crate::text::of_value(value).parse().ok()?)))
            .collect();
        headers.entry(http::header::CONTENT_TYPE).or_insert(http::HeaderValue::from_static(media_type));
        let status = given["status"].as_u64().and_then(|status| StatusCode::from_u16(status.try_into().ok()?).ok());
        Self { status: status.unwrap_or_default(), headers, body: body.into(), held: None }
    }
}

#[derive(Default)]
struct Script {
    /// In order. The last one is given again and again.
    answers: Vec<MockAnswer>,
    received: Vec<Request>,
}

struct MockState {
    url: url::Url,
    script: Mutex<Script>,
    holding: Notify,
}

/// The running mock. It stops when it is dropped.
pub struct Mock {
    state: Arc<MockState>,
    _server: AbortOnDropHandle<()>,
}

impl MockState {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Mock {
    pub async fn start() -> anyhow::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?).parse()?;
        let state = Arc::new(MockState { url, script: Mutex::default(), holding: Notify::new() });
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(state.clone());
        let server = tokio::spawn(async { drop(axum::serve(listener, router).await) });
        Ok(Self { state, _server: AbortOnDropHandle::new(server) })
    }

    pub fn url(&self) -> url::Url {
        self.state.url.clone()
    }

    pub fn give(&self, answers: Vec<MockAnswer>) {
        *self.state.script() = Script { answers, received: Vec::new() };
    }

    pub fn received(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.script().received)
    }

    /// Ends when a request is waiting for a held answer. Only one that comes after this was called counts.
    pub fn holding(&self) -> impl Future<Output = ()> {
        self.state.holding.notified()
    }
}

async fn answer(
    State(state): State<Arc<MockState>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let answer = {
        let mut script = state.script();
        let mut url = state.url.clone();
        url.set_path(uri.path());
        url.set_query(uri.query());
        let answer = script.answers.get(script.received.len()).or(script.answers.last()).cloned().unwrap_or_default();
        script.received.push(Request { method, url, headers, body: Some(body).filter(|body| !body.is_empty()) });
        answer
    };
    if let Some(held) = answer.held {
        state.holding.notify_waiters();
        held.cancelled().await;
    }
    let mut response = Response::new(Body::from(answer.body));
    *response.status_mut() = answer.status;
    *response.headers_mut() = answer.headers;
    response
}
