//! What all of Strait's outgoing HTTP has in common.

mod client;
pub mod proxy;

pub use self::client::*;
