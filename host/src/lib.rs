//! Creel: an MCP server that owns the connection to an OpenClaw gateway, and runs its tools and
//! its policy as sandboxed WebAssembly components.
//!
//! This library is the inside of the `creel` binary, not a stable interface. Imports point one
//! way: a module uses only those that its arrows lead to, and a test holds it to that.
//!
//! ```text
//! cli -> mcp, hooks, ingest, reload -> pipeline -> runtime -> capabilities -> gateway, state
//! mcp -> ingest
//! runtime -> servers -> capabilities, message
//! pipeline -> facts -> config
//! pipeline -> metrics -> audit -> state
//! cli -> packaging -> runtime
//! packaging -> clients -> config, toml_text
//! cli -> backup -> state
//! gateway, state -> identity, postgres -> config -> net, secrets -> contract, files, jsonc, text
//! runtime -> allocator, fair_semaphore, message
//! contract, jsonc -> text
//! ```

mod allocator;
mod audit;
mod backup;
mod capabilities;
pub mod cli;
mod clients;
mod config;
mod contract;
mod facts;
mod fair_semaphore;
mod files;
mod gateway;
mod hooks;
mod identity;
mod ingest;
mod jsonc;
#[cfg(test)]
mod layers;
mod mcp;
mod message;
mod metrics;
mod net;
mod packaging;
mod pipeline;
mod postgres;
mod reload;
mod runtime;
mod secrets;
mod servers;
mod state;
mod text;
mod toml_text;

pub use gateway::mock;

const VERSION: &str = env!("CARGO_PKG_VERSION");
