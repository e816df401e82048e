//! Runs a project's own toolchain, and checks the component that it makes.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::manifest::Table;
use super::sdk::{self, Update};
use super::{Artifact, Kind, PackagingError, Result, templates};
use crate::files::{self, FileError};
use crate::runtime::{Component, Loader, outline};
use crate::{config, text};

/// In a project. It holds what one build leaves for the next.
const WORK_DIRECTORY: &str = ".creel";

const INSTALL_NODE: &str = "get Node 24 from nodejs.org, and run npm install";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Ts => "ts",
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
            Self::Ts | Self::Js => Some("npm install"),
        }
    }

    /// The command that runs a project's tests.
    pub fn test(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python if cfg!(windows) => "py -m unittest",
            Self::Python => "python3 -m unittest",
            Self::Ts | Self::Js => "npm test",
        }
    }

    /// Where a project has its copy of the SDK.
    pub fn sdk(self) -> &'static str {
        if self == Self::Rust { templates::SDK } else { "creel" }
    }

    /// The project's manifest, and where it has the name and Creel's table.
    fn manifest(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Rust => ("Cargo.toml", "/package/name", ""),
            Self::Python => ("pyproject.toml", "/project/name", "/tool/creel"),
            Self::Ts | Self::Js => ("package.json", "/name", "/creel"),
        }
    }
}

pub struct Project {
    pub(super) directory: PathBuf,
    pub language: Language,
    pub name: String,
    manifest: Value,
}

impl Project {
    pub fn open(directory: &Path) -> Result<Self> {
        let mut refusal = None;
        for language in [Language::Rust, Language::Python, Language::Js] {
            let (file, name, table) = language.manifest();
            let path = directory.join(file);
            let Some(text) = config::read_text(&path)? else { continue };
            let manifest: Value = match language {
                Language::Js => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                    .map_err(|error| PackagingError::Project(path, error.to_string()))?,
                _ => config::to_json(&config::parse_toml(&path, &text)?).into(),
            };
            // An npm package's scope is no part of the component's name.
            let own = manifest.pointer(name).and_then(|it| it.as_str()?.rsplit('/').next());
            let own = own.unwrap_or_default().replace('.', "-");
            let directory = std::path::absolute(directory).map_err(FileError::at(directory))?;
            let project = Self { directory, language, name: own, manifest };
            if !project.manifest.pointer(table).is_some_and(Value::is_object) {
                refusal = Some(project.mistake(table, "a table, if only an empty one"));
            } else if !text::is_name(&project.name, 64, false) {
                return Err(project.mistake(name, "up to 64 letters, digits, `_` and `-`"));
            } else {
                return Ok(project);
            }
        }
        Err(refusal.unwrap_or_else(|| PackagingError::NoProject(directory.into())))
    }

    pub fn update_sdk(&self) -> Result<Update> {
        let dependency = self.manifest.pointer("/dependencies/creel-sdk/path");
        if self.language == Language::Rust && dependency.is_none_or(|it| it != templates::SDK) {
            return Ok(Update::Needless);
        }
        sdk::update(&self.directory, self.language)
    }

    /// The component, once it has been seen to start and to offer only what can be served. Under a
    /// `config` that it refuses, its tools cannot be seen.
    pub async fn build(
        &self,
        loader: &Loader,
        config: toml::Table,
        is_for_development: bool,
    ) -> Result<(Artifact, Component)> {
        let (file, attachment) = match self.language {
            Language::Rust => (self.cargo(is_for_development)?, None),
            _ => self.interpret(is_for_development)?,
        };
        let read = |path: &Path| std::fs::read(path).map_err(FileError::at(path));
        let mut bytes = read(&file)?;
        if let Some(attachment) = attachment.filter(|path| path.exists()) {
            outline::add_section(&mut bytes, outline::ATTACHMENT, &read(&attachment)?);
        }
        if is_for_development {
            outline::add_section(&mut bytes, outline::DEVELOPMENT, &[]);
        }
        let artifact = Artifact::new(bytes.into())?;
        let component = artifact.describe(loader, config).await?;
        match component.manifest.complaints.iter().find(|it| it.contains("is not served")) {
            Some(complaint) => {
                Err(PackagingError::Unfit(format!("In `{}`, {complaint}.", self.name)))
            }
            None => Ok((artifact, component)),
        }
    }

    /// It is replaced whole, as a host may be following it.
    pub fn save(&self, artifact: &Artifact) -> Result<String> {
        let name = format!("{}.wasm", self.name);
        files::replace(&self.directory.join(&name), &artifact.bytes)?;
        Ok(name)
    }

    pub(super) fn mistake(&self, pointer: &str, expected: &str) -> PackagingError {
        let key = pointer.trim_start_matches('/').replace('/', ".");
        let path = self.directory.join(self.language.manifest().0);
        PackagingError::Project(path, format!("`{key}` must be {expected}"))
    }

    fn table(&self) -> Result<Table> {
        let (file, _, pointer) = self.language.manifest();
        serde_path_to_error::deserialize(self.manifest.pointer(pointer).unwrap_or(&Value::Null))
            .map_err(|error| {
                let cause = format!("at `creel.{}`, {}", error.path(), error.inner());
                PackagingError::Project(self.directory.join(file), cause)
            })
    }

    /// Has the SDK's own script put the program and its interpreter together. Returns the component,
    /// and where its attachment is if it has one.
    fn interpret(&self, is_for_development: bool) -> Result<(PathBuf, Option<PathBuf>)> {
        let mode = if is_for_development { "dev" } else { "release" };
        let (work, table) = (format!("{WORK_DIRECTORY}/{mode}"), self.table()?);
        let version = self.manifest.pointer(&self.language.manifest().1.replace("name", "version"));
        let version = version.and_then(Value::as_str).unwrap_or("0.0.0");
        let role = table.role.unwrap_or(Kind::Pack);
        let manifest = table.for_script(&self.name, version).to_string();
        let files = [(".gitignore", "*\n".into()), ("manifest.json", manifest)];
        templates::write(
            &self.directory.join(&work),
            files.map(|(name, text)| (name.into(), text)).into(),
        )?;
        let [output, attachment] =
            ["component.wasm", "attachment"].map(|name| self.directory.join(&work).join(name));

        let (script, mut command, tool, install) = if self.language == Language::Python {
            let (own, usual) = if cfg!(windows) {
                ("Scripts/python.exe", "py")
            } else {
                ("bin/python", "python3")
            };
            let mut python = self.own_or_on_path(&format!(".venv/{own}"), usual);
            // The SDK's `http.py` would hide the standard library's.
            python.arg("-P");
            ("creel/build.py", python, "Python", self.set_up())
        } else {
            ("creel/build/main.js", Command::new("node"), "Node", INSTALL_NODE.into())
        };
        if !self.directory.join(script).exists() {
            return self.componentize(role, &output).map(|()| (output, None));
        }
        match self.run(command.args([script, mode, &work]), tool, &install) {
            Err(PackagingError::Build(_)) => Err(PackagingError::Build("The build")),
            ran => ran.map(|_| (output, Some(attachment))),
        }
    }

    /// For a copy of the SDK that has no script, and that its author keeps.
    fn componentize(&self, role: Kind, output: &Path) -> Result<()> {
        let world = match (role, self.directory.join("wit/labels.wit").exists()) {
            (Kind::Policy, true) => "listener-role",
            (Kind::Policy, false) => "policy-role",
            (_, true) => "labels-role",
            (_, false) => "tools-role",
        };
        let role = role.name();
        if self.language != Language::Python {
            let own = if cfg!(windows) { "jco.cmd" } else { "jco" };
            let mut command = self.own_or_on_path(&format!("node_modules/.bin/{own}"), own);
            command.args(["componentize", &format!("creel/exports/{role}.js"), "--bundle"]);
            command.args(["--bundle-config", "creel/bundle.js"]);
            command.args(["--wit", "wit", "--world-name", world, "--disable", "fetch-event"]);
            return self.run(command.arg("--out").arg(output), "jco", &self.set_up()).map(drop);
        }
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

    fn set_up(&self) -> String {
        format!("cd {} && {}", self.directory.display(), self.language.set_up().unwrap_or_default())
    }

    fn own_or_on_path(&self, own: &str, name: &str) -> Command {
        let own = self.directory.join(own);
        Command::new(if own.exists() { own } else { name.into() })
    }

    /// Returns what a tool printed. Its errors go straight to the author.
    pub(super) fn run(
        &self,
        command: &mut Command,
        tool: &'static str,
        install: &str,
    ) -> Result<String> {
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
