//! What people do with a catalog, short of serving it: lock, compare, account for, test, replay, diagnose and evaluate it.

mod change;
mod diff;
pub mod doctor;
mod drift;
pub mod eval;
mod inventory;
mod lock;
mod masking;
pub mod replay;
pub mod report;
pub mod testing;
mod unique_keys;

pub use self::{change::*, diff::diff, drift::*, inventory::*};
pub use crate::contract::lock::Lock;
