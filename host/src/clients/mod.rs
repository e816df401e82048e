//! The MCP clients that start Creel on stdio, and Creel's entry in their files.

mod claude_hooks;
mod edits;
mod file;
mod servers;

use std::path::PathBuf;

pub use claude_hooks::{
    add_claude_hooks, claude_shell_prelude, has_claude_hooks, remove_claude_hooks,
};
pub use edits::{Edit, Edits};
use etcetera::BaseStrategy;
pub use file::{ClientError, ClientFile};
use serde_json::{Value, json};
pub use servers::OtherServer;

use crate::config::directory_from;

/// Creel's name among a client's servers.
const NAME: &str = "creel";

/// For a client that caps its tools.
const COMPACT: &str = "compact";

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Vscode,
}

/// How Creel is to be started. It holds no secret: those stay in Creel's home.
pub struct Launch {
    pub program: String,
    pub profile: Option<String>,
    pub mock: bool,
    /// The variables that move Creel's directories, which a client does not inherit from a shell.
    pub variables: Vec<(&'static str, String)>,
}

impl Client {
    pub const ALL: [Self; 5] =
        [Self::ClaudeCode, Self::ClaudeDesktop, Self::Codex, Self::Cursor, Self::Vscode];

    /// As `creel connect` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Vscode => "vscode",
        }
    }

    /// Where the client looks for the servers of all its user's projects.
    pub fn usual_path(self) -> Option<PathBuf> {
        let home = std::env::home_dir()?;
        // Application Support on macOS, the roaming profile on Windows.
        let application = |path: &str| {
            let native = etcetera::base_strategy::choose_native_strategy().ok()?;
            let root =
                if cfg!(target_os = "macos") { native.data_dir() } else { native.config_dir() };
            Some(root.join(path))
        };
        match self {
            Self::ClaudeCode => {
                Some(directory_from("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"))
            }
            Self::ClaudeDesktop => {
                let folder = packaged_claude_desktop().or_else(|| application("Claude"))?;
                Some(folder.join("claude_desktop_config.json"))
            }
            Self::Codex => Some(
                directory_from("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
            ),
            Self::Cursor => Some(home.join(".cursor/mcp.json")),
            Self::Vscode => application("Code/User/mcp.json"),
        }
    }

    fn entry_path(self) -> [&'static str; 2] {
        match self {
            Self::ClaudeCode | Self::ClaudeDesktop | Self::Cursor => ["mcpServers", NAME],
            Self::Codex => ["mcp_servers", NAME],
            Self::Vscode => ["servers", NAME],
        }
    }

    /// Cursor has capped its tools at 40 and at 80, and VS Code caps them at 128.
    fn caps_tools(self) -> bool {
        matches!(self, Self::Cursor | Self::Vscode)
    }

    /// Creel's entry in the client's file, or null.
    pub fn entry(self, file: &ClientFile) -> Value {
        file.get(&self.entry_path())
    }

    pub fn disconnect(self, file: &mut ClientFile) {
        // `connect` never writes an entry that is reached by URL.
        if self.entry(file).get("url").is_none() {
            file.remove(&self.entry_path());
        }
    }

    /// Adds the entry, or brings it up to date. What the user has added to it stays, and so does
    /// its profile unless another is named. Returns the profile.
    pub fn connect(
        self,
        file: &mut ClientFile,
        launch: &Launch,
    ) -> Result<Option<String>, ClientError> {
        let (path, entry) = (self.entry_path(), self.entry(file));
        if entry.get("url").is_some() {
            return Err(file.unfit(format!("its server `{NAME}` is reached by URL. Remove it")));
        }
        let usual = (entry.is_null() && self.caps_tools()).then_some(COMPACT);
        let profile = launch.profile.as_deref().or(profile_in(&entry)).or(usual);
        let mut arguments: Vec<_> = profile.into_iter().flat_map(|it| ["--profile", it]).collect();
        arguments.extend(launch.mock.then_some("--mock"));

        if matches!(self, Self::ClaudeCode | Self::Vscode) {
            file.set(&path, "type", "stdio".into())?;
        }
        file.set(&path, "command", launch.program.as_str().into())?;
        file.set(&path, "args", json!(arguments))?;
        for (name, value) in &launch.variables {
            file.set(&[&path[..], &["env"]].concat(), name, value.as_str().into())?;
        }
        Ok(profile.map(Into::into))
    }
}

/// Installed as an MSIX package, Claude Desktop reads its own copy of the roaming profile.
fn packaged_claude_desktop() -> Option<PathBuf> {
    let packages = directory_from("LOCALAPPDATA").filter(|_| cfg!(windows))?.join("Packages");
    let packages = packages.read_dir().ok()?.flatten();
    packages
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache/Roaming/Claude"))
        .find(|folder| folder.is_dir())
}

fn profile_in(entry: &Value) -> Option<&str> {
    let mut arguments = entry["args"].as_array()?.iter().filter_map(Value::as_str);
    let rest = arguments.find_map(|argument| argument.strip_prefix("--profile"))?;
    rest.strip_prefix('=').or_else(|| arguments.next())
}
