//! Opens a connection to the API: directly or through a proxy, and with TLS or without.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use http::{HeaderMap, Uri, header::USER_AGENT, uri::Scheme};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::legacy::connect::{Connected, Connection, HttpConnector, proxy::Tunnel},
    rt::TokioIo,
};
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt, service_fn};

use super::tls::Trust;
use crate::net::{self, proxy::Proxies};

/// How long a connection may be silent before it is probed, and the time between probes.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// hyper clones it for each request.
#[derive(Clone)]
pub struct Connector(Arc<Settings>);

struct Settings {
    tcp: HttpConnector,
    trust: Arc<Trust>,
    proxies: Arc<Proxies>,
    patience: Duration,
}

impl Connector {
    /// `patience` covers the name's lookup, any proxy, and the handshake.
    pub fn new(trust: Arc<Trust>, proxies: Arc<Proxies>, patience: Duration) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // This is shared out among a host's addresses, so that a dead one leaves time for the next.
        tcp.set_connect_timeout(Some(patience));
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(3));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * KEEPALIVE));
        Self(Settings { tcp, trust, proxies, patience }.into())
    }

    async fn connect(self, to: Uri) -> Result<MaybeHttpsStream<Wire>, BoxError> {
        if !is_https(&to) {
            return self.wire(to).await.map(MaybeHttpsStream::Http);
        }
        let tls = self.0.trust.config()?;
        HttpsConnector::from((service_fn(|to| self.clone().wire(to)), tls)).oneshot(to).await
    }

    async fn wire(self, to: Uri) -> Result<Wire, BoxError> {
        let Some(proxy) = self.0.proxies.for_uri(&to) else {
            return Ok(Wire { stream: self.0.tcp.clone().oneshot(to).await?.into(), is_forwarded: false });
        };
        if !is_https(&to) {
            return Ok(Wire { stream: self.reach_proxy(proxy.uri().clone()).await?, is_forwarded: true });
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), service_fn(|proxy| self.clone().reach_proxy(proxy)));
        if let Some(password) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(password.clone());
        }
        let tunnel = tunnel.with_headers(HeaderMap::from_iter([(USER_AGENT, net::USER_AGENT)]));
        Ok(Wire { stream: tunnel.oneshot(to).await?, is_forwarded: false })
    }

    async fn reach_proxy(self, proxy: Uri) -> Result<MaybeHttpsStream<TokioIo<TcpStream>>, BoxError> {
        let tcp = self.0.tcp.clone();
        if proxy.scheme() == Some(&Scheme::HTTP) {
            return Ok(tcp.oneshot(proxy).await?.into());
        }
        // A proxy is spoken to in HTTP/1.1, whatever it offers.
        let mut tls = Arc::unwrap_or_clone(self.0.trust.config()?);
        tls.alpn_protocols.clear();
        HttpsConnector::from((tcp, tls)).oneshot(proxy).await
    }
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

impl Service<Uri> for Connector {
    type Response = MaybeHttpsStream<Wire>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, to: Uri) -> Self::Future {
        let connecting = tokio::time::timeout(self.0.patience, self.clone().connect(to));
        connecting.map(|ending| ending.unwrap_or_else(|_| Err("connecting timed out".into()))).boxed()
    }
}

/// The bytes to and from the API, before its own TLS.
pub struct Wire {
    /// Any TLS here is a proxy's.
    stream: MaybeHttpsStream<TokioIo<TcpStream>>,
    /// Whether a proxy reads each request, which must then name its whole URL.
    is_forwarded: bool,
}

/// An extension of each response that a proxy may have written itself.
#[derive(Clone)]
pub struct Forwarded;

impl Connection for Wire {
    fn connected(&self) -> Connected {
        if self.is_forwarded { Connected::new().proxy(true).extra(Forwarded) } else { Connected::new() }
    }
}

impl Read for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, into: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, into)
    }
}

impl Write for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
