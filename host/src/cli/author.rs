//! `creel new`, `build`, `sign` and `push`.

use std::path::{Path, PathBuf};

use super::arguments::New;
use super::terminal::{show, with_bar};
use super::{CliError, Invocation, Outcome, log};
use crate::config::Publisher;
use crate::files;
use crate::packaging::{self, Artifact, Kind, Project, PublisherKey, Update};
use crate::runtime::signature;

pub fn new(options: &New) -> Outcome {
    let New { kind, directory, lang } = options;
    let name = packaging::scaffold(*kind, *lang, directory)?;
    let directory = directory.display().to_string();
    let quoted = shlex::try_quote(&directory).unwrap_or_default();
    if *kind == Kind::Skill {
        show(&format!("Wrote {directory}/SKILL.md. Edit it, and serve it with:"))?;
        show(&format!("  creel add {quoted}"))?;
        return Ok(true);
    }
    show(&format!("Made {directory}. Next:"))?;
    let steps = [
        Some(format!("cd {quoted}")),
        lang.set_up().map(String::from),
        Some(lang.test().into()),
        Some("creel build".into()),
        Some(format!("creel add {name}.wasm --dev")),
        (*kind == Kind::Pack).then(|| r#"creel call echo '{"text":"hello"}'"#.into()),
    ];
    steps.iter().flatten().try_for_each(|step| show(&format!("  {step}")))?;
    show("While you edit, `creel dev` builds it on each save.")?;
    Ok(true)
}

pub async fn build(invocation: &Invocation, directory: &Path) -> Outcome {
    let project = open(directory)?;
    let (artifact, component) =
        project.build(&invocation.loader()?, toml::Table::new(), false).await?;
    if let Some(mistake) = &component.manifest.mistake {
        let (key, message) = (&mistake.key, mistake.message.trim_end_matches('.'));
        log::say(&format!(
            "`creel add` will check its tools, as it needs a `config` (`{key}`: {message})."
        ));
    }
    show(&directory.join(project.save(&artifact)?).display().to_string())?;
    Ok(true)
}

/// A project, with its copy of the SDK up to date.
pub fn open(directory: &Path) -> Result<Project, CliError> {
    let project = Project::open(directory)?;
    let sdk = project.language.sdk();
    match project.update_sdk()? {
        Update::Needless => {}
        Update::Made => log::say(&format!("Wrote this Creel's SDK to {sdk}/ and wit/.")),
        Update::Withheld => log::say(&format!(
            "The SDK in {sdk}/ and wit/ is older, and is left as it is: it was edited, or runs on the engine of Creel 0.1.0. To get the current one, delete {sdk}/ and build again."
        )),
    }
    Ok(project)
}

pub fn sign(invocation: &Invocation, file: &Path, key_file: Option<PathBuf>) -> Outcome {
    let artifact = Artifact::read_unsigned(file)?.require_release()?;
    let key_file = key_file.unwrap_or_else(|| invocation.home.data.join("publisher.json"));
    let (key, is_new) = PublisherKey::load_or_create(&key_file)?;
    if is_new {
        log::say(&format!(
            "Made a signing key in {}. Back it up: operators accept upgrades from this key alone.",
            key_file.display()
        ));
    }
    files::replace(file, &signature::sign(&artifact.bytes, &key))?;
    show(&Publisher::from(&key).to_string())?;
    Ok(true)
}

pub async fn push(invocation: &Invocation, file: &Path, reference: &str) -> Outcome {
    let artifact = Artifact::read(file)?.require_release()?;
    let pushing = packaging::push(&artifact, reference, &invocation.environment);
    show(&with_bar("Pushing", pushing).await?)?;
    if artifact.signer.is_none() {
        log::say("It is not signed, so nobody can pin its publisher. See `creel sign`.");
    }
    Ok(true)
}
