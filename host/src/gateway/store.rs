//! `credentials.json`: the device's identity, its tokens and the saved gateways.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::credentials::Credentials;
use super::device::DeviceKey;
use super::import;
use crate::files::{self, FileError, Fingerprint, PrivateDir};
use crate::{secrets, text};

const FILE: &str = "credentials.json";

pub fn gateway_id(url: &str) -> String {
    text::digest(url.trim())[..16].to_owned()
}

pub struct Store {
    /// `None` keeps everything in memory, for the mock.
    file: Option<PathBuf>,
    seen: Mutex<Option<Seen>>,
}

struct Seen {
    fingerprint: Option<Fingerprint>,
    credentials: Arc<Credentials>,
}

impl Store {
    pub fn on_disk(data: &std::path::Path) -> Self {
        Self { file: Some(data.join(FILE)), seen: Mutex::default() }
    }

    pub fn in_memory(credentials: Credentials) -> Self {
        let seen = Seen { fingerprint: None, credentials: Arc::new(credentials) };
        Self { file: None, seen: Mutex::new(Some(seen)) }
    }

    /// What is stored now, by this process or another. Until Creel has a file of its own, that is
    /// what openclaw-control-mcp stored.
    pub fn read(&self) -> Result<Arc<Credentials>, FileError> {
        let fingerprint = self.file.as_deref().and_then(Fingerprint::of);
        match &*self.seen.lock() {
            Some(seen) if seen.fingerprint == fingerprint => {
                return Ok(Arc::clone(&seen.credentials));
            }
            _ => {}
        }
        Ok(self.remember(fingerprint, self.load()?))
    }

    pub fn is_saved(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.exists())
    }

    fn load(&self) -> Result<Credentials, FileError> {
        match &self.file {
            Some(file) => match files::load::<Credentials>(file)? {
                // A blank key came from an import, and the user may have recovered it since.
                Some(own) if !own.device.as_ref().is_some_and(DeviceKey::is_blank) => Ok(own),
                own => import::fill_from_predecessor(own.unwrap_or_default()),
            },
            None => Ok(Credentials::clone(&*self.read()?)),
        }
    }

    fn remember(
        &self,
        fingerprint: Option<Fingerprint>,
        credentials: Credentials,
    ) -> Arc<Credentials> {
        // The mock's credentials must not take the place of the real ones.
        secrets::hold(if self.file.is_some() { FILE } else { "mock" }, credentials.secrets());
        Arc::clone(
            &self
                .seen
                .lock()
                .insert(Seen { fingerprint, credentials: Arc::new(credentials) })
                .credentials,
        )
    }

    fn directory(&self) -> Result<Option<PrivateDir>, FileError> {
        self.file.as_deref().and_then(std::path::Path::parent).map(PrivateDir::create).transpose()
    }

    /// Reads, changes and writes under one lock, so that processes do not undo each other.
    pub fn update<T, E: From<FileError>>(
        &self,
        change: impl FnOnce(&mut Credentials) -> Result<T, E>,
    ) -> Result<T, E> {
        let directory = self.directory()?;
        let _lock = directory.as_ref().map(PrivateDir::lock).transpose()?;
        let before = self.load()?;
        let mut after = before.clone();
        let result = change(&mut after)?;
        if let Some(directory) = &directory
            && (after != before || !directory.path(FILE).exists())
        {
            directory.save(FILE, &after)?;
        }
        self.remember(self.file.as_deref().and_then(Fingerprint::of), after);
        Ok(result)
    }

    /// Writes a copy beside the store, and returns its path.
    pub fn back_up(&self, credentials: &Credentials) -> Result<String, FileError> {
        let Some(directory) = self.directory()? else {
            return Ok("nowhere: the mock stores nothing".into());
        };
        let name = format!("credentials-{}.backup.json", jiff::Timestamp::now().as_millisecond());
        directory.save(&name, credentials)?;
        Ok(directory.path(&name).display().to_string())
    }
}
