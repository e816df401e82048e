//! `creel token` and `creel export-identity`, the commands that print a credential.

use std::io::{self, Write};

use jiff::Timestamp;

use super::arguments::Token;
use super::{CliError, Invocation, Outcome, log};
use crate::audit::{Event, Record, Span};
use crate::identity::{Claims, Identity, Keys, Principal};
use crate::runtime::{Profiles, Snapshot};
use crate::text;

const ID_BYTES: usize = 8;

pub async fn run(invocation: &Invocation, options: Token) -> Outcome {
    let keys = invocation.keys_or_create().await?;
    if let Some(token) = &options.revoke {
        revoke(invocation, &keys, token.trim()).await?;
    } else if options.metrics {
        writeln!(io::stdout(), "{}", keys.metrics().expose())?;
    } else if options.bearer {
        writeln!(
            io::stdout(),
            "{}",
            invocation.environment.http_bearer().unwrap_or(keys.http_bearer).expose()
        )?;
    } else {
        let claims = claims(invocation, options).await?;
        let holder = Identity::of_token(claims.clone());
        invocation.audit().await?.write(&Record::by(Event::TokenIssued, &holder)).await?;
        writeln!(io::stdout(), "{}", keys.sign(&claims))?;
        log::say(&format!("To revoke it: creel token --revoke {}", claims.id));
    }
    Ok(true)
}

async fn claims(invocation: &Invocation, options: Token) -> Result<Claims, CliError> {
    let name = invocation
        .profile
        .clone()
        .ok_or_else(|| CliError::Usage("Say whom the token is for, with --profile.".into()))?;
    let config = invocation.config()?;
    let profile = config.profile(&name).map_err(CliError::Usage)?;
    let mut principal = Principal {
        profile: name,
        agent: options.agent,
        task: options.task,
        shared: options.shared,
        ..Principal::default()
    };
    if principal.agent.iter().chain(&principal.task).any(|name| !(1..=128).contains(&name.len())) {
        return Err(CliError::Usage("An agent's or a task's name has 1 to 128 bytes.".into()));
    }
    for (kind, names) in options.scope {
        if let Some(outside) = names
            .iter()
            .find(|name| profile.scope.get(&kind).is_some_and(|allowed| !allowed.contains(name)))
        {
            return Err(CliError::Usage(format!(
                "`{outside}` is outside the profile's `{kind}`. A token can only narrow a scope."
            )));
        }
        principal.scope.entry(kind).or_default().extend(names);
    }
    // A misspelt kind would leave the holder all of the one that was meant.
    let new_kinds: Vec<_> =
        principal.scope.keys().filter(|it| !profile.scope.contains_key(*it)).collect();
    if !new_kinds.is_empty() {
        let holder = Identity::of_profile(&principal.profile);
        let snapshot =
            Snapshot::load(&invocation.loader()?, config, &holder, Profiles::All).await?;
        for kind in new_kinds {
            snapshot
                .check_scope(kind)
                .await
                .map_err(|flaw| CliError::Usage(format!("In --scope, {flaw}")))?;
        }
    }
    let expires = options
        .ttl
        .0
        .map(|ttl| Timestamp::now().as_second().saturating_add_unsigned(ttl.as_secs()));
    Ok(Claims { id: hex::encode(text::random::<ID_BYTES>()), expires, principal })
}

async fn revoke(invocation: &Invocation, keys: &Keys, token: &str) -> Result<(), CliError> {
    let given_id = hex::decode(token).ok().filter(|id| id.len() == ID_BYTES).map(hex::encode);
    let verified = || keys.verify(token).map_err(|error| CliError::Refused(error.to_string()));
    let id = given_id.clone().map_or_else(|| verified().map(|claims| claims.id), Ok)?;
    // First, as the record of a real token may have been deleted.
    invocation.state().await?.revoke(&id).await?;
    invocation
        .audit()
        .await?
        .note(&Record { token_id: Some(&id), ..Record::new(Event::TokenRevoked) });
    if given_id.is_some() && !is_on_record(invocation, &id).await? {
        return Err(CliError::Refused(format!(
            "The audit log knows no token {id}, so the one that you mean may still work. Check the id with `creel audit --event token-issued`, or give the token itself."
        )));
    }
    log::say(&format!("The token {id} is revoked."));
    Ok(())
}

async fn is_on_record(invocation: &Invocation, id: &str) -> Outcome {
    let mut is_found = false;
    let look = |_, record: serde_json::Value| {
        is_found |= record["tokenId"] == id && record["event"] != "token-revoked";
        Ok::<_, CliError>(())
    };
    invocation.log(Span::default()).await?.read(look).await?;
    Ok(is_found)
}

pub fn export_identity(invocation: &Invocation, instance: Option<&str>) -> Outcome {
    let unpaired = || {
        CliError::Refused(
            "This device is not paired with that gateway yet. Run `creel --health` to pair it."
                .into(),
        )
    };
    for (name, value) in invocation.gateways()?.export_identity(instance)?.ok_or_else(unpaired)? {
        writeln!(io::stdout(), "{name}={}", value.expose())?;
    }
    Ok(true)
}
