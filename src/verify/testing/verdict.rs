//! How a case ends: it passes, it fails, or it cannot be derived from the contract.

use crate::{
    review::tested::{Tested, Verdict},
    text::{escape_invisible, one_line},
};

/// Ends a case that cannot be made for this contract.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Underived(String);

pub fn underived<T>(why: impl Into<String>) -> anyhow::Result<T> {
    Err(Underived(why.into()).into())
}

pub fn tested(tool: &str, kind: &'static str, name: &str, outcome: anyhow::Result<()>) -> Tested {
    let verdict = match &outcome {
        Ok(()) => Verdict::Passed,
        Err(error) if error.is::<Underived>() => Verdict::NotDerived,
        Err(_) => Verdict::Failed,
    };
    let why = outcome.err().map(|error| escape_invisible(&format!("{error:#}")));
    Tested { tool: one_line(tool), kind, name: one_line(name), verdict, why }
}
