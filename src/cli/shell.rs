//! Compiles a selection for a command, and decides whether its diagnostics stop that command.

use std::path::Path;

use super::log;
use crate::{
    author::load::SelectionFile,
    contract::{Catalog, Dialect},
    selection::Severity,
};

/// A failure that has been reported already.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Reported;

/// What every command shares.
#[derive(Clone, Copy)]
pub struct Shell {
    pub deny_warnings: bool,
}

impl Shell {
    /// Shows a selection's diagnostics, and fails if they stop the command.
    pub fn report(&self, source: &SelectionFile) -> anyhow::Result<()> {
        for diagnostic in &source.located() {
            log::diagnostic(diagnostic);
        }
        if self.passes(source) { Ok(()) } else { Err(Reported.into()) }
    }

    pub fn passes(&self, source: &SelectionFile) -> bool {
        source.diagnostics.errors() == 0 && !(self.deny_warnings && source.diagnostics.count(Severity::Warning) > 0)
    }

    pub fn compile(&self, path: &Path, dialect: Dialect) -> anyhow::Result<(SelectionFile, Catalog)> {
        let mut source = SelectionFile::open(path)?;
        let catalog = source.compile(dialect);
        self.report(&source)?;
        Ok((source, catalog.ok_or(Reported)?))
    }

    pub fn catalog(&self, path: &Path, dialect: Dialect) -> anyhow::Result<Catalog> {
        Ok(self.compile(path, dialect)?.1)
    }
}
