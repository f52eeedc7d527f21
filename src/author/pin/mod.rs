//! Gets a document from a file or a URL, as the one file that a selection pins.

mod fetch;
mod gather;
mod sign_in;

pub use self::{
    fetch::{Access, BadCertificate},
    gather::{BundledDocument, gather, web_address},
    sign_in::NeedsCredential,
};
