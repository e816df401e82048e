//! Puts a server into `creel.toml` with its pins, or takes one out.

use std::path::Path;

use toml_edit::{Array, InlineTable, Value};

use super::config_file::ConfigFile;
use super::install::{discard, require_no_clash, try_out, utf8};
use super::{Assignment, PackagingError, Result};
use crate::config::{Config, Home, McpServerEntry};
use crate::files::{FileError, PrivateDir};
use crate::runtime::{Loader, Manifest};
use crate::servers::{self, Pins, Server};
use crate::text;

/// Under these keys a value is text, even where it reads as a number.
const TEXT_KEYS: [&str; 5] =
    ["env.", "headers.", "oauth.client-id", "oauth.client-secret", "prefix"];

/// The edit that adds a server, or changes one.
pub struct ServerEdit<'a> {
    pub name: String,
    file: ConfigFile<'a>,
}

/// Absolute, with `~` spelt out: a path in `creel.toml` is relative to that file.
pub(super) fn absolute(path: &str) -> Result<String> {
    let in_home = (path == "~" || path.starts_with("~/")).then(std::env::home_dir).flatten();
    let path = in_home.map_or(path.into(), |home| home.join(path[1..].trim_start_matches('/')));
    let absolute =
        path.canonicalize().ok().filter(|_| path.components().any(|it| it.as_os_str() == ".."));
    let absolute =
        absolute.map_or_else(|| std::path::absolute(&path), Ok).map_err(FileError::at(&path))?;
    Ok(utf8(absolute.components().as_path())?.into())
}

/// A word of a command. Clients start Creel in another directory, so a path is made absolute.
pub fn as_argument(word: &str) -> Result<Value> {
    let is_path = word.starts_with("~/") || word.contains(['/', '.']) && Path::new(word).exists();
    Ok(if is_path { absolute(word)?.into() } else { word.into() })
}

impl<'a> ServerEdit<'a> {
    pub fn begin(config: &'a Config, name: &str) -> Result<Self> {
        if !text::is_name(name, 64, false) || config.is_name_taken(name) {
            return Err(PackagingError::ServerName(text::shorten(name.into(), 80)));
        }
        let mut file = ConfigFile::open(config);
        file.section(&["servers", name]);
        Ok(Self { name: name.into(), file })
    }

    /// The configuration without the edit.
    pub fn original(&self) -> &'a Config {
        self.file.original
    }

    pub fn set(&mut self, key: &[&str], value: impl Into<Value>) {
        self.file.set(&[&["servers", &*self.name], key].concat(), value);
    }

    fn unset(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| self.file.remove(&["servers", &self.name, key]));
    }

    /// Its credentials are not carried over to another address.
    pub fn set_url(&mut self, url: Value) {
        let old = self.file.get(&["servers", &self.name, "url"]).and_then(|it| it.as_str());
        let origin = |url: Option<&str>| url::Url::parse(url?).ok().map(|it| it.origin());
        if origin(old).is_none() || origin(old) != origin(url.as_str()) {
            self.unset(&["headers", "oauth"]);
        }
        self.unset(&["command", "grant", "env", "directory", "sandbox"]);
        self.set(&["url"], url);
    }

    /// Clients start Creel with another PATH, so the program is looked up now.
    pub fn set_command(&mut self, program: &str, arguments: Vec<Value>) -> Result<()> {
        let named = if program.starts_with('~') { absolute(program)? } else { program.into() };
        let found = servers::find_program(&named, &std::env::var("PATH").unwrap_or_default());
        let found = found.ok_or_else(|| PackagingError::NoProgram(program.into()))?;
        let mut words = Array::from_iter([utf8(&found)?]);
        words.extend(arguments);
        self.unset(&["url", "headers", "oauth"]);
        self.set(&["command"], words);
        Ok(())
    }

    pub fn grant_dir(&mut self, name: &str, path: &str, writable: bool) -> Result<()> {
        let path = absolute(path)?;
        let mut table = InlineTable::from_iter([("path", &path)]);
        table.insert("writable", true.into());
        self.set(&["grant", "dirs", name], if writable { table.into() } else { Value::from(path) });
        Ok(())
    }

    pub fn grant(&mut self, Assignment { key, value }: &Assignment) -> Result<()> {
        match (&**key, &**value, key.strip_prefix("dirs.")) {
            (_, path, Some(name)) => match path.strip_suffix(":rw") {
                Some(path) => self.grant_dir(name, path, true)?,
                None => self.grant_dir(name, path.strip_suffix(":ro").unwrap_or(path), false)?,
            },
            ("network", "true" | "on", _) => self.set(&["grant", "network"], true),
            ("network", "false" | "off", _) => self.set(&["grant", "network"], false),
            ("env", names, _) if !names.contains('=') => {
                let path = ["servers", &self.name, "grant", "env"];
                names.split(',').for_each(|name| self.file.push(&path, name.trim()));
            }
            _ => return Err(PackagingError::ServerGrant),
        }
        Ok(())
    }

    /// Sets any key of the entry. Dots lead into its tables.
    pub fn configure(&mut self, Assignment { key, value }: &Assignment) -> Result<()> {
        let value = match value.parse::<Value>() {
            _ if key == "directory" => absolute(value)?.into(),
            Ok(parsed)
                if parsed.is_inline_table() || !TEXT_KEYS.iter().any(|it| key.starts_with(it)) =>
            {
                parsed
            }
            _ => value.into(),
        };
        self.set(&key.split('.').collect::<Vec<_>>(), value);
        Ok(())
    }

    /// The server as the edit would have it. Nothing is started.
    pub fn server(&self, loader: &Loader) -> Result<Server> {
        let settings = loader.server_settings(&self.file.edited()?, &self.name);
        settings.map(Server::new).map_err(|error| PackagingError::Rejected(error.to_string()))
    }

    /// Fails if a name in `manifest` is taken.
    pub async fn require_no_clash(&self, loader: &Loader, manifest: &Manifest) -> Result<()> {
        match require_no_clash(loader, self.file.original, &self.name, manifest).await {
            Err(PackagingError::Clash { tool, other }) => {
                Err(PackagingError::ServerClash { tool, other, server: self.name.clone() })
            }
            checked => checked,
        }
    }

    pub fn entry(&self) -> Result<McpServerEntry> {
        Ok(self.file.edited()?.servers.get(&self.name).cloned().unwrap_or_default())
    }

    pub fn is_unchanged(&self) -> Result<bool> {
        Ok(self.file.original.servers.get(&self.name) == Some(&self.entry()?))
    }

    /// Applies the edit, once a host has been seen to start with it.
    pub async fn commit(mut self, loader: &Loader, home: &Home, pins: &Pins) -> Result<()> {
        let bytes = pins.to_bytes();
        self.set(&["sha256"], text::digest(&bytes));
        let edited = self.file.edited()?;
        let [old, new] = [self.file.original, &edited].map(|config| Pins::path(config, &self.name));
        if let Some((folder, file)) =
            new.as_ref().and_then(|it| it.parent().zip(it.file_name()?.to_str()))
        {
            PrivateDir::create(folder)?.write(file, &bytes)?;
        }
        let saved = try_out(loader, edited, &self.name).await.and_then(|()| self.file.save(home));
        match saved {
            Err(PackagingError::Raced(_)) => {}
            _ if old == new => {}
            Ok(()) => discard(old),
            Err(_) => discard(new),
        }
        saved
    }
}
