//! All that touches the API: request encoding, credentials and HTTP.

mod body;
mod client;
mod credentials;
mod request;
mod retry;
mod style;

pub use self::{client::*, credentials::*, request::*, retry::*};
