//! OpenClaw: the endpoint that its plugin posts to, and the plugin's installation.

mod conversation;
mod endpoint;
mod harden;
mod install;
mod runtimes;
mod settings;

pub use endpoint::router;
pub use harden::{agents_to_keep, profiles_without_agent};
pub use install::{InstallError, PluginSetup, renew_plugin};
pub use settings::OpenClawConfig;

/// The id of the plugin, and the name of the MCP server.
const NAME: &str = "creel";

const ENDPOINT: &str = "/hooks/openclaw";
