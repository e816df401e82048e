//! `npx` and `uvx`, which fetch a package and then run it. Creel has them fetch it first, with the
//! network and no grant, so that the server needs no network to start and stays the same version.

use std::io;
use std::path::{Path, PathBuf};

use super::launch::Launch;
use crate::files::FileError;

pub struct Runner {
    name: &'static str,
    pub interpreter: &'static str,
    /// The options that name the package. Without one, the first other word does.
    package_options: &'static [&'static str],
    /// Its other options that take a value.
    valued_options: &'static [&'static str],
    /// Runs nothing, in the package's environment.
    nothing: [&'static str; 3],
    /// Begins the names of the variables that it reads, in lower case.
    pub(super) variable_prefix: &'static str,
    /// The variables that name its folders, and each folder's name.
    folders: &'static [(&'static str, &'static str)],
    settings: &'static [(&'static str, &'static str)],
    offline: &'static str,
}

const RUNNERS: [Runner; 2] = [
    Runner {
        name: "npx",
        interpreter: "node",
        package_options: &["--package", "-p"],
        valued_options: &["--registry", "--loglevel", "--node-options"],
        nothing: ["node", "-e", "0"],
        variable_prefix: "npm_config_",
        folders: &[("npm_config_cache", "npm")],
        settings: &[
            ("npm_config_yes", "true"),
            ("npm_config_audit", "false"),
            ("npm_config_fund", "false"),
            ("npm_config_logs_max", "0"),
            ("npm_config_update_notifier", "false"),
        ],
        offline: "npm_config_offline",
    },
    Runner {
        name: "uvx",
        interpreter: "python3",
        package_options: &["--from"],
        valued_options: &[
            "--with",
            "-w",
            "--with-requirements",
            "--python",
            "-p",
            "--index",
            "--index-url",
            "-i",
            "--default-index",
            "--extra-index-url",
            "--find-links",
            "-f",
            "--constraints",
            "-c",
            "--prerelease",
            "--exclude-newer",
            "--index-strategy",
            "--refresh-package",
        ],
        nothing: ["python", "-c", "0"],
        variable_prefix: "uv_",
        folders: &[
            ("UV_CACHE_DIR", "uv"),
            ("UV_PYTHON_INSTALL_DIR", "python"),
            ("UV_TOOL_DIR", "tools"),
        ],
        settings: &[("UV_NO_CONFIG", "true"), ("UV_COMPILE_BYTECODE", "true")],
        offline: "UV_OFFLINE",
    },
];

impl Runner {
    pub fn of(program: &str) -> Option<&'static Self> {
        let name = Path::new(program).file_name()?;
        RUNNERS.iter().find(|runner| name == runner.name)
    }

    /// The arguments that install what `arguments` would run, and run none of it.
    pub(super) fn fetching<'a>(&self, mut arguments: impl Iterator<Item = &'a str>) -> Vec<String> {
        let (mut kept, mut is_named) = (Vec::new(), false);
        while let Some(word) = arguments.next() {
            let option = word.split('=').next().unwrap_or(word);
            if !word.starts_with('-') {
                kept.extend([self.package_options[0], word].into_iter().filter(|_| !is_named));
                break;
            }
            is_named |= self.package_options.contains(&option);
            kept.extend((word != "--").then_some(word));
            if self.package_options.contains(&word) || self.valued_options.contains(&word) {
                kept.extend(arguments.next());
            }
        }
        kept.into_iter().chain(self.nothing).map(String::from).collect()
    }

    pub(super) fn keep_in(&self, packages: &Path, launch: &mut Launch) {
        let path = |folder| packages.join(folder).to_string_lossy().into_owned();
        let folders = self.folders.iter().map(|(name, folder)| (name.to_string(), path(folder)));
        let settings = self.settings.iter().map(|(name, it)| (name.to_string(), it.to_string()));
        launch.variables.extend(folders.chain(settings));
    }

    /// Both runners write to their cache even when they fetch nothing, and some servers keep their
    /// data beside their code. So each caller gets a copy, in its own `folder`.
    pub async fn run_from(
        &self,
        packages: PathBuf,
        folder: &Path,
        launch: &mut Launch,
    ) -> Result<(), FileError> {
        let own = folder.join(packages.file_name().unwrap_or_default());
        if !own.exists() {
            let (from, to) = (packages.clone(), own.clone());
            let copied = tokio::task::spawn_blocking(move || copy_by_links(&from, &to)).await;
            // Another process may have been quicker.
            if !own.exists() {
                copied.unwrap_or_else(|panic| Err(panic.into())).map_err(FileError::at(&own))?;
            }
        }
        self.keep_in(&own, launch);
        launch.variables.insert(self.offline.into(), "true".into());
        if let Some(confinement) = &mut launch.confinement {
            confinement.writable.push(own);
            // Installed files may name others by their absolute paths.
            confinement.readable.push(packages);
        }
        Ok(())
    }
}

/// Hard links take next to no time and no room. The copy appears whole or not at all.
fn copy_by_links(from: &Path, to: &Path) -> io::Result<()> {
    let unfinished = tempfile::tempdir_in(to.with_file_name(""))?;
    let mut waiting = vec![(from.to_owned(), unfinished.path().to_owned())];
    while let Some((folder, copy)) = waiting.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let (path, kind, copy) =
                (entry.path(), entry.file_type()?, copy.join(entry.file_name()));
            if kind.is_dir() {
                std::fs::create_dir(&copy)?;
                waiting.push((path, copy));
            } else if kind.is_file() {
                std::fs::hard_link(&path, &copy)
                    .or_else(|_| std::fs::copy(&path, &copy).map(drop))?;
            } else if kind.is_symlink() {
                #[cfg(unix)]
                std::os::unix::fs::symlink(moved(path.read_link()?, from, to), copy)?;
            }
        }
    }
    std::fs::rename(unfinished.path(), to)
}

#[cfg(unix)]
fn moved(path: PathBuf, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map(|within| to.join(within)).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fetching_names_the_package_and_drops_the_servers_own_arguments() {
        for (runner, given, fetching) in [
            (0, "-y pkg@1 --key abc", "-y --package pkg@1 node -e 0"),
            (0, "--registry http://r -- pkg /dir", "--registry http://r --package pkg node -e 0"),
            (0, "-p a --package=b tool x", "-p a --package=b node -e 0"),
            (1, "-p 3.12 --with x pkg==1 --repo .", "-p 3.12 --with x --from pkg==1 python -c 0"),
            (1, "--from pkg tool", "--from pkg python -c 0"),
        ] {
            assert_eq!(RUNNERS[runner].fetching(given.split(' ')).join(" "), fetching);
        }
    }
}
