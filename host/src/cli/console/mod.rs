//! `creel console`: a page on loopback that shows and does what the command line does.

mod access;
mod activity;
mod jobs;

use std::io::BufRead;
use std::net::Ipv4Addr;
use std::sync::Arc;

use access::Access;
use axum::routing::{get, post};
use axum::{Router, middleware};
use clap::Args;
use http::header::CONTENT_TYPE;
use jobs::Console;
use tokio::net::TcpListener;

use super::call::Operator;
use super::{Invocation, Outcome, log, serve, terminal};
use crate::mcp::ServeError;
use crate::reload;

macro_rules! page_files {
    ($($path:literal $name:literal $kind:literal,)*) => {
        [$(($path, $kind, include_str!(concat!("../../../console/", $name)))),*]
    };
}

/// Each file's path, its type and its text.
const FILES: [(&str, &str, &str); 9] = page_files!(
    "/" "index.html" "text/html",
    "/style.css" "style.css" "text/css",
    "/main.js" "main.js" "text/javascript",
    "/common.js" "common.js" "text/javascript",
    "/activity.js" "activity.js" "text/javascript",
    "/approvals.js" "approvals.js" "text/javascript",
    "/chart.js" "chart.js" "text/javascript",
    "/components.js" "components.js" "text/javascript",
    "/memory.js" "memory.js" "text/javascript",
);

#[derive(Args)]
pub struct Options {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
}

pub async fn run(invocation: Invocation, options: &Options) -> Outcome {
    let (operator, port) = (Operator::start(&invocation).await?, options.port.unwrap_or(0));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .map_err(|source| ServeError::Listen { address: format!("127.0.0.1:{port}"), source })?;
    let (host, access) =
        (Arc::clone(&operator.host), Arc::new(Access::new(listener.local_addr()?)));
    tokio::spawn(reload::watch(Arc::clone(&host), Arc::clone(&operator.identity)));

    // An agent's shell has no terminal, so this keeps it from approving its own call in passing.
    let may_approve = terminal::is_attended();
    let mut routes = jobs::routes(Console::new(invocation, operator, may_approve))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&access), access::require_session))
        .merge(
            Router::new().route("/api/open", post(access::open)).with_state(Arc::clone(&access)),
        );
    for (path, kind, text) in FILES {
        routes =
            routes.route(path, get(([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)));
    }
    let routes =
        routes.layer(middleware::from_fn_with_state(Arc::clone(&access), access::require_own_site));

    let stop = serve::stop_signal()?;
    terminal::show(&access.new_link())?;
    if may_approve {
        log::say("The link works once. Press Enter for another, or Ctrl-C to stop.");
        std::thread::spawn(move || {
            std::io::stdin()
                .lock()
                .lines()
                .try_for_each(|line| line.and_then(|_| terminal::show(&access.new_link())))
        });
    } else {
        log::say("The link works once. To approve calls too, start the console in a terminal.");
    }
    stop.run_until_cancelled(axum::serve(listener, routes).into_future()).await.transpose()?;
    host.finish().await;
    Ok(true)
}
