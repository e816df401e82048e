//! `creel init`. What is particular to an application is in its template's two files.

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use serde::Deserialize;

use super::arguments::Call;
use super::{CliError, Invocation, Outcome, call, terminal};
use crate::config::{Config, JSON_SCHEMA, LastRead};
use crate::files::{self, PrivateDir};

const COMMENTED: &str = include_str!("commented.toml");

/// Has editors complete and check the file.
const SCHEMA_LINE: &str = "#:schema ./creel.schema.json\n";

#[derive(Args)]
pub struct Options {
    /// An application to set up [default: a creel.toml of comments alone]
    template: Option<Template>,
    /// Add the application to the end of a creel.toml that is there already
    #[arg(long, requires = "template")]
    append: bool,
    /// Leave out the application's demo data
    #[arg(long, requires = "template")]
    no_demo: bool,
    /// Print the configuration, and change nothing
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// The industrial analyst: its tools, two profiles and synthetic data
    Plant,
}

/// What follows the writing of a configuration.
#[derive(Deserialize)]
struct Steps {
    /// The operator's tool that adds demo data, and refuses where there is data.
    demo: String,
    next: String,
}

impl Template {
    fn files(self) -> (&'static str, Steps) {
        let (config, steps) = match self {
            Self::Plant => (include_str!("plant.toml"), include_str!("plant.steps.toml")),
        };
        (config, toml::from_str(steps).expect("the steps are well formed"))
    }
}

pub async fn run(invocation: &Invocation, options: &Options) -> Outcome {
    let (text, steps) = options.template.map(Template::files).unzip();
    let text = text.unwrap_or(COMMENTED);
    if options.print {
        write!(io::stdout(), "{text}")?;
        return Ok(true);
    }
    write_config(invocation, options, text)?;
    let Some(Steps { demo, next }) = steps else {
        terminal::show("It changes nothing until you edit it. Next: `creel doctor`.")?;
        return Ok(true);
    };
    if !options.no_demo && !call::call(invocation, &Call::bare(demo)).await? {
        return Ok(false);
    }
    next.lines().try_for_each(terminal::show)?;
    Ok(true)
}

fn write_config(
    invocation: &Invocation,
    options: &Options,
    addition: &str,
) -> Result<(), CliError> {
    let _lock = PrivateDir::create(&invocation.home.config)?.lock()?;
    let path = &invocation.home.config_file();
    let (is_new, shown) = (path.symlink_metadata().is_err(), path.display());
    let old = if is_new { Config::parse(path, String::new())? } else { invocation.config()? };
    let text = if is_new {
        format!("{SCHEMA_LINE}{addition}")
    } else if options.template.is_none() {
        return Err(CliError::Refused(format!(
            "{shown} exists, and was left as it is. `creel init --print` shows the commented one."
        )));
    } else if has_all(&old, addition) {
        return Ok(terminal::show(&format!("{shown} is set up already, and was left as it is."))?);
    } else if options.append || old.text.strip_prefix(SCHEMA_LINE) == Some(COMMENTED) {
        let addition = format!("\n{addition}");
        let is_crlf = old.text.contains("\r\n");
        old.text.clone() + &if is_crlf { addition.replace('\n', "\r\n") } else { addition }
    } else {
        return Err(CliError::Refused(format!(
            "{shown} exists, and was left as it is. Add to its end with --append, or see what to merge with --print."
        )));
    };
    let new = Config::parse(path, text).map_err(|error| {
        CliError::Refused(format!(
            "{shown} has some of the same tables, and was left as it is. Merge what --print shows into it. ({error})"
        ))
    })?;
    // A folder that is granted read-only must exist.
    let added = new.components.iter().filter(|(name, _)| !old.components.contains_key(*name));
    for folder in added.flat_map(|(_, entry)| entry.grant.dirs.values()) {
        PrivateDir::create(&new.resolve(&folder.path))?;
    }
    if is_new {
        files::replace(&new.resolve("creel.schema.json"), JSON_SCHEMA.as_bytes())?;
    }
    files::replace(path, new.text.as_bytes())?;
    LastRead::save(&invocation.home, &new.text);
    Ok(terminal::show(&format!("Wrote {shown}"))?)
}

/// Whether a configuration has each component and profile that a template would give it.
fn has_all(config: &Config, template: &str) -> bool {
    let added = Config::parse(&config.path, template.into()).expect("a template is valid");
    added.components.keys().all(|name| config.components.contains_key(name))
        && added.profiles.keys().all(|name| config.profiles.contains_key(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_in_a_comment_is_valid_once_it_is_uncommented() {
        for text in [COMMENTED, Template::Plant.files().0] {
            let uncommented = text.replace("\n#[", "\n[");
            let lines = uncommented.lines().map(|line| match line.strip_prefix('#') {
                Some(example) if example.starts_with(char::is_alphabetic) => example,
                _ => line,
            });
            let uncommented = lines.collect::<Vec<_>>().join("\n");
            assert!(uncommented.len() < text.len() - 1);
            Config::parse("creel.toml".as_ref(), uncommented).unwrap();
        }
    }
}
