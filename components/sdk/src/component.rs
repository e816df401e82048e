//! What every component has in common, and the macros that export it.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Capability, ConfigError, Credential, Store};

/// A component. One value lives as long as its instance, and serves one caller.
pub trait Component: Sized + 'static {
    /// The `config` table of the component's entry in `creel.toml`.
    type Config: DeserializeOwned;

    /// Builds the component. A mistake in `config` keeps it from loading.
    fn new(config: Self::Config) -> Result<Self, ConfigError>;

    /// What it asks for. It gets what the operator also grants.
    fn capabilities() -> Vec<Capability> {
        Vec::new()
    }

    /// The keys that its origins need. Each also asks for its origin.
    fn credentials() -> Vec<Credential> {
        Vec::new()
    }
}

impl Credential {
    /// A key that goes as `Authorization: Bearer KEY`. The operator is asked for `description`.
    pub fn bearer(origin: impl Into<String>, description: impl Into<String>) -> Self {
        let (origin, description) = (origin.into(), description.into());
        Self { origin, description, header: None, prefix: None, query: None }
    }

    /// A key that goes in a header of its own, such as `X-Api-Key`.
    pub fn header(origin: impl Into<String>, name: &str, description: impl Into<String>) -> Self {
        Self { header: Some(name.into()), ..Self::bearer(origin, description) }
    }

    /// A key that goes in the URL's query.
    pub fn query(origin: impl Into<String>, name: &str, description: impl Into<String>) -> Self {
        Self { query: Some(name.into()), ..Self::bearer(origin, description) }
    }
}

impl Store {
    /// A directory or a database that the component only reads.
    pub fn read_only(name: impl Into<String>) -> Self {
        Self { name: name.into(), writable: false }
    }

    /// A directory or a database that the component also changes.
    pub fn writable(name: impl Into<String>) -> Self {
        Self { name: name.into(), writable: true }
    }
}

/// A configuration with no keys, so that a stray one is an error.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoConfig {}

/// Exports a [`Component`] in the given roles: `export!(Weather: tools)`, or `tools, policy`.
#[macro_export]
macro_rules! export {
    ($component:ty: $($role:ident),+) => {
        const _: () = {
            // Native builds, such as unit tests, export nothing.
            #[allow(dead_code)]
            type Exported = $crate::glue::Exported<Manifest>;
            #[allow(dead_code)]
            struct Manifest;

            impl $crate::glue::Manifest for Manifest {
                type Component = $component;
                const NAME: &'static str = env!("CARGO_PKG_NAME");
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
            }

            $crate::export!(@role component, export_component);
            $crate::export!(@role credentials, export_credentials);
            $($crate::export!(@$role);)+
        };
    };
    (@tools) => {
        $crate::export!(@role tools, export_tools);
        $crate::export!(@role aliases, export_aliases);
        $crate::export!(@role labels, export_labels);
    };
    (@policy) => {
        $crate::export!(@role policy, export_policy);
        $crate::export!(@role listener, export_listener);
        $crate::export!(@role turns, export_turns);
    };
    (@memory_hooks) => { $crate::export!(@role memory_hooks, export_memory_hooks); };
    (@prompts) => { $crate::export!(@role prompts, export_prompts); };
    (@resources) => { $crate::export!(@role resources, export_resources); };
    (@completion) => { $crate::export!(@role completion, export_completion); };
    (@skills) => { $crate::export!(@role skills, export_skills); };
    (@subscriber) => { $crate::export!(@role subscriber, export_subscriber); };
    (@role $role:ident, $export:ident) => {
        #[cfg(target_family = "wasm")]
        $crate::bindings::$role::$export!(Exported with_types_in $crate::bindings::$role);
    };
}

/// Exports a pack that is only a list of tools, and perhaps their capabilities and credentials.
#[macro_export]
macro_rules! pack {
    (
        $(capabilities: [$($capability:expr),* $(,)?],)?
        $(credentials: [$($credential:expr),* $(,)?],)?
        tools: [$($tool:expr),* $(,)?] $(,)?
    ) => {
        /// The pack that this crate exports.
        pub struct ThisPack;

        impl $crate::Component for ThisPack {
            type Config = $crate::NoConfig;

            fn new(_: Self::Config) -> ::core::result::Result<Self, $crate::ConfigError> {
                Ok(Self)
            }

            fn capabilities() -> Vec<$crate::Capability> {
                vec![$($($capability),*)?]
            }

            fn credentials() -> Vec<$crate::Credential> {
                vec![$($($credential),*)?]
            }
        }

        impl $crate::Pack for ThisPack {
            fn tools(&self) -> Vec<$crate::Tool> {
                vec![$($tool),*]
            }
        }

        $crate::export!(ThisPack: tools);
    };
}
