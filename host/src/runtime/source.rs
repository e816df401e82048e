//! Where a component's bytes come from.

use std::io::Read;
use std::path::PathBuf;

use bytes::Bytes;
use bytesize::ByteSize;

use super::LoadError;
use crate::config::{Config, Home, SecretStore};
use crate::files::Fingerprint;
use crate::servers::Changes;
use crate::text;

/// Several times the size of a component that carries an interpreter.
pub const MAX_FILE_SIZE: ByteSize = ByteSize::mib(256);

pub struct BuiltIn {
    name: &'static str,
    pub digest: &'static str,
    bytes: &'static [u8],
}

static BUILT_INS: &[BuiltIn] = &include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

#[derive(Clone)]
pub enum Source {
    BuiltIn(&'static BuiltIn),
    File(PathBuf),
    /// Not installed: something that an operator is looking at.
    Bytes(Bytes),
}

impl Source {
    pub fn of(config: &Config, component: &str) -> Result<Self, LoadError> {
        let source = config.components.get(component).and_then(|entry| entry.source.as_deref());
        let built_in = match source.map(|source| source.strip_prefix("builtin:").ok_or(source)) {
            Some(Err(file)) => return Ok(Self::File(config.resolve(file))),
            Some(Ok(name)) => name,
            None => component,
        };
        let found = BUILT_INS.iter().find(|candidate| candidate.name == built_in);
        found.map(Self::BuiltIn).ok_or_else(|| LoadError::NoSuchBuiltIn(built_in.into()))
    }

    pub fn built_ins() -> impl Iterator<Item = &'static str> {
        BUILT_INS.iter().map(|built_in| built_in.name)
    }

    pub fn is_built_in(name: &str) -> bool {
        Self::built_ins().any(|built_in| built_in == name)
    }

    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::BuiltIn(_) | Self::Bytes(_) => None,
            Self::File(path) => Some(path),
        }
    }

    pub fn bytes(&self) -> Result<Bytes, LoadError> {
        let path = match self {
            Self::BuiltIn(built_in) => return Ok(built_in.bytes.into()),
            Self::Bytes(bytes) => return Ok(bytes.clone()),
            Self::File(path) => path,
        };
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_SIZE.0 + 1).read_to_end(&mut bytes));
        if read.map_err(|error| LoadError::Unreadable(path.clone(), error))? as u64
            > MAX_FILE_SIZE.0
        {
            return Err(LoadError::TooLarge(path.clone(), MAX_FILE_SIZE));
        }
        Ok(bytes.into())
    }

    /// The bytes that `digest` was taken of, whatever has happened to the file since.
    pub(super) fn bytes_with(&self, digest: &str) -> Result<Bytes, LoadError> {
        Some(self.bytes()?).filter(|bytes| text::digest(bytes) == digest).ok_or(LoadError::Changed)
    }
}

/// The files on which a configuration depends, and how each stands before it is read.
pub fn watched_files(config: &Config, home: &Home) -> Vec<(PathBuf, Option<Fingerprint>)> {
    let enabled = config.components.keys().filter(|name| config.is_enabled(name));
    let files = enabled.filter_map(|name| Source::of(config, name).ok()?.file().cloned());
    let files = files.chain([SecretStore::new(home).path()]);
    let files = files.chain(config.servers.keys().map(|name| Changes::path(home, name)));
    let own = (config.path.clone(), config.fingerprint.clone());
    files.map(|file| (file.clone(), Fingerprint::of(&file))).chain([own]).collect()
}
