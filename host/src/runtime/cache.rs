//! Compiled code and what components said of themselves, by digest. Whatever is missing or
//! damaged here is made again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::source::Source;
use super::{LoadError, signature};
use crate::config::Publisher;
use crate::files::{Fingerprint, PrivateDir};
use crate::text;

/// Past this, the oldest entries go.
const MAX_BYTES: u64 = 1 << 30;

/// A file this young could change again without its timestamps showing it.
const TIMESTAMP_GRAIN: Duration = Duration::from_secs(2);

/// `None` if the directory cannot be used, and nothing is cached.
pub struct Cache(Option<PrivateDir>);

impl Cache {
    pub fn open(root: &Path, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        let path = root.join(format!("{}-{:016x}", crate::VERSION, hasher.finish()));
        let opened = PrivateDir::create(&path).and_then(PrivateDir::require_exclusive);
        Self(
            opened
                .inspect_err(|error| tracing::warn!("Compiled code will not be cached. {error}"))
                .ok(),
        )
    }

    pub fn code(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let file = self.0.as_ref()?.path(&format!("{digest}.cwasm"));
        // SAFETY: only this user can write to the directory, and Creel puts there only what
        // `serialize` produced, replacing files whole and never changing one in place.
        unsafe { Component::deserialize_file(engine, file) }.ok()
    }

    pub fn keep_code(&self, digest: &str, code: &Component) {
        if let Ok(bytes) = code.serialize() {
            self.write(&format!("{digest}.cwasm"), &bytes);
            self.prune();
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.0.as_ref()?.path(&entry_name(key))).ok()?).ok()
    }

    pub fn put(&self, key: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_vec(value) {
            self.write(&entry_name(key), &json);
        }
    }

    /// A source's digest, without reading a file that has not changed.
    pub fn digest(&self, source: &Source) -> Result<String, LoadError> {
        let path = match source {
            Source::BuiltIn(built_in) => return Ok(built_in.digest.into()),
            Source::Bytes(bytes) => return Ok(text::digest(bytes)),
            Source::File(path) => path,
        };
        let key = format!("digest of {}", path.display());
        let now = Fingerprint::of(path);
        if let Some((_, digest)) =
            self.get::<(Fingerprint, String)>(&key).filter(|(then, _)| Some(then) == now.as_ref())
        {
            return Ok(digest);
        }
        let digest = text::digest(source.bytes()?);
        let settled = |now: &Fingerprint| {
            now.modified
                .and_then(|time| time.elapsed().ok())
                .is_some_and(|age| age > TIMESTAMP_GRAIN)
        };
        if let Some(now) = now.filter(settled) {
            self.put(&key, &(now, &digest));
        }
        Ok(digest)
    }

    /// Who signed the bytes with this digest, which are read only the first time.
    pub fn signer(&self, source: &Source, digest: &str) -> Result<Option<Publisher>, LoadError> {
        let key = format!("signer of {digest}");
        if let Some(signer) = self.get(&key) {
            return Ok(signer);
        }
        signature::signer(&source.bytes_with(digest)?).inspect(|signer| self.put(&key, signer))
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        if let Some(Err(error)) = self.0.as_ref().map(|dir| dir.write(name, bytes)) {
            tracing::warn!("The cache was not updated. {error}");
        }
    }

    fn prune(&self) {
        let Some(Ok(entries)) = self.0.as_ref().map(|dir| dir.path("").read_dir()) else { return };
        let describe = |entry: std::fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut files: Vec<_> = entries.flatten().filter_map(describe).collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > MAX_BYTES {
                let _ = std::fs::remove_file(path);
            }
        }
    }
}

fn entry_name(key: &str) -> String {
    text::digest(key) + ".json"
}
