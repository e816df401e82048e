//! A component's file, read once, so that what is shown is what is installed.

use std::path::Path;

use bytes::Bytes;
use bytesize::ByteSize;

use super::{PackagingError, Result};
use crate::config::{ComponentEntry, Limits, Publisher};
use crate::files::FileError;
use crate::runtime::outline::Outline;
use crate::runtime::{Component, LoadError, Loader, Source, signature};
use crate::text;

/// Room for any interpreter to start, before it is known what this one needs.
const MEMORY_TO_EXAMINE: ByteSize = ByteSize::mib(256);

const ROLES: [&str; 8] = [
    "tools",
    "policy",
    "prompts",
    "resources",
    "completion",
    "memory-hooks",
    "skills",
    "subscriber",
];

pub struct Artifact {
    pub bytes: Bytes,
    pub digest: String,
    pub signer: Option<Publisher>,
    pub roles: Vec<&'static str>,
    pub(super) imports: Vec<String>,
    pub(super) exports: Vec<String>,
    is_development_build: bool,
}

impl Artifact {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(read(path)?)
    }

    /// Leaves out any signature, which need not hold.
    pub fn read_unsigned(path: &Path) -> Result<Self> {
        let bytes = read(path)?;
        Self::new(bytes.slice_ref(signature::strip(&bytes)))
    }

    /// Refuses what is not a whole component, or has a signature that does not hold.
    pub(super) fn new(bytes: Bytes) -> Result<Self> {
        let signer = signature::signer(&bytes)?;
        let Outline { imports, exports, is_development_build, .. } = Outline::read(&bytes)?;
        let mut roles = ROLES.to_vec();
        roles.retain(|role| {
            exports.iter().any(|it| it.starts_with(&format!("creel:plugin/{role}@")))
        });
        let digest = text::digest(&bytes);
        Ok(Self { bytes, digest, signer, roles, imports, exports, is_development_build })
    }

    pub fn require_release(self) -> Result<Self> {
        if self.is_development_build { Err(PackagingError::DevelopmentBuild) } else { Ok(self) }
    }

    /// Compiles it into the cache, and has it describe itself with nothing granted. The manifest
    /// says if it refused the configuration.
    pub async fn describe(&self, loader: &Loader, config: toml::Table) -> Result<Component> {
        let limits = Limits { memory: MEMORY_TO_EXAMINE, ..Limits::default() };
        let entry = ComponentEntry { config, limits, ..ComponentEntry::default() };
        let component = match loader.examine(self.bytes.clone(), entry).await {
            Err(LoadError::Config(mistake)) => return Err(PackagingError::needs(&mistake)),
            loaded => loaded?,
        };
        super::request::require_reviewable(&component.manifest)?;
        Ok(component)
    }

    /// The same, for a configuration that it must accept.
    pub async fn examine(&self, loader: &Loader, config: toml::Table) -> Result<Component> {
        let component = self.describe(loader, config).await?;
        match &component.manifest.mistake {
            Some(mistake) => Err(PackagingError::needs(mistake)),
            None => Ok(component),
        }
    }
}

fn read(path: &Path) -> Result<Bytes> {
    if path.is_dir() {
        return Err(PackagingError::Directory(path.into()));
    }
    Source::File(path.into()).bytes().map_err(|error| match error {
        LoadError::Unreadable(path, error) => FileError::at(path)(error).into(),
        other => other.into(),
    })
}
