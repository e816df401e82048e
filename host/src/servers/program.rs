//! Works out which files are a server's own program: it may read those without a grant.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

const SCRIPT_EXTENSIONS: [&str; 10] =
    ["cjs", "jar", "js", "mjs", "mts", "php", "py", "rb", "sh", "ts"];

/// The folder that holds one of these is a project, all of which its scripts may need.
const PROJECT_FILES: [&str; 3] = ["package.json", "pyproject.toml", "requirements.txt"];

/// How far above a script its project may begin, as with `dist/src/index.js`.
const MAX_PROJECT_DEPTH: usize = 3;

/// What a program in PREFIX/bin needs of PREFIX. The rest of `~/.local` or `~/.cargo` is private.
const INSTALLED_PARTS: [&str; 7] =
    ["bin", "lib", "lib64", "libexec", "pyvenv.cfg", "share/zoneinfo", "ssl"];

/// A program may lead to this many others, through links and first lines.
const MAX_STEPS: usize = 16;

const MAX_START_LEN: u64 = 4096;

/// Where a command's first word leads, with its links as they are.
pub fn find_program(name: &str, search_path: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
    let folders = match name.contains(std::path::is_separator) {
        true => vec![std::env::current_dir().unwrap_or_default()],
        false => std::env::split_paths(search_path).filter(|it| it.is_absolute()).collect(),
    };
    let candidates = folders
        .iter()
        .flat_map(|folder| endings.iter().map(|ending| folder.join([name, ending].concat())));
    candidates.filter_map(|path| std::path::absolute(path).ok()).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}

/// A link counts by what it leads to, so that no private file can be passed off as a script.
pub fn is_script(path: &Path) -> bool {
    let is_named_so =
        |it: &Path| SCRIPT_EXTENSIONS.iter().any(|end| it.extension() == Some(end.as_ref()));
    path.is_absolute() && path.canonicalize().is_ok_and(|real| real.is_file() && is_named_so(&real))
}

/// The files and folders that these programs and scripts consist of, with their interpreters'.
pub fn files(programs: impl Iterator<Item = PathBuf>, search_path: &str) -> Vec<PathBuf> {
    let (mut waiting, mut found): (Vec<_>, _) = (programs.collect(), BTreeSet::new());
    for _ in 0..MAX_STEPS {
        let Some(path) = waiting.pop() else { break };
        let folder = path.parent().and_then(|it| it.canonicalize().ok());
        let Some((folder, name)) = folder.zip(path.file_name()) else { continue };
        let file = folder.join(name);
        let around = surroundings(&file, &folder);
        // A virtual environment names the folder of the Python that it was made from.
        let settings = start_of(&folder.with_file_name("pyvenv.cfg"));
        let base = settings.lines().find_map(|line| line.strip_prefix("home = "));
        waiting.extend(base.and_then(|it| find_program("python3", it)));
        match file.read_link() {
            Ok(target) => waiting.push(folder.join(target)),
            Err(_) => {
                waiting.extend(interpreter(&file, search_path));
                found.insert(file);
            }
        }
        found.extend(around);
    }
    let user = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    found.retain(|path| !user.starts_with(path) && path.canonicalize().is_ok_and(|it| it == *path));
    let is_covered = |path: &&PathBuf| path.ancestors().skip(1).any(|above| found.contains(above));
    found.iter().filter(|path| !is_covered(path)).cloned().collect()
}

fn surroundings(file: &Path, folder: &Path) -> Vec<PathBuf> {
    let is_named = |path: &Path, name: &str| path.file_name() == Some(name.as_ref());
    if let Some(packages) = folder.ancestors().filter(|it| is_named(it, "node_modules")).last() {
        return vec![packages.into()];
    }
    // A version manager, such as pyenv, keeps all its versions beside its shims.
    if is_named(folder, "shims") {
        return folder.parent().map(PathBuf::from).into_iter().collect();
    }
    let mut parts = Vec::new();
    if is_named(folder, "bin") {
        parts.extend(INSTALLED_PARTS.map(|part| folder.with_file_name("").join(part)));
    }
    if is_script(file) {
        let is_project = |it: &&Path| PROJECT_FILES.iter().any(|name| it.join(name).is_file());
        parts
            .extend(folder.ancestors().take(MAX_PROJECT_DEPTH).find(is_project).map(PathBuf::from));
        let packages =
            folder.ancestors().filter_map(|it| it.join("node_modules").canonicalize().ok());
        parts.extend(packages.filter(|it| is_named(it, "node_modules")));
    }
    parts
}

/// The program that a script's first line names.
fn interpreter(script: &Path, search_path: &str) -> Option<PathBuf> {
    let start = start_of(script);
    let words = start.lines().next()?.strip_prefix("#!")?.split_whitespace();
    let mut words =
        words.filter(|it| !it.ends_with("/env") && !it.starts_with('-') && !it.contains('='));
    find_program(words.next()?, search_path)
}

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    if file.is_file() {
        let _ = std::fs::File::open(file).map(|it| it.take(MAX_START_LEN).read_to_end(&mut start));
    }
    String::from_utf8_lossy(&start).into()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// What is found for the first of these files, relative to their folder.
    fn found(paths: &[(&str, &str)]) -> Vec<String> {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for (path, content) in paths {
            let (path, content) =
                (root.join(path), content.replace("ROOT", root.to_str().unwrap()));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Some(target) = content.strip_prefix("-> ") {
                symlink(target, path).unwrap();
            } else {
                std::fs::write(&path, content).unwrap();
                std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
            }
        }
        let all =
            files([root.join(paths[0].0)].into_iter(), root.join("node/bin").to_str().unwrap());
        all.iter().map(|it| it.strip_prefix(&root).unwrap().display().to_string()).collect()
    }

    #[test]
    fn an_installed_program_gets_its_code_and_not_the_private_files_beside_it() {
        let files = [
            (".local/bin/tool", "-> ROOT/venv/bin/tool"),
            (".local/share/keyring", ""),
            (".local/lib", "-> ROOT/private"),
            ("private/key", ""),
            ("venv/bin/tool", "#!/usr/bin/env -S node --flag"),
            ("venv/pyvenv.cfg", "home = ROOT/python/bin\n"),
            ("python/bin/python3", ""),
            ("python/lib/os.py", ""),
            ("node/bin/node", ""),
        ];
        let code =
            [".local/bin", "node/bin", "python/bin", "python/lib", "venv/bin", "venv/pyvenv.cfg"];
        assert_eq!(found(&files), code);
    }

    #[test]
    fn a_script_gets_its_project_and_a_loose_one_only_itself() {
        assert_eq!(found(&[("app/dist/index.js", ""), ("app/package.json", "")]), ["app"]);
        let loose = [("a/server.js", ""), ("a/notes.txt", ""), ("a/node_modules", "-> ROOT/a")];
        assert_eq!(found(&loose), ["a/server.js"]);
    }
}
