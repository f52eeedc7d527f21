//! Encodes a request, and sends it to the API.

mod body;
mod client;
mod next_link;
mod parameters;
mod request;
mod retry;
mod route_guard;
mod style;
mod template;

pub use self::{client::*, next_link::follow_link, request::*, retry::*, style::Unsendable};
