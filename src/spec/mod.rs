//! Pinned bytes → operations in one shape, whatever the OpenAPI version. Nothing here touches the network.

mod bundle;
mod document;
mod extent;
mod index;
mod json;
mod node;
mod openapi;
mod operation;
mod overlay;
mod servers;
mod swagger;

pub use self::{bundle::*, document::*, index::*, json::*, node::*, operation::*, overlay::*, servers::*};
