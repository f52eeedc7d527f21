//! Gathers the lints of one tool, except those that it waives.

use crate::{
    contract::Tool,
    selection::{At, Code, Diagnostics},
};

/// Where a tool's lints go.
pub(super) struct Findings<'f> {
    pub tool: &'f Tool,
    pub diagnostics: &'f mut Diagnostics,
}

impl Findings<'_> {
    pub fn warn(&mut self, code: Code, at: At, message: String, fix: &str) {
        if !self.tool.policy.waived.contains_key(&code.to_string()) {
            self.diagnostics.add_key(code, &at, message, format!("{fix}; or add `waive: {{{code}: REASON}}`"));
        }
    }
}
