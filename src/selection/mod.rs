//! The curation file: its types, its source positions, and the diagnostics that point into it.

mod diagnostic;
mod edit;
mod format;
mod policy;
mod positions;
mod read;
mod variables;

pub use self::{diagnostic::*, edit::*, format::*, policy::*, positions::*, read::*, variables::*};
