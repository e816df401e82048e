//! `creel new`, `build`, `sign` and `push`.

use std::path::{Path, PathBuf};

use super::arguments::New;
use super::terminal::{show, with_bar};
use super::{Invocation, Outcome, log};
use crate::config::Publisher;
use crate::files;
use crate::packaging::{self, Artifact, Kind, PublisherKey};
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
    Ok(true)
}

pub fn build(directory: &Path) -> Outcome {
    show(&packaging::build(directory)?.display().to_string())?;
    Ok(true)
}

pub fn sign(invocation: &Invocation, file: &Path, key_file: Option<PathBuf>) -> Outcome {
    let artifact = Artifact::read_unsigned(file)?;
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
    let artifact = Artifact::read(file)?;
    let pushing = packaging::push(&artifact, reference, &invocation.environment);
    show(&with_bar("Pushing", pushing).await?)?;
    if artifact.signer.is_none() {
        log::say("It is not signed, so nobody can pin its publisher. See `creel sign`.");
    }
    Ok(true)
}
