//! The protocol: both transports, in both eras. This is the only module that uses rmcp.

mod arrival;
mod client;
mod direct;
mod elicit;
mod handler;
mod live;
mod numbers;
mod sessions;
mod stdio;
mod streamable;

pub use self::{client::Agent, handler::Server, live::Live, stdio::serve_streams, streamable::Endpoint};
