//! The usual `tools/call` of 2026-07-28, answered without the service that rmcp starts for each request.
//!
//! That service costs more than all the rest of a call. Nothing is refused here: a request that is in any way
//! unusual goes to rmcp whole, and so does a tool that may ask a person.

use std::{convert::Infallible, sync::Arc};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    response::{IntoResponse, Response, Sse, sse::Event},
};
use futures::{FutureExt, StreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts, uri::Authority};
use rmcp::model::{JsonRpcVersion2_0, ProgressToken, ProtocolVersion, RequestId, RequestMetaObject};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Live,
    arrival::{self, Arrival},
    handler::{PROGRESS_EVERY, image, progress, unanswered},
};
use crate::{
    contract::{Arguments, Caller, Envelope},
    gateway::Served,
};

const VERSION: ProtocolVersion = ProtocolVersion::V_2026_07_28;
const METHOD: &str = "tools/call";
const JSON: &str = "application/json";
const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message<'m> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    method: &'m str,
    #[serde(borrow)]
    params: &'m RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    name: String,
    #[serde(default)]
    arguments: Arguments,
    #[serde(rename = "_meta")]
    meta: RequestMetaObject,
}

fn only<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn is_usual(request: &Request, hosts: &[String]) -> bool {
    let headers = request.headers();
    let is_ours = |host: &str| {
        host.parse::<Authority>().is_ok_and(|given| hosts.iter().any(|ours| ours == host || ours == given.host()))
    };
    let accepts =
        |all: &str| [JSON, "text/event-stream"].iter().all(|kind| all.split(',').any(|given| given.trim() == *kind));
    request.method() == Method::POST
        && only(headers, "mcp-method") == Some(METHOD)
        && only(headers, "mcp-protocol-version") == Some(VERSION.as_str())
        && only(headers, "content-type").is_some_and(|given| given.split(';').next() == Some(JSON))
        && only(headers, "accept").is_some_and(accepts)
        && only(headers, "host").is_some_and(is_ours)
        && !headers.contains_key(header::ORIGIN)
        && request.body().size_hint().exact().is_some_and(|size| size <= MAX_BODY_BYTES as u64)
}

/// serde would take a list of the fields too.
fn object<'t, T: Deserialize<'t>>(text: &'t str) -> Option<T> {
    text.starts_with('{').then(|| serde_json::from_str(text).ok())?
}

fn usual_call(parts: &Parts, body: &[u8], served: &Served, caller: &Caller) -> Option<(RequestId, Params)> {
    let Message { id, method, params, .. } = object(std::str::from_utf8(body).ok()?)?;
    let is_exact = !crate::number::has_rounded(params.get());
    let params: Params = object(params.get())?;
    let is_usual = method == METHOD
        && is_exact
        && only(&parts.headers, "mcp-name") == Some(&params.name)
        && params.meta.protocol_version() == Some(VERSION)
        && params.meta.client_capabilities().is_some()
        && served.tool_for(&params.name, caller).is_some_and(|tool| tool.policy.confirm.is_none());
    is_usual.then_some((id, params))
}

/// The response, or the request back.
pub async fn answer(
    request: Request,
    hosts: &[String],
    live: &Arc<Live>,
    caller: &Arc<Caller>,
) -> Result<Response, Box<Request>> {
    if !is_usual(&request, hosts) {
        return Err(request.into());
    }
    let (parts, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return Ok(StatusCode::BAD_REQUEST.into_response());
    };
    let served = live.served();
    let Some((id, Params { name, arguments, meta })) = usual_call(&parts, &body, &served, caller) else {
        return Err(Request::from_parts(parts, Body::from(body)).into());
    };
    let arrival = Arrival {
        id: &id,
        tool: &name,
        meta: &meta,
        headers: Some(&parts.headers),
        version: Some(VERSION),
        client: meta.client_info(),
    };
    let incoming = arrival.begin(&live.shared.traces, CancellationToken::new());
    // A client that leaves cancels the call, which still runs to its audit line in a task of its own.
    let (leaving, caller) = (incoming.cancel.clone().drop_guard(), caller.clone());
    let mut call = tokio::spawn(Box::pin(async move {
        let reply = served.call(&name, &caller, arguments, &incoming).await;
        let envelope = reply.map(|reply| reply.envelope).map_err(|why| unanswered(why, &name));
        arrival::end(&served.shared.traces, &incoming.trace, envelope.as_ref().map(Some));
        match envelope {
            Ok(envelope) => written(&id, envelope).unwrap_or_default(),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string(),
        }
    }));
    let done = match meta.get_progress_token() {
        None => call.await,
        Some(token) => match timeout(PROGRESS_EVERY, &mut call).await {
            Ok(done) => done,
            Err(_) => {
                let response = async move {
                    let _leaving = leaving;
                    call.await.unwrap_or_default()
                };
                return Ok(with_progress(token, response));
            }
        },
    };
    let response = done.map(|text| ([(header::CONTENT_TYPE, HeaderValue::from_static(JSON))], text));
    Ok(response.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response())
}

/// An event stream: a notice now and at each interval, and then the response.
fn with_progress(token: ProgressToken, response: impl Future<Output = String> + Send + 'static) -> Response {
    let response = response.shared();
    let notices = stream::iter(1..).then(move |seconds| {
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress(&token, seconds)});
        sleep(PROGRESS_EVERY * u32::from(seconds > 1)).map(move |()| notice.to_string())
    });
    let events = notices.take_until(response.clone()).chain(stream::once(response));
    let events = Sse::new(events.map(|text| Ok::<_, Infallible>(Event::default().data(text))));
    ([("x-accel-buffering", "no")], events).into_response()
}

/// The JSON-RPC response. The envelope is written once, and stands in it twice: as text and as JSON.
fn written(id: &RequestId, mut envelope: Envelope) -> Option<String> {
    let (image, json) = (image(&mut envelope), serde_json::to_vec(&envelope).ok()?);
    let mut out = Vec::with_capacity(json.len() * 3 + 200);
    out.extend(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut out, id).ok()?;
    out.extend(br#","result":{"resultType":"complete","content":[{"type":"text","text":""#);
    // Compact JSON has no control character, so only quotes and backslashes need an escape. The room is filled with
    // backslashes first, and each such byte is written one place further on, which leaves a backslash before it.
    let mut end = out.len();
    out.resize(end + 2 * json.len(), b'\\');
    for byte in &json {
        end += 1 + usize::from(matches!(byte, b'"' | b'\\'));
        out[end - 1] = *byte;
    }
    out.truncate(end);
    out.extend(br#""}"#);
    if let Some(image) = image {
        out.push(b',');
        serde_json::to_writer(&mut out, &image).ok()?;
    }
    out.extend(br#"],"structuredContent":"#);
    out.extend(&json);
    let is_error = if envelope.outcome.is_err() { r#","isError":true}}"# } else { r#","isError":false}}"# };
    out.extend(is_error.as_bytes());
    String::from_utf8(out).ok()
}
