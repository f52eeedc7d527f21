//! The sample shop: an API that trusts its caller, with Strait in front of it.

mod served;
mod shop;
mod tour;

pub use self::{served::Shop, tour::tour};
