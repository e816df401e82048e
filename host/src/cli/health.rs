//! `creel --health`: a JSON report for scripts.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::{CliError, Invocation, Outcome};
use crate::audit::{Event, Record};
use crate::gateway::Gateways;
use crate::pipeline::Host;
use crate::state::StoreError;
use crate::{secrets, text};

pub async fn report(invocation: Result<Invocation, CliError>) -> Outcome {
    let mut report = json!({ "ok": false, "version": crate::VERSION });
    let mut errors = Vec::new();
    if let Err(error) = async { examine(&invocation?, &mut report, &mut errors).await }.await {
        errors.push(error.to_string());
    }
    report["ok"] = errors.is_empty().into();
    report["errors"] = errors.as_slice().into();
    let mut stdout = io::stdout().lock();
    for line in secrets::mask(&format!("{report:#}")).lines() {
        writeln!(stdout, "{}", text::printable(line))?;
    }
    Ok(errors.is_empty())
}

async fn examine(
    invocation: &Invocation,
    report: &mut Value,
    errors: &mut Vec<String>,
) -> Result<(), CliError> {
    let files = invocation.environment.files().map(
        |(path, variables)| json!({ "path": path.display().to_string(), "variables": variables }),
    );
    report["envFiles"] = files.collect();
    let (host, _) = invocation.start().await?;
    let snapshot = host.snapshot();
    let catalog = snapshot.catalog().await;
    report["policyDigest"] = snapshot.policy_digest.as_str().into();
    report["components"] = catalog
        .components
        .iter()
        .map(|component| (component.name.clone(), component.digest().into()))
        .collect::<Map<_, _>>()
        .into();
    report["warnings"] = catalog.faults.as_slice().into();
    errors.extend(
        catalog
            .disabled
            .iter()
            .map(|name| format!("The component `{name}` failed to load; see `warnings`.")),
    );
    errors.extend(check_audit(&host).await.err().map(|error| error.to_string()));
    report["store"] = check_store(invocation).await?.into();
    let ingests = crate::ingest::status(&host).await;
    errors.extend(ingests.iter().filter_map(|ingest| {
        Some(format!("`{}` stores no messages. {}", ingest.component, ingest.problem.as_ref()?))
    }));
    report["mqtt"] = json!(ingests);
    report["gateway"] = check_gateway(&host.services.gateways, None, errors).await?;
    Ok(())
}

pub async fn check_audit(host: &Host) -> Result<(), StoreError> {
    host.audit.write(&Record::saying(Event::Load, "health check")).await
}

/// Reads the revocations, and says where the state is kept.
pub async fn check_store(invocation: &Invocation) -> Result<String, CliError> {
    let state = invocation.state().await?;
    let began = std::time::Instant::now();
    state.is_revoked("").await?;
    Ok(match state.shared() {
        Some(shared) => {
            format!("PostgreSQL at {} answers in {:.1?}.", shared.address(), began.elapsed())
        }
        None => format!("Embedded, in {}.", invocation.home.data.display()),
    })
}

/// Connects, makes a request, and describes the gateway.
pub async fn check_gateway(
    gateways: &Gateways,
    instance: Option<&str>,
    errors: &mut Vec<String>,
) -> Result<Value, CliError> {
    let mut status = gateways.status(instance).await?;
    if status.hello.is_ok() {
        let link = gateways.link(instance)?;
        errors.extend(
            link.request("health", &json!({}), std::time::Duration::ZERO)
                .await
                .err()
                .map(|error| error.to_string()),
        );
        status = link.status().await;
    }
    let refusal = status.hello.as_ref().err();
    errors.extend(refusal.map(|failure| format!("{}: {}", failure.code.name(), failure.message)));
    let hello: Value =
        status.hello.ok().and_then(|hello| serde_json::from_str(&hello).ok()).unwrap_or_default();
    Ok(json!({
        "instance": status.instance,
        "url": status.url,
        "mock": status.mock,
        "deviceId": status.device_id,
        "paired": status.paired,
        "pendingPairing": status.pairing_request.map(|id| json!({ "requestId": id })),
        "protocol": hello["protocol"],
        "serverVersion": hello["server"]["version"],
        "scopes": hello["auth"]["scopes"],
        "lastSuccessAgoMs": status.last_success_ms,
    }))
}

/// What `check_gateway` found, if it found no fault.
pub fn describe(gateway: &Value) -> String {
    if gateway["mock"] == true {
        return "The mock answers. No real gateway was tried.".into();
    }
    let field = |name: &str| gateway[name].as_str().unwrap_or("?");
    format!("{} answers, version {}.", field("url"), field("serverVersion"))
}
