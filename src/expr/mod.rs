//! Parses, checks and runs the selection's expressions. The only use of cel.

mod inspect;
mod run;

use std::sync::Arc;

pub use self::inspect::{Read, TYPE_NAMES};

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

    pub fn reads_variable(&self, variable: &str) -> bool {
        self.reads().iter().any(|read| read[0] == variable)
    }

    /// Reading the whole variable counts too.
    pub fn reads_field(&self, variable: &str, field: &str) -> bool {
        self.reads().iter().any(|read| read[0] == variable && read.get(1).is_none_or(|name| name == field))
    }

    /// The parts that must all be true for the whole to be true, or all false for it to be false.
    pub fn parts(&self, truth: bool) -> Vec<Self> {
        use cel::common::ast::{
            Expr::Call,
            operators::{LOGICAL_AND, LOGICAL_OR},
        };
        let part = |tree: &cel::IdedExpr| {
            Self(Arc::new(Parsed { tree: tree.clone(), source: self.source().into(), reads: self.reads().into() }))
        };
        match &self.0.tree.expr {
            Call(call) if call.func_name == if truth { LOGICAL_AND } else { LOGICAL_OR } => {
                call.args.iter().flat_map(|tree| part(tree).parts(truth)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// The texts and numbers that are written in it.
    pub fn literals(&self) -> Vec<serde_json::Value> {
        let read = |found: regex::Match<'_>| {
            found.as_str().parse().unwrap_or_else(|_| found.as_str().trim_matches(['"', '\'']).into())
        };
        let pattern = regex::regex!(r#""[^"]*"|'[^']*'|-?\b[0-9]+(\.[0-9]+)?"#);
        pattern.find_iter(self.source()).map(read).collect()
    }

    /// Whether null is a value that the author wrote, and not just one that was read.
    pub fn has_null(&self) -> bool {
        self.source().split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "null")
    }

    /// Whether the expression cannot hold unless all that it reads is there.
    pub fn needs_all_reads(&self) -> bool {
        !["||", "?", "has(", "!(", "false"].iter().any(|mark| self.source().contains(mark))
    }
}
