//! What is recorded of each call: an audit line, metrics and a trace.

mod audit;
mod brief;
mod destination;
mod file;
mod flood;
mod history;
mod line;
mod metrics;
mod trace;

pub use self::{audit::*, destination::Destination, history::Retention, line::*, metrics::*, trace::*};
