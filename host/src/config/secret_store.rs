//! Secrets that the operator stores by name, and the way in which `creel.toml` refers to one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::Home;
use crate::files::{self, FileError, Format, PrivateDir};
use crate::secrets::{self, Secret};
use crate::text;

pub const SECRETS_FILE: &str = "secrets.json";

/// Room for a certificate or a long token.
pub const MAX_SECRET_LEN: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("That cannot name a secret. Use up to 128 letters, digits, `_`, `-` and `.`.")]
    Name,
    #[error("The secret was not stored: {0}.")]
    Value(String),
}

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    secrets: BTreeMap<String, Secret>,
}

impl Format for Stored {
    const VERSION: u32 = 1;
}

/// Each use reads the file anew, and has all that it holds masked for as long as the process runs.
#[derive(Clone, Debug)]
pub struct SecretStore {
    directory: PathBuf,
}

impl SecretStore {
    pub fn new(home: &Home) -> Self {
        Self { directory: home.data.clone() }
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(SECRETS_FILE)
    }

    pub fn check_name(name: &str) -> Result<(), SecretError> {
        text::is_name(name, 128, true).then_some(()).ok_or(SecretError::Name)
    }

    pub fn names(&self) -> Result<Vec<String>, FileError> {
        Ok(self.load()?.secrets.into_keys().collect())
    }

    pub fn get(&self, name: &str) -> Result<Option<Secret>, FileError> {
        Ok(self.load()?.secrets.remove(name))
    }

    /// Stores a value without the white space around it, in place of any other of that name.
    pub fn set(&self, name: &str, value: &Secret) -> Result<(), SecretError> {
        Self::check_name(name)?;
        let value = value.expose().trim_start_matches('\u{feff}').trim();
        secrets::require_maskable(value).map_err(SecretError::Value)?;
        if value.len() > MAX_SECRET_LEN {
            return Err(SecretError::Value(format!("it is over {MAX_SECRET_LEN} bytes")));
        }
        secrets::hold_with_token(value);
        self.change(|all| all.insert(name.into(), value.into()))?;
        Ok(())
    }

    /// Whether there was one of that name.
    pub fn remove(&self, name: &str) -> Result<bool, FileError> {
        Ok(self.get(name)?.is_some() && self.change(|all| all.remove(name))?.is_some())
    }

    fn load(&self) -> Result<Stored, FileError> {
        let stored: Stored = files::load(&self.path())?.unwrap_or_default();
        stored.secrets.values().for_each(|secret| secrets::hold_with_token(secret.expose()));
        Ok(stored)
    }

    fn change<T>(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Secret>) -> T,
    ) -> Result<T, FileError> {
        let directory = PrivateDir::create(&self.directory)?;
        let _lock = directory.lock()?;
        let mut stored = self.load()?;
        let outcome = change(&mut stored.secrets);
        directory.save(SECRETS_FILE, &stored).map(|()| outcome)
    }
}

/// A credential in `creel.toml`: written out, or `{ secret = "NAME" }`.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or { secret = \"NAME\" }")]
pub enum SecretValue {
    Written(Secret),
    Stored { secret: String },
}

impl SecretValue {
    /// The credential, which is masked from here on. The error says how to provide it.
    pub fn read(&self, home: &Home) -> Result<Secret, String> {
        let name = match self {
            Self::Written(secret) => {
                let secret = secret.expose().trim();
                secrets::hold_with_token(secret);
                return Ok(secret.into());
            }
            Self::Stored { secret } => secret,
        };
        let in_message = |error: SecretError| error.to_string().trim_end_matches('.').to_owned();
        SecretStore::check_name(name).map_err(in_message)?;
        let found = SecretStore::new(home).get(name).map_err(|error| in_message(error.into()))?;
        found.ok_or_else(|| format!("there is no secret `{name}`. Run `creel secret set {name}`"))
    }
}

impl JsonSchema for SecretValue {
    fn schema_name() -> Cow<'static, str> {
        "SecretValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let name = "The name under which `creel secret set` stored it.";
        json_schema!({
            "type": ["string", "object"],
            "properties": { "secret": { "type": "string", "description": name } },
            "required": ["secret"],
            "additionalProperties": false,
        })
    }
}
