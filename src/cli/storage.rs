//! The flags that say where state is kept, and opening it.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use clap::Args;
use secrecy::ExposeSecret;

use super::log::say;
use crate::{
    contract::Dialect,
    gateway::{Sealer, Shared},
    observe::{Audit, Traces},
    state,
    store::{Address, Store},
};

#[derive(Args, Clone)]
pub struct StoreFlag {
    /// The ledger and approvals: sqlite://FILE or postgres://… [default: in the state folder]
    #[arg(long, env = "STRAIT_STORE", hide_env_values = true, value_name = "URL")]
    pub store: Option<String>,
}

impl StoreFlag {
    pub fn address(&self) -> anyhow::Result<Address> {
        self.store.as_deref().map_or_else(|| Ok(Address::Sqlite(state::path("store.db")?)), Address::parse)
    }

    pub async fn open(&self) -> anyhow::Result<Store> {
        let open = async { Store::open(&self.address()?, Some(&Sealer::random_secret()?)).await };
        open.await.context("cannot open the store")
    }

    /// For commands that read a store, to which an empty one at a misspelt path would be a lie.
    pub async fn open_existing(&self) -> anyhow::Result<Store> {
        if let Some(Ok(Address::Sqlite(path))) = self.store.as_deref().map(Address::parse) {
            anyhow::ensure!(path.exists(), "there is no store at {}; give the server's --store", path.display());
        }
        self.open().await
    }
}

#[derive(Args)]
pub struct Storage {
    #[command(flatten)]
    pub store: StoreFlag,
    /// The audit log, as JSON lines [default: a new file in the state folder]
    #[arg(long, env = "STRAIT_AUDIT", value_name = "FILE")]
    pub audit: Option<PathBuf>,
}

impl Storage {
    /// Where the default folder cannot be written, goes on without it, unless `needs_store`.
    pub fn shared(
        &self,
        opened: anyhow::Result<Store>,
        dialect: Dialect,
        needs_store: bool,
    ) -> anyhow::Result<Arc<Shared>> {
        let mut shared = Shared { traces: Traces::from_environment()?, ..Shared::bare(dialect)? };
        shared.store = match opened {
            Ok(store) => Some(store),
            Err(error) if self.store.store.is_some() => return Err(error),
            Err(error) if needs_store => anyhow::bail!("{error:#}; writes need one, so name a place with --store"),
            Err(error) => {
                say(format_args!("warning: {error:#}; going on without one, as no tool writes"));
                None
            }
        };
        shared.audit = match &self.audit {
            Some(path) => {
                Audit::to_file(path).with_context(|| format!("cannot write the audit log {}", path.display()))?
            }
            None => Audit::to_state_folder().unwrap_or_else(|error| {
                say(format_args!("warning: the state folder cannot be written ({error}); auditing to standard error"));
                Audit::to_stderr()
            }),
        };
        match (std::env::var_os("STRAIT_SECRET").filter(|secret| !secret.is_empty()), &shared.store) {
            (Some(secret), _) => shared.sealer = Sealer::new(secret.as_encoded_bytes())?,
            (None, Some(store)) => shared.sealer = Sealer::new(store.secret.expose_secret().as_bytes())?,
            (None, None) => {}
        }
        Ok(shared.into())
    }
}
