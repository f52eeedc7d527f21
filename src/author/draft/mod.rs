//! Drafts a tool for `add`: one that compiles as it stands, with the further choices in comments.

mod paging;
mod tool;

pub use self::tool::*;
