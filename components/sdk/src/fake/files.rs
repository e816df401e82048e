//! A directory of this machine, in place of one that the host grants.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use wasip2::filesystem::types::{ErrorCode, OpenFlags};

use super::FAKES;
use crate::dirs::Entry;

type Result<T> = std::result::Result<T, ErrorCode>;

pub struct Root(PathBuf);

pub struct Handle(fs::File);

fn code(error: io::Error) -> ErrorCode {
    match error.kind() {
        io::ErrorKind::NotFound => ErrorCode::NoEntry,
        io::ErrorKind::AlreadyExists => ErrorCode::Exist,
        io::ErrorKind::IsADirectory => ErrorCode::IsDirectory,
        io::ErrorKind::NotADirectory => ErrorCode::NotDirectory,
        _ => ErrorCode::Io,
    }
}

pub fn granted() -> Vec<String> {
    FAKES.with_borrow(|fakes| fakes.dirs.keys().cloned().collect())
}

impl Root {
    pub fn find(name: &str, _writing: bool) -> crate::Result<Option<Self>> {
        super::host::fake("dir", |fakes| fakes.dirs.get(name).cloned()).map(|it| Some(Self(it)))
    }

    fn at(&self, path: &str) -> Result<PathBuf> {
        let stays = |step| matches!(step, Component::Normal(_) | Component::CurDir);
        let is_inside = Path::new(path).components().all(stays);
        is_inside.then(|| self.0.join(path)).ok_or(ErrorCode::NotPermitted)
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        fs::read(self.at(path)?).map_err(code)
    }

    pub fn open(&self, path: &str) -> Result<(Handle, u64)> {
        Ok((Handle(fs::File::open(self.at(path)?).map_err(code)?), self.size(path)?))
    }

    pub fn size(&self, path: &str) -> Result<u64> {
        Ok(self.at(path)?.metadata().map_err(code)?.len())
    }

    pub fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into();
            Ok(Entry { name, is_dir: entry.file_type()?.is_dir() })
        };
        self.at(path)?.read_dir().and_then(|all| all.map(describe).collect()).map_err(code)
    }

    pub fn add(&self, path: &str, flags: OpenFlags, bytes: &[u8]) -> Result<()> {
        let mut how = fs::File::options();
        how.write(true).create(true).append(flags.is_empty());
        how.truncate(flags.contains(OpenFlags::TRUNCATE));
        how.create_new(flags.contains(OpenFlags::EXCLUSIVE));
        how.open(self.at(path)?).and_then(|mut file| file.write_all(bytes)).map_err(code)
    }

    pub fn create_dir(&self, path: &str) -> Result<()> {
        fs::create_dir(self.at(path)?).map_err(code)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(self.at(from)?, self.at(to)?).map_err(code)
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        fs::remove_file(self.at(path)?).map_err(code)
    }
}

impl Handle {
    pub fn read_at(&mut self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        self.0.seek(SeekFrom::Start(position))?;
        self.0.read(buffer)
    }
}
