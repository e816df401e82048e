//! `creel dev`: builds a project whenever it is saved, and shows what its component prints.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;

use super::arguments::{Add, Inspect};
use super::terminal::show;
use super::{CliError, Invocation, Outcome, author, install, log};
use crate::contract::component::Description;
use crate::contract::credentials::Credential;
use crate::files::Fingerprint;
use crate::packaging::{self, Assignment};
use crate::runtime::{Loader, development, fingerprint_all};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// What toolchains fill.
const NOT_SOURCES: [&str; 5] = ["__pycache__", "build", "dist", "node_modules", "target"];

#[derive(Args)]
pub struct Options {
    /// A project that `creel build` takes
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// Grant what it asks for, now and after each edit, without a question
    #[arg(long, short)]
    yes: bool,
    /// A key of the component's `config` table, as in units=metric
    #[arg(long, value_name = "KEY=VALUE")]
    config: Vec<Assignment>,
    /// Fill in what a request leaves open: dirs.NAME=PATH, sql.NAME=FILE or http=ORIGIN
    #[arg(long, value_name = "KEY=VALUE")]
    grant: Vec<Assignment>,
}

struct Session<'a> {
    invocation: &'a Invocation,
    options: Options,
    loader: Loader,
    /// What the component asked for when it was last added.
    added: Option<(Description, Vec<Credential>)>,
}

pub async fn run(invocation: &Invocation, options: Options) -> Outcome {
    let log = development::log_path(&invocation.home, &author::open(&options.directory)?.name);
    let mut shown = log.metadata().map_or(0, |it| it.len() as usize);
    let mut session = Session { invocation, options, loader: invocation.loader()?, added: None };
    let mut built = Vec::new();
    loop {
        let saved = sources(&session.options.directory);
        tokio::time::sleep(POLL_INTERVAL).await;
        // An editor may take several steps to save.
        if saved != built && saved == sources(&session.options.directory) {
            built = saved;
            match session.rebuild().await {
                Ok(true) => {}
                stop @ (Ok(false) | Err(CliError::Refused(_) | CliError::Io(_))) => return stop,
                Err(error) => {
                    log::say(&error.to_string());
                    show("Nothing was swapped in. Save a file to try again.")?;
                }
            }
        }
        if log.metadata().is_ok_and(|it| it.len() as usize != shown) {
            let all = std::fs::read(&log)?;
            String::from_utf8_lossy(all.get(shown..).unwrap_or(&all)).lines().try_for_each(show)?;
            shown = all.len();
        }
    }
}

impl Session<'_> {
    /// False if the author did not grant what it asks for.
    async fn rebuild(&mut self) -> Outcome {
        let Options { directory, yes, config, grant } = &self.options;
        let (began, project) = (Instant::now(), author::open(directory)?);
        let installed = self.invocation.config()?;
        let table = packaging::config_of(
            installed.components.get(&project.name),
            &Assignment::table(config),
        );
        let (artifact, component) = project.build(&self.loader, table, true).await?;
        let manifest = component.manifest;
        if let Some(mistake) = &manifest.mistake {
            return Err(packaging::PackagingError::needs(mistake).into());
        }
        let source = directory.join(project.save(&artifact)?).display().to_string();

        let asked = Some((manifest.description, manifest.credentials));
        if asked != self.added {
            let component =
                Inspect { source, config: config.clone(), server: None, command: Vec::new() };
            let (name, grant) = (Some(project.name.clone()), grant.clone());
            let add = Add {
                component,
                yes: *yes,
                dev: true,
                name,
                publisher: None,
                grant,
                setting: Vec::new(),
            };
            if !install::add(self.invocation, add).await? {
                return Ok(false);
            }
            self.added = asked;
        }
        let seconds = began.elapsed().as_secs_f32();
        show(&format!(
            "`{}` is swapped in, after {seconds:.1} s. Waiting for an edit.",
            project.name
        ))?;
        Ok(true)
    }
}

fn sources(directory: &Path) -> Vec<(PathBuf, Option<Fingerprint>)> {
    let is_skipped = |it: &Path| {
        NOT_SOURCES.iter().any(|name| it.ends_with(name)) || it.join("pyvenv.cfg").exists()
    };
    let mut files = fingerprint_all([directory].into_iter(), is_skipped);
    let is_output = |path: &Path| path.extension().is_some_and(|it| it == "wasm" || it == "lock");
    files.retain(|(path, _)| !path.is_dir() && !is_output(path));
    files
}
