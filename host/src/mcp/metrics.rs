//! `GET /metrics`, behind the bearer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Extension;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use http::{StatusCode, header};

use crate::identity::{EntryPoint, Identity};
use crate::ingest;
use crate::metrics::Page;
use crate::pipeline::Host;

pub fn route(host: &Arc<Host>) -> MethodRouter {
    let host = Arc::clone(host);
    host.keep_metrics();
    get(async move |Extension(caller): Extension<Arc<Identity>>| {
        // The figures cover every caller, and name tools that a token's profile may hide.
        if caller.token.is_some() || caller.entry_point == EntryPoint::Plugin {
            let message = "Metrics need the bearer from `creel token --bearer`, not a token.";
            return (StatusCode::FORBIDDEN, message).into_response();
        }
        let format = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
        (format, page(&host).await).into_response()
    })
}

async fn page(host: &Host) -> String {
    let (metrics, snapshot, mut page) = (host.keep_metrics(), host.snapshot(), Page::default());
    let build = [("version", crate::VERSION), ("policy", &snapshot.policy_digest[..12])];
    page.begin("info", "gauge", "The version, and the policy in force.").add("", &build, 1);
    page.add_calls(metrics);
    page.begin("calls_in_flight", "gauge", "Calls that have begun and not ended.");
    page.add("", &[], host.calls_in_flight());
    page.begin("failed_logins_total", "counter", "Requests turned away for their credentials.");
    page.add("", &[], metrics.failed_logins.load(Relaxed));
    page.begin("swaps_total", "counter", "Edits of the configuration or of a component.");
    page.add("", &[("outcome", "applied")], metrics.swaps_applied.load(Relaxed));
    page.add("", &[("outcome", "refused")], metrics.swaps_refused.load(Relaxed));
    page.begin("components_disabled", "gauge", "Components that failed to load.");
    page.add("", &[], snapshot.settled_catalog().map_or(0, |catalog| catalog.disabled.len()));
    page.begin("gateway_connected", "gauge", "Whether a gateway that was used is connected.");
    for (instance, is_connected) in host.services.gateways.connected() {
        page.add("", &[("instance", &instance)], u8::from(is_connected));
    }
    if let Some(shared) = host.services.state.shared() {
        page.begin("store_up", "gauge", "Whether the shared store answers.");
        page.add("", &[], u8::from(shared.query("SELECT", &[]).await.is_ok()));
    }
    add_subscribers(&mut page, &ingest::status(host).await);
    page.text
}

fn add_subscribers(page: &mut Page, all: &[ingest::Status]) {
    let mut family = |name, kind, help, figure: fn(&ingest::Status) -> u64| {
        page.begin(name, kind, help);
        for status in all {
            page.add("", &[("component", &status.component)], figure(status));
        }
    };
    family("mqtt_storing", "gauge", "Whether a subscriber is storing messages.", |it| {
        u64::from(it.running && it.problem.is_none())
    });
    family("mqtt_set_aside", "gauge", "Messages that wait on the disk.", |it| it.set_aside as u64);
    family("mqtt_discarded_total", "counter", "Messages that were lost.", |it| it.discarded);
}
