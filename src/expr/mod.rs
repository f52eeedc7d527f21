//! Parses, checks and runs the selection's expressions. The only use of cel.

mod inspect;
mod run;

use std::sync::Arc;

pub use self::inspect::Read;

/// The parser recurses, and rules are a line or two.
const MAX_CHARS: usize = 4_000;

#[derive(Debug, Clone)]
pub struct Expr(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: String,
    tree: cel::IdedExpr,
    reads: Vec<Read>,
}

impl Expr {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.chars().count() > MAX_CHARS {
            return Err(format!("it is longer than {MAX_CHARS} characters"));
        }
        let parsed = std::panic::catch_unwind(|| run::compile(source)).map_err(|_| "it cannot be parsed")?;
        let mut tree = parsed?;
        let reads = inspect::prepare(&mut tree)?;
        Ok(Self(Arc::new(Parsed { source: source.trim().into(), tree, reads })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// Each name that the expression reads, as far as it is spelt out: `args.lines[0].sku` reads `args.lines`.
    pub fn reads(&self) -> &[Read] {
        &self.0.reads
    }
}
