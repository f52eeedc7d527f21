//! What a running server serves now, who is told when that changes, and how the server ends.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Served;
use crate::gateway::Shared;

pub struct Live {
    pub shared: Arc<Shared>,
    served: ArcSwap<Served>,
    /// Clients of 2026-07-28 listen to this.
    pub(super) changes: watch::Sender<()>,
    /// Clients with a handshake are told unasked.
    peers: Mutex<Vec<Peer<RoleServer>>>,
    /// Nothing new is taken, and calls under way go on.
    pub stopping: CancellationToken,
    /// The time for that is up.
    pub abandoned: CancellationToken,
}

impl Live {
    pub fn new(served: Served) -> Arc<Self> {
        Arc::new(Self {
            shared: served.shared.clone(),
            served: ArcSwap::from_pointee(served),
            changes: watch::Sender::new(()),
            peers: Mutex::default(),
            stopping: CancellationToken::new(),
            abandoned: CancellationToken::new(),
        })
    }

    /// A call keeps what it got here to its end.
    pub fn served(&self) -> Arc<Served> {
        self.served.load_full()
    }

    pub fn replace(&self, served: Served) {
        self.served.store(served.into());
        self.changes.send_replace(());
        for peer in self.open_peers().clone() {
            tokio::spawn(async move { peer.notify_tool_list_changed().await });
        }
    }

    pub(super) fn open_peers(&self) -> MutexGuard<'_, Vec<Peer<RoleServer>>> {
        let mut peers = self.peers.lock().unwrap_or_else(PoisonError::into_inner);
        peers.retain(|peer| !peer.is_transport_closed());
        peers
    }
}
