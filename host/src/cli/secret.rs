//! `creel secret`: credentials by name, which reach no shell's history and no client's file.

use clap::Subcommand;

use super::{CliError, Invocation, Outcome, terminal};
use crate::config::SecretStore;

#[derive(Subcommand)]
pub enum Command {
    /// Store a secret, or replace it; the value is asked for, or read from standard input
    Set {
        /// What creel.toml calls it, in { secret = "NAME" }
        name: String,
        /// Taken only so that the refusal does not repeat it
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Vec<String>,
    },
    /// List the names of the stored secrets
    List,
    /// Delete a secret
    Remove {
        /// Its name, as `creel secret list` prints it
        name: String,
    },
}

pub fn run(invocation: &Invocation, command: Command) -> Outcome {
    let store = SecretStore::new(&invocation.home);
    match command {
        Command::Set { name, value } => {
            if !value.is_empty() || name.contains('=') {
                return Err(CliError::Usage("A value does not go on the command line, where others can see it. Run `creel secret set NAME`, and type it or pipe it in.".into()));
            }
            SecretStore::check_name(&name)?;
            store
                .set(&name, &terminal::read_secret(&format!("The value of `{name}` (hidden):"))?)?;
            terminal::show(&format!("Stored `{name}`."))?;
        }
        Command::List => store.names()?.iter().try_for_each(|name| terminal::show(name))?,
        Command::Remove { name } => {
            SecretStore::check_name(&name)?;
            if !store.remove(&name)? {
                return Err(CliError::Refused(format!(
                    "There is no secret `{name}`. `creel secret list` prints their names."
                )));
            }
            terminal::show(&format!("Removed `{name}`."))?;
        }
    }
    Ok(true)
}
