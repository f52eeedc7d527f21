//! Pinned bytes → operations in one shape, whatever the OpenAPI version. Nothing here touches the network.

mod bundle;
mod document;
mod index;
mod operation;
mod overlay;
mod servers;
mod swagger;

use sha2::{Digest, Sha256};

pub use self::{bundle::*, document::*, index::*, operation::*, overlay::*, servers::*};

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
