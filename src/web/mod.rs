//! The HTTP server: its routes, who may use them, and its health.

mod bearer;
mod health;
mod server;

pub use self::server::{Access, listen, serve, serve_metrics};
