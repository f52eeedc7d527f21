//! What a running server serves now, who is told when that changes, and how the server ends.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arc_swap::ArcSwap;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    contract::Caller,
    gateway::{Served, Shared},
};

/// The state that all of a server's clients share.
pub struct Live {
    pub shared: Arc<Shared>,
    current: ArcSwap<Current>,
    /// Clients of 2026-07-28 listen to this.
    pub(super) changes: watch::Sender<()>,
    /// Clients with a handshake are told unasked.
    peers: Mutex<Vec<Peer<RoleServer>>>,
    /// Nothing new is taken, and calls under way go on.
    pub stopping: CancellationToken,
    /// The time for that is up.
    pub abandoned: CancellationToken,
}

struct Current {
    served: Arc<Served>,
    /// For each of its tools in turn, made when it is first listed.
    definitions: Vec<OnceLock<Option<rmcp::model::Tool>>>,
}

impl Current {
    fn new(served: Served) -> Self {
        Self { definitions: served.tools().map(|_| OnceLock::new()).collect(), served: served.into() }
    }
}

impl Live {
    pub fn new(served: Served) -> Arc<Self> {
        Arc::new(Self {
            shared: served.shared.clone(),
            current: ArcSwap::from_pointee(Current::new(served)),
            changes: watch::Sender::new(()),
            peers: Mutex::default(),
            stopping: CancellationToken::new(),
            abandoned: CancellationToken::new(),
        })
    }

    /// A call keeps what it got here to its end.
    pub fn served(&self) -> Arc<Served> {
        self.current.load().served.clone()
    }

    pub fn replace(&self, served: Served) {
        self.current.store(Current::new(served).into());
        self.changes.send_replace(());
        for peer in self.open_peers().clone() {
            tokio::spawn(async move { peer.notify_tool_list_changed().await });
        }
    }

    /// The tools that the caller can see, or none if rmcp cannot read one of their definitions.
    pub(super) fn definitions_for(&self, caller: &Caller) -> Option<Vec<rmcp::model::Tool>> {
        let current = self.current.load_full();
        let mut listed = Vec::new();
        for (tool, definition) in current.served.tools().zip(&current.definitions) {
            if tool.is_visible_to(caller) {
                let make = || serde_json::from_value(tool.definition(self.shared.dialect)).ok();
                listed.push(definition.get_or_init(make).clone()?);
            }
        }
        Some(listed)
    }

    pub(super) fn open_peers(&self) -> MutexGuard<'_, Vec<Peer<RoleServer>>> {
        let mut peers = self.peers.lock().unwrap_or_else(PoisonError::into_inner);
        peers.retain(|peer| !peer.is_transport_closed());
        peers
    }
}
