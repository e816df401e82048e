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

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

use crate::bindings::creel::plugin::grants;
use crate::{Code, Failure, Result, streams};

/// A directory, by the name under which it is granted. Paths are relative to it.
#[derive(Clone, Copy, Debug)]
pub struct Dir<'a>(pub &'a str);

/// Something in a directory.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Entry {
    /// Its name, without the directory's.
    pub name: String,
    /// Whether it is a directory itself.
    pub is_dir: bool,
}

/// A file that is read in pieces. Each read is a call to the host, so make them large.
pub struct File {
    descriptor: Descriptor,
    size: u64,
    position: u64,
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.descriptor.read(buffer.len() as u64, self.position);
        let (bytes, _) = read.map_err(|error| io::Error::other(error.name()))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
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
    get_directories().into_iter().map(|(_, at)| at.trim_start_matches('/').into()).collect()
}

impl Dir<'_> {
    /// Reads a file.
    pub fn read(self, path: &str) -> Result<Vec<u8>> {
        self.using(path, false, |root| {
            let file = open(root, path, OpenFlags::empty(), DescriptorFlags::READ)?;
            streams::read_all(&file.read_via_stream(0)?).map_err(|_| ErrorCode::Io)
        })
    }

    /// Opens a file that may be too large to read at once.
    pub fn open(self, path: &str) -> Result<File> {
        self.using(path, false, |root| {
            let descriptor = open(root, path, OpenFlags::empty(), DescriptorFlags::READ)?;
            let status = descriptor.stat()?;
            if status.type_ == DescriptorType::Directory {
                return Err(ErrorCode::IsDirectory);
            }
            Ok(File { descriptor, size: status.size, position: 0 })
        })
    }

    /// Reads a file of UTF-8.
    pub fn read_to_string(self, path: &str) -> Result<String> {
        String::from_utf8(self.read(path)?)
            .map_err(|_| Failure::invalid(format!("`{}/{path}` is not UTF-8 text.", self.0)))
    }

    /// Whether anything has this path.
    pub fn exists(self, path: &str) -> Result<bool> {
        self.using(path, false, |root| match root.stat_at(PathFlags::SYMLINK_FOLLOW, path) {
            Err(ErrorCode::NoEntry) => Ok(false),
            found => found.map(|_| true),
        })
    }

    /// The number of bytes in a file.
    pub fn size(self, path: &str) -> Result<u64> {
        self.using(path, false, |root| Ok(root.stat_at(PathFlags::SYMLINK_FOLLOW, path)?.size))
    }

    /// Lists a directory, in the order of the names. The granted one itself is `.`.
    pub fn list(self, path: &str) -> Result<Vec<Entry>> {
        self.using(path, false, |root| {
            let directory = open(root, path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
            let (listing, mut entries) = (directory.read_directory()?, Vec::new());
            while let Some(entry) = listing.read_directory_entry()? {
                let is_dir = entry.type_ == DescriptorType::Directory;
                entries.push(Entry { name: entry.name, is_dir });
            }
            entries.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(entries)
        })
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
        self.using(path, true, |root| match root.create_directory_at(path) {
            Err(ErrorCode::Exist) => Ok(()),
            created => created,
        })
    }

    /// Moves a file or a directory, replacing any file at `to`.
    pub fn rename(self, from: &str, to: &str) -> Result<()> {
        self.using(from, true, |root| root.rename_at(from, root, to))
    }

    /// Removes a file.
    pub fn remove(self, path: &str) -> Result<()> {
        self.using(path, true, |root| root.unlink_file_at(path))
    }

    fn add(self, path: &str, flags: OpenFlags, bytes: &[u8]) -> Result<()> {
        self.using(path, true, |root| {
            let file = open(root, path, OpenFlags::CREATE | flags, DescriptorFlags::WRITE)?;
            streams::write_all(&file.append_via_stream()?, bytes).map_err(|_| ErrorCode::Io)
        })
    }

    fn using<T>(
        self,
        path: &str,
        writing: bool,
        action: impl FnOnce(&Descriptor) -> Result<T, ErrorCode>,
    ) -> Result<T> {
        let Self(name) = self;
        grants::check_dir(name, writing)?;
        let root = get_directories().into_iter().find(|(_, at)| at.strip_prefix('/') == Some(name));
        root.ok_or(ErrorCode::NoEntry).and_then(|(root, _)| action(&root)).map_err(|error| {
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

fn open(
    root: &Descriptor,
    path: &str,
    how: OpenFlags,
    rights: DescriptorFlags,
) -> Result<Descriptor, ErrorCode> {
    root.open_at(PathFlags::SYMLINK_FOLLOW, path, how, rights)
}
