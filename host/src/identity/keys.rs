//! The secrets by which this home recognises its callers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::files::{self, FileError, Format, PrivateDir};
use crate::secrets::{self, Secret};
use crate::text;

const FILE: &str = "keys.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Keys {
    /// Its SHA-256 is the Ed25519 seed that signs tokens.
    pub(super) token_key: Secret,
    /// The static bearer for HTTP, unless the environment gives one.
    pub http_bearer: Secret,
}

/// A server's keys, which are replaced when their file is.
pub type SharedKeys = Arc<ArcSwap<Keys>>;

impl Format for Keys {
    const VERSION: u32 = 1;
}

/// The whole file. Revocations lie beside the key, so that whatever loses them voids the tokens too.
#[derive(Serialize, Deserialize)]
struct KeysFile {
    #[serde(flatten)]
    keys: Keys,
    #[serde(default)]
    revoked: BTreeSet<String>,
}

impl Format for KeysFile {
    const VERSION: u32 = Keys::VERSION;
}

impl Keys {
    /// The ids of the tokens that the file lists as revoked.
    pub fn revoked(data: &Path) -> Result<BTreeSet<String>, FileError> {
        Ok(files::load::<KeysFile>(&data.join(FILE))?.map(|it| it.revoked).unwrap_or_default())
    }

    /// Adds to them. Without keys there is no token to revoke.
    pub fn revoke(data: &Path, ids: BTreeSet<String>) -> Result<(), FileError> {
        if ids.is_empty() {
            return Ok(());
        }
        let dir = PrivateDir::create(data)?;
        let _lock = dir.lock()?;
        let Some(mut file) = files::load::<KeysFile>(&data.join(FILE))? else { return Ok(()) };
        file.revoked.extend(ids);
        dir.save(FILE, &file)
    }

    pub fn path(data: &Path) -> PathBuf {
        data.join(FILE)
    }

    /// Loads the keys, if any were made, and has them masked from here on.
    pub fn load(data: &Path) -> Result<Option<Self>, FileError> {
        Ok(files::load::<Self>(&data.join(FILE))?.inspect(Self::hold))
    }

    pub fn load_or_create(data: &Path) -> Result<Self, FileError> {
        if let Some(keys) = Self::load(data)? {
            return Ok(keys);
        }
        let dir = PrivateDir::create(data)?;
        let _lock = dir.lock()?;
        if let Some(keys) = Self::load(data)? {
            return Ok(keys);
        }
        let keys = Self::fresh();
        dir.save(FILE, &keys)?;
        Ok(keys)
    }

    /// New keys, which are not saved.
    pub fn fresh() -> Self {
        let fresh = || Secret::from(BASE64_URL_SAFE_NO_PAD.encode(text::random::<32>()).as_str());
        let keys = Self { token_key: fresh(), http_bearer: fresh() };
        keys.hold();
        keys
    }

    /// With this, OpenClaw's plugin posts events and gets tickets.
    pub fn plugin_hooks(&self) -> Secret {
        self.derive("hooks")
    }

    /// With this, OpenClaw lists tools and presents tickets.
    pub fn plugin_connection(&self) -> Secret {
        self.derive("connection")
    }

    /// With this, a scraper reads the metrics and can do nothing else.
    pub fn metrics(&self) -> Secret {
        self.derive("metrics")
    }

    /// With this, replicas seal what a client carries between the rounds of a call.
    pub fn sealing(&self) -> Secret {
        self.derive("seal")
    }

    /// With this, replicas sign the audit log of their store.
    pub fn auditing(&self) -> Secret {
        self.derive("audit")
    }

    fn derive(&self, purpose: &str) -> Secret {
        text::digest(format!("openclaw {purpose} {}", self.token_key.expose())).as_str().into()
    }

    /// Has them masked from here on.
    pub fn hold(&self) {
        let (hooks, connection) = (self.plugin_hooks(), self.plugin_connection());
        let all = [&self.token_key, &self.http_bearer, &hooks, &connection, &self.metrics()];
        secrets::hold(&self.derive("masking").expose()[..16], all.map(Secret::expose));
    }
}
