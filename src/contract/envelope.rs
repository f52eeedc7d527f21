//! The one shape of every result, and the stable error codes.

use std::{fmt::Display, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidArguments,
    PolicyDenied,
    ConfirmationRequired,
    ConfirmationDeclined,
    IdempotencyConflict,
    InProgress,
    OutcomeUnknown,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    UpstreamRejected,
    RateLimited,
    Timeout,
    UpstreamUnavailable,
    UpstreamContract,
    ResponseTooLarge,
    Internal,
}

impl Display for ErrorCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Why a call failed. What is meant for the log has no way into a result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub code: ErrorCode,
    pub message: String,
    pub retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Box<Map<String, Value>>,
    #[serde(skip)]
    pub for_log: Option<String>,
}

impl Failure {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        use ErrorCode::{InProgress, RateLimited, Timeout, UpstreamUnavailable};
        let retryable = matches!(code, InProgress | RateLimited | Timeout | UpstreamUnavailable);
        Self { code, message: message.into(), retryable, retry_after_ms: None, details: Box::default(), for_log: None }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(ErrorCode::Internal, "Strait failed. Give the request id to the server's operator.").because(cause)
    }

    pub fn because(mut self, cause: impl Display) -> Self {
        self.for_log = Some(format!("{cause:#}"));
        self
    }

    pub fn detail(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.into(), value.into());
        self
    }

    pub fn retry_after(mut self, wait: Option<Duration>) -> Self {
        self.retry_after_ms = wait.map(|wait| u64::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX));
        self
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The value had another type than the document gives it.
    Contract,
    /// The value was cut or left out to fit the budget.
    TooLong,
    /// The content is binary, and is only described.
    Binary,
    /// A secret or protected text in the value was masked.
    Masked,
    /// There were more omissions than this list has room for.
    More,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omission {
    pub path: String,
    pub reason: Reason,
    /// How many characters, items or further omissions were left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// The name of what was masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub what: Option<String>,
}

impl Omission {
    pub fn new(path: impl Display, reason: Reason, count: Option<usize>) -> Self {
        Self { path: path.to_string(), reason, count, what: None }
    }
}

#[derive(Debug, Clone)]
pub struct Image {
    pub media_type: String,
    pub bytes: bytes::Bytes,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Success {
    pub data: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Omission>,
    /// Travels beside the envelope, as MCP image content.
    #[serde(skip)]
    pub image: Option<Image>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Meta {
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_at: Option<jiff::Timestamp>,
    pub request_id: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<super::Deprecated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
}

pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}

impl Meta {
    pub fn new(tool: &super::Tool, request_id: String) -> Self {
        Self {
            source: crate::text::shorten(&tool.plan.main.operation, 240),
            request_id,
            version: tool.version.to_string(),
            deprecated: tool.deprecated.clone(),
            ..Self::default()
        }
    }
}

#[derive(Debug)]
pub struct Envelope {
    /// What the model must know before it reads the rest.
    pub notice: Option<String>,
    pub outcome: Result<Success, Failure>,
    pub meta: Meta,
}

impl Serialize for Envelope {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'s> {
            #[serde(skip_serializing_if = "Option::is_none")]
            notice: Option<&'s str>,
            #[serde(flatten)]
            success: Option<&'s Success>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<&'s Failure>,
            meta: &'s Meta,
        }
        Shown {
            notice: self.notice.as_deref(),
            success: self.outcome.as_ref().ok(),
            error: self.outcome.as_ref().err(),
            meta: &self.meta,
        }
        .serialize(serializer)
    }
}
