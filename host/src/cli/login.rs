//! `creel login` and `logout`. A secret goes from the operator to Creel's home, and into no shell's history.

use std::io::{self, IsTerminal};

use clap::Args;

use super::{Invocation, Outcome, health, log, terminal};
use crate::contract::gateway_admin::Setup;
use crate::secrets;

#[derive(Args)]
pub struct Options {
    /// The gateway's address
    #[arg(default_value = "ws://127.0.0.1:18789")]
    url: String,
    /// Its name, where there are several [default: default]
    #[arg(long, value_name = "NAME")]
    instance: Option<String>,
    /// The gateway takes a password, not a token
    #[arg(long)]
    password: bool,
}

#[derive(Args)]
pub struct Logout {
    /// Its name, where there are several [default: the default one]
    #[arg(long, value_name = "NAME")]
    instance: Option<String>,
}

pub fn logout(invocation: &Invocation, Logout { instance }: &Logout) -> Outcome {
    let gateways = invocation.gateways()?;
    let Some((name, device)) = gateways.log_out(instance.as_deref())? else {
        terminal::show("No gateway is saved. Nothing was changed.")?;
        return Ok(true);
    };
    terminal::show(&format!("Forgot `{name}`, and the credentials for it."))?;
    if let Some(device) = device {
        terminal::show(&format!(
            "The gateway still lists this device. To unpair it, run there: openclaw devices remove {device}"
        ))?;
    }
    if invocation.environment.get("OPENCLAW_GATEWAY_URL").is_some() {
        log::say("OPENCLAW_GATEWAY_URL is set, so Creel still reaches that gateway.");
    }
    Ok(true)
}

pub async fn run(invocation: &Invocation, Options { url, instance, password }: Options) -> Outcome {
    let gateways = invocation.gateways()?;
    gateways.configure(&invocation.config()?.gateway);
    let secret = read_secret(if password { "password" } else { "token" }, &url)?;
    let (token, password) = if password { (None, Some(secret)) } else { (Some(secret), None) };
    let name = gateways.save(Setup { url, token, password, instance, make_default: false })?;

    let mut errors = Vec::new();
    let checked = health::check_gateway(&gateways, Some(&name), &mut errors).await;
    match checked {
        Ok(gateway) if errors.is_empty() => {
            let saved =
                if invocation.mock { "Not saved".into() } else { format!("Saved as `{name}`") };
            terminal::show(&format!("{saved}. {}", health::describe(&gateway)))?;
            return Ok(true);
        }
        checked => errors.extend(checked.err().map(|error| error.to_string())),
    }
    log::say(&format!("Saved as `{name}`, but it does not work yet."));
    errors.iter().for_each(|error| log::say(&secrets::mask(error)));
    Ok(false)
}

/// From a terminal without showing it, or else the first line of standard input.
fn read_secret(kind: &str, url: &str) -> io::Result<String> {
    let mut line = String::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_line(&mut line)?;
        return Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into());
    }
    let question = format!("The {kind} of {url} (`gateway.auth.{kind}` in openclaw.json):");
    Ok(terminal::ask_hidden(&question)?.expose().into())
}
