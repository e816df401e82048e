//! A component's file, read once, so that what is shown is what is installed.

use std::path::Path;

use bytes::Bytes;
use bytesize::ByteSize;
use wasmparser::{Parser, Payload};

use super::{PackagingError, Result};
use crate::config::{ComponentEntry, Limits, Publisher};
use crate::files::FileError;
use crate::runtime::{self, Component, LoadError, Loader, Source, signature};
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
        runtime::require_component(&bytes)?;
        let (imports, exports) =
            interfaces(&bytes).map_err(|error| LoadError::Malformed(error.message().into()))?;
        let mut roles = ROLES.to_vec();
        roles.retain(|role| {
            exports.iter().any(|it| it.starts_with(&format!("creel:plugin/{role}@")))
        });
        Ok(Self { digest: text::digest(&bytes), bytes, signer, roles, imports, exports })
    }

    /// Compiles it into the cache, and has it describe itself with nothing granted.
    pub async fn examine(&self, loader: &Loader, config: toml::Table) -> Result<Component> {
        let limits = Limits { memory: MEMORY_TO_EXAMINE, ..Limits::default() };
        let entry = ComponentEntry { config, limits, ..ComponentEntry::default() };
        let component = match loader.examine(self.bytes.clone(), entry).await {
            Err(LoadError::Config(mistake)) => {
                let (key, message) = (mistake.key, mistake.message);
                let (key, message) = (text::shorten(key, 100), text::shorten(message, 300));
                return Err(PackagingError::NeedsConfig { key, message });
            }
            loaded => loaded?,
        };
        super::request::require_reviewable(&component.manifest)?;
        Ok(component)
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

/// The names that the outermost component imports and exports.
fn interfaces(bytes: &[u8]) -> wasmparser::Result<(Vec<String>, Vec<String>)> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name.into());
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name.into());
                }
            }
            _ => {}
        }
    }
    Ok((imports, exports))
}
