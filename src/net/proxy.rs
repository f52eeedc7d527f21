//! Decides which requests go through a proxy.
//!
//! reqwest reads `NO_PROXY` more narrowly than curl: its `*` matches no IP address, for one. A request that was meant
//! to go direct would then take its token to the proxy, so the list is read here.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

/// The proxy rules of the environment. None if there is nothing to correct, which leaves the system's settings in force.
pub fn from_environment() -> Option<reqwest::Proxy> {
    let lists = ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
    let exemptions = Exemption::list(&lists.join(","));
    let for_all = variable("ALL_PROXY");
    let for_http = variable("HTTP_PROXY").or(for_all.clone());
    let for_https = variable("HTTPS_PROXY").or(for_all);

    let names_a_proxy = for_http.is_some() || for_https.is_some();
    let exempts_all = exemptions.contains(&Exemption { hosts: Hosts::All, port: None });
    if exemptions.is_empty() || !(names_a_proxy || exempts_all) {
        return None;
    }
    Some(reqwest::Proxy::custom(move |url| {
        if exemptions.iter().any(|exemption| exemption.covers(url)) {
            None
        } else if url.scheme() == "https" {
            for_https.clone()
        } else {
            for_http.clone()
        }
    }))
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
            let is_covered = Exemption::list(list).iter().any(|exemption| exemption.covers(&url.parse().unwrap()));
            assert_eq!(is_covered, is_direct, "{list} and {url}");
        }
    }
}
