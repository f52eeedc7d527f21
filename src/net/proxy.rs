//! Decides which requests go through a proxy.
//!
//! hyper reads `NO_PROXY` more narrowly than curl: its `*` matches no IP address, for one. A request that was meant
//! to go direct would then take its token to the proxy, so the list is read here.

use std::{net::IpAddr, sync::LazyLock};

use http::{HeaderValue, Uri, uri::Scheme};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ipnet::IpNet;
use url::{Host, Url};

/// None if they say nothing, which leaves the system's settings in force.
static VARIABLES: LazyLock<Option<Variables>> = LazyLock::new(Variables::read);

/// The proxy variables.
struct Variables {
    exemptions: Vec<Exemption>,
    for_http: Option<Url>,
    for_https: Option<Url>,
}

impl Variables {
    fn read() -> Option<Self> {
        let lists = ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
        let exemptions = Exemption::list(&lists.join(","));
        let exempts_all = exemptions.contains(&Exemption { hosts: Hosts::All, port: None });
        let names = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"];
        if !exempts_all && names.iter().all(|name| variable(name).is_none()) {
            return None;
        }
        let [for_all, for_http, for_https] = names.map(proxy_in);
        Some(Self { exemptions, for_http: for_http.or(for_all.clone()), for_https: for_https.or(for_all) })
    }
}

/// The rules for a reqwest client, unless they are the system's, which it has already.
pub fn for_reqwest() -> Option<reqwest::Proxy> {
    let Variables { exemptions, for_http, for_https } = VARIABLES.as_ref()?;
    Some(reqwest::Proxy::custom(move |url| {
        let proxy = if url.scheme() == "https" { for_https } else { for_http };
        proxy.clone().filter(|_| !is_exempt(exemptions, url))
    }))
}

/// The same rules, for a hyper client.
pub struct Proxies {
    by_scheme: Matcher,
    exemptions: &'static [Exemption],
}

impl Proxies {
    pub fn none() -> Self {
        Self { by_scheme: Matcher::builder().build(), exemptions: &[] }
    }

    pub fn from_environment() -> Self {
        let Some(Variables { exemptions, for_http, for_https }) = &*VARIABLES else {
            return Self { by_scheme: Matcher::from_system(), exemptions: &[] };
        };
        let [for_http, for_https] = [for_http, for_https].map(|proxy| proxy.as_ref().map_or("", Url::as_str));
        Self { by_scheme: Matcher::builder().http(for_http).https(for_https).build(), exemptions }
    }

    /// None for a request that goes direct.
    pub fn for_uri(&self, uri: &Uri) -> Option<Intercept> {
        let goes_direct = || Url::parse(&uri.to_string()).is_ok_and(|url| is_exempt(self.exemptions, &url));
        self.by_scheme.intercept(uri).filter(|_| !goes_direct())
    }

    /// The `Proxy-Authorization` of a request. One over TLS has none: it is the API that reads its headers.
    pub fn password_for(&self, uri: &Uri) -> Option<HeaderValue> {
        if uri.scheme() == Some(&Scheme::HTTP) { self.for_uri(uri)?.basic_auth().cloned() } else { None }
    }
}

/// The proxy that a variable names. Parsing escapes a password that was typed with an `@` or a space.
fn proxy_in(name: &str) -> Option<Url> {
    let typed = variable(name)?;
    let with_scheme = if typed.contains("://") { typed } else { format!("http://{typed}") };
    // A SOCKS proxy is kept, so that a request meant for it fails and does not go direct.
    let is_a_proxy = |url: &Url| ["http", "https", "socks4", "socks4a", "socks5", "socks5h"].contains(&url.scheme());
    let proxy = Url::parse(&with_scheme).ok().filter(is_a_proxy);
    if proxy.is_none() {
        tracing::warn!(
            "{name} is not an http or https URL, so it is ignored; a `#`, `/` or `?` in a password needs percent-encoding"
        );
    }
    proxy
}

fn is_exempt(exemptions: &[Exemption], url: &Url) -> bool {
    exemptions.iter().any(|exemption| exemption.covers(url))
}

/// A variable in upper case, or else in lower case.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).ok()?;
    (!value.is_empty()).then_some(value)
}

/// One entry of `NO_PROXY`.
#[derive(PartialEq)]
struct Exemption {
    hosts: Hosts,
    /// None for every port.
    port: Option<u16>,
}

#[derive(PartialEq)]
enum Hosts {
    All,
    Network(IpNet),
    /// A name in lower case, and every name under it.
    Domain(String),
}

impl Exemption {
    fn list(text: &str) -> Vec<Self> {
        let entries = text.split(|letter: char| letter == ',' || letter.is_whitespace());
        entries.filter(|entry| !entry.is_empty()).map(Self::parse).collect()
    }

    fn parse(entry: &str) -> Self {
        // The end of a bare IPv6 address looks like a port.
        if entry.parse::<IpAddr>().is_err()
            && let Some((hosts, port)) = entry.rsplit_once(':')
            && let Ok(port) = port.parse()
        {
            return Self { hosts: Hosts::parse(hosts), port: Some(port) };
        }
        Self { hosts: Hosts::parse(entry), port: None }
    }

    fn covers(&self, url: &Url) -> bool {
        if self.port.is_some() && self.port != url.port_or_known_default() {
            return false;
        }
        match (&self.hosts, url.host()) {
            (Hosts::All, _) => true,
            (Hosts::Network(network), Some(Host::Ipv4(address))) => network.contains(&IpAddr::V4(address)),
            (Hosts::Network(network), Some(Host::Ipv6(address))) => network.contains(&IpAddr::V6(address)),
            (Hosts::Domain(domain), Some(Host::Domain(name))) => {
                let front = name.trim_end_matches('.').strip_suffix(domain.as_str());
                front.is_some_and(|front| front.is_empty() || front.ends_with('.'))
            }
            _ => false,
        }
    }
}

impl Hosts {
    fn parse(text: &str) -> Self {
        let bare = text.replace(['[', ']'], "");
        if text == "*" {
            Self::All
        } else if let Ok(network) = bare.parse() {
            Self::Network(network)
        } else if let Ok(address) = bare.parse::<IpAddr>() {
            Self::Network(address.into())
        } else {
            Self::Domain(text.trim_start_matches("*.").trim_matches('.').to_lowercase())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_exempts_what_it_names_and_nothing_else() {
        for (list, url, is_direct) in [
            ("*", "http://10.1.2.3", true),
            ("a.example, * ", "https://[2001:db8::1]", true),
            ("a.example 10.1.2.3", "http://10.1.2.3", true),
            ("10.0.0.0/8", "http://10.1.2.3:81", true),
            ("10.0.0.0/16", "http://10.1.2.3", false),
            ("2.3", "http://10.1.2.3", false),
            ("::1", "http://[::1]:81", true),
            ("[::1]", "http://[::1]", true),
            ("[::1]:81", "http://[::1]:81", true),
            ("[::1]:81", "http://[::1]:82", false),
            ("2001:db8::/32", "http://[2001:db8::1]", true),
            ("2001:db8::/32", "http://[2001:db9::1]", false),
            ("Shop.Example.", "https://api.shop.example", true),
            (".shop.example", "https://shop.example.", true),
            ("*.shop.example", "https://api.shop.example", true),
            ("shop.example", "https://myshop.example", false),
            ("shop.example:443", "https://shop.example", true),
            ("shop.example:443", "http://shop.example", false),
            (" , .", "http://shop.example", false),
        ] {
            assert_eq!(is_exempt(&Exemption::list(list), &url.parse().unwrap()), is_direct, "{list} and {url}");
        }
    }
}
