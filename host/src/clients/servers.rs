//! The other servers in a client's file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Client, ClientFile, NAME};

/// Keys that mean nothing behind Creel, and restrict nothing in the client.
const IDLE_KEYS: [&str; 10] = [
    "alwaysAllow",
    "autoApprove",
    "description",
    "gallery",
    "name",
    "required",
    "startup_timeout_ms",
    "startup_timeout_sec",
    "timeout",
    "version",
];

/// How a client starts or reaches a server, with the variables that it names filled in.
#[derive(Default)]
pub struct OtherServer {
    pub command: Vec<String>,
    pub directory: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub timeout_seconds: Option<f64>,
}

/// The keys of all the clients together. Those in snake case are Codex's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type")]
    kind: Option<String>,
    enabled: Option<bool>,
    disabled: bool,
    command: Option<String>,
    args: Vec<Value>,
    cwd: Option<String>,
    env: Map<String, Value>,
    env_vars: Vec<String>,
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: Map<String, Value>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
    tool_timeout_sec: Option<f64>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Client {
    /// Each by its name, or why it must stay where it is.
    pub fn other_servers(self, file: &ClientFile) -> Vec<(String, Result<OtherServer, String>)> {
        let table = self.entry_path()[0];
        let others = |servers: &Value| {
            let all = servers.as_object().cloned().into_iter().flatten();
            all.filter(|(name, _)| name != NAME)
        };
        let mut all: Vec<_> =
            others(&file.get(&[table])).map(|(name, entry)| (name, read(entry))).collect();
        // Claude Code adds a server to one project unless it is told otherwise.
        for (project, settings) in file.get(&["projects"]).as_object().into_iter().flatten() {
            let cause = format!("it is only for {project}, and Creel would serve it everywhere");
            all.extend(others(&settings[table]).map(|(name, _)| (name, Err(cause.clone()))));
        }
        all
    }

    /// `None` if the file has no such server.
    pub fn other_server(
        self,
        file: &ClientFile,
        name: &str,
    ) -> Option<Result<OtherServer, String>> {
        Some(file.get(&[self.entry_path()[0], name])).filter(|it| !it.is_null()).map(read)
    }

    pub fn remove_server(self, file: &mut ClientFile, name: &str) {
        file.remove(&[self.entry_path()[0], name]);
    }
}

fn read(entry: Value) -> Result<OtherServer, String> {
    // The parser's own message could quote a secret.
    let written: Written =
        serde_json::from_value(entry).map_err(|_| "its entry is not understood")?;
    let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let mut others =
        written.others.iter().filter(|(key, value)| !is_empty(value) || *key == "enabled_tools");
    if let Some((key, _)) = others.find(|(key, _)| !IDLE_KEYS.contains(&key.as_str())) {
        return Err(format!("its `{key}` would be lost"));
    }
    if written.disabled || written.enabled == Some(false) {
        return Err("it is switched off".into());
    }
    if written
        .kind
        .as_deref()
        .is_some_and(|kind| kind != "stdio" && !kind.to_lowercase().contains("http"))
    {
        return Err("it speaks neither stdio nor Streamable HTTP".into());
    }
    let members = |map: Map<String, Value>| -> Result<BTreeMap<_, _>, String> {
        map.into_iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(key, it)| Ok((key, expand(&it)?)))
            .collect()
    };
    let optional = |text: Option<String>| text.map(|it| expand(&it.into())).transpose();
    let words = written.command.map(Value::from).into_iter().chain(written.args);
    let mut server = OtherServer {
        command: words.map(|word| expand(&word)).collect::<Result<_, _>>()?,
        directory: optional(written.cwd)?,
        variables: members(written.env)?,
        url: optional(written.url)?,
        headers: members(written.headers)?,
        timeout_seconds: written.tool_timeout_sec,
    };
    for name in written.env_vars {
        server.variables.insert(name.clone(), variable(&name)?);
    }
    let bearer = written.bearer_token_env_var.map(|name| ("Authorization".into(), name));
    for (header, name) in written.env_http_headers.into_iter().chain(bearer) {
        server.headers.insert(header, variable(&name)?);
    }
    // Cursor takes a whole command line for a command.
    if let [line] = &*server.command
        && !std::path::Path::new(line).exists()
    {
        server.command = shlex::split(line).unwrap_or_default();
    }
    if server.command.is_empty() == server.url.is_none() {
        return Err("its entry is not understood".into());
    }
    Ok(server)
}

fn variable(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|_| format!("it needs the variable {name}, which is not set here"))
}

/// Fills in `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `${userHome}`, as the clients do.
fn expand(value: &Value) -> Result<String, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let (mut expanded, mut rest) = (String::new(), text.as_str());
    while let Some((before, (name, after))) =
        rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        let name = name.strip_prefix("env:").unwrap_or(name);
        let filled = match name.split_once(":-") {
            Some((name, default)) => variable(name).unwrap_or_else(|_| default.into()),
            None if name == "userHome" => {
                std::env::home_dir().unwrap_or_default().display().to_string()
            }
            None if name.contains(':') || name.starts_with("workspace") => {
                return Err(format!("only the client can fill in its `${{{name}}}`"));
            }
            None => variable(name)?,
        };
        expanded.extend([before, &filled]);
        rest = after;
    }
    Ok(expanded + rest)
}
