//! The `upstream` block: where calls go, and with which credential.

use std::time::Duration;

use url::{Host, Url};

use super::{Compiler, NameHint, looks_like};
use crate::{
    contract::{Auth, BaseUrl, Location, Place, Rate, Upstream},
    net::is_confidential,
    selection::{At, Code},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_RETRIES: u8 = 2;
/// Well under the usual limit of 1,024 open files.
const DEFAULT_IN_FLIGHT: usize = 512;
const DEFAULT_RESPONSE_BYTES: usize = 8 << 20;

/// The messages never quote the URL, which may hold a credential.
pub fn base_url(text: &str) -> Result<Url, (&'static str, &'static str)> {
    const WHOLE: &str = "write the whole base URL, such as `https://api.example.com/v1`";
    match Url::parse(text.trim()) {
        Ok(url) if !matches!(url.scheme(), "http" | "https") => Err(("the URL is not HTTP or HTTPS", WHOLE)),
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(("the URL holds a user name or a password", "move them to `upstream.auth.basic`"))
        }
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            Err(("the URL has a query or a fragment", "put constant parameters under `fixed`, and keys under `auth`"))
        }
        Ok(_) if text.contains(['{', '}']) => Err(("the URL has a `{variable}`", "fill it in, or write `${NAME}`")),
        Ok(url) => Ok(url),
        Err(_) => Err(("this is not a URL", WHOLE)),
    }
}

pub fn is_secret(place: &Place) -> bool {
    looks_like(&place.to_string()) == Some(NameHint::Credential) || place.to_string().to_lowercase().ends_with("-key")
}

/// Stands for a secret in a lock: enough to see that it changed.
pub fn fingerprint(secret: &str) -> String {
    format!("[masked {}]", &crate::text::sha256(secret.as_bytes())[..8])
}

fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => {
            !name.contains('.') || [".localhost", ".local", ".internal"].iter().any(|end| name.ends_with(end))
        }
        None => false,
    }
}

pub(super) fn is_safe_for_secrets(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| is_confidential(&url) || (url.scheme() == "http" && is_private(&url)))
}

impl Compiler<'_, '_> {
    pub(super) fn upstream(&mut self) -> Upstream {
        let written = &self.selection.upstream;
        let at = At::top("upstream");
        if let Some(Auth::ApiKey { place, .. }) = &written.auth
            && !matches!(place, Place::Parameter(Location::Query | Location::Cookie, _))
            && !matches!(place, Place::Parameter(Location::Header, name) if http::HeaderName::try_from(name).is_ok())
        {
            let fix = "write `header.NAME`, `query.NAME` or `cookie.NAME`";
            self.diagnostics.add(
                Code::InvalidValue,
                &at.key("auth").key("api_key").key("in"),
                format!("a key cannot go in `{place}`"),
                fix,
            );
        }
        if let Some(auth) = &written.auth {
            self.check_oauth(auth, &at.key("auth"));
        }
        if let Some(Auth::Session(session)) = &written.auth {
            self.check_session(session, &at.key("auth").key("session"));
        }
        if self.selection.spec.auth.as_ref().is_some_and(|auth| auth.token_url().is_some()) {
            self.diagnostics.add_key(
                Code::InvalidValue,
                &At::top("spec").key("auth"),
                "a document is not fetched with OAuth or a session",
                "use `bearer`, `basic` or `api_key`",
            );
        }
        self.check_personal_secrets(&at.key("auth"));
        let fixed_secrets = written
            .fixed
            .iter()
            .filter(|(place, _)| is_secret(place))
            .filter_map(|(_, value)| Some(value.as_str()?.into()));
        let url = self.url(&written.url, &at.key("url"));
        Upstream {
            // A variable that is missing anywhere in the block stops calls, or they would carry its name as a value.
            url: self.variables.unset_under(&at).map_or(url, |name| Err(unset(name))),
            auth: written.auth.clone(),
            timeout: written.timeout.map_or(DEFAULT_TIMEOUT, |period| period.0),
            retries: written.retries.unwrap_or(DEFAULT_RETRIES),
            max_in_flight: written.max_in_flight.map_or(DEFAULT_IN_FLIGHT, |most| most.get().into()),
            max_response_bytes: written.max_response_bytes.map_or(DEFAULT_RESPONSE_BYTES, |most| most.get() as usize),
            tls: written.tls.clone(),
            fixed_secrets: fixed_secrets.collect(),
            direct: false,
        }
    }

    pub(super) fn check_shared_places(&mut self) {
        if self.selection.tools.is_empty() || self.diagnostics.errors() > 0 {
            return;
        }
        let written = &self.selection.upstream;
        let fixed = written.fixed.keys().map(|place| ("fixed", place));
        for (key, place) in fixed.chain(written.bind.keys().map(|place| ("bind", place))) {
            if !self.shared_in_use.contains(place) {
                let at = At::top("upstream").key(key).key(place);
                let message = format!("no tool has `{place}`, so it is never sent");
                let fix = "check its spelling; an overlay can declare it";
                self.diagnostics.add_key(Code::UnusedPlace, &at, message, fix);
            }
        }
    }

    fn check_personal_secrets(&mut self, at: &At) {
        let is_personal = |auth: &Auth| !auth.labels().is_empty();
        let fix = "write `{env: VARIABLE_NAME}` or `{file: path}`";
        if self.selection.spec.auth.iter().any(is_personal) {
            let message = "a document is not fetched with a person's own secret";
            self.diagnostics.add_key(Code::InvalidValue, &At::top("spec").key("auth"), message, fix);
        }
        if self.selection.upstream.auth.iter().any(|auth| is_personal(auth) && auth.oauth().is_some()) {
            self.diagnostics.add_key(Code::InvalidValue, at, "a `client_secret` is the same for every person", fix);
        }
    }

    fn check_oauth(&mut self, auth: &Auth, at: &At) {
        let Some(settings) = auth.oauth().filter(|_| self.variables.unset_under(at).is_none()) else { return };
        let is_login = matches!(auth, Auth::Login(_));
        let is_loopback =
            |text: &str| Url::parse(text).is_ok_and(|url| url.scheme() == "http" && is_confidential(&url));
        let (message, fix) = match (&settings.authorization_url, &settings.redirect_uri) {
            _ if !is_safe_for_secrets(&settings.token_url) => {
                ("`token_url` is not an https URL", "write the issuer's token endpoint")
            }
            (None, None) if !is_login => return,
            _ if !is_login => ("`authorization_url` and `redirect_uri` belong to `login`", "remove them"),
            (page, _) if !page.as_deref().is_some_and(is_safe_for_secrets) => {
                ("`login` needs an https `authorization_url`", "write the issuer's authorization endpoint")
            }
            (_, Some(redirect)) if !is_loopback(redirect) => {
                ("`redirect_uri` is not on loopback", "write it like `http://127.0.0.1:8765/callback`")
            }
            _ => return,
        };
        self.diagnostics.add_key(Code::InvalidValue, at, message, fix);
    }

    pub(super) fn call_rate(&mut self, rate: Option<Rate>, at: &At) -> Option<Rate> {
        if rate.is_some_and(|rate| rate.amount.fract() != 0.0 || rate.amount > 1e9) {
            self.diagnostics.add(
                Code::InvalidValue,
                at,
                "calls are counted in whole numbers, up to a billion",
                "use a longer period",
            );
        }
        rate
    }

    pub(super) fn url(&mut self, text: &str, at: &At) -> BaseUrl {
        if let Some(name) = self.variables.unset_under(at) {
            return Err(unset(name));
        }
        let url = base_url(text).map_err(|(problem, fix)| {
            self.diagnostics.add(Code::InvalidValue, at, problem, fix);
            problem.to_owned()
        })?;
        if url.scheme() == "http" && self.selection.upstream.auth.is_some() && !is_private(&url) {
            self.diagnostics.add(
                Code::PlainHttp,
                at,
                "the credential would cross the network unencrypted",
                "use `https`",
            );
        }
        Ok(url)
    }
}

fn unset(name: &str) -> String {
    format!("the environment variable {name} is not set")
}
