//! The saved gateways, and this device's standing with them.

use creel_sdk::gateway_admin::{self, InstanceInfo, Setup};
use creel_sdk::{Effect, Failure, Output, Result};
use serde_json::{Value, json};

use crate::argument::{flag, text};
use crate::call::{Call, missing};
use crate::gateway::{extend, parse};
use crate::row::{Bound, Row, method, tool};
use crate::text::ago;

pub const TOOLS: &[Row] = &[
    tool(
        "setup",
        Effect::Write,
        "Saves a gateway's address and credentials. Next, call openclaw_device_status to pair.",
    )
    .takes(&[
        text("gatewayUrl").required().about("Such as ws://127.0.0.1:18789 or wss://host."),
        text("gatewayToken"),
        text("gatewayPassword"),
        flag("makeDefault"),
    ])
    .overwrites()
    .run(save),
    tool("setup_show", Effect::Read, "Shows the gateway in use, without its credentials.").run(show),
    tool("setup_list", Effect::Read, "Lists the configured gateways.").run(list),
    tool("setup_select_default", Effect::Write, "Chooses the gateway for calls that name none.")
        .takes(&[text("instance").required()])
        .run(select_default),
    tool(
        "setup_clear",
        Effect::Destructive,
        "Forgets one saved gateway, or all if none is named. The device stays paired.",
    )
    .run(clear),
    tool(
        "device_status",
        Effect::Read,
        "Connects, and shows whether this device is paired, any request to approve, and the next step.",
    )
    .bound(Bound::Free)
    .run(device_status),
    tool(
        "device_repair",
        Effect::Destructive,
        "Backs up and drops this device's identity and tokens. Every gateway must pair it again.",
    )
    .takes(&[text("instance").refused("One identity serves every gateway.")])
    .run(repair),
    tool("introspect", Effect::Read, "Lists the gateway's version, methods and events, and your scopes.")
        .bound(Bound::Free)
        .run(introspect),
    method("health")
        .note("Adds versions, this device's scopes and the age of the last success.")
        .takes(&[flag("probe").about("Check the channels now.")])
        .run(health),
];

const SET_UP: &str = "Call openclaw_setup with the gateway's URL and token.";
const PAIR: &str = "Call openclaw_device_status to connect and pair.";

fn save(mut call: Call) -> Result<Output> {
    let url: String = call.need("gatewayUrl")?;
    let instance = gateway_admin::save(&Setup {
        instance: call.gateway.instance.clone(),
        url: url.clone(),
        token: call.take("gatewayToken")?,
        password: call.take("gatewayPassword")?,
        make_default: call.take_flag("makeDefault")?,
    })?;
    if gateway_admin::instances()?.iter().any(|info| info.source == "environment") {
        call.notes.push("OPENCLAW_GATEWAY_URL is set, and wins until it is unset.".into());
    }
    call.reply(json!({ "ok": true, "instance": instance, "gatewayUrl": url, "nextStep": PAIR }))
}

fn describe(info: &InstanceInfo) -> Value {
    json!({
        "instance": info.name,
        "gatewayUrl": info.url,
        "source": info.source,
        "isDefault": info.is_default,
        "hasToken": info.has_token,
        "hasPassword": info.has_password,
        "hasDeviceToken": info.has_device_token,
    })
}

/// The gateway that the call names, or else all of them.
fn named(call: &Call) -> Result<Vec<InstanceInfo>> {
    let mut instances = gateway_admin::instances()?;
    if let Some(name) = &call.gateway.instance {
        instances.retain(|info| info.name == *name);
        if instances.is_empty() {
            return Err(Failure::invalid(format!("No gateway is saved as `{name}`. {SET_UP}")));
        }
    }
    Ok(instances)
}

fn show(call: Call) -> Result<Output> {
    let instances = named(&call)?;
    let info = instances.iter().find(|info| info.is_default).or(instances.first());
    let mut shown = json!({ "configured": info.is_some() });
    extend(&mut shown, info.map_or(json!({ "nextStep": SET_UP }), describe));
    call.reply(shown)
}

fn list(call: Call) -> Result<Output> {
    let instances = named(&call)?;
    let default = instances.iter().find(|info| info.is_default).map(|info| &info.name);
    let described: Vec<_> = instances.iter().map(describe).collect();
    call.reply(json!({ "defaultInstance": default, "instances": described }))
}

fn select_default(call: Call) -> Result<Output> {
    let instance = call.gateway.instance.clone().ok_or_else(|| missing("instance"))?;
    gateway_admin::select_default(&instance)?;
    call.reply(json!({ "ok": true, "defaultInstance": instance }))
}

fn clear(call: Call) -> Result<Output> {
    let cleared = gateway_admin::clear(call.gateway.instance.as_deref())?;
    call.reply(json!({ "ok": true, "cleared": cleared }))
}

fn repair(call: Call) -> Result<Output> {
    let backup = gateway_admin::repair_device()?;
    call.reply(json!({ "ok": true, "backupPath": backup, "nextStep": PAIR }))
}

fn device_status(call: Call) -> Result<Output> {
    let status = call.gateway.status()?;
    let mut report = json!({
        "instance": status.instance,
        "gatewayUrl": status.url,
        "deviceId": status.device_id,
        "connected": status.hello.is_ok(),
        "paired": status.paired,
        "pendingPairing": status.pairing_request.map(|id| json!({ "requestId": id })),
    });
    match status.hello {
        Ok(hello) => {
            extend(&mut report, standing(&parse(&hello)?, status.mock));
            report["nextStep"] = "None: the other tools are ready.".into();
        }
        Err(failure) => report["nextStep"] = failure.message.into(),
    }
    call.reply(report)
}

/// Who the gateway is, and who it takes us to be.
fn standing(hello: &Value, mock: bool) -> Value {
    let mut standing = json!({
        "serverVersion": hello["server"]["version"],
        "protocol": hello["protocol"],
        "role": hello["auth"]["role"],
        "scopes": hello["auth"]["scopes"],
    });
    if mock {
        standing["mock"] = true.into();
    }
    standing
}

fn introspect(call: Call) -> Result<Output> {
    let status = call.gateway.status()?;
    let hello = parse(&status.hello?)?;
    let mut report = standing(&hello, status.mock);
    let features = &hello["features"];
    extend(&mut report, json!({ "methods": features["methods"], "events": features["events"] }));
    call.reply(report)
}

fn health(mut call: Call) -> Result<Output> {
    // Read first, as the request below would always be the last success.
    let status = call.gateway.status()?;
    let hello = parse(&status.hello?)?;
    let mut health = call.fetch()?;
    extend(&mut health, standing(&hello, status.mock));
    let link = json!({
        "mcpVersion": env!("CARGO_PKG_VERSION"),
        "gatewayUrl": status.url,
        "deviceId": status.device_id,
        "paired": status.paired,
        "lastSuccessAgo": status.last_success_ms.map(ago),
    });
    extend(&mut health, link);
    call.reply(health)
}
