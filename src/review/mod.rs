//! What people do with a catalog, short of serving it: lock, compare, account for, test, replay, diagnose and evaluate it.

mod change;
mod diff;
mod diff_schema;
pub mod doctor;
mod drift;
pub mod eval;
mod inventory;
mod lock;
pub mod replay;
pub mod report;
pub mod testing;

pub use self::{change::*, diff::diff, drift::*, inventory::*, lock::Lock};
