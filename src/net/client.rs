//! Builds the HTTP clients for all but the calls to the API, which `upstream` sends itself.

use http::{HeaderValue, header};
use url::{Host, Url};

pub const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("strait/", env!("CARGO_PKG_VERSION")));
/// What [`Download`](super::Download) can decode.
pub const ACCEPT_ENCODING: HeaderValue = HeaderValue::from_static("gzip");

pub fn client() -> reqwest::ClientBuilder {
    // A redirect could lead past the rules. reqwest retries only what an HTTP/2 server says it did not process.
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .default_headers([(header::ACCEPT_ENCODING, ACCEPT_ENCODING)].into_iter().collect())
        .user_agent(USER_AGENT);
    match super::proxy::for_reqwest() {
        Some(proxy) => builder.proxy(proxy),
        None => builder,
    }
}

/// Opens a connection for each request. A server may close an idle one just as a request leaves, and nobody can then
/// tell whether it arrived. Without a pool, neither an HTTP/2 connection nor one to a proxy is shared.
pub fn fresh_client() -> reqwest::ClientBuilder {
    client().pool_max_idle_per_host(0)
}

/// For secrets and keys over plain HTTP, which must not leave loopback through a proxy.
pub fn loopback_client() -> reqwest::ClientBuilder {
    fresh_client().no_proxy()
}

/// Whether nobody on the way can read or change a request to this URL.
pub fn is_confidential(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}
