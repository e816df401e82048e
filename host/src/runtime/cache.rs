//! Compiled code and what components said of themselves, by digest. Whatever is missing or
//! damaged here is made again.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::source::Source;
use super::{LoadError, signature};
use crate::config::Publisher;
use crate::files::{self, Fingerprint, PrivateDir};
use crate::text;

/// Past this, the oldest entries go.
const MAX_BYTES: u64 = 1 << 30;

/// A file this young could change again without its timestamps showing it.
const TIMESTAMP_GRAIN: Duration = Duration::from_secs(2);

/// Leaves a hook the time to compile a built-in itself, if the process before it has been stopped.
const COMPILER_TIMEOUT: Duration = Duration::from_secs(10);

static COPIES_CODE: AtomicBool = AtomicBool::new(false);

/// Has this process hold its code in memory, where no change to the cache can reach it. Mapping the
/// files instead makes for a quicker launch.
pub fn copy_cached_code() {
    COPIES_CODE.store(true, Ordering::Relaxed);
}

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
        let path = self.0.as_ref()?.path(&format!("{digest}.cwasm"));
        let written: String = self.get(&format!("code of {digest}"))?;
        if COPIES_CODE.load(Ordering::Relaxed) {
            let bytes = std::fs::read(path).ok().filter(|it| text::digest(it) == written)?;
            // SAFETY: these are the bytes that `serialize` produced.
            return unsafe { Component::deserialize(engine, bytes) }.ok();
        }
        self.digest_of_file(&path, || std::fs::read(&path)).ok().filter(|now| *now == written)?;
        // SAFETY: only this user can write to the directory, the file is as `serialize` produced
        // it, and Creel replaces files whole and never changes one in place.
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }

    pub fn keep_code(&self, digest: &str, code: &Component) {
        if let Ok(bytes) = code.serialize() {
            let (name, written) = (format!("{digest}.cwasm"), text::digest(&bytes));
            let Some(path) = self.write(&name, &bytes) else { return };
            self.put(&format!("code of {digest}"), &written);
            // Nothing rewrites this file, so the next launch need not read it, however soon it comes.
            self.put(&digest_key(&path), &(Fingerprint::of(&path), written));
            self.prune();
        }
    }

    /// Waits for any other process that is compiling this, unless that takes too long.
    pub fn turn_to_compile(&self, digest: &str) -> Option<File> {
        let file = self.0.as_ref()?.append(&format!("{digest}.lock")).ok()?;
        files::lock_within(&file, COMPILER_TIMEOUT).ok()?.then_some(file)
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
        match source {
            Source::BuiltIn(built_in) => Ok(built_in.digest.into()),
            Source::Bytes(bytes) => Ok(text::digest(bytes)),
            Source::File(path) => self.digest_of_file(path, || source.bytes()),
        }
    }

    fn digest_of_file<B: AsRef<[u8]>, E>(
        &self,
        path: &Path,
        read: impl FnOnce() -> Result<B, E>,
    ) -> Result<String, E> {
        let key = digest_key(path);
        let now = Fingerprint::of(path);
        if let Some((_, digest)) =
            self.get::<(Fingerprint, String)>(&key).filter(|(then, _)| Some(then) == now.as_ref())
        {
            return Ok(digest);
        }
        let digest = text::digest(read()?);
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

    fn write(&self, name: &str, bytes: &[u8]) -> Option<PathBuf> {
        let dir = self.0.as_ref()?;
        let warn = |error: &_| tracing::warn!("The cache was not updated. {error}");
        dir.write(name, bytes).inspect_err(warn).ok().map(|()| dir.path(name))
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

fn digest_key(path: &Path) -> String {
    format!("digest of {}", path.display())
}
