//! Runs a project's own toolchain, and puts the component beside its manifest.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

use super::{Artifact, Kind, PackagingError, Result};
use crate::files::{self, FileError};
use crate::{config, text};

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "curl --proto =https -sSf https://sh.rustup.rs | sh";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
        }
    }

    /// The command that installs a project's pinned tools into its directory.
    pub fn set_up(self) -> Option<&'static str> {
        match self {
            Self::Rust => None,
            Self::Python if cfg!(windows) => {
                Some(r"py -m venv .venv && .venv\Scripts\pip install -r requirements.txt")
            }
            Self::Python => {
                Some("python3 -m venv .venv && .venv/bin/pip install -r requirements.txt")
            }
            Self::Js => Some("npm install"),
        }
    }

    /// The command that runs a project's tests.
    pub fn test(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python if cfg!(windows) => "py -m unittest",
            Self::Python => "python3 -m unittest",
            Self::Js => "npm test",
        }
    }

    /// The project's manifest, and where it has the name and the role.
    fn manifest(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Rust => ("Cargo.toml", "/package/name", ""),
            Self::Python => ("pyproject.toml", "/project/name", "/tool/creel/role"),
            Self::Js => ("package.json", "/name", "/creel/role"),
        }
    }
}

struct Project {
    directory: PathBuf,
    language: Language,
    manifest: Value,
}

/// Returns the path of the component. It is replaced whole, as a host may be following it.
pub fn build(directory: &Path) -> Result<PathBuf> {
    let project = Project::open(directory)?;
    let name = project.name()?;
    let scratch = tempfile::tempdir().map_err(FileError::at(std::env::temp_dir()))?;
    let mut built = scratch.path().join("component.wasm");
    match project.language {
        Language::Rust => built = project.cargo(&name)?,
        Language::Python => project.componentize_py(&built)?,
        Language::Js => project.jco(&built)?,
    }
    let output = directory.join(format!("{name}.wasm"));
    files::replace(&output, &Artifact::read(&built)?.bytes)?;
    Ok(output)
}

impl Project {
    fn open(directory: &Path) -> Result<Self> {
        for language in [Language::Rust, Language::Python, Language::Js] {
            let path = directory.join(language.manifest().0);
            let Some(text) = config::read_text(&path)? else { continue };
            let manifest = match language {
                Language::Js => serde_json::from_str(&text)
                    .map_err(|error| PackagingError::Project(path, error.to_string()))?,
                _ => config::to_json(&config::parse_toml(&path, &text)?).into(),
            };
            let directory = std::path::absolute(directory).map_err(FileError::at(directory))?;
            return Ok(Self { directory, language, manifest });
        }
        Err(PackagingError::NoProject(directory.into()))
    }

    fn mistake(&self, pointer: &str, expected: &str) -> PackagingError {
        let key = pointer.trim_start_matches('/').replace('/', ".");
        let path = self.directory.join(self.language.manifest().0);
        PackagingError::Project(path, format!("`{key}` must be {expected}"))
    }

    fn name(&self) -> Result<String> {
        let pointer = self.language.manifest().1;
        let name = self.manifest.pointer(pointer).and_then(Value::as_str);
        let name = name.filter(|name| text::is_name(name, 64, false)).map(String::from);
        name.ok_or_else(|| self.mistake(pointer, "up to 64 letters, digits, `_` and `-`"))
    }

    /// The role's name, and its world.
    fn role(&self) -> Result<(&'static str, &'static str)> {
        let pointer = self.language.manifest().2;
        // A project that an earlier Creel made has only the plainer worlds.
        let is_current = self.directory.join("wit/labels.wit").exists();
        match self.manifest.pointer(pointer).and_then(|role| Kind::deserialize(role).ok()) {
            Some(kind @ Kind::Pack) if is_current => Ok((kind.name(), "labels-role")),
            Some(kind @ Kind::Policy) if is_current => Ok((kind.name(), "listener-role")),
            Some(kind @ Kind::Pack) => Ok((kind.name(), "tools-role")),
            Some(kind @ Kind::Policy) => Ok((kind.name(), "policy-role")),
            _ => Err(self.mistake(pointer, "\"pack\" or \"policy\"")),
        }
    }

    /// Returns the file that Cargo made, wherever its target directory is.
    fn cargo(&self, name: &str) -> Result<PathBuf> {
        let libraries = self.rustc_libraries(&["--target", TARGET])?;
        if !libraries.exists() {
            return Err(PackagingError::Toolchain {
                tool: "Rust's WebAssembly target",
                command: format!("rustup target add {TARGET} (or your system's package of it)"),
            });
        }
        // It ships with rustc, but some distributions leave it out.
        let linker = format!("wasm-component-ld{}", std::env::consts::EXE_SUFFIX);
        if !self.rustc_libraries(&[])?.with_file_name("bin").join(&linker).exists() {
            let install = "cargo install wasm-component-ld";
            self.run(Command::new(linker).arg("--version"), "wasm-component-ld", install)?;
        }
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--lib", "--release", "--target", TARGET]);
        cargo.arg("--message-format=json-render-diagnostics");
        let messages = self.run(&mut cargo, "Cargo", INSTALL_RUST)?;

        let file = OsString::from(format!("{}.wasm", name.replace('-', "_")));
        let files = messages.lines().filter_map(|line| {
            Vec::<PathBuf>::deserialize(serde_json::from_str::<Value>(line).ok()?.get("filenames")?)
                .ok()
        });
        let built = files.flatten().find(|path| path.file_name() == Some(&file));
        built.ok_or_else(|| self.mistake("/lib/crate-type", "[\"cdylib\"]"))
    }

    fn rustc_libraries(&self, arguments: &[&str]) -> Result<PathBuf> {
        let mut rustc = Command::new("rustc");
        rustc.args(["--print", "target-libdir"]).args(arguments);
        Ok(self.run(&mut rustc, "Rust", INSTALL_RUST)?.trim().into())
    }

    fn componentize_py(&self, output: &Path) -> Result<()> {
        let (role, _) = self.role()?;
        let own = if cfg!(windows) { "Scripts/componentize-py.exe" } else { "bin/componentize-py" };
        let mut command = self.own_or_on_path(&format!(".venv/{own}"), "componentize-py");
        // This is how it finds the packages that the author installed.
        if self.directory.join(".venv").is_dir() {
            command.env("VIRTUAL_ENV", self.directory.join(".venv"));
        }
        command.args(["--quiet", "--wit-path", "wit", "--world", &format!("python-{role}")]);
        command.args(["componentize", &format!("creel.exports.{role}"), "--output"]).arg(output);
        self.run(&mut command, "componentize-py", &self.set_up()).map(drop)
    }

    fn jco(&self, output: &Path) -> Result<()> {
        let (role, world) = self.role()?;
        let own = if cfg!(windows) { "jco.cmd" } else { "jco" };
        let mut command = self.own_or_on_path(&format!("node_modules/.bin/{own}"), own);
        command.args(["componentize", &format!("creel/exports/{role}.js"), "--bundle"]);
        command.args(["--bundle-config", "creel/bundle.js"]);
        command.args(["--wit", "wit", "--world-name", world, "--disable", "fetch-event"]);
        self.run(command.arg("--out").arg(output), "jco", &self.set_up()).map(drop)
    }

    fn set_up(&self) -> String {
        format!("cd {} && {}", self.directory.display(), self.language.set_up().unwrap_or_default())
    }

    fn own_or_on_path(&self, own: &str, name: &str) -> Command {
        let own = self.directory.join(own);
        Command::new(if own.exists() { own } else { name.into() })
    }

    /// Returns what a tool printed. Its errors go straight to the author.
    fn run(&self, command: &mut Command, tool: &'static str, install: &str) -> Result<String> {
        let output = match command.current_dir(&self.directory).stderr(Stdio::inherit()).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(PackagingError::Toolchain { tool, command: install.into() });
            }
            output => output.map_err(FileError::at(command.get_program()))?,
        };
        if !output.status.success() {
            return Err(PackagingError::Build(tool));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
