//! What is recorded of each call: an audit line, metrics and a trace.

mod audit;
mod line;
mod metrics;
mod trace;

pub use self::{audit::*, line::*, metrics::*, trace::*};
