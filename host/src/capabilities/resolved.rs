//! The operator's grants of origins, directories, variables and databases, checked and resolved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use http::{HeaderName, HeaderValue, Method};
use url::Url;

use super::mqtt::Broker;
use super::own_files::{self, OwnFiles};
use super::postgres::Remote;
use super::sql::Engine;
use crate::config::{self, Config, DatabaseEntry, Home, OriginEntry, StoreEntry};
use crate::contract::ConfigError;
use crate::postgres::Address;
use crate::secrets::{self, Secret};
use crate::{net, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResolvedGrants {
    pub(super) origins: Vec<Origin>,
    pub(super) broker: Option<Broker>,
    pub(super) dirs: Vec<Place>,
    /// The directories, and each link on the way to one.
    pub(super) dir_links: Vec<PathBuf>,
    pub(super) databases: Vec<Place<Engine>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    /// In its usual spelling.
    pub origin: String,
    pub read_methods: Vec<Method>,
    pub credential: Option<(HeaderName, HeaderValue)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place<At = PathBuf> {
    pub name: String,
    pub at: At,
    pub writable: bool,
}

impl ResolvedGrants {
    /// A mistake's key is under the component's `grant`. `components` lists every component's file.
    pub fn resolve(
        config: &Config,
        home: &Home,
        component: &str,
        components: impl FnOnce() -> Vec<PathBuf>,
    ) -> Result<Self, ConfigError> {
        let mut resolved = Self::default();
        let Some(entry) = config.components.get(component) else { return Ok(resolved) };
        let grant = &entry.grant;
        let at = |key: String| move |message| ConfigError { key, message };

        let mut credentials = Vec::new();
        for (index, entry) in grant.http.iter().enumerate() {
            let origin = resolved.resolve_origin(entry, &mut credentials);
            resolved.origins.push(origin.map_err(at(format!("http[{index}]")))?);
        }
        let source = format!("http credentials of {component}");
        secrets::hold(&source, credentials.iter().map(Secret::expose));

        resolved.broker = grant.mqtt.as_ref().map(|it| Broker::resolve(config, it)).transpose()?;
        let password = resolved.broker.iter().flat_map(|broker| &broker.password);
        secrets::hold(&format!("mqtt password of {component}"), password.map(Secret::expose));

        for name in &grant.env {
            check_variable(config, name).map_err(at("env".into()))?;
        }

        if !(grant.dirs.is_empty() && grant.sql.is_empty()) {
            let own = OwnFiles::locate(config, home, components());
            resolved.dirs = places("dirs", &grant.dirs, |&StoreEntry { ref path, writable }| {
                let path = locate(config, home, path, writable)?;
                own.check_dir(&path, writable).map(|()| (path, writable))
            })?;
            resolved.databases = places("sql", &grant.sql, |entry| {
                Ok((engine(config, home, &own, entry)?, entry.writable))
            })?;
            let written = grant.dirs.values().map(|entry| as_written(config, home, &entry.path));
            resolved.dir_links = own_files::with_links(written);
        }
        Ok(resolved)
    }

    fn resolve_origin(
        &self,
        entry: &OriginEntry,
        credentials: &mut Vec<Secret>,
    ) -> Result<Origin, String> {
        let origin = parse_origin(&entry.origin)?;
        if self.origins.iter().any(|earlier| earlier.origin == origin) {
            return Err(format!("{origin} is listed twice. Keep one entry"));
        }
        let method = |name: &String| name.to_ascii_uppercase().parse::<Method>();
        let read_methods = entry.read_methods.iter().map(method).collect::<Result<_, _>>();
        let read_methods =
            read_methods.map_err(|_| "`read-methods` lists methods, such as POST")?;
        let Some(secret) = credential_of(entry)? else {
            return Ok(Origin { origin, read_methods, credential: None });
        };
        let header = entry.header.as_deref().unwrap_or("authorization");
        let header = header.parse().map_err(|_| "`header` is not the name of a header")?;
        let value = [entry.prefix.as_deref().unwrap_or(""), secret.expose()].concat();
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| "the credential or its `prefix` holds a character that no header can")?;
        value.set_sensitive(true);
        // A server may echo the token without a scheme that was written into the value.
        credentials.extend(secret.expose().split_once(' ').map(|(_, token)| token.into()));
        credentials.push(secret);
        Ok(Origin { origin, read_methods, credential: Some((header, value)) })
    }
}

fn parse_origin(text: &str) -> Result<String, String> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())
            && !text.contains('*')
    };
    let url = Url::parse(text).ok().filter(is_origin).ok_or(
        "expected an origin such as \"https://api.example.com\", with no path, wildcard or password",
    )?;
    if url.scheme() == "http" && !url.host_str().is_some_and(net::is_loopback) {
        return Err("plain HTTP is allowed on loopback alone. Use https://".into());
    }
    Ok(url.origin().ascii_serialization())
}

fn credential_of(entry: &OriginEntry) -> Result<Option<Secret>, String> {
    match (&entry.value, &entry.value_env) {
        (None, None) if entry.header.is_none() && entry.prefix.is_none() => Ok(None),
        (value, variable) => credential("value", value.as_ref(), variable.as_deref()).map(Some),
    }
}

/// A credential that is written under `key`, or in the variable that is named under `key-env`.
pub(super) fn credential(
    key: &str,
    value: Option<&Secret>,
    variable: Option<&str>,
) -> Result<Secret, String> {
    let secret = match (value, variable) {
        (Some(value), None) => Secret::from(value.expose().trim()),
        (None, Some(name)) => config::credential_from(name)?,
        _ => return Err(format!("a credential needs either `{key}` or `{key}-env`")),
    };
    secrets::require_maskable(secret.expose())?;
    Ok(secret)
}

fn check_variable(config: &Config, name: &str) -> Result<(), String> {
    if !text::is_name(name, 256, true) {
        return Err("expected the exact names of variables".into());
    }
    config::refuse_own_variable(name)?;
    let grants = || config.components.values().map(|entry| &entry.grant);
    let in_headers = grants().flat_map(|grant| &grant.http).map(|entry| &entry.value_env);
    let passwords = grants().flat_map(|grant| grant.sql.values()).map(|entry| &entry.password_env);
    let of_store = config.store.iter().map(|entry| &entry.password_env);
    let of_brokers = grants().flat_map(|grant| &grant.mqtt).map(|entry| &entry.password_env);
    let mut held = in_headers.chain(passwords).chain(of_store).chain(of_brokers).flatten();
    if held.any(|it| it.eq_ignore_ascii_case(name)) {
        return Err(format!(
            "{name} holds a credential that Creel adds to requests, and no component sees it. Remove it here"
        ));
    }
    Ok(())
}

fn as_written(config: &Config, home: &Home, path: &str) -> PathBuf {
    path.strip_prefix("data:").map_or_else(|| config.resolve(path), |name| home.data.join(name))
}

fn places<Entry, At>(
    key: &str,
    entries: &BTreeMap<String, Entry>,
    locate: impl Fn(&Entry) -> Result<(At, bool), String>,
) -> Result<Vec<Place<At>>, ConfigError> {
    let resolve = |name: &String, entry| {
        if !text::is_name(name, 64, false) {
            return Err("a name is up to 64 letters, digits, `_` and `-`".into());
        }
        locate(entry).map(|(at, writable)| Place { name: name.clone(), at, writable })
    };
    entries
        .iter()
        .map(|(name, entry)| {
            resolve(name, entry)
                .map_err(|message| ConfigError { key: format!("{key}.{name}"), message })
        })
        .collect()
}

/// Absolute, with no symbolic link in it.
fn locate(config: &Config, home: &Home, path: &str, writable: bool) -> Result<PathBuf, String> {
    let path = as_written(config, home, path);
    // What is writable is created when it is first used.
    let real = if writable { own_files::real(&path) } else { path.canonicalize() };
    real.map_err(|error| {
        format!(
            "cannot use {}: {error}. Correct the path, which is relative to creel.toml",
            path.display()
        )
    })
}

fn engine(
    config: &Config,
    home: &Home,
    own: &OwnFiles,
    entry: &DatabaseEntry,
) -> Result<Engine, String> {
    if let Some(server) = entry.server() {
        let address = Address::resolve(&server, |file| config.resolve(file))?;
        return Ok(Engine::Postgres(Remote::new(address)));
    }
    let path =
        entry.path.as_deref().filter(|it| !it.contains("://") && entry.password_env.is_none());
    let path = path.ok_or("expected the `path` of a SQLite file, or a postgres:// `url`")?;
    let path = locate(config, home, path, entry.writable)?;
    own.check_database(&path, entry.writable).map(|()| Engine::Sqlite(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        assert_eq!(parse_origin("HTTPS://Api.test:443/").unwrap(), "https://api.test");
        for text in ["*", "https://*.test", "https://a.test/v1", "https://u:p@a.test", "ftp://a"] {
            assert!(parse_origin(text).unwrap_err().contains("expected an origin"), "{text}");
        }
    }

    #[test]
    fn plain_http_stays_on_loopback() {
        for text in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1"] {
            assert_eq!(parse_origin(text).unwrap(), text);
        }
        for text in ["http://a.test", "http://localhost.test", "http://192.0.2.1"] {
            assert!(parse_origin(text).unwrap_err().contains("loopback"), "{text}");
        }
    }
}
