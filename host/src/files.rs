//! The host's own files: private directories, atomic writes and versioned JSON.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, Permissions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("Cannot use {path}: {source}. Check {}.", suspect(.source))]
    Io { path: PathBuf, source: io::Error },
    #[error(
        "{path} is damaged at line {line}{field}, and was left as it is. Restore it from a backup, or move it aside to start afresh."
    )]
    Damaged { path: PathBuf, line: usize, field: String },
    #[error(
        "{path} has format version {found}, and this Creel reads version {known}. Upgrade Creel."
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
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
        FileError::Damaged {
            path: path.into(),
            line: error.line(),
            field: field.unwrap_or_default(),
        }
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
    const RETRY_INTERVAL: Duration = Duration::from_millis(20);
    let (file, began) = (directory.append(name)?, std::time::Instant::now());
    loop {
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) if began.elapsed() < timeout => {
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
            locked => {
                return locked
                    .map(|()| file)
                    .map_err(|it| FileError::at(directory.path(name))(it.into()));
            }
        }
    }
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
        file.lock().map_err(FileError::at(self.path(".lock")))?;
        Ok(file)
    }

    /// Replaces a file whole, or not at all.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), FileError> {
        let replace = || {
            let mut file = cap_tempfile::TempFile::new(&self.dir)?;
            #[cfg(unix)]
            file.as_file().set_permissions(cap_std::fs::PermissionsExt::from_mode(0o600))?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.replace(name)
        };
        replace().map_err(FileError::at(self.path(name)))?;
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

/// New text for a file, which need not exist.
pub struct Replacement {
    pub path: PathBuf,
    pub text: String,
    /// Whether a copy of the old file is left beside it.
    pub back_up: bool,
}

/// Replaces all of the files, or puts back those that it had replaced. Returns the backups.
pub fn replace_all(replacements: &[Replacement]) -> Result<Vec<PathBuf>, FileError> {
    let (mut backups, mut undo) = (Vec::new(), Vec::new());
    let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let replaced = replacements.iter().try_for_each(|Replacement { path, text, back_up }| {
        // A symbolic link stays one.
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        let old = read_optional(&path)?;
        if let Some(old) = old.as_ref().filter(|_| *back_up) {
            let backup = path.with_added_extension(format!("{stamp}.bak"));
            write_whole(&backup, old)?;
            undo.push((backup.clone(), None));
            backups.push(backup);
        }
        write_whole(&path, text.as_bytes())?;
        undo.push((path, old));
        Ok(())
    });
    replaced.map(|()| backups).inspect_err(|_| {
        for (path, old) in undo.iter().rev() {
            let undone = match old {
                Some(old) => write_whole(path, old),
                None => std::fs::remove_file(path).map_err(FileError::at(path)),
            };
            if let Err(error) = undone {
                tracing::error!("A file was not put back. {error}");
            }
        }
    })
}

fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let name = path.file_name().and_then(|name| name.to_str());
    let unnamed = || FileError::at(path)(io::ErrorKind::InvalidFilename.into());
    let (directory, name) = path.parent().zip(name).ok_or_else(unnamed)?;
    PrivateDir::create(directory)?.write(name, bytes)
}
