//! The one shape of every result.

use std::fmt::Display;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Deprecated, Failure, Json, Tool};

/// Why a part of the API's answer is not in the result.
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
    /// The stream was still open when the time was up.
    Unfinished,
    /// It could tell of records that `keep_if` hides.
    Withheld,
    /// There were more omissions than this list has room for.
    More,
}

/// A part of the API's answer that was left out, cut or masked.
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

/// A value whose type differs from the document's, so that `data` cannot hold it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unexpected {
    pub path: String,
    pub value: Json,
}

/// A binary answer.
#[derive(Debug, Clone)]
pub struct Attachment {
    pub media_type: String,
    pub bytes: bytes::Bytes,
}

/// What a call that succeeded returns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Success {
    pub data: Json,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unexpected: Vec<Unexpected>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, String>,
    /// How many items the whole list has, or how many lines the whole text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Omission>,
    /// Travels beside the envelope, as an image, audio or a resource of MCP.
    #[serde(skip)]
    pub attachment: Option<Attachment>,
}

/// What every result says about its own call.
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
    pub deprecated: Option<Deprecated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
}

pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().into()
}

impl Meta {
    pub fn new(tool: &Tool, request_id: String) -> Self {
        Self {
            source: match tool.plan.task {
                None => crate::text::shorten(&tool.plan.main.operation, 240),
                Some(_) => crate::text::shorten(&tool.plan.label(), 240),
            },
            request_id,
            version: tool.version.to_string(),
            deprecated: tool.deprecated.clone(),
            ..Self::default()
        }
    }
}

/// The whole result of a call, as the client receives it.
#[derive(Debug)]
pub struct Envelope {
    /// What the model must know before it reads the rest.
    pub notice: Option<String>,
    pub outcome: Result<Success, Failure>,
    pub meta: Meta,
}

impl Envelope {
    /// As serde_json writes it. The data is most of that, and writes itself faster.
    pub fn into_json(mut self) -> serde_json::Result<Vec<u8>> {
        const START: &[u8] = br#"{"data":"#;
        let (Ok(success), None) = (&mut self.outcome, &self.notice) else { return serde_json::to_vec(&self) };
        let data = std::mem::take(&mut success.data);
        let mut json = Vec::with_capacity(data.count() * 16 + 400);
        json.extend_from_slice(START);
        data.write(&mut json)?;
        let rest = json.len();
        serde_json::to_writer(&mut json, &self)?;
        json.drain(rest..rest + START.len() + "null".len());
        Ok(json)
    }
}

impl Serialize for Envelope {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct FlatEnvelope<'s> {
            #[serde(skip_serializing_if = "Option::is_none")]
            notice: Option<&'s str>,
            #[serde(flatten)]
            success: Option<&'s Success>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<&'s Failure>,
            meta: &'s Meta,
        }
        FlatEnvelope {
            notice: self.notice.as_deref(),
            success: self.outcome.as_ref().ok(),
            error: self.outcome.as_ref().err(),
            meta: &self.meta,
        }
        .serialize(serializer)
    }
}
