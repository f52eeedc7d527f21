//! The write ledger, approvals and the sealing key, in SQLite or PostgreSQL. The SQL is the same for both.

mod address;
mod approvals;
mod batch;
mod clock;
mod connect;
mod files;
mod ledger;
mod migrate;
mod owner;
mod recall;
mod repeat;

pub use self::{
    address::Address,
    approvals::*,
    connect::{Store, Unmade},
    ledger::*,
    owner::Owner,
    recall::{Earlier, Identity},
    repeat::Target,
};
