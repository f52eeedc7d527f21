//! What is recorded of each call.

mod audit;
mod line;

pub use self::{audit::Audit, line::*};
