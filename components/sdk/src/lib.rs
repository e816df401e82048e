//! Write Creel components in Rust. A typed function and one macro make a tool:
//!
//! ```
//! use creel_sdk::{Result, Tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Echo {
//!     /// What to say back.
//!     text: String,
//! }
//!
//! fn echo(arguments: Echo) -> Result<String> {
//!     Ok(arguments.text)
//! }
//!
//! creel_sdk::pack! {
//!     tools: [Tool::read("echo", "Returns its text unchanged.", echo)],
//! }
//! ```
//!
//! A component with a configuration or with other roles implements [`Component`] and a trait for
//! each role ([`Pack`], [`Prompts`], [`Resources`], [`Skills`], [`Subscriber`], [`policy::Policy`],
//! [`MemoryHooks`]), and names them in [`export!`].

#![cfg_attr(catches_prints, feature(internal_output_capture), allow(internal_features))]

#[doc(hidden)]
pub mod bindings;
pub mod cache;
mod completion;
mod component;
pub mod context;
pub mod dirs;
pub mod elicitation;
mod entry;
pub mod env;
pub mod facts;
mod failure;
#[cfg(not(target_family = "wasm"))]
pub mod fake;
#[cfg(target_family = "wasm")]
mod files;
pub mod gateway;
#[doc(hidden)]
pub mod glue;
pub mod http;
mod memory;
mod output;
pub mod policy;
mod prints;
mod prompt;
pub mod random;
mod resource;
mod schema;
mod skill;
pub mod sql;
mod streams;
pub mod subscriber;
pub mod time;
mod tool;

pub use bindings::component::exports::creel::plugin::component::{Capability, Store};
pub use bindings::credentials::exports::creel::plugin::credentials::Credential;
pub use bindings::creel::plugin::types::{
    Audience, Body, Caller, Code, Conduct, ConfigError, Content, Document, Effect, Failure, Link,
    Media, Output, Place, Retry, Scope, Scoped, Scoping,
};
pub use bindings::creel::plugin::{
    catalog, conversation, counters, gateway_admin, participant, spending,
};
pub use completion::{Completion, Target, Typing};
pub use component::{Component, NoConfig};
pub use failure::Result;
pub use memory::MemoryHooks;
pub use output::{IntoOutput, Json, Structured, progress};
pub use prompt::{Message, Prompt, Prompts, Speaker};
pub use resource::{Resource, Resources};
pub use schema::schema_of;
pub use skill::{Skill, Skills};
pub use subscriber::Subscriber;
pub use tool::{Labels, NoArguments, Pack, Tool, parse_arguments};

/// Outside a component, returns what the fake gives in place of the host's answer.
macro_rules! or_fake {
    ($($call:tt)*) => {
        #[cfg(not(target_family = "wasm"))]
        if true {
            return $crate::fake::host::$($call)*;
        }
    };
}
use or_fake;

/// What the host puts in place of its own credentials, even in raw replies. Content that holds it
/// must not be written back.
pub const CREDENTIAL_MASK: &str = "[REDACTED:credential]";
