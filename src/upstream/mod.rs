//! Encodes a request, and sends it to the API.

mod body;
mod client;
mod connector;
mod fault;
mod next_link;
mod parameters;
mod request;
mod retry;
mod route_guard;
mod stream;
mod style;
mod template;
pub mod tls;

pub use self::{client::*, fault::Fault, next_link::NextLink, request::*, retry::*, style::Unsendable};
