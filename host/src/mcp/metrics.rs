//! `GET /metrics`, behind the bearer.

use std::sync::Arc;

use axum::Extension;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use http::{StatusCode, header};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::identity::{EntryPoint, Identity};
use crate::ingest;
use crate::pipeline::Host;

pub fn route(host: &Arc<Host>) -> MethodRouter {
    let host = Arc::clone(host);
    host.keep_metrics();
    get(async move |Extension(caller): Extension<Arc<Identity>>| {
        // The figures cover every caller, and name tools that a token's profile may hide.
        if caller.token.is_some() || caller.entry_point == EntryPoint::Plugin {
            let message = "Metrics need the bearer from `creel token --metrics`, not a token.";
            return (StatusCode::FORBIDDEN, message).into_response();
        }
        let format =
            [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        (format, page(&host).await).into_response()
    })
}

async fn page(host: &Host) -> String {
    let (snapshot, mut registry) = (host.snapshot(), Registry::default());
    host.keep_metrics().register(&mut registry);
    let build =
        [("version", crate::VERSION.into()), ("policy", snapshot.policy_digest[..12].to_owned())];
    registry.register("creel", "The version, and the policy in force", Info::new(build));
    let mut gauge =
        |name, help, value: usize| registry.register(name, help, ConstGauge::new(value as u64));
    gauge("creel_calls_in_flight", "Calls that have begun and not ended", host.calls_in_flight());
    let disabled = snapshot.settled_catalog().map_or(0, |catalog| catalog.disabled.len());
    gauge("creel_components_disabled", "Components that failed to load", disabled);
    if let Some(shared) = host.services.state.shared() {
        let is_up = shared.query("SELECT", &[]).await.is_ok();
        gauge("creel_store_up", "Whether the shared store answers", is_up.into());
    }
    let connected = Family::<_, Gauge>::default();
    for (instance, is_connected) in host.services.gateways.connected() {
        connected.get_or_create(&[("instance", instance)]).set(is_connected.into());
    }
    registry.register(
        "creel_gateway_connected",
        "Whether a gateway that was used is connected",
        connected,
    );
    add_subscribers(&mut registry, ingest::status(host).await);
    let mut page = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut page, &registry);
    page
}

fn add_subscribers(registry: &mut Registry, all: Vec<ingest::Status>) {
    let (storing, set_aside) = <(Family<_, Gauge>, Family<_, Gauge>)>::default();
    let discarded = Family::<_, Counter>::default();
    for status in all {
        let label = [("component", status.component)];
        storing.get_or_create(&label).set((status.running && status.problem.is_none()).into());
        set_aside.get_or_create(&label).set(status.set_aside as i64);
        discarded.get_or_create(&label).inc_by(status.discarded);
    }
    registry.register("creel_mqtt_storing", "Whether a subscriber is storing messages", storing);
    registry.register("creel_mqtt_set_aside", "Messages that wait on the disk", set_aside);
    registry.register("creel_mqtt_discarded", "Messages that were lost", discarded);
}
