//! Strait serves a chosen few operations of a REST API as narrow, strict MCP tools.
//!
//! The product is the `strait` command; see the README. `docs/architecture.md` says where a change belongs.

#![cfg_attr(fuzzing, no_main)]

mod cli;
mod compile;
mod contract;
mod demo;
mod expr;
#[cfg(feature = "fuzz")]
mod fuzz;
mod gateway;
mod identity;
mod load;
mod mcp;
mod net;
mod number;
mod observe;
mod pin;
mod proxy;
mod review;
mod selection;
mod spec;
mod state;
mod store;
mod text;
mod upstream;
mod yaml;

pub use cli::main;
