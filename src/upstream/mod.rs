//! All that touches the API: request encoding, credentials and HTTP.

mod body;
mod client;
mod credentials;
mod login;
mod oauth;
mod request;
mod retry;
mod route_guard;
mod style;
mod tokens;

pub use self::{client::*, credentials::*, login::LoginFile, oauth::*, request::*, retry::*};
