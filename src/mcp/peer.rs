//! The little that a server needs to know about a client.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{gateway::Shows, text::shorten};

/// A version of MCP.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Revision {
    #[serde(rename = "2024-11-05")]
    November2024,
    #[serde(rename = "2025-03-26")]
    March2025,
    #[serde(rename = "2025-06-18")]
    June2025,
    #[serde(rename = "2025-11-25")]
    November2025,
    #[serde(rename = "2026-07-28")]
    July2026,
}

impl Revision {
    pub const ALL: [Self; 5] =
        [Self::November2024, Self::March2025, Self::June2025, Self::November2025, Self::July2026];

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == text)
    }

    /// What `initialize` answers to a client that asks for this version.
    pub fn for_handshake(asked: &str) -> Self {
        Self::parse(asked).filter(|revision| revision.has_handshake()).unwrap_or(Self::November2025)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::November2024 => "2024-11-05",
            Self::March2025 => "2025-03-26",
            Self::June2025 => "2025-06-18",
            Self::November2025 => "2025-11-25",
            Self::July2026 => "2026-07-28",
        }
    }

    pub fn has_handshake(self) -> bool {
        self != Self::July2026
    }
}

/// A client, as its handshake or its request describes it. Nothing else of what it declares is kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Peer {
    pub revision: Revision,
    pub shows: Shows,
    /// Its name and version, by its own word.
    pub name: Option<String>,
}

#[derive(Deserialize)]
struct Capabilities {
    elicitation: Option<ElicitationModes>,
}

#[derive(Deserialize)]
struct ElicitationModes {
    form: Option<IgnoredAny>,
    url: Option<IgnoredAny>,
}

/// What a client with these capabilities can show its user. None if they are malformed.
pub fn shows(capabilities: &RawValue) -> Option<Shows> {
    let Capabilities { elicitation } = object(capabilities.get()).ok()?;
    let Some(ElicitationModes { form, url }) = elicitation else { return Some(Shows::default()) };
    // A client that names no mode has forms.
    Some(Shows { forms: form.is_some() || url.is_none(), pages: url.is_some() })
}

/// A client's `clientInfo`, in a few words.
pub fn name(info: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Info<'i> {
        #[serde(borrow)]
        name: Cow<'i, str>,
        #[serde(borrow)]
        version: Cow<'i, str>,
    }
    let Info { name, version } = object(info.get()).ok()?;
    Some(shorten(&[name, version].join(" "), 100))
}

/// Reads a JSON object. Left to itself, serde would also take a list of the fields.
pub fn object<'t, T: Deserialize<'t>>(json: &'t str) -> serde_json::Result<T> {
    if !json.trim_start().starts_with('{') {
        serde_json::from_str::<IgnoredAny>(json)?;
        return Err(serde::de::Error::custom("it must be an object"));
    }
    serde_json::from_str(json)
}
