//! Ties each handshake-era session to the caller who opened it, and bounds their number.

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rmcp::transport::streamable_http_server::session::{SessionManager, local::LocalSessionManager};

use crate::contract::{Caller, FieldPath, canonical};

const MAX_SESSIONS: usize = 1_024;
const IDLE: Duration = Duration::from_secs(1800);

/// The open sessions of one HTTP server.
pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// By session id.
    tenures: Mutex<HashMap<String, Tenure>>,
}

struct Tenure {
    /// The claims that the selection read when the session was opened, and who the caller is by them.
    claims: Vec<FieldPath>,
    owner: String,
    last_used: Instant,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(IDLE);
        Self { manager: Arc::new(manager), tenures: Mutex::default() }
    }

    /// If the session is the caller's, this also counts as a use of it.
    pub fn belongs_to(&self, session: &str, caller: &Caller) -> bool {
        let mut tenures = self.tenures.lock().unwrap_or_else(PoisonError::into_inner);
        let is_callers = |tenure: &&mut Tenure| tenure.owner == canonical(&caller.identity(&tenure.claims));
        let Some(tenure) = tenures.get_mut(session).filter(is_callers) else { return false };
        tenure.last_used = Instant::now();
        true
    }

    /// One subject may act for several tenants, and a session holds results. So it belongs to the `claims` too.
    pub async fn opened(&self, session: &str, caller: &Caller, claims: Vec<FieldPath>) {
        let owner = canonical(&caller.identity(&claims));
        let evicted = {
            let open = self.manager.sessions.read().await;
            let mut tenures = self.tenures.lock().unwrap_or_else(PoisonError::into_inner);
            tenures.retain(|id, _| open.contains_key(id.as_str()));
            tenures.insert(session.into(), Tenure { claims, owner, last_used: Instant::now() });
            if tenures.len() > MAX_SESSIONS { evict_one(&mut tenures) } else { None }
        };
        if let Some(id) = evicted {
            let _ = self.manager.close_session(&id.into()).await;
        }
    }
}

/// The caller with the most sessions loses their stalest, so that nobody can crowd out the others.
fn evict_one(tenures: &mut HashMap<String, Tenure>) -> Option<String> {
    let mut held: HashMap<&str, usize> = HashMap::new();
    for tenure in tenures.values() {
        *held.entry(&tenure.owner).or_default() += 1;
    }
    let (id, _) = tenures.iter().max_by_key(|(_, tenure)| (held[tenure.owner.as_str()], Reverse(tenure.last_used)))?;
    let id = id.clone();
    tenures.remove(&id);
    Some(id)
}
