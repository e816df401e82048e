//! What a component's file shows without being compiled, and so why one cannot run here.

use std::ops::Range;

use bytes::Bytes;
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

use super::{Cache, LoadError, Source};
use crate::text;

/// The custom section in which an interpreter finds its program. Only custom sections follow it.
pub const ATTACHMENT: &str = "creel-attachment";

/// The empty custom section that marks what `creel dev` made.
pub const DEVELOPMENT: &str = "creel-development";

/// How the components of other hosts are known, by what they export.
const OTHER_HOSTS: [(&str, &str); 3] = [
    ("wasi:cli/run", "a command-line program"),
    ("wasi:http/", "an HTTP handler"),
    ("act:", "an ACT component"),
];

#[derive(Default)]
pub struct Outline {
    /// Those of the outermost component.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// Where its code ends, and where its attachment lies.
    pub attachment: Option<(usize, Range<usize>)>,
    pub is_development_build: bool,
}

impl Outline {
    /// Refuses whatever is not a whole component for Creel.
    pub fn read(bytes: &[u8]) -> Result<Self, LoadError> {
        match bytes.strip_prefix(b"\0asm") {
            None => return Err(LoadError::NotWasm),
            Some([1, 0, 0, 0, ..]) => return Err(LoadError::CoreModule),
            Some(_) => {}
        }
        let outline = Self::parse(bytes).map_err(|it| LoadError::Malformed(it.message().into()))?;
        if !outline.exports.iter().any(|name| name.starts_with("creel:plugin/")) {
            return Err(LoadError::OtherHost(outline.kind()));
        }
        let is_newer = |name: &&String| {
            let version = name.strip_prefix("wasi:").and_then(|it| it.split_once('@'));
            version.is_some_and(|(_, version)| !version.starts_with("0.2.") && version > "0.2")
        };
        match outline.imports.iter().find(is_newer) {
            Some(name) => Err(LoadError::NewerWasi(text::shorten(name.clone(), 100))),
            None => Ok(outline),
        }
    }

    fn parse(bytes: &[u8]) -> wasmparser::Result<Self> {
        let (mut outline, mut depth, mut last_end) = (Self::default(), 0, 0);
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload?;
            let end = payload.as_section().filter(|_| depth == 1).map(|(_, range)| range.end);
            if end.is_some() && !matches!(payload, Payload::CustomSection(_)) {
                outline.attachment = None;
            }
            match payload {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                _ if depth != 1 => {}
                Payload::ComponentImportSection(section) => {
                    for import in section {
                        outline.imports.push(import?.name.name.into());
                    }
                }
                Payload::ComponentExportSection(section) => {
                    for export in section {
                        outline.exports.push(export?.name.name.into());
                    }
                }
                Payload::CustomSection(it) if it.name() == ATTACHMENT => {
                    outline.attachment = Some((last_end, it.data_offset()..it.range().end));
                }
                Payload::CustomSection(it) if it.name() == DEVELOPMENT => {
                    outline.is_development_build = true;
                }
                _ => {}
            }
            last_end = end.unwrap_or(last_end);
        }
        Ok(outline)
    }

    fn kind(&self) -> String {
        let known = OTHER_HOSTS.iter().find_map(|(start, kind)| {
            Some((*kind, self.exports.iter().find(|name| name.starts_with(start))?))
        });
        match known.or(self.exports.first().map(|name| ("a component", name))) {
            Some((kind, name)) => {
                format!("{kind} that exports `{}`", text::shorten(name.clone(), 100))
            }
            None => "a component that exports nothing".into(),
        }
    }
}

pub fn add_section(component: &mut Vec<u8>, name: &'static str, content: &[u8]) {
    let size = 1 + name.len() + content.len();
    // A custom section, with its size in five bytes of LEB128.
    component.push(0);
    component.extend((0..5).map(|at| (size >> (7 * at)) as u8 & 0x7f | u8::from(at < 4) << 7));
    component.push(name.len() as u8);
    component.extend(name.bytes().chain(content.iter().copied()));
}

/// A component's file, taken apart.
pub(super) struct Parts {
    /// What is compiled. Components with one interpreter have the same.
    pub code: Source,
    pub code_digest: String,
    pub attachment: Bytes,
    pub is_development_build: bool,
}

impl Parts {
    /// A file that is all code is read only the first time.
    pub fn of(source: Source, digest: &str, cache: &Cache) -> Result<Self, LoadError> {
        let key = format!("{digest} is all code");
        let is_known = matches!(source, Source::BuiltIn(_)) || cache.get(&key) == Some(true);
        let (code_digest, attachment) = (digest.into(), Bytes::new());
        let mut parts = Self { code: source, code_digest, attachment, is_development_build: false };
        if is_known {
            return Ok(parts);
        }
        let bytes = parts.code.bytes_with(digest)?;
        let Outline { attachment, is_development_build, .. } = Outline::read(&bytes)?;
        parts.is_development_build = is_development_build;
        if let Some((end, place)) = attachment {
            (parts.code_digest, parts.attachment) =
                (text::digest(&bytes[..end]), bytes.slice(place));
            parts.code = Source::Bytes(bytes.slice(..end));
        } else if !is_development_build {
            cache.put(&key, &true);
        }
        Ok(parts)
    }
}

/// Why a file was not compiled. If it is valid with every feature on, it is not damaged.
pub(super) fn explain(bytes: &[u8], error: &wasmtime::Error) -> LoadError {
    let cause = error.root_cause().to_string();
    match Validator::new_with_features(WasmFeatures::all()).validate_all(bytes) {
        Ok(_) => LoadError::NewerFeature(cause),
        Err(_) => LoadError::Malformed(cause),
    }
}
