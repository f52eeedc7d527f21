//! A request's `_meta`: who the client says it is, and the request's place in a trace.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    error::RpcError,
    peer::{self, Peer, Revision},
};
use crate::{gateway::Shows, observe::Trace, text::shorten};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT: &str = "io.modelcontextprotocol/clientInfo";

/// What Strait reads of it.
#[derive(Default)]
pub struct Meta {
    pub version: Option<String>,
    /// None if the client's capabilities are missing or malformed.
    shows: Option<Shows>,
    client: Option<String>,
    pub progress_token: Option<Value>,
    pub trace: Option<Trace>,
    pub model: Option<String>,
    pub step: Option<String>,
}

/// A key that is copied only if it holds an escape.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'m>(#[serde(borrow)] Cow<'m, str>);

type Entries<'m> = BTreeMap<Key<'m>, &'m RawValue>;

impl Meta {
    pub fn read(json: &RawValue) -> serde_json::Result<Self> {
        let entries: Entries<'_> = serde_json::from_str(json.get())?;
        let entry = |name: &str| entries.iter().find(|(key, _)| key.0 == name).map(|(_, value)| *value);
        let text = |name: &str| serde_json::from_str::<String>(entry(name)?.get()).ok();
        let trace_fields = ["traceparent", "tracestate"].map(|name| (name, text(name)));
        Ok(Self {
            version: text(VERSION),
            shows: entry(CAPABILITIES).and_then(peer::shows),
            client: entry(CLIENT).and_then(peer::name),
            progress_token: entry("progressToken").and_then(text_or_number),
            trace: Trace::read(|name| trace_fields.iter().find(|(field, _)| *field == name)?.1.as_deref()),
            model: told(&entries, "model"),
            step: told(&entries, "step"),
        })
    }

    /// The client of this request. A request of 2026-07-28 describes it, and an earlier one relies on its `handshake`.
    pub fn peer(&mut self, handshake: Option<Peer>) -> Result<Peer, RpcError> {
        let known = |version: &str| Revision::parse(version).ok_or_else(|| RpcError::unknown_revision(version));
        let revision = self.version.as_deref().map(known).transpose()?;
        match (handshake, revision, self.shows) {
            (Some(peer), _, _) if revision.is_none_or(Revision::has_handshake) => Ok(peer),
            // With no session, the answer to a question in the middle of a call could not be matched to it.
            (_, Some(revision), Some(shows)) => {
                let shows = if revision.has_handshake() { Shows::default() } else { shows };
                Ok(Peer { revision, shows, name: self.client.take() })
            }
            _ => Err(RpcError::invalid_params(format_args!(
                "the request's `_meta` needs `{VERSION}` and `{CAPABILITIES}`, unless `initialize` comes first"
            ))),
        }
    }
}

/// Anything else is left unread, however large.
fn text_or_number(json: &RawValue) -> Option<Value> {
    let is_either = json.get().starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit());
    is_either.then(|| serde_json::from_str(json.get()).ok())?
}

/// MCP has no keys for the model and the agent's step, so any key that ends in such a word counts.
fn told(entries: &Entries<'_>, word: &str) -> Option<String> {
    let is_named = |key: &str| {
        let Some((front, end)) = key.len().checked_sub(word.len()).and_then(|at| key.split_at_checked(at)) else {
            return false;
        };
        end.eq_ignore_ascii_case(word) && (front.is_empty() || front.ends_with(['/', '.', '_', '-']))
    };
    let value = entries.iter().filter(|(key, _)| is_named(&key.0)).find_map(|(_, value)| text_or_number(value))?;
    Some(shorten(&crate::text::of_value(&value), 100))
}
