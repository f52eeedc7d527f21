//! What the headers of an HTTP request must say, and how they must agree with its message.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, header};

use super::{
    error::RpcError,
    message::{Action, Handshake, Request},
    peer::Revision,
};

pub const JSON: &str = "application/json";
pub const EVENTS: &str = "text/event-stream";

pub const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// Whether `Accept` names this media type, with a weight above zero.
pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let is_zero_weight = |parameter: &[u8]| match parameter {
        [b'q' | b'Q', b'=', weight @ ..] => String::from_utf8_lossy(weight).parse() == Ok(0.0),
        _ => false,
    };
    let lists = headers.get_all(header::ACCEPT).iter().map(HeaderValue::as_bytes);
    lists.flat_map(|list| list.split(|byte| *byte == b',')).any(|entry| {
        let mut parts = entry.split(|byte| *byte == b';').map(<[u8]>::trim_ascii);
        parts.next().is_some_and(|given| given.eq_ignore_ascii_case(media_type.as_bytes()))
            && !parts.any(is_zero_weight)
    })
}

/// A web page can post other types to any address without asking first.
pub fn has_json(headers: &HeaderMap) -> bool {
    let given = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(JSON))
}

/// MCP's own headers. A proxy may route by them, so none may say other than the message does.
pub struct McpHeaders<'h> {
    pub session: Option<&'h str>,
    version: Option<&'h str>,
    method: Option<&'h str>,
    name: Option<&'h str>,
}

impl<'h> McpHeaders<'h> {
    pub fn read(headers: &'h HeaderMap) -> Result<Self, RpcError> {
        let only = |name: HeaderName| {
            let mut values = headers.get_all(&name).iter();
            match (values.next().map(|value| value.to_str()), values.next()) {
                (None, _) => Ok(None),
                (Some(Ok(text)), None) => Ok(Some(text)),
                _ => Err(RpcError::header_mismatch(format_args!("the header `{name}` must come once, in ASCII"))),
            }
        };
        Ok(Self { session: only(SESSION)?, version: only(VERSION)?, method: only(METHOD)?, name: only(NAME)? })
    }

    /// Whether the version is one with sessions. Clients before 2025-06-18 name none.
    pub fn is_of_handshake_era(&self) -> Result<bool, RpcError> {
        let Some(version) = self.version else { return Ok(true) };
        Revision::parse(version).map(Revision::has_handshake).ok_or_else(|| RpcError::unknown_revision(version))
    }

    pub fn check_handshake(&self, handshake: &Handshake) -> Result<(), RpcError> {
        if self.version.is_some() {
            agree(&VERSION, self.version, &handshake.asked_version)?;
        }
        self.check_method("initialize", false)
    }

    pub fn check_request(&self, request: &Request) -> Result<(), RpcError> {
        if let Some(version) = &request.meta.version {
            agree(&VERSION, self.version, version)?;
        }
        let are_required = !self.is_of_handshake_era()?;
        self.check_method(&request.method, are_required)?;
        match &request.action {
            Ok(Action::Call(call)) if are_required || self.name.is_some() => {
                agree(&NAME, self.name.and_then(decoded).as_deref(), &call.tool)
            }
            _ => Ok(()),
        }
    }

    pub fn check_method(&self, method: &str, is_required: bool) -> Result<(), RpcError> {
        if is_required || self.method.is_some() { agree(&METHOD, self.method, method) } else { Ok(()) }
    }
}

fn agree(header: &HeaderName, given: Option<&str>, in_message: &str) -> Result<(), RpcError> {
    if given == Some(in_message) {
        return Ok(());
    }
    Err(RpcError::header_mismatch(format_args!("the header `{header}` must be what the message says: `{in_message}`")))
}

/// A name that a header cannot hold comes as `=?base64?…?=`.
fn decoded(name: &str) -> Option<Cow<'_, str>> {
    match name.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(name.into()),
    }
}
