//! A document and a selection → a catalog of tool contracts, or diagnostics. Nothing here does any I/O.

mod arguments;
mod body;
mod claims;
mod design_lints;
mod exclusions;
mod expressions;
mod findings;
mod lints;
mod names;
mod narrow;
mod numbers;
mod output;
mod paging;
mod parameters;
mod policy;
mod review_lints;
mod rivals;
mod schema;
mod slots;
mod survey;
mod tool;
mod upstream;
mod void_rules;
mod writes;

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

use self::schema::Lowering;
pub use self::{
    arguments::Candidate,
    exclusions::*,
    lints::lint,
    names::*,
    review_lints::*,
    survey::Survey,
    upstream::{base_url, fingerprint, is_secret},
};
use crate::{
    contract::{Catalog, Pattern, Place, Rate, Tool, caller_paths},
    selection::{At, Diagnostics, Positions, Selection, Variables},
    spec::Index,
};

const DEFAULT_RATE: Rate = Rate { amount: 1200.0, period: std::time::Duration::from_secs(60) };

/// Keeps the schemas that a compiler makes up, for as long as it runs.
pub type Arena = typed_arena::Arena<Value>;

pub struct Compiler<'d, 't> {
    pub index: &'d Index<'d, 't>,
    pub selection: &'d Selection,
    variables: &'d Variables,
    lowering: Lowering<'d, 't>,
    diagnostics: Diagnostics,
    text: &'d str,
    positions: OnceCell<Positions>,
    /// The places under `upstream` that some tool has.
    shared_in_use: HashSet<Place>,
    routes_by_method: HashMap<String, Arc<[Pattern]>>,
    /// The arguments that a shared rule tests with `has`, and whether some tool takes each.
    guarded_reads: indexmap::IndexMap<(At, String), bool>,
}

impl<'d, 't> Compiler<'d, 't> {
    pub fn new(
        index: &'d Index<'d, 't>,
        selection: &'d Selection,
        text: &'d str,
        variables: &'d Variables,
        arena: &'d Arena,
    ) -> Self {
        let lowering = Lowering::new(index.document, arena);
        Self {
            index,
            selection,
            variables,
            lowering,
            diagnostics: Diagnostics::default(),
            text,
            positions: OnceCell::new(),
            shared_in_use: HashSet::new(),
            routes_by_method: HashMap::new(),
            guarded_reads: Default::default(),
        }
    }

    /// The catalog is whole only if no diagnostic is an error.
    pub fn compile(mut self) -> (Catalog, Diagnostics) {
        let selection = self.selection;
        let upstream = self.upstream();
        self.check_exclusions();
        let rate = self.call_rate(selection.rate, &At::top("rate")).unwrap_or(DEFAULT_RATE);
        let mut tools = Vec::new();
        for (name, tool) in &selection.tools {
            tools.extend(self.tool(name, tool, &At::top("tools").key(name)));
        }
        self.check_shared_places();
        self.check_guarded_reads();
        self.check_unused_lookups();
        // Cursors and approvals know a caller by these, so switching a tool off must not change them.
        let identity = caller_paths(tools.iter().flat_map(|tool| tool.plan.scoping()));
        tools.retain(|tool| selection.tools[&tool.name].enabled != Some(false));
        let caller_reads = caller_paths(tools.iter().flat_map(Tool::expressions));

        let schemas = Arc::new(std::mem::take(&mut self.lowering.schemas));
        let tools = tools.into_iter().map(|mut tool| {
            tool.schemas = schemas.clone();
            for step in tool.plan.steps_mut() {
                step.schemas = schemas.clone();
            }
            (tool.name.clone(), Arc::new(tool))
        });
        let catalog =
            Catalog { name: selection.name.clone(), upstream, rate, tools: tools.collect(), identity, caller_reads };
        (catalog, self.diagnostics)
    }
}
