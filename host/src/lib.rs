//! Creel: an MCP server that owns the connection to an OpenClaw gateway, and runs its tools and
//! its policy as sandboxed WebAssembly components.
//!
//! This library is the inside of the `creel` binary, not a stable interface. Imports point one
//! way, and the modules on the last line are read by all:
//!
//! ```text
//! cli -> mcp, hooks -> pipeline -> runtime -> capabilities -> gateway, state
//!                         \-> audit -> state
//! cli -> packaging -> runtime
//! cli -> clients
//! config, identity, contract, files, jsonc, postgres, secrets, text
//! ```

mod allocator;
mod audit;
mod capabilities;
pub mod cli;
mod clients;
mod config;
mod contract;
mod files;
mod gateway;
mod hooks;
mod identity;
mod jsonc;
mod mcp;
mod packaging;
mod pipeline;
mod postgres;
mod runtime;
mod secrets;
mod state;
mod text;

pub use gateway::mock;

const VERSION: &str = env!("CARGO_PKG_VERSION");
