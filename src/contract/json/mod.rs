//! The JSON of an answer and of a result's `data`, kept flat.
//!
//! A `serde_json::Value` takes up to 60 times its text, and allocates and hashes for every field. [`Json`] takes at most
//! 8 times, in three allocations. It is read through [`JsonRef`], and written from front to back.

mod nodes;
mod read;
mod write;

pub use self::nodes::{Json, JsonRef, Kind, needs_escapes};
