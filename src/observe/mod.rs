//! What is recorded of each call: an audit line, metrics and a trace.

mod audit;
mod brief;
mod destination;
mod exporter;
mod file;
mod flood;
mod history;
mod line;
mod metrics;
pub mod reading;
mod relay;
mod trace;
mod webhook;

pub use self::{
    audit::*,
    destination::{Destination, duplicate},
    history::Retention,
    line::*,
    metrics::*,
    relay::Relay,
    trace::*,
    webhook::Webhook,
};
