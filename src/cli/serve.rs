//! `strait serve`: starts the MCP server.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use clap::builder::BoolishValueParser;
use futures::StreamExt;
use tokio::task::spawn_blocking;

use super::{
    flags::{self, DialectFlag, LocalCaller},
    issuer::IssuerFlags,
    lifecycle,
    loader::Loader,
    log::{self, say},
    output::count,
    runtime::block_on,
    shell::Shell,
    storage::{Stdout, Storage},
};
use crate::{
    contract::Catalog,
    credentials::Vault,
    gateway::{Shared, Team},
    identity::Issuer,
    mcp::{self, Live, Server},
    observe::{Webhook, duplicate},
    web::{self, Access, Pages},
};

/// Serve the tools over stdio, or over streamable HTTP
#[derive(clap::Args)]
#[command(after_help = "Examples:
  strait serve selections/shop.yaml --claim tenant=acme --scope refunds:write
  strait serve selections/shop.yaml --http 0.0.0.0:8080 --issuer https://id.example.com --audience https://mcp.example.com/mcp")]
#[command(mut_arg("issuer", |flag| flag.requires_all(["http", "audience"]).conflicts_with("local")))]
pub struct ServeCommand {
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
    /// List find_tools, call_read_tool, call_write_tool and the pinned tools, in place of every tool
    #[arg(long, env = "STRAIT_SEARCH", value_parser = BoolishValueParser::new())]
    search: bool,
    /// Reload when a selection, its document or its lock changes, as on SIGHUP
    #[arg(long, env = "STRAIT_WATCH", value_parser = BoolishValueParser::new())]
    watch: bool,
    /// Judge each call under this selection too, and send nothing for it
    #[arg(long, env = "STRAIT_SHADOW", value_name = "SELECTION")]
    shadow: Vec<PathBuf>,
    /// Serve /metrics, /healthz and /readyz on an address of their own
    #[arg(long, env = "STRAIT_METRICS", value_name = "ADDR", value_parser = flags::address)]
    metrics: Option<SocketAddr>,
    /// Post a link to this webhook when a call starts to wait for a person
    #[arg(long, env = "STRAIT_NOTIFY", hide_env_values = true, value_name = "URL")]
    notify: Option<String>,
    /// How long calls may take to finish after SIGTERM
    #[arg(long, env = "STRAIT_GRACE", value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    grace: Duration,
    #[command(flatten)]
    dialect: DialectFlag,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    issuer: IssuerFlags,
    /// A further name to accept in the Host header; repeat it for more
    #[arg(long, env = "STRAIT_ALLOW_HOST", value_name = "HOST", value_delimiter = ',', help_heading = "HTTP callers")]
    allow_host: Vec<String>,
    #[command(flatten)]
    local: LocalCaller,
}

impl ServeCommand {
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        log::stop_waiting();
        let (http, grace, local) = (self.http, self.grace, self.local.caller());
        block_on(async {
            // Before anything slow. A request to reload is then kept until the server has started.
            let mut signals = lifecycle::signals()?;
            let (loader, live, access) = tokio::select! {
                started = self.start(shell) => started?,
                _ = signals.stops.next() => {
                    say("stopping, before anything was served");
                    return Ok(());
                }
            };
            tokio::spawn(lifecycle::keep_reloading(loader, live.clone(), signals.reloads));
            let transport = serve(Server::new(live.clone(), local), http, access);
            lifecycle::run_to_end(&live, transport, signals.stops, grace).await
        })
    }

    /// All that may block runs on other threads, so that a request to stop is heard meanwhile.
    async fn start(self, shell: &Shell) -> anyhow::Result<(Loader, Arc<Live>, Access)> {
        let (issuer, callers) = self.issuer.settings()?.unzip();
        let mut loader = Loader {
            shell: *shell,
            selections: self.selections,
            shadows: self.shadow,
            dialect: self.dialect.dialect,
            locked: self.locked,
            read_only: self.read_only,
            searches: self.search,
            watches: self.watch,
            callers: callers.clone(),
            files: Vec::new(),
        };
        // Opening a store mostly waits, so the selections are compiled meanwhile.
        let (storage, stdout) = (self.storage, Stdout::of_server(self.http));
        let webhook = self.notify.as_deref().map(Webhook::start).transpose()?;
        let store = storage.store.clone();
        let opening = tokio::spawn(async move { store.open().await });
        let (catalogs, loader) = spawn_blocking(|| (loader.compile(), loader)).await?;
        let (catalogs, opened) = (catalogs?, opening.await?);
        let loading = spawn_blocking(move || {
            let pages = loader.callers.as_ref().and_then(|it| Some((it.origin.clone(), it.pages.clone().ok()?)));
            let needs_store = pages.is_some() || catalogs.real.iter().any(Catalog::needs_store);
            let mut shared = Shared { webhook, ..storage.shared(opened, loader.dialect, needs_store, stdout)? };
            if let (Some((origin, client)), Some(store)) = (pages, shared.store.clone()) {
                shared.team = Some(Team { origin, client, vault: Vault::new(store, shared.sealer.clone()) });
            }
            anyhow::Ok((loader.serve(catalogs, &shared.into(), None)?, loader))
        });
        let (served, loader) = loading.await??;
        let live = Live::new(served);
        let mut access = Access { hosts: self.allow_host, metrics: self.metrics, ..Access::default() };
        if let Some((settings, callers)) = issuer.zip(callers) {
            let issuer = Issuer::new(settings).await.map_err(anyhow::Error::msg)?;
            if callers.pages.is_ok() {
                access.pages = Some(Pages::new(live.clone(), &issuer, callers.parameters, callers.is_broker)?.into());
            }
            access.issuer = Some(issuer.into());
        }
        Ok((loader, live, access))
    }
}

pub(super) async fn serve(server: Server, http: Option<SocketAddr>, access: Access) -> anyhow::Result<()> {
    if let Some(address) = access.metrics {
        let bound = web::serve_metrics(address, server.live.clone(), &access).await?;
        say(format_args!("metrics are at http://{bound}/metrics"));
    }
    let serving = introduce(&server, &access);
    let Some(address) = http else {
        say(format_args!("{serving} on standard input and output"));
        // tokio's own `stdout` has a buffer, and changes threads twice more to flush it.
        let output = tokio::fs::File::from_std(duplicate(std::io::stdout())?);
        return mcp::serve_streams(server, tokio::io::stdin(), output).await;
    };
    let listener = web::listen(address, &access).await?;
    if let Some(pages) = &access.pages {
        say(format_args!("people sign in at {0}/account, and come back to {0}/callback", pages.origin()));
    }
    say(format_args!("{serving} at http://{}/mcp", listener.local_addr()?));
    web::serve(server, listener, access).await
}

/// Says what a local caller cannot use, and gives the start of the announcement.
fn introduce(server: &Server, access: &Access) -> String {
    let served = server.live.served();
    let mut shown = served.tools().count();
    if access.issuer.is_none() {
        for tool in served.tools() {
            let scopes = flags::missing_scopes(tool, &server.local);
            let claims = flags::missing_claims(tool, &server.local);
            if !scopes.is_empty() {
                shown -= 1;
                say(format_args!("{} is hidden from this caller; {scopes} would show it", tool.name));
            } else if !claims.is_empty() {
                say(format_args!("{} will refuse this caller without {claims}", tool.name));
            }
        }
    }
    let how = if served.search_tools.is_empty() { "" } else { " through find_tools" };
    format!("serving {} of {}{how}", count(shown, "tool"), served.name)
}
