use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{anyhow, bail};
use clap::builder::BoolishValueParser;

use super::{
    Outcome, Reported, Shell, block_on, count,
    flags::{self, DialectFlag, LocalCaller},
    storage::Storage,
};
use crate::{
    contract::{Auth, Catalog},
    gateway::Gateway,
    identity::Issuer,
    load::Source,
    mcp::{self, Access, Served, Server},
    review,
};

/// Serve the tools over stdio, or over streamable HTTP
#[derive(clap::Args)]
#[command(after_help = "Examples:
  strait serve selections/shop.yaml --claim tenant=acme --scope refunds:write
  strait serve selections/shop.yaml --http 0.0.0.0:8080 --issuer https://id.example.com --audience https://mcp.example.com/mcp")]
pub struct Serve {
    #[arg(required = true)]
    selections: Vec<PathBuf>,
    /// Serve streamable HTTP at /mcp on this address
    #[arg(long, env = "STRAIT_HTTP", value_name = "ADDR", value_parser = flags::address)]
    http: Option<SocketAddr>,
    /// Refuse a selection that differs from its lock
    #[arg(long, env = "STRAIT_LOCKED", value_parser = BoolishValueParser::new())]
    locked: bool,
    /// Serve only the tools whose risk is read_only
    #[arg(long, env = "STRAIT_READ_ONLY", value_parser = BoolishValueParser::new())]
    read_only: bool,
    #[command(flatten)]
    dialect: DialectFlag,
    #[command(flatten)]
    storage: Storage,
    /// The OAuth issuer whose access tokens callers bring
    #[arg(long, env = "STRAIT_ISSUER", value_name = "URL", requires_all = ["http", "audience"], conflicts_with = "local", help_heading = "HTTP callers")]
    issuer: Option<String>,
    /// This server's public URL, which each token must name as its audience
    #[arg(long, env = "STRAIT_AUDIENCE", value_name = "URL", requires = "issuer", value_parser = audience, help_heading = "HTTP callers")]
    audience: Option<String>,
    /// A further name to accept in the Host header; repeat it for more
    #[arg(long, env = "STRAIT_ALLOW_HOST", value_name = "HOST", value_delimiter = ',', help_heading = "HTTP callers")]
    allow_host: Vec<String>,
    #[command(flatten)]
    local: LocalCaller,
}

fn audience(text: &str) -> Result<String, &'static str> {
    crate::pin::web_address(text)
        .map(|_| text.into())
        .ok_or("write this server's URL, such as https://mcp.example.com/mcp")
}

impl Serve {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let catalogs =
            self.selections.iter().map(|path| self.catalog(shell, path)).collect::<anyhow::Result<Vec<_>>>()?;
        block_on(async {
            let shared = self.storage.shared(self.dialect.dialect, catalogs.iter().any(Catalog::needs_store)).await?;
            let gateway = |(catalog, path): (Catalog, &PathBuf)| {
                let gateway = Gateway::new(catalog, shared.clone());
                gateway.ready(true).map(|()| gateway).map_err(|why| anyhow!("cannot serve {}: {why}", path.display()))
            };
            let served = Served::new(
                catalogs.into_iter().zip(&self.selections).map(gateway).collect::<anyhow::Result<_>>()?,
                shared,
            )?;
            let mut access = Access { issuer: None, hosts: self.allow_host.clone() };
            if let Some((issuer, audience)) = self.issuer.as_ref().zip(self.audience.as_ref()) {
                access.issuer = Some(Issuer::new(issuer, audience).await.map_err(anyhow::Error::msg)?);
            }
            serve(Server::new(Arc::new(served), self.local.caller()), self.http, access).await
        })
    }

    fn catalog(&self, shell: &Shell, path: &std::path::Path) -> anyhow::Result<Catalog> {
        let mut source = Source::open(path)?;
        let catalog = source.compile(self.dialect.dialect);
        catalog.iter().filter(|_| self.locked).for_each(|catalog| review::check_locked(&mut source, catalog));
        shell.report(&source)?;
        let mut catalog = catalog.ok_or(Reported)?;
        catalog.tools.retain(|_, tool| !(self.read_only && tool.risk.is_write()));
        match (&catalog.upstream.auth, &self.issuer) {
            (Some(Auth::TokenExchange(_)), None) => {
                bail!("`token_exchange` needs each caller's own token; add --http, --issuer and --audience")
            }
            (Some(Auth::Login(_)), Some(_)) => {
                bail!("`login` is one user's own, and cannot serve the callers of --issuer; use `token_exchange`")
            }
            _ => Ok(catalog),
        }
    }
}

pub(super) async fn serve(server: Server, http: Option<SocketAddr>, access: Access) -> Outcome {
    let mut shown = server.served.entries.len();
    for tool in server.served.entries.values().map(|entry| &entry.tool).filter(|_| access.issuer.is_none()) {
        let claims = flags::missing_claims(tool, &server.local);
        if !tool.is_visible_to(&server.local) {
            shown -= 1;
            anstream::eprintln!(
                "{} is hidden from this caller; {} would show it",
                tool.name,
                flags::missing_scopes(tool, &server.local)
            );
        } else if !claims.is_empty() {
            anstream::eprintln!("{} will refuse this caller without {claims}", tool.name);
        }
    }
    let announce =
        |place: &str| anstream::eprintln!("serving {} of {} {place}", count(shown, "tool"), server.served.name);
    let shared = server.served.shared.clone();
    let outcome = match http {
        Some(address) => {
            let listener = mcp::listen(address, &access).await?;
            announce(&format!("at http://{}/mcp", listener.local_addr()?));
            mcp::serve_http(server, listener, access).await
        }
        None => {
            announce("on standard input and output");
            mcp::serve_streams(server, tokio::io::stdin(), tokio::io::stdout()).await
        }
    };
    shared.calls.close();
    shared.calls.wait().await;
    shared.audit.flush();
    outcome
}
