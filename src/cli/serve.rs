use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::anyhow;

use super::{
    Outcome, Shell, block_on, count,
    flags::{self, DialectFlag, LocalCaller},
};
use crate::{
    contract::{Caller, Tool},
    gateway::Gateway,
    mcp::{self, Served, Server},
};

/// Serve the tools over stdio, or over streamable HTTP
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait serve selections/shop.yaml --scope refunds:write\n  strait serve selections/shop.yaml --http 127.0.0.1:8080"
)]
pub struct Serve {
    #[arg(required = true)]
    selections: Vec<PathBuf>,
    /// Serve streamable HTTP at /mcp on this address
    #[arg(long, env = "STRAIT_HTTP", value_name = "ADDR", value_parser = flags::address)]
    http: Option<SocketAddr>,
    #[command(flatten)]
    dialect: DialectFlag,
    #[command(flatten)]
    local: LocalCaller,
}

impl Serve {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let dialect = self.dialect.dialect;
        let shared = flags::shared(dialect)?;
        let gateway = |path: &PathBuf| {
            let gateway = Gateway::new(shell.catalog(path, dialect)?, shared.clone());
            gateway.ready(true).map(|()| gateway).map_err(|why| anyhow!("cannot serve {}: {why}", path.display()))
        };
        let served = Served::new(self.selections.iter().map(gateway).collect::<anyhow::Result<_>>()?)?;
        block_on(serve(Server { served: Arc::new(served), local: Arc::new(self.local.caller()) }, self.http))
    }
}

pub(super) fn missing_flags(tool: &Tool, caller: &Caller) -> String {
    tool.scopes.difference(&caller.scopes).map(|scope| format!("--scope {scope}")).collect::<Vec<_>>().join(" ")
}

pub(super) async fn serve(server: Server, http: Option<SocketAddr>) -> Outcome {
    let tools = server.served.entries.values().map(|entry| &entry.tool);
    let (visible, hidden): (Vec<_>, Vec<_>) = tools.partition(|tool| tool.is_visible_to(&server.local));
    for tool in hidden {
        anstream::eprintln!(
            "{} is hidden from this caller; {} would show it",
            tool.name,
            missing_flags(tool, &server.local)
        );
    }
    let announce =
        |place: &str| anstream::eprintln!("serving {} of {} {place}", count(visible.len(), "tool"), server.served.name);
    match http {
        Some(address) => {
            let listener = mcp::listen(address).await?;
            announce(&format!("at http://{}/mcp", listener.local_addr()?));
            mcp::serve_http(server, listener).await
        }
        None => {
            announce("on standard input and output");
            mcp::serve_streams(server, tokio::io::stdin(), tokio::io::stdout()).await
        }
    }
}
