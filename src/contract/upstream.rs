//! Where calls go, and with which credential. Secrets are named here, and read only when a call needs them.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{BaseUrl, Place};

#[derive(Debug, Clone)]
pub struct Upstream {
    pub url: BaseUrl,
    pub auth: Option<Auth>,
    pub timeout: Duration,
    pub retries: u8,
    pub max_in_flight: usize,
    pub max_response_bytes: usize,
    pub tls: Option<Tls>,
    /// Whether to ignore the proxy variables.
    pub direct: bool,
}

/// PEM files, relative to the selection.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// Certificate authorities to trust, beside the system's.
    pub ca: Option<PathBuf>,
    /// The client certificate, with any chain.
    pub certificate: Option<PathBuf>,
    /// Its private key, unless that is in the same file.
    pub key: Option<PathBuf>,
}

/// The credential that Strait presents to the API.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    /// Sent as `Authorization: Bearer …`.
    Bearer(Secret),
    /// HTTP Basic authentication.
    Basic { username: String, password: Secret },
    /// A key in a header, a query parameter or a cookie.
    ApiKey {
        #[serde(rename = "in")]
        place: Place,
        value: Secret,
        /// Text to put before the key, such as `"Token "`.
        #[serde(default)]
        prefix: String,
    },
}

impl Auth {
    pub fn place(&self) -> Place {
        match self {
            Self::ApiKey { place, .. } => place.clone(),
            _ => Place::header("Authorization"),
        }
    }

    pub fn secret(&self) -> &Secret {
        match self {
            Self::Bearer(secret) | Self::Basic { password: secret, .. } | Self::ApiKey { value: secret, .. } => secret,
        }
    }

    pub fn secret_mut(&mut self) -> &mut Secret {
        match self {
            Self::Bearer(secret) | Self::Basic { password: secret, .. } | Self::ApiKey { value: secret, .. } => secret,
        }
    }
}

/// Where a secret is kept.
#[derive(Debug, Clone, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Secret {
    /// The name of an environment variable.
    Env(String),
    /// A file, relative to the selection.
    File(PathBuf),
}

impl<'de> Deserialize<'de> for Secret {
    /// Written out because serde's own message would quote a secret that was pasted here by mistake.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let only = value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
        match only.map(|(key, name)| (key.as_str(), name.as_str())) {
            Some(("env", Some(name)))
                if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty() =>
            {
                Ok(Self::Env(name.into()))
            }
            Some(("file", Some(path))) => Ok(Self::File(path.into())),
            _ => Err(serde::de::Error::custom(
                "a secret is never written in a selection; write `{env: VARIABLE_NAME}` or `{file: path}`",
            )),
        }
    }
}
