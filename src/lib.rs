//! Strait serves a chosen few operations of a REST API as narrow, strict MCP tools.
//!
//! The product is the `strait` command; see the README. `docs/architecture.md` says where a change belongs.

mod cli;
mod compile;
mod contract;
mod demo;
mod expr;
mod gateway;
mod identity;
mod load;
mod mcp;
mod net;
mod observe;
mod pin;
mod review;
mod selection;
mod spec;
mod state;
mod store;
mod text;
mod upstream;
mod yaml;

pub use cli::main;
