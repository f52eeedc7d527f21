//! Fetches a Client ID Metadata Document. A stranger has chosen its URL, so the request must not reach inward.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use ipnet::IpNet;
use serde_json::Value;
use tokio::{net::lookup_host, sync::Semaphore, time::timeout};
use url::{Host, Url};

use crate::net::{self, Download};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 16_384;
static FETCHES_AT_ONCE: Semaphore = Semaphore::const_new(8);

/// The blocks of IANA's registries of special addresses, and multicast. Of IPv6, only those inside [`GLOBAL_IPV6`].
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    2001::/23 2001:db8::/32 2002::/16 3fff::/20";
const GLOBAL_IPV6: &str = "2000::/3";

/// One text for every failure on the way, so that nobody can map a network by the differences.
const UNREACHABLE: &str = "cannot be fetched from a public address";

fn is_public(address: IpAddr) -> bool {
    let is_in = |block: &str| block.parse::<IpNet>().is_ok_and(|block| block.contains(&address));
    (address.is_ipv4() || is_in(GLOBAL_IPV6)) && !NOT_PUBLIC.split_whitespace().any(is_in)
}

pub async fn fetch(id: &str) -> Result<Value, &'static str> {
    let url = Url::parse(id).ok().filter(|url| {
        let has_extras = url.fragment().is_some() || !url.username().is_empty() || url.password().is_some();
        url.as_str() == id && url.path() != "/" && !has_extras
    });
    let url = url.ok_or("must be at a plain HTTPS URL with a path")?;
    let fetching = async {
        let _turn = FETCHES_AT_ONCE.acquire().await;
        download(&public_client(&url).await.ok_or(UNREACHABLE)?, &url).await
    };
    timeout(PATIENCE, fetching).await.unwrap_or(Err(UNREACHABLE))
}

/// A client that connects only to the addresses which were checked. A second lookup, or a proxy's, could give others.
async fn public_client(url: &Url) -> Option<reqwest::Client> {
    let Host::Domain(name) = url.host()? else { return None };
    let addresses: Vec<SocketAddr> = lookup_host((name, url.port_or_known_default()?)).await.ok()?.collect();
    if addresses.is_empty() || !addresses.iter().all(|address| is_public(address.ip())) {
        return None;
    }
    net::fresh_client().no_proxy().resolve_to_addrs(name, &addresses).build().ok()
}

async fn download(client: &reqwest::Client, url: &Url) -> Result<Value, &'static str> {
    let response =
        client.get(url.clone()).header("accept", "application/json").send().await.map_err(|_| UNREACHABLE)?;
    if response.status() != http::StatusCode::OK {
        return Err("must be given with status 200, and no redirect");
    }
    let bytes =
        Download::new(response.into(), MAX_BYTES).finish().await.map_err(|_| "is cut short, or larger than 16 kB")?;
    let document: Value = serde_json::from_slice(&bytes).map_err(|_| "is not JSON")?;
    if document["client_id"] != url.as_str() {
        return Err("does not have its own URL as its `client_id`");
    }
    Ok(document)
}

#[cfg(test)]
mod tests {
    use axum::{Json, Router, response::Redirect, routing::get};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_addresses_of_the_open_internet_are_public() {
        let inward = "127.0.0.1 0.0.0.0 10.1.2.3 169.254.1.1 100.100.1.1 172.31.0.1 192.168.1.1 255.255.255.255 \
            ::1 :: ::ffff:10.0.0.1 64:ff9b::a00:1 fd00::1 fe80::1 2002:a00:1:: ff02::1";
        for address in inward.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["11.0.0.1", "172.32.0.1", "2600::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[tokio::test]
    async fn document_must_be_small_and_direct_and_name_itself() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = Url::parse(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let url = |path: &str| base.join(path).unwrap();
        let routes = Router::new()
            .route("/good", get(Json(json!({"client_id": url("good").as_str()}))))
            .route("/other", get(Json(json!({"client_id": url("good").as_str()}))))
            .route("/large", get(Json(json!({"client_id": url("large").as_str(), "pad": " ".repeat(MAX_BYTES)}))))
            .route("/moved", get(Redirect::temporary("/good")));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let client = net::loopback_client().tls_certs_only([]).build().unwrap();
        assert!(download(&client, &url("good")).await.is_ok());
        for (path, why) in [("other", "its own URL"), ("large", "16 kB"), ("moved", "no redirect")] {
            assert!(download(&client, &url(path)).await.unwrap_err().contains(why), "{path}");
        }
    }
}
