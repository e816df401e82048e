//! The call in progress: its caller, its progress and the log. Every component may use this.

pub use crate::bindings::creel::plugin::context::*;
#[cfg(not(target_family = "wasm"))]
pub use crate::fake::host::{current_caller, log, progress};
