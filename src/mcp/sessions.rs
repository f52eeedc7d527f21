//! Ties each handshake-era session to the caller who opened it, and bounds their number.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rmcp::transport::streamable_http_server::session::{SessionManager, local::LocalSessionManager};

const MAX_SESSIONS: usize = 1_024;
const IDLE: Duration = Duration::from_secs(1800);

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// The owner of each, and when it was last used.
    owners: Mutex<HashMap<String, (String, Instant)>>,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(IDLE);
        Self { manager: Arc::new(manager), owners: Mutex::default() }
    }

    pub fn belongs_to(&self, session: &str, caller: &str) -> bool {
        let mut owners = self.owners.lock().unwrap_or_else(PoisonError::into_inner);
        owners.get_mut(session).filter(|(owner, _)| owner == caller).map(|(_, used)| *used = Instant::now()).is_some()
    }

    /// When there are too many, the caller with the most loses their stalest, so that nobody can crowd out the others.
    pub async fn opened(&self, session: &str, caller: &str) {
        let evicted = {
            let live = self.manager.sessions.read().await;
            let mut owners = self.owners.lock().unwrap_or_else(PoisonError::into_inner);
            owners.retain(|id, _| live.contains_key(id.as_str()));
            owners.insert(session.into(), (caller.into(), Instant::now()));
            let mut held: HashMap<&str, usize> = HashMap::new();
            owners.values().for_each(|(owner, _)| *held.entry(owner).or_default() += 1);
            let first_to_go =
                owners.iter().max_by_key(|(_, (owner, used))| (held[owner.as_str()], std::cmp::Reverse(*used)));
            let evicted = first_to_go.filter(|_| owners.len() > MAX_SESSIONS).map(|(id, _)| id.clone());
            evicted.inspect(|id| drop(owners.remove(id)))
        };
        if let Some(id) = evicted {
            let _ = self.manager.close_session(&id.into()).await;
        }
    }
}
