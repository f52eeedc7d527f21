//! Streamable HTTP at `/mcp`.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio::net::TcpListener;

use super::Server;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    anyhow::ensure!(
        address.ip().is_loopback(),
        "{address} is not a loopback address, and callers are not authenticated; use 127.0.0.1"
    );
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

pub async fn serve_http(server: Server, listener: TcpListener) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    let own = address.to_string();
    let hosts = || LOOPBACK.into_iter().chain(own.rsplit_once(':').map(|(host, _)| host));
    // Without these checks, any web page could reach this port through DNS rebinding.
    let config = StreamableHttpServerConfig::default()
        .with_json_response(true)
        .with_allowed_hosts(hosts())
        .with_allowed_origins(hosts().map(|host| format!("http://{host}:*")))
        .enforce_origin_validation();
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(LocalSessionManager::default()), config);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}
