//! The `OPENCLAW_*` variables, from the process and from `.env` files.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{ConfigError, Home, dotenv, predecessor_directories};
use crate::files::{self, FileError};
use crate::secrets::{self, Secret};

const URL: &str = "OPENCLAW_GATEWAY_URL";
const TOKEN: &str = "OPENCLAW_GATEWAY_TOKEN";
const PASSWORD: &str = "OPENCLAW_GATEWAY_PASSWORD";
const DEVICE_KEY: &str = "OPENCLAW_DEVICE_PRIVATE_KEY";
const DEVICE_TOKEN: &str = "OPENCLAW_DEVICE_TOKEN";
const BEARER: &str = "OPENCLAW_HTTP_BEARER";
const CALLER_TOKEN: &str = "CREEL_TOKEN";
const REGISTRY_PASSWORD: &str = "CREEL_REGISTRY_PASSWORD";

/// Every source of variables, the strongest first.
pub struct Environment {
    layers: Vec<Layer>,
}

struct Layer {
    /// `None` is the process's own environment.
    file: Option<PathBuf>,
    /// The working directory's file, which anyone's repository may have brought.
    is_foreign: bool,
    variables: BTreeMap<String, String>,
}

/// What the environment says of the gateway.
#[derive(Clone)]
pub struct GatewayVariables {
    pub url: Option<String>,
    pub token: Option<Secret>,
    pub password: Option<Secret>,
    pub device_key: Option<Secret>,
    pub device_token: Option<Secret>,
    pub timeout: Option<Duration>,
    pub attempts: u32,
    pub back_off: Duration,
}

impl Environment {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let own = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        });
        let mut layers = vec![Layer::new(None, false, own)];
        if let Some(path) = layers[0].get("OPENCLAW_ENV_FILE").map(PathBuf::from) {
            let bytes = std::fs::read(&path).map_err(FileError::at(&path))?;
            layers.push(Layer::parse(path, false, &bytes)?);
        }
        let usual: Vec<_> =
            [home.config.clone()].into_iter().chain(predecessor_directories()).collect();
        let here = std::env::current_dir().ok().filter(|here| !usual.contains(here));
        for (directory, is_foreign) in here
            .into_iter()
            .map(|here| (here, true))
            .chain(usual.into_iter().map(|usual| (usual, false)))
        {
            let path = directory.join(".env");
            // Python users give that name to directories.
            if path.is_file()
                && let Some(bytes) = files::read_optional(&path)?
            {
                layers.push(Layer::parse(path, is_foreign, &bytes)?);
            }
        }
        secrets::hold("environment", layers.iter().flat_map(Layer::credentials));
        Ok(Self { layers })
    }

    fn find(&self, name: &str) -> Option<(&Layer, &str)> {
        self.layers.iter().find_map(|layer| Some((layer, layer.get(name)?)))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.find(name).map(|(_, value)| value)
    }

    pub fn caller_token(&self) -> Option<&str> {
        self.get(CALLER_TOKEN)
    }

    pub fn http_bearer(&self) -> Option<Secret> {
        self.get(BEARER).map(Secret::from)
    }

    /// The user name and password for a registry. They go only to the one that is named with them.
    pub fn registry_login(&self, registry: &str) -> Option<(&str, Secret)> {
        self.get("CREEL_REGISTRY").filter(|named| named.eq_ignore_ascii_case(registry))?;
        Some((self.get("CREEL_REGISTRY_USERNAME")?, self.get(REGISTRY_PASSWORD)?.into()))
    }

    fn parsed<T>(
        &self,
        name: &'static str,
        expected: String,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        let Some((layer, value)) = self.find(name) else { return Ok(None) };
        parse(value).map(Some).ok_or(ConfigError::Variable {
            name,
            origin: layer.origin(),
            expected,
        })
    }

    pub fn flag(&self, name: &'static str) -> Result<bool, ConfigError> {
        let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        };
        Ok(self.parsed(name, "1 or 0".into(), parse)?.unwrap_or(false))
    }

    pub fn number(
        &self,
        name: &'static str,
        range: RangeInclusive<u32>,
    ) -> Result<Option<u32>, ConfigError> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.parsed(name, expected, |value| {
            value.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub fn gateway(&self) -> Result<GatewayVariables, ConfigError> {
        let milliseconds = |number: u32| Duration::from_millis(number.into());
        Ok(GatewayVariables {
            url: self.get(URL).map(Into::into),
            token: self.credential(TOKEN),
            password: self.credential(PASSWORD),
            device_key: self.credential(DEVICE_KEY),
            device_token: self.credential(DEVICE_TOKEN),
            timeout: self.number("OPENCLAW_TIMEOUT_MS", 1..=3_600_000)?.map(milliseconds),
            attempts: self.number("OPENCLAW_RETRY_ATTEMPTS", 1..=10)?.unwrap_or(4),
            back_off: milliseconds(
                self.number("OPENCLAW_RETRY_BASE_MS", 100..=60_000)?.unwrap_or(1000),
            ),
        })
    }

    /// A credential goes only to the URL that it came with.
    fn credential(&self, name: &str) -> Option<Secret> {
        let target = self.find(URL);
        let belongs = |layer: &&Layer| match (layer.get(URL), target) {
            (Some(own), Some((_, url))) => own == url,
            // A foreign key must not become the device that the user's gateway pairs.
            _ if name == DEVICE_KEY && layer.is_foreign => false,
            (_, Some((source, _))) => !source.is_foreign,
            (_, None) => name == DEVICE_KEY,
        };
        let found = self.layers.iter().filter(belongs).find_map(|layer| layer.get(name));
        if let (None, Some((layer, _))) = (found, self.find(name)) {
            tracing::warn!(
                "{name} in {} is not used: a credential goes only to the {URL} that is set beside it.",
                layer.origin()
            );
        }
        found.map(Secret::from)
    }

    /// Each `.env` file that was read, and the variables that are taken from it.
    pub fn files(&self) -> impl Iterator<Item = (&Path, Vec<&str>)> {
        self.layers.iter().filter_map(|layer| {
            let wins = |name: &&str| {
                self.find(name).is_some_and(|(winner, _)| std::ptr::eq(winner, layer))
            };
            Some((
                layer.file.as_deref()?,
                layer.variables.keys().map(String::as_str).filter(wins).collect(),
            ))
        })
    }
}

impl Layer {
    fn new(
        file: Option<PathBuf>,
        is_foreign: bool,
        all: impl Iterator<Item = (String, String)>,
    ) -> Self {
        let ours = all.filter(|(name, _)| is_ours(name));
        let mut variables: BTreeMap<_, _> =
            ours.map(|(name, value)| (name, value.trim().to_owned())).collect();
        // A token that a script failed to fill in must not leave its holder the operator.
        variables.retain(|name, value| !value.is_empty() || name == CALLER_TOKEN);
        Self { file, is_foreign, variables }
    }

    fn parse(path: PathBuf, is_foreign: bool, bytes: &[u8]) -> Result<Self, ConfigError> {
        let text = String::from_utf8_lossy(bytes);
        // UTF-16 would otherwise read as a file that sets nothing.
        if text.contains('\0') && text.replace('\0', "").contains("OPENCLAW_") {
            return Err(ConfigError::Encoding(path));
        }
        let mut variables = Vec::new();
        for dotenv::Assignment { line, name, value } in dotenv::parse(&text) {
            if !is_ours(name) {
                continue;
            }
            if !may_come_from_file(name, is_foreign) {
                tracing::warn!("{} may not set {name}. Set it in the environment.", path.display());
                continue;
            }
            match value {
                Some(value) if value.contains(char::REPLACEMENT_CHARACTER) => {
                    return Err(ConfigError::Encoding(path));
                }
                Some(value) => variables.push((name.to_owned(), value.to_owned())),
                // OpenClaw has variables of its own, whose lines need not make sense here.
                None if !is_read(name) => {}
                None => {
                    let message = "expected NAME=value on one line, with any quote closed".into();
                    return Err(ConfigError::Invalid {
                        path,
                        line: Some(line),
                        key: name.into(),
                        message,
                    });
                }
            }
        }
        let layer = Self::new(Some(path), is_foreign, variables.into_iter());
        layer.warn_if_readable();
        Ok(layer)
    }

    fn warn_if_readable(&self) {
        #[cfg(unix)]
        if let Some(path) = &self.file
            && self.credentials().next().is_some()
            && path
                .metadata()
                .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o044 != 0)
        {
            tracing::warn!("Other users can read {0}. Run `chmod 600 {0}`.", path.display());
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn credentials(&self) -> impl Iterator<Item = &str> {
        [TOKEN, PASSWORD, DEVICE_KEY, DEVICE_TOKEN, BEARER, CALLER_TOKEN, REGISTRY_PASSWORD]
            .into_iter()
            .filter_map(|name| self.get(name).filter(|value| !value.is_empty()))
    }

    fn origin(&self) -> String {
        self.file.as_ref().map_or("the environment".into(), |path| path.display().to_string())
    }
}

/// Whether a variable is among those that configure Creel.
fn is_ours(name: &str) -> bool {
    name.starts_with("OPENCLAW_") || name.starts_with("CREEL_")
}

/// Windows ignores the case of a variable's name.
pub fn refuse_own_variable(name: &str) -> Result<(), String> {
    if is_ours(&name.to_ascii_uppercase()) {
        return Err(format!(
            "{name} is Creel's own, and no component gets it. Use another variable"
        ));
    }
    Ok(())
}

/// The credential in a variable that `creel.toml` names.
pub fn credential_from(name: &str) -> Result<Secret, String> {
    refuse_own_variable(name)?;
    let value = std::env::var(name)
        .map_err(|_| format!("the variable {name} is not set. Set it in Creel's environment"))?;
    Ok(Secret::from(value.trim()))
}

fn is_read(name: &str) -> bool {
    let stems = ["GATEWAY_", "DEVICE_", "HTTP", "RETRY_", "TIMEOUT_", "MOCK", "DEBUG"];
    name.strip_prefix("OPENCLAW_")
        .is_none_or(|rest| stems.iter().any(|stem| rest.starts_with(stem)))
}

/// No file chooses where files are, and a foreign one chooses neither caller nor listener.
fn may_come_from_file(name: &str, is_foreign: bool) -> bool {
    let locates = [
        "CREEL_HOME",
        "CREEL_CACHE",
        "OPENCLAW_CONTROL_HOME",
        "OPENCLAW_CLAW_HOME",
        "OPENCLAW_ENV_FILE",
    ];
    let admits = name.starts_with("CREEL_") || name.starts_with("OPENCLAW_HTTP");
    !(locates.contains(&name) || is_foreign && admits)
}
