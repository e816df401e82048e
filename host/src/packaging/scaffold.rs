//! A new project, with the WIT and the SDK that this binary was built from.

use std::path::Path;

use super::templates::{STANDING_ALONE, embedded, under, without_workspace, write};
use super::{Language, PackagingError, Result, sdk};
use crate::text;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Pack,
    Policy,
    #[serde(skip)]
    Skill,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pack => "pack",
            Self::Policy => "policy",
            Self::Skill => "skill",
        }
    }
}

/// Writes the project, and returns its name, which is that of the directory.
pub fn scaffold(kind: Kind, language: Language, directory: &Path) -> Result<String> {
    let name = directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let suits_every_language = text::is_name(&name, 64, false)
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.contains(|c: char| c.is_ascii_uppercase());
    if !suits_every_language {
        return Err(PackagingError::ProjectName(name));
    }
    if directory.symlink_metadata().is_ok() {
        return Err(PackagingError::Exists(directory.into()));
    }
    write(directory, files(kind, language, &name))?;
    if kind != Kind::Skill {
        sdk::update(directory, language)?;
    }
    Ok(name)
}

/// The author's own files.
fn files(kind: Kind, language: Language, name: &str) -> Vec<(String, String)> {
    let placeholder = format!("my-{}", kind.name());
    let template = |directory: &str| -> Vec<_> {
        let files = under(&format!("host/templates/{directory}/"), "").into_iter();
        files.map(|(path, content)| (path, content.replace(&placeholder, name))).collect()
    };
    if kind == Kind::Skill {
        return template("skill");
    }
    let mut files = template(&format!("{}/{}", language.name(), kind.name()));
    let ignored = match language {
        Language::Rust => "/target",
        Language::Python => "/.venv\n__pycache__",
        Language::Js | Language::Ts => "node_modules",
    };
    files.push((".gitignore".into(), format!("/{name}.wasm\n{ignored}\n")));
    let whole = |path: &str, from: &str| (path.to_owned(), embedded(from).to_owned());
    match language {
        Language::Rust => {
            for (_, manifest) in files.iter_mut().filter(|(path, _)| path == "Cargo.toml") {
                *manifest = without_workspace(manifest) + STANDING_ALONE;
            }
            // Cargo keeps from the lock file the versions that the project needs, and drops the rest.
            files.extend([".cargo/config.toml", "Cargo.lock"].map(|path| whole(path, path)));
        }
        Language::Python => {
            files.push(whole("requirements.txt", "host/templates/python/common/requirements.txt"));
        }
        Language::Ts => files.push(whole("tsconfig.json", "host/templates/ts/tsconfig.json")),
        Language::Js => {}
    }
    files
}
