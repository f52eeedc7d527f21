//! Keeps secrets and protected text out of all that comes back from the API.

use percent_encoding::utf8_percent_encode;
use secrecy::{ExposeSecret, SecretString};

use super::{Protection, mask_spans};
use crate::text::URL_COMPONENT;

/// A shorter secret, such as the password `admin`, occurs in honest data too.
pub const SHORTEST_SECRET: usize = 8;

/// The texts that must not leave Strait: its own secrets, in each spelling that an API may echo, and what `protect` names.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<SecretString>,
    pub protect: std::sync::Arc<[Protection]>,
}

impl Secrets {
    pub fn protecting(protect: std::sync::Arc<[Protection]>) -> Self {
        Self { known: Vec::new(), protect }
    }

    pub fn add(&mut self, secret: &str) {
        let as_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for spelling in [secret.to_owned(), utf8_percent_encode(secret, URL_COMPONENT).to_string(), as_form] {
            if !spelling.is_empty() && !self.known.iter().any(|known| known.expose_secret() == spelling) {
                self.known.push(spelling.into());
            }
        }
    }

    pub fn add_all(&mut self, others: &Self) {
        self.known.extend(others.known.iter().cloned());
    }

    /// Whether the text holds one of Strait's own secrets.
    pub fn has_credential(&self, text: &str) -> bool {
        self.known(SHORTEST_SECRET).any(|secret| text.contains(secret))
    }

    fn known(&self, shortest: usize) -> impl Iterator<Item = &str> {
        self.known.iter().map(ExposeSecret::expose_secret).filter(move |secret| secret.len() >= shortest)
    }

    /// The name of the first thing found in the text. Secrets under `shortest` bytes do not count.
    #[inline]
    pub fn find(&self, text: &str, shortest: usize) -> Option<&str> {
        if self.known(shortest).any(|secret| secret.len() <= text.len() && text.contains(secret)) {
            return Some("credential");
        }
        self.protect.iter().find(|protection| protection.is_in(text)).map(|protection| protection.name.as_str())
    }

    /// Like [`Self::find`], in bytes that cannot be masked. A byte order mark makes them UTF-16.
    pub fn find_in_bytes(&self, bytes: &[u8]) -> Option<&str> {
        self.find(&encoding_rs::UTF_8.decode(bytes).0, SHORTEST_SECRET)
    }

    /// Masks all that [`Self::find`] would find.
    pub fn scrub(&self, text: &mut String, shortest: usize) -> Option<&str> {
        let found = self.find(text, shortest)?;
        *text = self.masked(text, shortest);
        Some(found)
    }

    pub fn masked(&self, text: &str, shortest: usize) -> String {
        let mut spans: Vec<_> = self.protect.iter().flat_map(|protection| protection.spans(text)).collect();
        for secret in self.known(shortest) {
            spans.extend(text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
        }
        mask_spans(text, spans)
    }
}
