//! The shape of `[servers.NAME]`.

use std::collections::BTreeMap;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use super::schema::duration;
use super::{AGENT_COMPONENT, Config, ConfigError, SecretValue, StoreEntry};
use crate::text;

/// Stands where a component's name would, for the two tools that reach the servers' tools.
pub const FINDER_COMPONENT: &str = "servers";
pub const FIND_TOOL: &str = "servers_find";
pub const CALL_TOOL: &str = "servers_call";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct McpServerEntry {
    /// The program of a local server, and its arguments.
    pub command: Vec<SecretValue>,
    /// Where a remote server speaks Streamable HTTP.
    pub url: Option<SecretValue>,
    /// `false` switches it off.
    pub enabled: Option<bool>,
    /// The digest of its pinned tools, which `creel add --server` writes.
    pub sha256: Option<String>,
    /// What goes before the names of its tools, prompts and resources.
    pub prefix: String,
    /// `false` runs a local server with all of the user's rights.
    pub sandbox: Option<bool>,
    /// What a local server may have. By default, nothing.
    pub grant: ServerGrant,
    /// The variables that are set for a local server.
    pub env: BTreeMap<String, SecretValue>,
    /// Where a local server starts. By default, in its scratch folder.
    pub directory: Option<String>,
    /// The headers for a remote server. A bare token under `Authorization` is sent as a bearer.
    pub headers: BTreeMap<String, SecretValue>,
    /// How Creel logs in to a remote server that does not register clients itself.
    pub oauth: OAuthEntry,
    /// What one call may use.
    pub limits: ServerLimits,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct ServerGrant {
    /// Directories, under any names. It sees each at its real path.
    pub dirs: BTreeMap<String, StoreEntry>,
    /// The variables of Creel's environment that it gets, by exact name.
    pub env: Vec<String>,
    /// It may reach any host, this one included.
    pub network: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct OAuthEntry {
    /// A registered client's id, or the URL of its metadata document.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<SecretValue>,
    /// The client logs in as itself, with no person and no browser.
    pub client_credentials: bool,
    /// Scopes to ask for, besides those that the server names.
    pub scopes: Vec<String>,
    /// The loopback port to which the browser returns. By default, any free one.
    pub port: u16,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct ServerLimits {
    /// Time per call, without the wait for a person. By default `60s`.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>")]
    timeout: Option<Duration>,
    /// It is stopped once it has had no call for this long. By default `10m`.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>")]
    idle: Option<Duration>,
    /// What it may send for one answer. By default `16MiB`.
    #[schemars(with = "String")]
    pub output: ByteSize,
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self { timeout: None, idle: None, output: ByteSize::mib(16) }
    }
}

impl ServerLimits {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(60))
    }

    pub fn idle(&self) -> Duration {
        self.idle.unwrap_or(Duration::from_mins(10))
    }
}

impl McpServerEntry {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.url.is_none() && self.sandbox != Some(false)
    }

    /// Its command or its URL, with no stored secret in it.
    pub fn source(&self) -> String {
        let word = |value: &SecretValue| match value {
            SecretValue::Written(word) if word.expose().contains(' ') => {
                format!("'{}'", word.expose())
            }
            SecretValue::Written(word) => word.expose().into(),
            SecretValue::Stored { secret } => format!("{{secret {secret}}}"),
        };
        self.url.iter().chain(&self.command).map(word).collect::<Vec<_>>().join(" ")
    }

    /// A key that would do nothing, or is wrong, and why.
    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        const LOCAL: &str = "this is for a server with a `command`. Remove it";
        const REMOTE: &str = "this is for a server with a `url`. Remove it";
        let (is_remote, oauth) = (self.url.is_some(), &self.oauth);
        let lacks_client = oauth.client_id.is_none() || oauth.client_secret.is_none();
        let flaws = [
            (is_remote != self.command.is_empty(), "", "a server has a `command` or a `url`"),
            (is_remote && self.sandbox.is_some(), ".sandbox", LOCAL),
            (is_remote && self.grant != ServerGrant::default(), ".grant", LOCAL),
            (is_remote && !self.env.is_empty(), ".env", LOCAL),
            (is_remote && self.directory.is_some(), ".directory", LOCAL),
            (!is_remote && !self.headers.is_empty(), ".headers", REMOTE),
            (!is_remote && *oauth != OAuthEntry::default(), ".oauth", REMOTE),
            (
                (oauth.client_credentials || oauth.client_secret.is_some()) && lacks_client,
                ".oauth",
                "this needs both `client-id` and `client-secret`",
            ),
            (
                !self.prefix.is_empty() && !text::is_name(&self.prefix, 32, false),
                ".prefix",
                "a prefix is up to 32 letters, digits, `_` and `-`",
            ),
        ];
        flaws.into_iter().find(|(holds, ..)| *holds).map(|(_, key, message)| (key, message))
    }
}

impl Config {
    /// Whether profiles and rules already mean something else by `NAME/tool`.
    pub fn is_name_taken(&self, name: &str) -> bool {
        self.components.contains_key(name) || [AGENT_COMPONENT, FINDER_COMPONENT].contains(&name)
    }

    pub(super) fn check_servers(&self) -> Result<(), ConfigError> {
        for (name, entry) in &self.servers {
            let flaw = if !text::is_name(name, 64, false) {
                Some(("", "a name is up to 64 letters, digits, `_` and `-`"))
            } else if self.is_name_taken(name) {
                Some(("", "a component has that name. Choose another"))
            } else {
                entry.flaw()
            };
            if let Some((key, message)) = flaw {
                return Err(self.mistake(&format!("servers.{name}{key}"), message));
            }
        }
        Ok(())
    }
}
