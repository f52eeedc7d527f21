//! The tools of every selection that one server serves.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::{
    contract::{Arguments, Caller, Tool},
    gateway::{Gateway, Incoming, Reply, Shared},
};

pub struct Entry {
    pub gateway: Arc<Gateway>,
    pub tool: Arc<Tool>,
    definition: OnceLock<Option<rmcp::model::Tool>>,
}

impl Entry {
    /// None if the call was cancelled.
    pub(super) async fn call(&self, caller: &Arc<Caller>, arguments: Arguments, incoming: &Incoming) -> Option<Reply> {
        if !self.tool.risk.is_write() {
            return self.gateway.call(&self.tool, caller, arguments, incoming).await;
        }
        // In a task of its own, a write that is out runs to its end, whatever becomes of the connection.
        let (gateway, tool, caller, incoming) =
            (self.gateway.clone(), self.tool.clone(), caller.clone(), incoming.clone());
        tokio::spawn(async move { gateway.call(&tool, &caller, arguments, &incoming).await }).await.ok()?
    }

    pub(super) fn definition(&self) -> Option<rmcp::model::Tool> {
        self.definition
            .get_or_init(|| serde_json::from_value(self.tool.definition(self.gateway.shared.dialect)).ok())
            .clone()
    }
}

pub struct Served {
    pub name: String,
    pub shared: Arc<Shared>,
    pub gateways: Vec<Arc<Gateway>>,
    pub entries: IndexMap<String, Entry>,
}

impl Served {
    pub fn new(gateways: Vec<Gateway>, shared: Arc<Shared>) -> anyhow::Result<Self> {
        let name = gateways.iter().map(|gateway| gateway.catalog.name.as_str()).collect::<Vec<_>>().join("+");
        let (mut entries, gateways) = (IndexMap::new(), Vec::from_iter(gateways.into_iter().map(Arc::new)));
        for gateway in &gateways {
            for (name, tool) in &gateway.catalog.tools {
                let entry = Entry { gateway: gateway.clone(), tool: tool.clone(), definition: OnceLock::new() };
                if let Some(other) = entries.insert(name.clone(), entry) {
                    let selections = (&other.gateway.catalog.name, &gateway.catalog.name);
                    anyhow::bail!(
                        "the selections `{}` and `{}` both have a tool `{name}`; rename one",
                        selections.0,
                        selections.1
                    );
                }
            }
        }
        Ok(Self { name, shared, gateways, entries })
    }

    /// To a caller without its scopes, a tool does not exist.
    pub fn find(&self, name: &str, caller: &Caller) -> Option<&Entry> {
        self.entries.get(name).filter(|entry| entry.tool.is_visible_to(caller))
    }

    pub fn record_unknown(&self, name: &str, caller: &Caller, arguments: Arguments, incoming: &Incoming) {
        let shadows = self.gateways.iter().filter_map(|gateway| gateway.shadow.as_deref());
        let shadow = shadows.max_by_key(|shadow| shadow.catalog.tools.contains_key(name));
        self.shared.record_unknown(name, caller, arguments, incoming, shadow);
    }
}
