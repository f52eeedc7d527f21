//! Where calls go, and with which credential. Secrets are named here, and read only when a call needs them.

use std::{path::PathBuf, time::Duration};

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BaseUrl, Place, Session};

/// The API that a catalog's tools call, and the limits on calling it.
#[derive(Debug, Clone)]
pub struct Upstream {
    pub url: BaseUrl,
    pub auth: Option<Auth>,
    pub timeout: Duration,
    pub retries: u8,
    pub max_in_flight: usize,
    pub max_response_bytes: usize,
    pub tls: Option<Tls>,
    /// The values of `fixed` places that look like credentials.
    pub fixed_secrets: Vec<secrecy::SecretString>,
    /// Whether to ignore the proxy variables.
    pub direct: bool,
}

/// PEM files, relative to the selection.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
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
    /// An OAuth token of Strait's own.
    ClientCredentials(OAuth),
    /// An OAuth token for each caller, in exchange for theirs (RFC 8693).
    TokenExchange(OAuth),
    /// Each person's own OAuth token: from a page under `--issuer`, and otherwise from `strait login`.
    Login(OAuth),
    /// The token or the cookies that a sign-in endpoint of the API gives.
    Session(Session<Secret>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<Secret>,
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The API, as an RFC 8707 resource indicator.
    pub resource: Option<String>,
    /// The API, for issuers that take `audience` instead.
    pub audience: Option<String>,
    /// For `login`: the page at which a user signs in.
    pub authorization_url: Option<String>,
    /// For `login`: a loopback URL. The default is `http://127.0.0.1:PORT/callback`, on any free port.
    pub redirect_uri: Option<String>,
    #[serde(default)]
    pub client_auth: ClientAuth,
}

/// How the client's secret is sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// In the `Authorization` header.
    #[default]
    Basic,
    /// In the form.
    Post,
}

impl Auth {
    pub fn place(&self) -> Place {
        match self {
            Self::ApiKey { place, .. } => place.clone(),
            Self::Session(Session { token: None, .. }) => Place::header("Cookie"),
            _ => Place::header("Authorization"),
        }
    }

    /// Whose credential this is. The secret itself is not read, because it may be rotated.
    pub fn holder(&self) -> String {
        match self {
            Self::Basic { username, .. } => username.clone(),
            Self::Bearer(secret) | Self::ApiKey { value: secret, .. } => secret.holder(),
            Self::Session(session) => session.holder(Secret::holder),
            Self::ClientCredentials(settings) | Self::TokenExchange(settings) | Self::Login(settings) => {
                settings.client_id.clone()
            }
        }
    }

    pub fn oauth(&self) -> Option<&OAuth> {
        match self {
            Self::ClientCredentials(settings) | Self::TokenExchange(settings) | Self::Login(settings) => Some(settings),
            _ => None,
        }
    }

    /// Where Strait asks for what it sends, unless that is a secret itself.
    pub fn token_url(&self) -> Option<&str> {
        match self {
            Self::Session(session) => Some(&session.url),
            _ => Some(&self.oauth()?.token_url),
        }
    }

    pub fn secrets(&self) -> Vec<&Secret> {
        match self {
            Self::Bearer(secret) | Self::Basic { password: secret, .. } | Self::ApiKey { value: secret, .. } => {
                vec![secret]
            }
            Self::ClientCredentials(settings) | Self::TokenExchange(settings) | Self::Login(settings) => {
                settings.client_secret.iter().collect()
            }
            Self::Session(session) => session.secrets(),
        }
    }

    /// The label of each secret that a person enters.
    pub fn labels(&self) -> IndexSet<&str> {
        let secrets = self.secrets().into_iter();
        secrets.filter_map(|secret| if let Secret::User(label) = secret { Some(&**label) } else { None }).collect()
    }

    /// Whether each person has their own, which they enter or sign in for.
    pub fn is_personal(&self) -> bool {
        matches!(self, Self::Login(_)) || !self.labels().is_empty()
    }

    /// This credential, with what one person has entered for each label.
    pub fn filled(&self, entered: &Entered) -> Self {
        let mut filled = self.clone();
        for secret in filled.secrets_mut() {
            if let Secret::User(label) = secret
                && let Some(value) = entered.get(label)
            {
                *secret = Secret::Entered(value.as_str().into());
            }
        }
        filled
    }

    pub fn secrets_mut(&mut self) -> Vec<&mut Secret> {
        match self {
            Self::Bearer(secret) | Self::Basic { password: secret, .. } | Self::ApiKey { value: secret, .. } => {
                vec![secret]
            }
            Self::ClientCredentials(settings) | Self::TokenExchange(settings) | Self::Login(settings) => {
                settings.client_secret.iter_mut().collect()
            }
            Self::Session(session) => session.secrets_mut(),
        }
    }
}

/// A person's own secrets, by label.
pub type Entered = IndexMap<String, String>;

/// Where a secret is kept.
#[derive(Debug, Clone, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Secret {
    /// The name of an environment variable.
    Env(String),
    /// A file, relative to the selection.
    File(PathBuf),
    /// What to ask each person for, such as `Personal access token`. They enter their own.
    User(String),
    /// What one person has entered, during a call of theirs.
    #[schemars(skip)]
    Entered(secrecy::SecretString),
}

impl Secret {
    fn holder(&self) -> String {
        match self {
            Self::Env(name) | Self::User(name) => name.clone(),
            Self::Entered(_) => String::new(),
            Self::File(path) => path.file_name().unwrap_or_default().display().to_string(),
        }
    }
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
            Some(("user", Some(label))) if !label.trim().is_empty() => Ok(Self::User(label.into())),
            _ => Err(serde::de::Error::custom(
                "a secret is never written in a selection; write `{env: VARIABLE_NAME}`, `{file: path}` or `{user: Label}`",
            )),
        }
    }
}
