//! The host's own files: private directories, atomic writes and versioned JSON.

mod replacement;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, Permissions};
pub use replacement::{Replacement, replace_all};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("Cannot use {path}: {source}. Check {}.", suspect(.source))]
    Io { path: PathBuf, source: io::Error },
    #[error(
        "{path} is damaged{place}, and was left as it is. Restore it from a backup, or move it aside to start afresh."
    )]
    Damaged { path: PathBuf, place: String },
    #[error(
        "{path} has format version {found}, and this Creel reads version {known}. Upgrade Creel."
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error(
        "Another process has held {0} for seconds, and may be stopped. Let it go on or end it, then try again."
    )]
    Held(PathBuf),
    #[error(
        "Another program keeps changing {0}, so it was left as it is. Close that, and try again."
    )]
    Changed(PathBuf),
}

/// How long to wait for a file that another process holds.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// The pauses between tries at a lock, which add up to about `timeout`.
pub fn pauses(timeout: Duration) -> impl Iterator<Item = Duration> {
    let began = Instant::now();
    let pause = move |_| Some(began.elapsed()).filter(|waited| *waited < timeout);
    (0..).map_while(pause).map(|waited| (waited / 8).clamp(MIN_PAUSE, MAX_PAUSE))
}

const MIN_PAUSE: Duration = Duration::from_micros(200);
const MAX_PAUSE: Duration = Duration::from_millis(10);

/// Says whether the file could be locked in time.
pub fn lock_within(file: &std::fs::File, timeout: Duration) -> io::Result<bool> {
    let mut pauses = pauses(timeout);
    while !try_lock(file)? {
        let Some(pause) = pauses.next() else { return Ok(false) };
        std::thread::sleep(pause);
    }
    Ok(true)
}

fn try_lock(file: &std::fs::File) -> io::Result<bool> {
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Ok(false),
        locked => Ok(locked.map(|()| true)?),
    }
}

fn suspect(error: &io::Error) -> &'static str {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    match error.kind() {
        NotFound | IsADirectory | NotADirectory => "the path",
        PermissionDenied => "its permissions",
        _ => "the path, its permissions and the free space",
    }
}

impl FileError {
    pub fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

/// A JSON file format. The file holds its `version` beside the type's own fields.
pub trait Format: Serialize + DeserializeOwned {
    const VERSION: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Reads a file that may be absent.
pub fn read_optional(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(FileError::at(path)),
    }
}

/// Replaces a file of the user's whole, or not at all. A link to it and its permissions survive.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let replace = || {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let directory = Dir::open_ambient_dir(target.with_file_name(""), ambient_authority())?;
        let mut file = cap_tempfile::TempFile::new(&directory)?;
        if let Ok(old) = target.metadata() {
            file.as_file().set_permissions(Permissions::from_std(old.permissions()))?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.replace(target.file_name().unwrap_or_default())
    };
    replace().map_err(FileError::at(path))
}

/// Parses a file's JSON. The error quotes nothing, as the file may hold secrets.
pub fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, FileError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(|error| {
        let located = serde_path_to_error::deserialize::<_, T>(
            &mut serde_json::Deserializer::from_slice(bytes),
        );
        let field = located
            .err()
            .filter(|_| error.is_data())
            .map(|located| format!(" (`{}` is missing or of the wrong type)", located.path()));
        let place = format!(" at line {}{}", error.line(), field.unwrap_or_default());
        FileError::Damaged { path: path.into(), place }
    })
}

/// Loads a versioned file that may be absent.
pub fn load<T: Format>(path: &Path) -> Result<Option<T>, FileError> {
    read_optional(path)?.map(|bytes| parse_versioned(path, &bytes)).transpose()
}

pub fn parse_versioned<T: Format>(path: &Path, bytes: &[u8]) -> Result<T, FileError> {
    let Versioned::<serde_json::Map<_, _>> { version, .. } = parse_json(path, bytes)?;
    if version > T::VERSION {
        return Err(FileError::Newer { path: path.into(), found: version, known: T::VERSION });
    }
    Ok(parse_json::<Versioned<T>>(path, bytes)?.content)
}

/// Takes a lock that another process may hold for long, without holding up the thread.
pub async fn lock_when_free(
    directory: &PrivateDir,
    name: &str,
    timeout: Duration,
) -> Result<std::fs::File, FileError> {
    let (file, path, mut pauses) = (directory.append(name)?, directory.path(name), pauses(timeout));
    while !try_lock(&file).map_err(FileError::at(&path))? {
        let held = || FileError::at(&path)(io::Error::other("another process holds it"));
        tokio::time::sleep(pauses.next().ok_or_else(held)?).await;
    }
    Ok(file)
}

/// A directory that is created for its owner alone, as is every file in it.
pub struct PrivateDir {
    dir: Dir,
    path: PathBuf,
}

impl PrivateDir {
    pub fn create(path: &Path) -> Result<Self, FileError> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let dir = builder
            .recursive(true)
            .create(path)
            .and_then(|()| Dir::open_ambient_dir(path, ambient_authority()))
            .map_err(FileError::at(path))?;
        Ok(Self { dir, path: path.into() })
    }

    /// Fails if another user could have put files here.
    pub fn require_exclusive(self) -> Result<Self, FileError> {
        #[cfg(unix)]
        {
            use cap_std::fs::MetadataExt;
            let metadata = self.dir.dir_metadata().map_err(FileError::at(&self.path))?;
            if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0
            {
                return Err(FileError::at(self.path)(io::Error::other(
                    "other users can write to it",
                )));
            }
        }
        Ok(self)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn open(&self, name: &str) -> Result<std::fs::File, FileError> {
        self.open_with(name, OpenOptions::new().read(true))
    }

    /// Opens a file for appending, and creates it if need be.
    pub fn append(&self, name: &str) -> Result<std::fs::File, FileError> {
        self.open_with(name, OpenOptions::new().read(true).append(true).create(true))
    }

    /// Opens a file that exists, for changes in place.
    pub fn open_for_update(&self, name: &str) -> Result<std::fs::File, FileError> {
        self.open_with(name, OpenOptions::new().read(true).write(true))
    }

    fn open_with(&self, name: &str, options: &mut OpenOptions) -> Result<std::fs::File, FileError> {
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(options, 0o600);
        let file = self.dir.open_with(name, options).map_err(FileError::at(self.path(name)))?;
        Ok(file.into_std())
    }

    /// Keeps other processes out of this directory's files until the result is dropped.
    pub fn lock(&self) -> Result<std::fs::File, FileError> {
        let file = self.append(".lock")?;
        let path = self.path(".lock");
        let is_locked = lock_within(&file, LOCK_TIMEOUT).map_err(FileError::at(&path))?;
        is_locked.then_some(file).ok_or(FileError::Held(path))
    }

    /// The same, while the thread goes on with other calls.
    pub async fn lock_aside(&self) -> Result<std::fs::File, FileError> {
        let (file, mut pauses) = (self.append(".lock")?, pauses(LOCK_TIMEOUT));
        while !try_lock(&file).map_err(FileError::at(self.path(".lock")))? {
            let pause = pauses.next().ok_or_else(|| FileError::Held(self.path(".lock")))?;
            tokio::time::sleep(pause).await;
        }
        Ok(file)
    }

    /// Replaces a file whole, or not at all.
    pub fn write(&self, name: &str, mut bytes: &[u8]) -> Result<(), FileError> {
        self.write_from(name, &mut bytes, || Ok(()))
    }

    /// The same, unless `last_check` fails, which runs once only the renaming is left to do.
    pub fn write_from(
        &self,
        name: &str,
        content: &mut impl io::Read,
        last_check: impl FnOnce() -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let mut fill = || {
            let mut file = cap_tempfile::TempFile::new(&self.dir)?;
            #[cfg(unix)]
            file.as_file().set_permissions(cap_std::fs::PermissionsExt::from_mode(0o600))?;
            io::copy(content, &mut file)?;
            file.as_file().sync_all().map(|()| file)
        };
        let file = fill().map_err(FileError::at(self.path(name)))?;
        last_check()?;
        file.replace(name).map_err(FileError::at(self.path(name)))?;
        self.sync()
    }

    pub fn save<T: Format>(&self, name: &str, content: &T) -> Result<(), FileError> {
        let json = serde_json::to_vec_pretty(&Versioned { version: T::VERSION, content });
        self.write(name, &json.map_err(|error| FileError::at(self.path(name))(error.into()))?)
    }

    /// Makes the directory's entries survive a crash.
    pub fn sync(&self) -> Result<(), FileError> {
        if cfg!(unix) {
            self.open(".")?.sync_all().map_err(FileError::at(&self.path))?;
        }
        Ok(())
    }
}

/// Changes whenever a file's content may have, following symbolic links.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    size: u64,
    pub modified: Option<SystemTime>,
    /// Device, inode and change time, which no program can set back.
    #[cfg(unix)]
    node: (u64, u64, i64, i64),
}

impl Fingerprint {
    pub fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = std::fs::metadata(path).ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            node: (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    pub fn inode(&self) -> Option<u64> {
        #[cfg(unix)]
        return Some(self.node.1);
        #[cfg(not(unix))]
        None
    }

    /// When its content, its name or its attributes last changed.
    fn changed(&self) -> Option<SystemTime> {
        #[cfg(unix)]
        return SystemTime::UNIX_EPOCH.checked_add(Duration::new(
            self.node.2.try_into().ok()?,
            self.node.3.try_into().ok()?,
        ));
        #[cfg(not(unix))]
        self.modified
    }

    pub fn age(&self) -> Duration {
        self.changed().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }
}

/// Notices that an open file was deleted, or that another has taken its name.
pub struct Opened {
    path: PathBuf,
    inode: Option<u64>,
    looked_at: Instant,
}

impl Opened {
    /// A look costs a twentieth of a call, so a busy host does not take one for each.
    const INTERVAL: Duration = Duration::from_millis(10);

    pub fn at(path: PathBuf) -> Self {
        let inode = Fingerprint::of(&path).and_then(|it| it.inode());
        Self { path, inode, looked_at: Instant::now() }
    }

    /// Whether the name still leads to this file, and its size is one that `is_right` expects.
    pub fn is_in_place(&mut self, is_right: impl FnOnce(u64) -> bool) -> bool {
        self.looked_at.elapsed() < Self::INTERVAL || self.is_in_place_now(is_right)
    }

    pub fn is_in_place_now(&mut self, is_right: impl FnOnce(u64) -> bool) -> bool {
        self.looked_at = Instant::now();
        Fingerprint::of(&self.path).is_some_and(|it| it.inode() == self.inode && is_right(it.size))
    }
}
