//! What owners and reviewers do with a catalog: lock it, compare it, account for it and test it.

mod change;
mod diff;
mod diff_schema;
mod drift;
mod inventory;
mod lock;
pub mod report;
pub mod testing;

pub use self::{change::*, diff::diff, drift::*, inventory::*, lock::Lock};
