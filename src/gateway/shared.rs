//! What all the gateways of a process have in common.

use std::sync::Arc;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    contract::Dialect,
    credentials::{OwnClient, Vault},
    observe::{Audit, Metrics, Traces, Webhook},
    seal::Sealer,
    store::{self, Store},
};

pub struct Shared {
    pub dialect: Dialect,
    pub sealer: Sealer,
    pub store: Option<Arc<Store>>,
    pub team: Option<Team>,
    pub audit: Audit,
    pub metrics: Metrics,
    pub traces: Traces,
    pub webhook: Option<Webhook>,
    /// The calls under way, which the process waits for before it ends.
    pub calls: TaskTracker,
    /// That wait is over, so each of their requests times out now.
    pub out_of_time: CancellationToken,
}

/// What calls need of a server whose callers can sign in to its pages.
pub struct Team {
    /// Where the pages are, such as `https://mcp.example.com`.
    pub origin: String,
    pub client: OwnClient,
    pub vault: Arc<Vault>,
}

impl Shared {
    /// With no store and no audit log, and a key for this process alone.
    pub fn bare(dialect: Dialect) -> anyhow::Result<Self> {
        let sealer = Sealer::new(Sealer::random_secret()?.as_bytes())?;
        Ok(Self {
            dialect,
            sealer,
            store: None,
            team: None,
            audit: Audit::NONE,
            metrics: Metrics::new(),
            traces: Traces::default(),
            webhook: None,
            calls: TaskTracker::new(),
            out_of_time: CancellationToken::new(),
        })
    }

    /// Lets the other calls that are ready run first. A call does this just before its request or its response leaves.
    ///
    /// With two or more calls under way, messages then leave in a row. Their reader is woken once, and the code of
    /// each stage is still in the processor's cache for the next call.
    pub async fn give_way(&self) {
        if self.calls.len() > 1 {
            tokio::task::yield_now().await;
        }
    }

    /// Hands over all that was recorded. The process is about to end.
    pub fn flush(&self) {
        self.audit.flush();
        self.traces.flush();
    }

    /// With a store in a folder that will be thrown away.
    pub async fn temporary(folder: &std::path::Path) -> anyhow::Result<Self> {
        let store =
            Store::open(&store::Address::Sqlite(folder.join("store.db")), Some(&Sealer::random_secret()?)).await?;
        Ok(Self { store: Some(store.into()), ..Self::bare(Dialect::Mcp)? })
    }
}
