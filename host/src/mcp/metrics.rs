//! `GET /metrics`, behind the bearer.

use std::sync::Arc;

use axum::Extension;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use http::{StatusCode, header};

use crate::identity::{EntryPoint, Identity};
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
        (format, host.metrics_page().await).into_response()
    })
}
