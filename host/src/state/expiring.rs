//! Small records that expire, each under a digest. Three operations serve every kind, wherever it
//! is kept.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Shared, StoreError};
use crate::files::{self, FileError, Format, PrivateDir};

pub trait Expiring: Format + Clone + PartialEq {
    /// Its name in the shared store, whose own version covers its format there.
    const KIND: &str;

    /// Past this many in memory, the one that would expire first goes.
    const MAX_IN_MEMORY: usize = usize::MAX;

    /// If not, a new one is refused instead.
    const MAY_BE_FORGOTTEN: bool = true;

    fn expires(&self) -> Timestamp;

    fn holds(&self) -> bool {
        self.expires() > Timestamp::now()
    }
}

pub enum ExpiringStore<T> {
    /// For this process alone.
    Memory(Mutex<HashMap<String, T>>),
    /// For every process of this home: a directory, with a file for each.
    Files(PathBuf),
    Shared(Arc<Shared>),
}

impl<T: Expiring> ExpiringStore<T> {
    /// In the shared store if there is one, or else as `embedded`.
    pub(super) fn new(shared: Option<&Arc<Shared>>, embedded: Self) -> Self {
        shared.cloned().map_or(embedded, Self::Shared)
    }

    pub(super) fn in_memory() -> Self {
        Self::Memory(Mutex::default())
    }

    /// Whether nothing was ever put here, as far as one `stat` can tell.
    pub(super) fn is_untouched(&self) -> bool {
        matches!(self, Self::Files(directory) if !directory.exists())
    }

    pub async fn get(&self, name: &str) -> Result<Option<T>, StoreError> {
        let found = match self {
            Self::Memory(all) => all.lock().get(name).cloned(),
            Self::Files(directory) => load(&directory.join(name))?,
            Self::Shared(shared) => shared.get(T::KIND, name).await?.and_then(|it| decode(&it)),
        };
        Ok(found.filter(T::holds))
    }

    /// The first to expire comes first.
    pub async fn all(&self) -> Result<Vec<(String, T)>, StoreError> {
        let mut all: Vec<_> = match self {
            Self::Memory(all) => all.lock().clone().into_iter().collect(),
            Self::Files(directory) => read_and_prune(directory).await?,
            Self::Shared(shared) => {
                let all = shared.all(T::KIND).await?.into_iter();
                all.filter_map(|(name, value)| Some((name, decode(&value)?))).collect()
            }
        };
        all.retain(|(_, entry)| entry.holds());
        all.sort_by_key(|(_, entry)| entry.expires());
        Ok(all)
    }

    /// Puts `new` in the place of `old`, and says whether `old` was what it found. Of all who try
    /// the same change at once, one succeeds.
    pub async fn swap(
        &self,
        name: &str,
        old: Option<&T>,
        new: Option<&T>,
    ) -> Result<bool, StoreError> {
        let is_old = |found: Option<&T>| found.filter(|entry| entry.holds()) == old;
        match self {
            Self::Memory(all) => {
                let mut all = all.lock();
                if !is_old(all.get(name)) {
                    return Ok(false);
                }
                all.remove(name);
                if let Some(new) = new {
                    make_room(&mut all)?;
                    all.insert(name.into(), new.clone());
                }
            }
            Self::Files(directory) => {
                let dir = PrivateDir::create(directory)?;
                let _lock = dir.lock_aside().await?;
                if !is_old(load(&dir.path(name))?.as_ref()) {
                    return Ok(false);
                }
                new.map_or_else(|| remove(dir.path(name)), |new| dir.save(name, new))?;
            }
            Self::Shared(shared) => {
                let (old, value) = (old.map(encode), new.map(encode));
                let new = value.as_deref().zip(new.map(T::expires));
                return shared.swap(T::KIND, name, old.as_deref(), new).await;
            }
        }
        Ok(true)
    }
}

fn encode<T: Expiring>(entry: &T) -> String {
    serde_json::to_string(entry).expect("an entry is always JSON")
}

fn decode<T: Expiring>(json: &str) -> Option<T> {
    serde_json::from_str(json).ok()
}

fn make_room<T: Expiring>(all: &mut HashMap<String, T>) -> Result<(), StoreError> {
    if all.len() >= all.capacity().min(T::MAX_IN_MEMORY) {
        let now = Timestamp::now();
        all.retain(|_, entry| entry.expires() > now);
    }
    if all.len() >= T::MAX_IN_MEMORY && !T::MAY_BE_FORGOTTEN {
        return Err(StoreError::Full);
    }
    if all.len() >= T::MAX_IN_MEMORY
        && let Some((first, _)) = all.iter().min_by_key(|(_, entry)| entry.expires())
    {
        all.remove(&first.clone());
    }
    Ok(())
}

/// It takes the lock only to delete, so that reading waits for no other process.
async fn read_and_prune<T: Expiring>(directory: &Path) -> Result<Vec<(String, T)>, FileError> {
    let entries = match directory.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(FileError::at(directory))?,
    };
    let mut all = Vec::new();
    for file in entries.iter().filter(|file| file.file_name().len() == 64) {
        if let Some(entry) = load::<T>(&file.path())?.filter(T::holds) {
            all.push((file.file_name().to_string_lossy().into_owned(), entry));
            continue;
        }
        let _lock = PrivateDir::create(directory)?.lock_aside().await?;
        if load::<T>(&file.path())?.filter(T::holds).is_none() {
            let _ = remove(file.path());
        }
    }
    Ok(all)
}

/// One that is damaged is as good as expired.
fn load<T: Expiring>(path: &Path) -> Result<Option<T>, FileError> {
    match files::load(path) {
        Err(FileError::Damaged { .. }) => Ok(None),
        loaded => loaded,
    }
}

fn remove(path: PathBuf) -> Result<(), FileError> {
    std::fs::remove_file(&path).map_err(FileError::at(path))
}
