//! `creel serve`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::arguments::Serve;
use super::{CliError, Invocation, Outcome, block_on};
use crate::mcp::http::Credentials;
use crate::{hooks, ingest, mcp, reload};

pub const DEFAULT_HOST: &str = "127.0.0.1";
pub const DEFAULT_PORT: u16 = 3333;

/// How long cancelled calls get to write their audit records.
const LAST_RECORDS: Duration = Duration::from_secs(1);

pub fn run(invocation: &Invocation, options: &Serve) -> Outcome {
    let environment = &invocation.environment;
    let http = options.http || environment.flag("OPENCLAW_HTTP")?;
    if !http && *options != Serve::default() {
        return Err(CliError::Usage("--http-host, --http-port and --no-auth need --http.".into()));
    }
    block_on(http, async {
        let (host, identity) = invocation.start().await?;
        let stop = stop_signal()?;
        tokio::spawn(reload::watch(Arc::clone(&host), Arc::clone(&identity)));
        tokio::spawn(ingest::run(Arc::clone(&host)));
        if http {
            let address = options
                .http_host
                .as_deref()
                .or(environment.get("OPENCLAW_HTTP_HOST"))
                .unwrap_or(DEFAULT_HOST);
            let from_variable = environment
                .number("OPENCLAW_HTTP_PORT", 0..=u16::MAX.into())?
                .and_then(|port| port.try_into().ok());
            let port = options.http_port.or(from_variable).unwrap_or(DEFAULT_PORT);
            let keys = invocation.keys_or_create().await?;
            let bearer = (!options.no_auth).then(|| {
                environment.http_bearer().unwrap_or_else(|| {
                    tracing::info!("Clients need a bearer: `creel token --bearer` prints it.");
                    keys.http_bearer.clone()
                })
            });
            let hooks = hooks::openclaw::router(Arc::clone(&host), keys.plugin_hooks());
            mcp::http::serve(
                Arc::clone(&host),
                (address, port),
                Credentials { served: identity, bearer, keys },
                hooks,
                stop,
            )
            .await?;
        } else {
            if std::io::stdin().is_terminal() {
                tracing::info!(
                    "Waiting for an MCP client on standard input. Press Ctrl-C to stop, and see `creel --help` for the commands."
                );
            }
            mcp::stdio::serve(Arc::clone(&host), identity, stop).await?;
        }
        let _ = tokio::time::timeout(LAST_RECORDS, host.finish()).await;
        Ok(true)
    })
}

/// Is cancelled when the process is asked to end.
pub fn stop_signal() -> std::io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];

    let stop = CancellationToken::new();
    for mut signal in signals {
        let stop = stop.clone();
        tokio::spawn(async move { signal.recv().await.map(|()| stop.cancel()) });
    }
    Ok(stop)
}
