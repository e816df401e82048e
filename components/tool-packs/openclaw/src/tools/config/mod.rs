//! The configuration and its secrets.

mod change;
mod history;
mod models;

use change::Change;
use creel_sdk::{Code, Failure, Output, Result};
use serde_json::{Value, json};

use super::last_read::LastRead;
use crate::argument::{Argument, any, choice, count, flag, text, texts};
use crate::call::Call;
use crate::gateway::{extend, keep};
use crate::path::Path;
use crate::row::{Bound, Row, method};

pub const BASE_HASH: Argument =
    text("baseHash").about("The hash that you read, to get CONFLICT if it has changed since.");
const WHOLE: Argument = text("raw").about("The whole configuration, as JSON text.");

/// The copies of the configuration that `config.get` gives besides `parsed` and `config`.
const COPIES: &[&str] = &["raw", "sourceConfig", "resolved", "runtimeConfig"];

pub const TOOLS: &[Row] = &[
    method("config.get")
        .note("`parsed` is the file; `config` adds the defaults.")
        .takes(&[
            text("path").about("Only this part, such as agents.defaults or bindings[0]."),
            flag("full").about("Include the gateway's other copies, and the file's text."),
        ])
        .run(get),
    method("config.set")
        .named(
            "config_set",
            "Replaces the value at one configuration path, or with raw the whole file.",
        )
        .takes(&[
            text("path").about("Such as agents.defaults.model or models[\"a.b\"]."),
            any("value").about("Any JSON value; null removes the key."),
            WHOLE,
            BASE_HASH,
        ])
        .run(set),
    method("config.patch")
        .note("Objects merge, and null removes a key.")
        .takes(&[
            text("raw").about("The change, as JSON text."),
            text("mergePath").about("With mergeValue, in place of raw."),
            any("mergeValue").about("Any JSON value."),
            texts("replacePaths").about("Arrays that the change may shorten."),
            BASE_HASH,
        ])
        .run(patch),
    method("config.apply")
        .note("Without raw, applies the current file.")
        .takes(&[WHOLE, BASE_HASH])
        .run(apply),
    method("config.set")
        .named(
            "config_undo",
            "Reverts the last configuration writes, unless someone has edited since.",
        )
        .takes(&[count("steps").usually(1)])
        .run(undo),
    method("config.schema").note("Prefer openclaw_config_schema_lookup.").bound(Bound::Free),
    method("config.schema.lookup").takes(&[text("path").required()]).bound(Bound::Free),
    method("secrets.reload"),
    method("secrets.resolve")
        .takes(&[
            text("commandName").required().about("What they are for."),
            texts("targetIds").about("Such as models.providers.*.apiKey."),
        ])
        .run(resolve),
    method("secrets.store.set")
        .named(
            "secrets_set",
            "Saves a secret in the gateway's secret store, or in its configuration.",
        )
        .takes(&[
            text("name").required().about("Such as OPENAI_API_KEY."),
            text("value").required(),
            choice("kind", &["secret", "env"]).about("env is readable by agents. Default: secret"),
            text("scope").about("A configuration path to save it under, such as env.vars."),
        ])
        .also(&["config.patch"])
        .run(set_secret),
];

fn get(mut call: Call) -> Result<Output> {
    let path = call.take::<String>("path")?.filter(|path| !path.is_empty());
    if path.is_some() {
        call.refuse("full", "It cannot be combined with `path`.")?;
    }
    let is_full = call.take_flag("full")?;
    let mut payload = call.fetch()?;
    if let Some(text) = path {
        let part = Path::parse(&text)?.excerpt(&payload["config"]);
        keep(&mut payload, &["hash", "mock"]);
        extend(&mut payload, json!({ "found": part.is_some(), "config": part }));
    } else if let Value::Object(fields) = &mut payload {
        fields.retain(|name, _| is_full || !COPIES.contains(&name.as_str()));
        LastRead::of(&call, "config.get")?.note(&payload);
    }
    call.reply(payload)
}

fn set(mut call: Call) -> Result<Output> {
    if call.has("raw") {
        call.refuse("path", "It cannot be combined with `raw`.")?;
        call.refuse("value", "It cannot be combined with `raw`.")?;
        return write(call, replace);
    }
    let path: String = call.need("path")?;
    let path = Path::parse(&path)?;
    // A merge could not replace an object or an array's item, so the whole file is sent.
    let mut config = current(&mut call)?;
    let value = value_for(&mut call, "value", &path, &config)?;
    path.set(&mut config, value)?;
    write_back(call, &config)
}

fn patch(mut call: Call) -> Result<Output> {
    if let Some(path) = call.take::<String>("mergePath")? {
        call.refuse("raw", "It cannot be combined with `mergePath`.")?;
        merge_at(&mut call, &path, |call, path, config| {
            value_for(call, "mergeValue", path, config)
        })?;
    }
    call.refuse("mergeValue", "It needs `mergePath`.")?;
    if !call.has("raw") {
        return Err(Failure::invalid("Give `raw`, or `mergePath` and `mergeValue`."));
    }
    write(call, send)
}

/// Takes an argument of any type, as the type that its path takes.
fn value_for(call: &mut Call, name: &str, path: &Path, config: &Value) -> Result<Value> {
    call.read_spelt(name, path.get(config), |call| {
        // The gateway refuses the look-up of a path that its schema leaves open.
        let found = call.gateway.ask("config.schema.lookup", json!({ "path": path.for_lookup() }));
        found.map_or(Value::Null, |found| found["schema"].clone())
    })?;
    call.need(name)
}

/// Makes the params of a patch that merges a value in at a path.
fn merge_at(
    call: &mut Call,
    text: &str,
    value: impl FnOnce(&mut Call, &Path, &Value) -> Result<Value>,
) -> Result<()> {
    let (path, config) = (Path::parse(text)?, current(call)?);
    if path.enters_array(&config) {
        return Err(Failure::invalid(format!(
            "`{text}` is inside an array, which a merge would replace. Use openclaw_config_set."
        )));
    }
    let value = value(call, &path, &config)?;
    call.set("raw", path.wrap(value).to_string());
    Ok(())
}

fn apply(mut call: Call) -> Result<Output> {
    if call.has("raw") {
        return write(call, replace);
    }
    let config = current(&mut call)?;
    write_back(call, &config)
}

/// The configuration as its file has it, and its hash as the base of the write to come. The
/// gateway restores the secrets that it has hidden.
fn current(call: &mut Call) -> Result<Value> {
    let snapshot = call.gateway.ask("config.get", json!({}))?;
    if snapshot["valid"] == false || !snapshot["resolved"].is_object() {
        let message = "The gateway's configuration is invalid, so it cannot be edited in part. \
                       See `issues` in openclaw_config_get, and send a whole one as `raw`.";
        return Err(Failure::new(Code::GatewayError, message));
    }
    base_on(call, &snapshot);
    // `sourceConfig` is the same, except that older gateways forget to hide its secrets.
    Ok(snapshot["resolved"].clone())
}

/// Sends back a configuration that came from the gateway.
fn write_back(mut call: Call, config: &Value) -> Result<Output> {
    call.set("raw", raw(config)?);
    write(call, send)
}

fn raw(config: &Value) -> Result<String> {
    let raw = config.to_string();
    if raw.contains(creel_sdk::CREDENTIAL_MASK) {
        let message = "The configuration holds one of Creel's own credentials, which this tool \
                       sees only as a mask and would overwrite. Use openclaw_config_patch.";
        return Err(Failure::new(Code::PolicyDenied, message));
    }
    Ok(raw)
}

fn base_on(call: &mut Call, snapshot: &Value) {
    if let Some(hash) = snapshot["hash"].as_str() {
        call.set_default("baseHash", hash);
    }
}

/// Bases a write on what `read` now gives, unless the caller has named a base.
pub fn ensure_base(call: &mut Call, read: &str, params: Value) -> Result<()> {
    if !call.has("baseHash") {
        let snapshot = call.gateway.ask(read, params)?;
        base_on(call, &snapshot);
    }
    Ok(())
}

/// Sends a write, notes it for `undo`, and answers with what it changed.
fn write(mut call: Call, send: fn(&mut Call) -> Result<Sent>) -> Result<Output> {
    let written = call.params.get("raw").and_then(Value::as_str).unwrap_or_default();
    let models = models::list_for(&call.gateway, written);
    let (mut answer, change) = send(&mut call)?;
    if let Some(change) = change {
        extend(&mut answer, change.describe());
        call.notes.extend(models.iter().flat_map(|listed| models::unknown(listed, &change)));
        if let Err(failure) = history::add(&call.gateway, &change) {
            call.notes.push(format!("This change cannot be undone. {}", failure.message));
        }
    }
    call.reply(answer)
}

/// The gateway's answer without its copy of the configuration, and the change if it can be told.
type Sent = (Value, Option<Change>);

/// Sends a whole configuration that the caller wrote.
fn replace(call: &mut Call) -> Result<Sent> {
    LastRead::of(call, "config.get")?.replace(call, send)
}

fn send(call: &mut Call) -> Result<Sent> {
    let before = call.gateway.ask("config.get", json!({}))?;
    base_on(call, &before);
    let mut answer = call.fetch()?;
    if let Value::Object(fields) = &mut answer {
        fields.retain(|name, _| !["config", "sentinel"].contains(&name.as_str()));
    }
    // The copy in the answer has the gateway's defaults mixed in.
    let after = call.gateway.ask("config.get", json!({})).ok();
    let after = after.filter(|it| answer.get("hash").is_none_or(|hash| *hash == it["hash"]));
    let sent = call.params.get("raw").and_then(Value::as_str).unwrap_or_default();
    let change = after.and_then(|after| Change::between(before, after, sent));
    if change.is_none() {
        let note = "It was saved, but could not be read back alone, so it cannot be undone.";
        call.notes.push(note.into());
    }
    Ok((answer, change))
}

fn undo(mut call: Call) -> Result<Output> {
    let steps = call.take("steps")?.unwrap_or(1).max(1);
    let config = current(&mut call)?;
    let undone = history::last(&call.gateway, steps, config)?;
    call.set("raw", raw(&undone.config)?);
    let (mut answer, change) = send(&mut call)?;
    undone
        .forget(change.as_ref())
        .map_err(|it| Failure::new(it.code, format!("It was undone. {}", it.message)))?;
    extend(&mut answer, change.map(|it| it.describe()).unwrap_or_default());
    call.reply(answer)
}

fn resolve(mut call: Call) -> Result<Output> {
    if !call.has("targetIds") {
        call.set("targetIds", json!([]));
        call.notes.push("No secret was asked for. Name the ones you need in `targetIds`.".into());
    }
    call.send()
}

fn set_secret(mut call: Call) -> Result<Output> {
    let Some(scope) = call.take::<String>("scope")?.filter(|scope| scope != "secrets") else {
        call.set_default("kind", "secret");
        return call.send();
    };
    call.refuse("kind", "It is for the secret store; leave out `scope` to use that.")?;
    let path = format!("{scope}.{}", call.need::<String>("name")?);
    merge_at(&mut call, &path, |call, _, _| call.need("value"))?;
    call.method = "config.patch";
    // The gateway's reply would repeat the configuration, and may show the secret in it.
    let mut payload = call.fetch()?;
    keep(&mut payload, &["ok", "noop", "hash", "restart", "mock"]);
    extend(&mut payload, json!({ "savedAt": path }));
    call.reply(payload)
}
