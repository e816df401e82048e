//! What a server offered when the operator looked, and how it has differed since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ServerError;
use super::connection::Connection;
use crate::config::{Config, Home};
use crate::files::{self, FileError, Format, PrivateDir};
use crate::{secrets, text};

/// Holds the pins, beside `creel.toml`.
const DIRECTORY: &str = "pins";
const CHANGES_FILE: &str = "changes.json";

/// All that is kept of a listed thing, and so all that a client is ever shown of it.
const PINNED_FIELDS: [&str; 11] = [
    "name",
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
    "execution",
    "arguments",
    "uri",
    "uriTemplate",
    "mimeType",
];

/// Of each list. A server with more resources has the first ones pinned.
const MAX_ITEMS: usize = 1000;
const MAX_PAGES: usize = 100;

/// Some servers add tools just after the handshake, and are then asked again.
const MAX_LISTINGS: usize = 3;

const METHOD_NOT_FOUND: i64 = -32601;

/// Each thing is in MCP's form.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Pins {
    pub server_version: String,
    pub is_stateless: bool,
    pub has_resources: bool,
    pub completes: bool,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
}

impl Format for Pins {
    const VERSION: u32 = 1;
}

/// A thing that is new, gone or changed.
pub struct Difference<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
}

impl Pins {
    /// Each version has a file of its own, so that the one in force is never overwritten.
    pub fn path(config: &Config, name: &str) -> Option<PathBuf> {
        let digest = config.servers.get(name)?.sha256.as_ref()?;
        let start: String = digest.chars().filter(char::is_ascii_hexdigit).take(16).collect();
        Some(config.resolve(DIRECTORY).join(format!("{name}-{start}.json")))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = json!({ "version": Self::VERSION });
        json!(self).as_object().into_iter().flatten().for_each(|(key, it)| file[key] = it.clone());
        format!("{file:#}\n").into()
    }

    pub(super) fn read(path: &Path, digest: &str) -> Result<Self, FileError> {
        let bytes = std::fs::read(path).map_err(FileError::at(path))?;
        if !text::digest(&bytes).eq_ignore_ascii_case(digest) {
            return Err(FileError::at(path)(std::io::Error::other("it is not the pinned file")));
        }
        files::parse_versioned(path, &bytes)
    }

    pub(super) async fn of(connection: &Connection) -> Result<Self, ServerError> {
        let info = connection.info();
        let offers = |capability: &str| !info["capabilities"][capability].is_null();
        let list_if = async |capability, method, key| match offers(capability) {
            true => list(connection, method, key).await,
            false => Ok(Vec::new()),
        };
        Ok(Self {
            server_version: info["serverInfo"]["version"].as_str().unwrap_or_default().into(),
            is_stateless: connection.is_stateless(),
            has_resources: offers("resources"),
            completes: offers("completions"),
            prompts: list_if("prompts", "prompts/list", "prompts").await?,
            resources: list_if("resources", "resources/list", "resources").await?,
            templates: list_if("resources", "resources/templates/list", "resourceTemplates")
                .await?,
            tools: Self::tools_of(connection).await?,
        })
    }

    pub(super) async fn tools_of(connection: &Connection) -> Result<Vec<Value>, ServerError> {
        let (mut tools, has_new) = (Vec::new(), &connection.inbox.has_new_tools);
        for _ in 0..MAX_LISTINGS {
            has_new.store(false, Ordering::Relaxed);
            tools = list(connection, "tools/list", "tools").await?;
            if !has_new.load(Ordering::Relaxed) {
                break;
            }
        }
        Ok(tools)
    }

    pub fn differences<'a>(&'a self, new: &'a Self) -> Vec<Difference<'a>> {
        [
            differences("tool", "name", &self.tools, &new.tools),
            differences("prompt", "name", &self.prompts, &new.prompts),
            differences("resource", "uri", &self.resources, &new.resources),
            differences("resource", "uriTemplate", &self.templates, &new.templates),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

fn differences<'a>(
    kind: &'static str,
    key: &str,
    old: &'a [Value],
    new: &'a [Value],
) -> Vec<Difference<'a>> {
    // Of two things with one name, the first is the one that is served.
    let by_name = |items: &'a [Value]| -> BTreeMap<&str, &Value> {
        items.iter().rev().filter_map(|item| Some((item[key].as_str()?, item))).collect()
    };
    let (old, new) = (by_name(old), by_name(new));
    let names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().collect();
    let of =
        |name| Difference { kind, name, old: old.get(name).copied(), new: new.get(name).copied() };
    names.into_iter().map(of).filter(|it| it.old != it.new).collect()
}

async fn list(connection: &Connection, method: &str, key: &str) -> Result<Vec<Value>, ServerError> {
    let (mut items, mut params) = (Vec::new(), json!({}));
    for _ in 0..MAX_PAGES {
        let page = match connection.ask(method, &params).await {
            Err(ServerError::Reported { code: Some(METHOD_NOT_FOUND), .. }) => break,
            page => page?,
        };
        let listed = page[key].as_array().into_iter().flatten();
        items.extend(listed.filter_map(pinned_part).take(MAX_ITEMS - items.len()));
        match page["nextCursor"].as_str() {
            Some(cursor) if items.len() < MAX_ITEMS => params = json!({ "cursor": cursor }),
            _ => break,
        }
    }
    Ok(items)
}

/// A server may quote its credential, as in the address of a database.
fn pinned_part(item: &Value) -> Option<Value> {
    let mut kept = item.as_object().filter(|_| item["name"].is_string())?.clone();
    kept.retain(|field, value| PINNED_FIELDS.contains(&field.as_str()) && !value.is_null());
    secrets::mask(&text::json(&kept)).parse().ok()
}

/// How a server's tools differ from the pinned ones.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Changes {
    /// The digest of the pins, if anything differs from them.
    pins: Option<String>,
    /// The pinned tools that are changed or gone, by the server's own names.
    pub changed: BTreeSet<String>,
    /// Only counted, as nobody has seen their names.
    new: usize,
}

impl Format for Changes {
    const VERSION: u32 = 1;
}

impl Changes {
    pub fn path(home: &Home, name: &str) -> PathBuf {
        super::folder(home, name).join(CHANGES_FILE)
    }

    pub fn between(pins: &Pins, tools: &[Value], digest: Option<&str>) -> Self {
        let (new, changed): (Vec<_>, Vec<_>) = differences("tool", "name", &pins.tools, tools)
            .into_iter()
            .partition(|it| it.old.is_none());
        Self {
            pins: digest.filter(|_| !new.is_empty() || !changed.is_empty()).map(String::from),
            changed: changed.into_iter().map(|it| it.name.into()).collect(),
            new: new.len(),
        }
    }

    /// Each call makes its own check, so a file that cannot be read does no harm.
    pub(super) fn read(path: &Path, digest: Option<&str>) -> Self {
        let noted = files::load::<Self>(path).ok().flatten();
        noted.filter(|it| it.pins.as_deref() == digest).unwrap_or_default()
    }

    pub(super) fn save(&self, path: &Path) -> Result<(), FileError> {
        PrivateDir::create(&path.with_file_name(""))?.save(CHANGES_FILE, self)
    }

    pub fn withheld(&self) -> usize {
        self.changed.len() + self.new
    }

    /// For the operator, if there is anything to say.
    pub fn notice(&self, server: &str) -> Option<String> {
        let changed = self.changed.iter().map(|name| format!("`{name}`"));
        let all: Vec<_> =
            changed.chain((self.new > 0).then(|| format!("{} new", self.new))).collect();
        (!all.is_empty()).then(|| {
            format!(
                "The server `{server}` has tools that are not as they were pinned, and they are withheld: {}. To see the difference, run `creel add --server {server}`.",
                all.join(", ")
            )
        })
    }
}
