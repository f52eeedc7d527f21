//! What all of Strait's outgoing HTTP has in common.

mod client;
mod download;
mod failure;
pub mod proxy;

pub use self::{client::*, download::*, failure::*};
