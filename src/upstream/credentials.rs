//! Reads secrets, puts them on a request, and keeps them out of all that comes back.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderName, HeaderValue, header};
use secrecy::{ExposeSecret, SecretString};

use super::{Request, style::Escape};
use crate::contract::{Auth, Location, Place, Protection, Secret};

/// A file is read each time, so that a rotated secret is picked up.
pub fn read_secret(secret: &Secret) -> Result<SecretString, String> {
    let (text, source) = match secret {
        Secret::Env(name) => {
            (std::env::var(name).map_err(|_| "is not set".to_owned()), format!("the environment variable {name}"))
        }
        Secret::File(path) => {
            let bytes = std::fs::read(path).map_err(|error| format!("cannot be read: {error}"));
            (
                bytes.and_then(|bytes| Ok(crate::text::decode(&bytes)?.into_owned())),
                format!("the secret file {}", path.display()),
            )
        }
    };
    match text.as_deref().map(str::trim) {
        Ok("") => Err(format!("{source} is empty")),
        Ok(text) if text.contains(char::is_control) => Err(format!("{source} must hold one line")),
        Ok(text) => Ok(text.into()),
        Err(fault) => Err(format!("{source} {fault}")),
    }
}

/// A credential as it is sent.
#[derive(Clone)]
pub struct Credential {
    place: Place,
    prefix: String,
    value: SecretString,
    /// What the value was made from.
    pub secrets: Secrets,
}

impl Credential {
    pub fn new(auth: &Auth, secret: SecretString) -> Self {
        let mut secrets = Secrets::default();
        secrets.add(secret.expose_secret());
        let (prefix, value) = match auth {
            Auth::Basic { username, .. } => {
                ("Basic ", STANDARD.encode(format!("{username}:{}", secret.expose_secret())).into())
            }
            Auth::ApiKey { prefix, .. } => (prefix.as_str(), secret),
            _ => ("Bearer ", secret),
        };
        secrets.add(value.expose_secret());
        Self { place: auth.place(), prefix: prefix.into(), value, secrets }
    }

    /// A credential that needs no token request.
    pub fn read(auth: &Auth) -> Result<Self, String> {
        let secret =
            auth.secret().filter(|_| auth.oauth().is_none()).ok_or("only `bearer`, `basic` and `api_key` work here")?;
        Ok(Self::new(auth, read_secret(secret)?))
    }

    /// Stands in for the credential in a request that is only shown.
    pub fn masked(auth: &Auth) -> Self {
        Self { value: "***".into(), ..Self::new(auth, "".into()) }
    }

    pub fn sign(&self, request: &mut Request) -> Result<(), &'static str> {
        const UNSENDABLE: &str = "the credential holds characters that cannot be sent";
        let Place::Parameter(location, name) = &self.place else { return Err(UNSENDABLE) };
        let text = format!("{}{}", self.prefix, self.value.expose_secret());
        let (name, text) = match location {
            Location::Header => (HeaderName::try_from(name).map_err(|_| UNSENDABLE)?, text),
            Location::Cookie => {
                let earlier = request.headers.get(header::COOKIE).and_then(|value| value.to_str().ok());
                (
                    header::COOKIE,
                    format!("{}{name}={text}", earlier.map(|earlier| format!("{earlier}; ")).unwrap_or_default()),
                )
            }
            _ => {
                request.url.query_pairs_mut().append_pair(name, &text);
                return Ok(());
            }
        };
        let mut value = HeaderValue::try_from(text).map_err(|_| UNSENDABLE)?;
        value.set_sensitive(true);
        request.headers.insert(name, value);
        Ok(())
    }
}

/// The texts that must not leave Strait: its own secrets, in each spelling that an API may echo, and what `protect` names.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<SecretString>,
    pub protect: std::sync::Arc<[Protection]>,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let as_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for spelling in [secret.to_owned(), Escape::URL.apply(secret), as_form] {
            if !spelling.is_empty() && !self.known.iter().any(|known| known.expose_secret() == spelling) {
                self.known.push(spelling.into());
            }
        }
    }

    fn known(&self, shortest: usize) -> impl Iterator<Item = &str> {
        self.known.iter().map(ExposeSecret::expose_secret).filter(move |secret| secret.len() >= shortest)
    }

    /// The name of the first thing found in the text. Secrets under `shortest` bytes do not count.
    pub fn find(&self, text: &str, shortest: usize) -> Option<&str> {
        let own = self
            .known(shortest)
            .any(|secret| secret.len() <= text.len() && text.contains(secret))
            .then_some("credential");
        own.or_else(|| {
            self.protect.iter().find(|protection| protection.is_in(text)).map(|protection| protection.name.as_str())
        })
    }

    /// Masks all that [`Self::find`] would find.
    pub fn scrub(&self, text: &mut String, shortest: usize) -> Option<&str> {
        let found = self.find(text, shortest)?;
        let mut spans: Vec<_> = self.protect.iter().flat_map(|protection| protection.spans(text)).collect();
        for secret in self.known(shortest) {
            spans.extend(text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
        }
        *text = crate::contract::mask_spans(text, spans);
        Some(found)
    }
}
