//! A granted directory, through `wasi:filesystem`.

use std::io;

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

use crate::bindings::creel::plugin::grants;
use crate::entry::Entry;
use crate::streams;

type Result<T> = std::result::Result<T, ErrorCode>;

pub struct Root(Descriptor);

pub struct Handle(Descriptor);

pub fn granted() -> Vec<String> {
    get_directories().into_iter().map(|(_, at)| at.trim_start_matches('/').into()).collect()
}

impl Root {
    pub fn find(name: &str, writing: bool) -> crate::Result<Option<Self>> {
        grants::check_dir(name, writing)?;
        let root = get_directories().into_iter().find(|(_, at)| at.strip_prefix('/') == Some(name));
        Ok(root.map(|(root, _)| Self(root)))
    }

    fn at(&self, path: &str, how: OpenFlags, rights: DescriptorFlags) -> Result<Descriptor> {
        self.0.open_at(PathFlags::SYMLINK_FOLLOW, path, how, rights)
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.at(path, OpenFlags::empty(), DescriptorFlags::READ)?;
        streams::read_all(&file.read_via_stream(0)?).map_err(|_| ErrorCode::Io)
    }

    pub fn open(&self, path: &str) -> Result<(Handle, u64)> {
        let descriptor = self.at(path, OpenFlags::empty(), DescriptorFlags::READ)?;
        let status = descriptor.stat()?;
        if status.type_ == DescriptorType::Directory {
            return Err(ErrorCode::IsDirectory);
        }
        Ok((Handle(descriptor), status.size))
    }

    pub fn size(&self, path: &str) -> Result<u64> {
        Ok(self.0.stat_at(PathFlags::SYMLINK_FOLLOW, path)?.size)
    }

    pub fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let directory = self.at(path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let (listing, mut entries) = (directory.read_directory()?, Vec::new());
        while let Some(entry) = listing.read_directory_entry()? {
            let is_dir = entry.type_ == DescriptorType::Directory;
            entries.push(Entry { name: entry.name, is_dir });
        }
        Ok(entries)
    }

    pub fn add(&self, path: &str, flags: OpenFlags, bytes: &[u8]) -> Result<()> {
        let file = self.at(path, OpenFlags::CREATE | flags, DescriptorFlags::WRITE)?;
        streams::write_all(&file.append_via_stream()?, bytes).map_err(|_| ErrorCode::Io)
    }

    pub fn create_dir(&self, path: &str) -> Result<()> {
        self.0.create_directory_at(path)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.0.rename_at(from, &self.0, to)
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.0.unlink_file_at(path)
    }
}

impl Handle {
    pub fn read_at(&mut self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let read = self.0.read(buffer.len() as u64, position);
        let (bytes, _) = read.map_err(|error| io::Error::other(error.name()))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}
