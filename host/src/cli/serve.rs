//! `creel serve`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::arguments::Serve;
use super::{CliError, Invocation, Outcome, block_on};
use crate::identity::SharedKeys;
use crate::mcp::http::{Bearer, Credentials};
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
    if http {
        crate::runtime::copy_cached_code();
    }
    block_on(http, async {
        let (host, identity) = invocation.start().await?;
        let stop = stop_signal()?;
        tokio::spawn(reload::watch(Arc::clone(&host), Arc::clone(&identity)));
        tokio::spawn(ingest::run(Arc::clone(&host)));
        if http {
            if options.until_input_ends {
                stop_with_input(stop.clone());
            }
            let address = options
                .http_host
                .as_deref()
                .or(environment.get("OPENCLAW_HTTP_HOST"))
                .unwrap_or(DEFAULT_HOST);
            let from_variable = environment
                .number("OPENCLAW_HTTP_PORT", 0..=u16::MAX.into())?
                .and_then(|port| port.try_into().ok());
            let port = options.http_port.or(from_variable).unwrap_or(DEFAULT_PORT);
            let keys = SharedKeys::new(Arc::new(invocation.keys_or_create().await?).into());
            if invocation.shared().await?.is_none() {
                tokio::spawn(reload::watch_keys(Arc::clone(&host), Arc::clone(&keys)));
            }
            let bearer = match environment.http_bearer() {
                _ if options.no_auth => Bearer::NotNeeded,
                Some(given) => Bearer::Given(given),
                None => {
                    tracing::info!("Clients need a bearer: `creel token --bearer` prints it.");
                    Bearer::OfKeys
                }
            };
            hooks::openclaw::renew_plugin(&invocation.home);
            let hooks = hooks::openclaw::router(Arc::clone(&host), Arc::clone(&keys));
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

/// What has this process serve `url` itself, which it cannot behind TLS or under a path.
pub fn arguments_for(url: &str) -> Option<Vec<String>> {
    let url = url::Url::parse(url).ok().filter(|it| it.scheme() == "http" && it.path() == "/")?;
    let (host, port) = (url.host_str()?, url.port_or_known_default()?);
    let host = (host != DEFAULT_HOST).then(|| format!("--http-host={host}"));
    let port = (port != DEFAULT_PORT).then(|| format!("--http-port={port}"));
    Some(["--http".into()].into_iter().chain(host).chain(port).collect())
}

pub fn command_for(url: &str) -> String {
    format!("creel {}", arguments_for(url).map_or("--http".into(), |words| words.join(" ")))
}

/// Stops a host whose parent holds its standard input open, even if that parent is killed.
fn stop_with_input(stop: CancellationToken) {
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        stop.cancel();
    });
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
