//! All that touches the API: request encoding, credentials and HTTP.

mod body;
mod client;
mod credentials;
mod request;
mod style;

pub use self::{client::*, credentials::*, request::*};
