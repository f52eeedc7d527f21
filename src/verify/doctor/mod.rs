//! Finds the layer at fault from read-only checks, and says how sure that is.

mod calls;
mod case;
mod check;
mod diagnosis;
mod plan;
mod probes;

pub use self::{
    calls::Recorded,
    case::Case,
    check::{Check, Layer},
    diagnosis::Report,
    probes::{api, files, store},
};
