//! Drafts a tool for `add`: one that compiles as it stands, with the further choices in comments.

mod guess;
mod inputs;
mod paging;
mod tool;

pub use self::{
    guess::draft_risk,
    tool::{Draft, draft},
};
