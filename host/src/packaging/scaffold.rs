//! A new project, with the WIT and the SDK that this binary was built from.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::{Language, PackagingError, Result, sdk};
use crate::files::FileError;
use crate::{contract, text};

/// Files of Creel's repository, by their paths in it.
static FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/scaffold_files.rs"));

/// As deep as the SDK is in the repository, so that its path to the WIT holds.
pub(super) const SDK: &str = "vendor/creel-sdk";

/// What a Rust project has in place of Creel's workspace.
const STANDING_ALONE: &str = r#"
[profile.release]
codegen-units = 1
lto = true
panic = "abort"
strip = true

[workspace]
"#;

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

pub(super) fn write(directory: &Path, files: Vec<(String, String)>) -> Result<()> {
    for (path, content) in files {
        let path = directory.join(path);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, content))
            .map_err(FileError::at(&path))?;
    }
    Ok(())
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

/// The files that are Creel's: the WIT, and the SDK in `language.sdk()`.
pub(super) fn sdk_files(language: Language) -> Vec<(String, String)> {
    let (sdk, mut files) = (language.sdk(), under("wit/", "wit/"));
    files.push((format!("{sdk}/LICENSE"), embedded("LICENSE").into()));
    if language == Language::Rust {
        files.extend(under("components/sdk/", &format!("{sdk}/")));
        for (_, manifest) in files.iter_mut().filter(|(path, _)| path.ends_with("Cargo.toml")) {
            *manifest = without_workspace(manifest);
        }
        return files;
    }
    let common = if language == Language::Python { "python" } else { "js" };
    let version = format!("@{}", contract::version());
    for (from, to) in [
        (format!("{common}/common/creel"), sdk),
        (format!("{common}/common/wit"), "wit"),
        ("wasi".into(), "wit/deps"),
    ] {
        let found = under(&format!("host/templates/{from}/"), &format!("{to}/")).into_iter();
        files.extend(found.map(|(path, content)| (path, content.replace("@VERSION", &version))));
    }
    files
}

fn embedded(path: &str) -> &'static str {
    FILES.iter().find(|(name, _)| *name == path).expect("build.rs lists it").1
}

/// The files in one of the repository's directories, moved to another.
fn under(from: &str, to: &str) -> Vec<(String, String)> {
    let moved = |(path, content): &(&str, &str)| {
        Some((format!("{to}{}", path.strip_prefix(from)?), (*content).to_owned()))
    };
    FILES.iter().filter_map(moved).collect()
}

/// Spells out what a manifest inherits from Creel's workspace.
fn without_workspace(manifest: &str) -> String {
    let parse = |text: &str| text.parse::<DocumentMut>().expect("Cargo has read it");
    let (mut manifest, mut root) = (parse(manifest), parse(embedded("Cargo.toml")));
    root["workspace"]["dependencies"]["creel-sdk"] = InlineTable::from_iter([("path", SDK)]).into();
    manifest.remove("lints");
    manifest.remove("dev-dependencies");
    for section in ["package", "dependencies"] {
        let members = manifest[section].as_table().into_iter().flatten();
        let spelled_out = members.map(|(key, item)| -> (String, Item) {
            let inherits = item.get("workspace").is_some();
            (key.into(), if inherits { &root["workspace"][section][key] } else { item }.clone())
        });
        let mut table = Table::from_iter(spelled_out);
        table.set_position(manifest[section].as_table().and_then(Table::position));
        manifest[section] = table.into();
    }
    manifest.to_string()
}
