//! The files that the binary carries for new projects and their SDKs.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::{Language, Result};
use crate::contract;
use crate::files::FileError;

/// Files of Creel's repository, by their paths in it.
pub(super) static FILES: &[(&str, &str)] =
    &include!(concat!(env!("OUT_DIR"), "/scaffold_files.rs"));

/// As deep as the SDK is in the repository, so that its path to the WIT holds.
pub(super) const SDK: &str = "vendor/creel-sdk";

/// What a Rust project has in place of Creel's workspace.
pub(super) const STANDING_ALONE: &str = r#"
[profile.release]
codegen-units = 1
lto = true
panic = "abort"
strip = true

[workspace]
"#;

pub(super) fn write(directory: &Path, files: Vec<(String, String)>) -> Result<()> {
    for (path, content) in files {
        let path = directory.join(path);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, content))
            .map_err(FileError::at(&path))?;
    }
    Ok(())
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

pub(super) fn embedded(path: &str) -> &'static str {
    FILES.iter().find(|(name, _)| *name == path).expect("build.rs lists it").1
}

/// The files in one of the repository's directories, moved to another.
pub(super) fn under(from: &str, to: &str) -> Vec<(String, String)> {
    let moved = |(path, content): &(&str, &str)| {
        Some((format!("{to}{}", path.strip_prefix(from)?), (*content).to_owned()))
    };
    FILES.iter().filter_map(moved).collect()
}

/// Spells out what a manifest inherits from Creel's workspace.
pub(super) fn without_workspace(manifest: &str) -> String {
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
