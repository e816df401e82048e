//! Finds the source files of the packages that Python, Cargo and npm have installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::planting::hash;

const TEST_DIRECTORIES: [&str; 9] = [
    "test",
    "tests",
    "__tests__",
    "idle_test",
    "testdata",
    "test-data",
    "fixtures",
    "spec",
    "benches",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    Rust,
    JavaScript,
}

pub struct Source {
    pub language: Language,
    pub path: PathBuf,
    /// Half of the packages, by a hash of their names, are kept out of sight while rules are tuned.
    pub is_held_out: bool,
}

/// `more_modules` are `node_modules` directories besides npm's global one.
pub fn sources(more_modules: &[PathBuf]) -> Vec<Source> {
    let python = "import sysconfig as s; print(s.get_path('stdlib')); print(s.get_path('purelib'))";
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = cargo_home.map_or(Vec::new(), |home| entries(&home.join("registry/src")));
    let modules = [printed_paths("npm", &["root", "--global"]), more_modules.to_vec()].concat();
    let mut sources = Vec::new();
    for (language, roots) in [
        (Language::Python, printed_paths("python3", &["-c", python])),
        (Language::Rust, registries),
        (Language::JavaScript, modules),
    ] {
        roots.iter().for_each(|root| add_packages(root, language, &mut sources));
    }
    sources
}

fn printed_paths(program: &str, arguments: &[&str]) -> Vec<PathBuf> {
    match Command::new(program).args(arguments).output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).lines().map(PathBuf::from).collect(),
        Err(error) => {
            eprintln!("Leaving out the packages of `{program}`, which did not run: {error}");
            Vec::new()
        }
    }
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = found.map(|it| it.path()).filter(|path| !path.is_symlink()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn add_packages(root: &Path, language: Language, sources: &mut Vec<Source>) {
    for package in entries(root) {
        // Every version of a crate falls in the same half.
        let name = name_of(&package);
        let is_version =
            |(at, _): &(usize, _)| name[at + 1..].starts_with(|c: char| c.is_numeric());
        let end = name.match_indices('-').find(is_version).map_or(name.len(), |(at, _)| at);
        add_files(&package, language, hash(&name[..end]) % 2 == 1, sources);
    }
}

fn add_files(path: &Path, language: Language, is_held_out: bool, sources: &mut Vec<Source>) {
    let name = name_of(path);
    if name == "node_modules" {
        return add_packages(path, language, sources);
    }
    if path.is_dir() {
        if name != "site-packages" && !TEST_DIRECTORIES.contains(&name) {
            entries(path).iter().for_each(|it| add_files(it, language, is_held_out, sources));
        }
        return;
    }
    let extensions: &[&str] = match language {
        Language::Python => &[".py"],
        Language::Rust => &[".rs"],
        Language::JavaScript => &[".js", ".mjs", ".cjs", ".ts"],
    };
    let is_test = name.split(['.', '_', '-']).any(|word| ["test", "tests", "spec"].contains(&word));
    if !is_test && extensions.iter().any(|extension| name.ends_with(extension)) {
        sources.push(Source { language, path: path.into(), is_held_out });
    }
}
