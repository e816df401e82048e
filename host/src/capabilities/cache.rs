//! What a component keeps between calls, a file for each entry in the cache directory. It needs no
//! grant. Whatever goes wrong, the entry is simply not there.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Sandbox;
use crate::contract::cache::Host;
use crate::files::PrivateDir;
use crate::text;

const MAX_VALUE_SIZE: usize = 1 << 20;
const MAX_LIFETIME: Duration = Duration::from_hours(30 * 24);

/// For one component, all its callers together.
const MAX_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 1024;

impl Sandbox {
    /// `None` outside a tool's call, in a dry run, and where others could write to the cache.
    fn entry_path(&self, key: &str) -> Option<PathBuf> {
        self.permissions.supervisor.as_ref().filter(|_| !self.permissions.is_dry_run())?;
        let home = &self.services.home;
        // Several homes may share one cache.
        let component = text::digest(format!("{:?} {}", home.config, self.grant.component));
        let directory = PrivateDir::create(&home.cache.join("entries").join(&component[..32]));
        let directory = directory.and_then(PrivateDir::require_exclusive).ok()?;
        let whose = (&self.grant.version, &self.caller, &self.turn, key);
        Some(directory.path(&text::digest(text::json(&whose))))
    }
}

impl Host for Sandbox {
    fn get(&mut self, key: String) -> Option<Vec<u8>> {
        let file = fs::read(self.entry_path(&key)?).ok()?;
        let (digest, rest) = file.split_at_checked(64)?;
        let (expiry, value) = rest.split_first_chunk()?;
        let left = u128::from_be_bytes(*expiry).checked_sub(now_ms())?;
        // Nothing is synced, so a crash can leave part of a file.
        let is_sound = left <= MAX_LIFETIME.as_millis() && digest == text::digest(rest).as_bytes();
        is_sound.then(|| value.into())
    }

    fn set(&mut self, key: String, value: Vec<u8>, lifetime_ms: u64) {
        let Some(path) = self.entry_path(&key) else { return };
        let expiry = now_ms() + MAX_LIFETIME.as_millis().min(lifetime_ms.into());
        let is_wanted = lifetime_ms > 0 && value.len() <= MAX_VALUE_SIZE;
        if !is_wanted || write(&path, &[&expiry.to_be_bytes(), &*value].concat()).is_err() {
            // The value that it was to replace is out of date.
            let _ = fs::remove_file(path);
        }
    }
}

fn now_ms() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()
}

fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let directory = path.with_file_name("");
    let mut file = tempfile::NamedTempFile::new_in(&directory)?;
    file.write_all(&[text::digest(content).as_bytes(), content].concat())?;
    // The file system's own clock is too coarse to tell which of two entries is older.
    file.as_file().set_modified(SystemTime::now())?;
    file.persist(path)?;

    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = directory.read_dir()?.flatten().filter_map(describe).collect();
    entries.sort();
    let mut bytes = 0;
    for (newer, (written, size, path)) in entries.into_iter().rev().enumerate() {
        bytes += size;
        let has_expired = written.elapsed().is_ok_and(|age| age > MAX_LIFETIME);
        if newer >= MAX_ENTRIES || bytes > MAX_BYTES || has_expired {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
