//! Files in the directories that the operator grants. Ask for each with
//! [`Capability::Dir`](crate::Capability::Dir).
//!
//! ```no_run
//! use creel_sdk::dirs::Dir;
//!
//! let text = Dir("notes").read_to_string("today.md")?;
//! Dir("out").write("copy.md", text)?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

use std::io::{self, Read, Seek, SeekFrom};

use wasip2::filesystem::types::{ErrorCode, OpenFlags};

pub use crate::entry::Entry;
#[cfg(not(target_family = "wasm"))]
use crate::fake::files::{self, Handle, Root};
#[cfg(target_family = "wasm")]
use crate::files::{self, Handle, Root};
use crate::{Code, Failure, Result};

/// A directory, by the name under which it is granted. Paths are relative to it.
#[derive(Clone, Copy, Debug)]
pub struct Dir<'a>(pub &'a str);

/// A file that is read in pieces. Each read is a call to the host, so make them large.
pub struct File {
    handle: Handle,
    size: u64,
    position: u64,
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.handle.read_at(buffer, self.position).inspect(|&read| self.position += read as u64)
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// The names of the directories that the component has. One that asks for `*` learns them here.
pub fn granted() -> Vec<String> {
    files::granted()
}

impl Dir<'_> {
    /// Reads a file.
    pub fn read(self, path: &str) -> Result<Vec<u8>> {
        self.using(path, false, |root| root.read(path))
    }

    /// Opens a file that may be too large to read at once.
    pub fn open(self, path: &str) -> Result<File> {
        let (handle, size) = self.using(path, false, |root| root.open(path))?;
        Ok(File { handle, size, position: 0 })
    }

    /// Reads a file of UTF-8.
    pub fn read_to_string(self, path: &str) -> Result<String> {
        String::from_utf8(self.read(path)?)
            .map_err(|_| Failure::invalid(format!("`{}/{path}` is not UTF-8 text.", self.0)))
    }

    /// Whether anything has this path.
    pub fn exists(self, path: &str) -> Result<bool> {
        self.using(path, false, |root| match root.size(path) {
            Err(ErrorCode::NoEntry) => Ok(false),
            found => found.map(|_| true),
        })
    }

    /// The number of bytes in a file.
    pub fn size(self, path: &str) -> Result<u64> {
        self.using(path, false, |root| root.size(path))
    }

    /// Lists a directory, in the order of the names. The granted one itself is `.`.
    pub fn list(self, path: &str) -> Result<Vec<Entry>> {
        let mut entries = self.using(path, false, |root| root.list(path))?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Creates a file, or replaces its contents.
    pub fn write(self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, OpenFlags::TRUNCATE, bytes.as_ref())
    }

    /// Creates a file, and fails with `CONFLICT` if there is one.
    pub fn create(self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, OpenFlags::EXCLUSIVE, bytes.as_ref())
    }

    /// Adds to the end of a file, and creates it if need be.
    pub fn append(self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, OpenFlags::empty(), bytes.as_ref())
    }

    /// Creates a directory, unless it is there.
    pub fn create_dir(self, path: &str) -> Result<()> {
        self.using(path, true, |root| match root.create_dir(path) {
            Err(ErrorCode::Exist) => Ok(()),
            created => created,
        })
    }

    /// Moves a file or a directory, replacing any file at `to`.
    pub fn rename(self, from: &str, to: &str) -> Result<()> {
        self.using(from, true, |root| root.rename(from, to))
    }

    /// Removes a file.
    pub fn remove(self, path: &str) -> Result<()> {
        self.using(path, true, |root| root.remove(path))
    }

    fn add(self, path: &str, flags: OpenFlags, bytes: &[u8]) -> Result<()> {
        self.using(path, true, |root| root.add(path, flags, bytes))
    }

    fn using<T>(
        self,
        path: &str,
        writing: bool,
        action: impl FnOnce(&Root) -> Result<T, ErrorCode>,
    ) -> Result<T> {
        let Self(name) = self;
        let root = Root::find(name, writing)?;
        root.ok_or(ErrorCode::NoEntry).and_then(|root| action(&root)).map_err(|error| {
            let (code, what) = match error {
                ErrorCode::NotPermitted => {
                    (Code::CapabilityDenied, "leads out of the directory that `dirs` grants")
                }
                ErrorCode::NoEntry => (Code::ParamInvalid, "does not exist"),
                ErrorCode::IsDirectory => (Code::ParamInvalid, "is a directory"),
                ErrorCode::NotDirectory => (Code::ParamInvalid, "is not a directory"),
                ErrorCode::Exist => (Code::Conflict, "exists already"),
                other => (Code::Unavailable, &*format!("cannot be used ({})", other.name())),
            };
            Failure::new(code, format!("`{path}` in `{name}` {what}."))
        })
    }
}
