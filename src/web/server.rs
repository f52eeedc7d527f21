//! Listens, and routes each request: `/mcp`, the OAuth metadata, and the health checks.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    Router,
    extract::{Request, State},
    response::Response,
    routing::{any, get},
    serve::ListenerExt,
};
use tokio::net::TcpListener;
use url::Url;

use super::{
    bearer::{Gate, METADATA},
    health::{self, Scrapers},
};
use crate::{
    identity::Issuer,
    mcp::{Endpoint, Live, Server},
};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Who may reach the server, and under which names.
#[derive(Default)]
pub struct Access {
    pub issuer: Option<Arc<Issuer>>,
    /// An address of their own for metrics.
    pub metrics: Option<SocketAddr>,
    /// Host names to accept beside loopback and the audience's.
    pub hosts: Vec<String>,
}

struct Site {
    gate: Gate,
    mcp: Endpoint,
}

pub async fn listen(address: SocketAddr, access: &Access) -> anyhow::Result<TcpListener> {
    anyhow::ensure!(
        address.ip().is_loopback() || access.issuer.is_some(),
        "{address} is not a loopback address, so callers must be authenticated; add --issuer and --audience"
    );
    bind(address).await
}

/// Serves until the server is told to stop.
pub async fn serve(server: Server, listener: TcpListener, access: Access) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    let live = server.live.clone();
    let has_local_metrics = address.ip().is_loopback() && access.metrics.is_none();
    let scrapers = if has_local_metrics { Scrapers::Loopback } else { Scrapers::Nobody };
    let site = Site {
        gate: Gate { issuer: access.issuer.clone(), local: server.local.clone(), live: live.clone() },
        mcp: Endpoint::new(server, host_names(address, &access)),
    };
    let router = Router::new()
        .route("/mcp", any(mcp))
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}/{{*path}}"), get(metadata))
        .with_state(Arc::new(site))
        .merge(health::routes(live.clone(), access.issuer, scrapers));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router).with_graceful_shutdown(live.stopping.clone().cancelled_owned()).await?)
}

/// Starts serving the metrics and the health checks on an address of their own, and returns that address.
pub async fn serve_metrics(address: SocketAddr, live: Arc<Live>, access: &Access) -> anyhow::Result<SocketAddr> {
    let listener = bind(address).await?;
    let bound = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, health::routes(live, access.issuer.clone(), Scrapers::Anyone)).into_future());
    Ok(bound)
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// The names that a request's `Host` and `Origin` may have.
fn host_names(address: SocketAddr, access: &Access) -> Vec<String> {
    let mut names = access.hosts.clone();
    names.extend(LOOPBACK.map(String::from));
    if address.ip().is_loopback()
        && let Some((host, _port)) = address.to_string().rsplit_once(':')
    {
        names.push(host.into());
    }
    let audience = access.issuer.as_ref().and_then(|issuer| Url::parse(&issuer.audience).ok());
    names.extend(audience.as_ref().and_then(Url::host_str).map(String::from));
    names
}

async fn mcp(State(site): State<Arc<Site>>, request: Request) -> Response {
    match site.gate.caller(request.headers()).await {
        Ok(caller) => site.mcp.handle(request, caller).await,
        Err(refusal) => *refusal,
    }
}

async fn metadata(State(site): State<Arc<Site>>) -> Response {
    site.gate.metadata()
}
