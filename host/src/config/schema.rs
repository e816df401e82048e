//! The shape of `creel.toml`. Values that users may want to change are in `defaults.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::SecretValue;
use super::{
    BrokerEntry, DatabaseEntry, Labels, McpServerEntry, OriginEntry, Profile, Publisher,
    ServerEntry, StoreEntry,
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What is loaded, by name. A component loads only if it has a table here, as the default
    /// built-ins do.
    pub components: BTreeMap<String, ComponentEntry>,
    /// Other MCP servers, by name. `creel add --server` writes these.
    pub servers: BTreeMap<String, McpServerEntry>,
    /// The policies that judge every call.
    pub policy: PolicySection,
    /// What tools and gateway methods touch, besides what Creel and the packs say.
    pub labels: Vec<Labels>,
    /// Callers' permissions, by name. `operator`, `compact` and `read-only` are built in.
    pub profiles: BTreeMap<String, Profile>,
    /// The profile of each OpenClaw agent, by its id, or `*` for the others.
    pub agents: BTreeMap<String, String>,
    /// What happens around an agent's turns.
    pub hooks: HooksSection,
    /// How gateways are reached.
    pub gateway: GatewaySection,
    /// Serving over HTTP. It is read once, at start-up.
    pub http: HttpSection,
    /// The audit log.
    pub audit: AuditSection,
    /// A PostgreSQL database in which replicas share counters, approvals, tickets, keys,
    /// revocations and the audit log. Without it they are kept in the home.
    pub store: Option<ServerEntry>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct ComponentEntry {
    /// A file relative to `creel.toml`, or `builtin:NAME`. A built-in under its own name needs none.
    pub source: Option<String>,
    /// `false` switches it off.
    pub enabled: Option<bool>,
    /// The file must have this digest. `creel add` writes it.
    pub sha256: Option<String>,
    /// The file must be signed with this key.
    #[schemars(with = "Option<String>")]
    pub publisher: Option<Publisher>,
    /// The component's own settings.
    #[schemars(with = "Map<String, Value>")]
    pub config: toml::Table,
    /// What it may have, if it also asks. By default, nothing.
    pub grant: GrantEntry,
    /// What one call may use.
    pub limits: Limits,
}

/// What the operator lets a component have, if it asks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GrantEntry {
    /// Patterns of the gateway methods that it may send, such as `cron.*`. Any gives it the
    /// connection's status too.
    pub gateway: Vec<String>,
    /// Patterns of the gateway events that it may hear.
    pub gateway_events: Vec<String>,
    /// It gets replies and events before the policy has redacted them.
    pub gateway_raw: bool,
    /// It may save and clear gateways, and repair the device. No credential can be read back.
    pub gateway_admin: bool,
    /// It may keep quotas, rates and a conversation's state, as a policy.
    pub counters: bool,
    /// The origins that it may reach.
    pub http: Vec<OriginEntry>,
    /// Directories, by the names under which it asks for them.
    pub dirs: BTreeMap<String, StoreEntry>,
    /// The environment variables that it may read, by exact name.
    pub env: Vec<String>,
    /// Databases, by the names under which it asks for them.
    pub sql: BTreeMap<String, DatabaseEntry>,
    /// The broker whose messages it receives.
    pub mqtt: Option<BrokerEntry>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// All of an instance's memories and tables together. By default `64MiB`.
    #[schemars(with = "String")]
    pub memory: ByteSize,
    /// Running time per call, without waits. By default `5s`; for a policy `250ms`, and as much
    /// again for each megabyte.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>")]
    pub cpu: Option<Duration>,
    /// Time per call, with waits. By default `60s`, or `10s` for a policy. A tool that waits may
    /// declare up to an hour.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Duration>,
    /// The size of one result, before the policy cuts it. By default `16MiB`.
    #[schemars(with = "String")]
    pub output: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: ByteSize::mib(64), cpu: None, timeout: None, output: ByteSize::mib(16) }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicySection {
    /// The policies that follow the built-in one.
    pub chain: Vec<String>,
    /// A candidate that judges every call without effect.
    pub shadow: Option<String>,
    /// The policy settings that every profile starts from.
    #[schemars(with = "Map<String, Value>")]
    pub defaults: toml::Table,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GatewaySection {
    /// Hosts that may be reached without TLS, besides loopback and Tailscale.
    pub plain_hosts: Vec<String>,
    /// The operator scopes to ask for, in place of those the device was paired with.
    pub scopes: Option<Vec<String>>,
    /// For a proxy in front of a gateway: by the gateway's URL, the headers to connect with.
    pub headers: BTreeMap<String, BTreeMap<String, SecretValue>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpSection {
    /// `Host` headers to accept besides the listening address, for a proxy.
    pub allowed_hosts: Vec<String>,
    /// Web pages that may call the server.
    pub allowed_origins: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HooksSection {
    /// How long a memory gets to recall, capture or flush. By default `2500ms`.
    #[serde(deserialize_with = "hook_timeout")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// How much of an OpenClaw agent's system prompt its skills may take. By default `16KiB`.
    #[schemars(with = "String")]
    pub skills: ByteSize,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSection {
    /// Record each call's whole arguments, redacted.
    pub arguments: bool,
    /// Delete records older than this, such as `"90d"`. Without it, none is ever deleted.
    #[serde(deserialize_with = "retention")]
    #[schemars(with = "Option<String>")]
    pub retention: Option<Duration>,
}

pub(super) fn duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);
    let parsed = humantime::parse_duration(&String::deserialize(deserializer)?).ok();
    let usable = parsed.filter(|duration| !duration.is_zero() && *duration <= MAX_DURATION);
    usable.map(Some).ok_or_else(|| {
        D::Error::custom("expected a duration such as \"250ms\" or \"10s\", at most \"24h\"")
    })
}

fn hook_timeout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let usual = Duration::from_millis(250)..=Duration::from_secs(15);
    let timeout = duration(deserializer).ok().flatten().filter(|timeout| usual.contains(timeout));
    timeout.ok_or_else(|| D::Error::custom("expected a duration from \"250ms\" to \"15s\""))
}

fn retention<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let usual = Duration::from_hours(24)..=Duration::from_hours(24 * 366 * 100);
    let parsed = humantime::parse_duration(&String::deserialize(deserializer)?).ok();
    let usable = parsed.filter(|retention| usual.contains(retention));
    usable.map(Some).ok_or_else(|| D::Error::custom("expected a duration from \"1d\" to \"100y\""))
}
