//! The tools of every selection that one server serves.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::{
    contract::{Caller, Tool},
    gateway::{Gateway, Shared},
};

pub struct Entry {
    pub gateway: Arc<Gateway>,
    pub tool: Arc<Tool>,
    definition: OnceLock<Option<rmcp::model::Tool>>,
}

impl Entry {
    pub(super) fn definition(&self) -> Option<rmcp::model::Tool> {
        self.definition
            .get_or_init(|| serde_json::from_value(self.tool.definition(self.gateway.shared.dialect)).ok())
            .clone()
    }
}

pub struct Served {
    pub name: String,
    pub shared: Arc<Shared>,
    pub entries: IndexMap<String, Entry>,
}

impl Served {
    pub fn new(gateways: Vec<Gateway>, shared: Arc<Shared>) -> anyhow::Result<Self> {
        let name = gateways.iter().map(|gateway| gateway.catalog.name.as_str()).collect::<Vec<_>>().join("+");
        let mut entries = IndexMap::new();
        for gateway in gateways.into_iter().map(Arc::new) {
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
        Ok(Self { name, shared, entries })
    }

    /// To a caller without its scopes, a tool does not exist.
    pub fn find(&self, name: &str, caller: &Caller) -> Option<&Entry> {
        self.entries.get(name).filter(|entry| entry.tool.is_visible_to(caller))
    }
}
