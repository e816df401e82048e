//! Requests, events and status of the gateways.

mod grant;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

pub use grant::{Events, Methods, Raw};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::{Sandbox, Supervisor, denied};
use crate::contract::gateway::{Batch, Host, LinkStatus, RequestError};
use crate::contract::{Code, Effect, Failure};
use crate::gateway::{GatewayError, Link, MethodTraits};
use crate::{secrets, text};

/// How much of a request or a reply `OPENCLAW_DEBUG` shows.
const DEBUG_BYTES: usize = 8 << 10;

/// Matching runs on the host's thread, where no epoch can interrupt.
const MAX_PATTERNS: usize = 64;

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self { failure, reply: None }
    }
}

impl Sandbox {
    /// The link to an instance, and its name. A dry run gets the mock under the real one's name.
    fn link(
        &self,
        supervisor: &dyn Supervisor,
        instance: Option<&str>,
    ) -> Result<(Arc<Link>, String), Failure> {
        let gateways = &self.services.gateways;
        let Some(mock) = supervisor.dry_run_gateways() else {
            let link = gateways.link(instance)?;
            return Ok((Arc::clone(&link), link.endpoint.name.clone()));
        };
        Ok((mock.link(None)?, gateways.name_of(instance)))
    }
}

impl Host for Sandbox {
    #[tracing::instrument(name = "gateway.request", level = "debug", skip_all)]
    async fn request(
        &mut self,
        instance: Option<String>,
        method: String,
        params: String,
        wait_ms: u32,
    ) -> Result<String, RequestError> {
        let invalid = |message: &str| Failure::new(Code::ParamInvalid, message);
        // The gateway must read the very name that was judged.
        if !text::is_name(&method, 128, true) {
            return Err(invalid("A method's name is up to 128 letters, digits, `.`, `_` and `-`, as in `cron.list`.").into());
        }
        let traits = MethodTraits::of(&method);
        let supervisor = self.supervisor(&method)?;
        let granted = self.grant.gateway.method(&method).require(&self.grant.component);
        let within_effect = self.permissions.effect.require(&method, traits.effect);
        for (rule, checked) in
            [("host: grant", granted.map_err(denied)), ("host: effect", within_effect)]
        {
            checked.inspect_err(|failure| supervisor.deny_request(&method, rule, failure))?;
        }
        let params: Map<_, _> = serde_json::from_str(&params)
            .map_err(|_| invalid("A method's parameters must be a JSON object."))?;
        let (link, name) = self.link(&*supervisor, instance.as_deref())?;
        let params =
            supervisor.judge_request(&name, &method, traits, Value::Object(params)).await?;

        let shown = |json: &dyn Display| {
            // The configuration holds whatever has been written to it.
            if traits.handles_secrets() || method == "config.get" {
                "(withheld)".into()
            } else {
                json.to_string()
            }
        };
        debug(&*supervisor, || format!("gateway <- {method} {}", shown(&params))).await;
        let answer = link.request(&method, &params, Duration::from_millis(wait_ms.into())).await;
        let screen =
            Screen { supervisor: &*supervisor, raw: self.grant.gateway_raw.any().is_allowed() };
        match answer {
            Ok(payload) => {
                debug(&*supervisor, || format!("gateway -> {method} {}", shown(&payload))).await;
                Ok(screen
                    .pass(payload)
                    .await
                    .map_err(|failure| failure.after_running(traits.effect))?)
            }
            Err(error) => {
                debug(&*supervisor, || format!("gateway -> {method} {error}")).await;
                let mut failure = Failure::from(&error);
                // Its code says whether the request took effect, and holds though its words are lost.
                let withheld =
                    |_| "The gateway's answer is withheld, as the policy cannot redact it.".into();
                failure.message = screen.pass(failure.message).await.unwrap_or_else(withheld);
                let reply = match error {
                    GatewayError::Rejected { error, .. } => {
                        screen.pass(error.to_string()).await.ok()
                    }
                    _ => None,
                };
                Err(RequestError { failure, reply })
            }
        }
    }

    #[tracing::instrument(name = "gateway.events", level = "debug", skip_all)]
    async fn events(
        &mut self,
        instance: Option<String>,
        cursor: Option<String>,
        names: Vec<String>,
        limit: u32,
        wait_ms: u32,
    ) -> Result<Batch, Failure> {
        let supervisor =
            self.authorise(self.grant.gateway_events.event(None), "gateway events", Effect::Read)?;
        if names.len() > MAX_PATTERNS || names.iter().any(|name| name.len() > 128) {
            return Err(Failure::new(
                Code::ParamInvalid,
                format!("Give at most {MAX_PATTERNS} event names, of at most 128 bytes each."),
            ));
        }
        let names: Vec<_> = names.iter().map(|name| WildMatch::new(name)).collect();
        let grant = &*self.grant;
        let wanted = |name: &str| {
            text::matches_any(&names, name) && grant.gateway_events.event(Some(name)).is_allowed()
        };
        if wait_ms > 0 && self.permissions.is_dry_run() {
            return Err(Failure::unavailable("A dry run waits for no event."));
        }
        let (link, _) = self.link(&*supervisor, instance.as_deref())?;
        let mut batch = link
            .events(
                cursor.as_deref(),
                limit.max(1) as usize,
                Duration::from_millis(wait_ms.into()),
                wanted,
            )
            .await?;
        let screen = Screen { supervisor: &*supervisor, raw: grant.gateway_raw.any().is_allowed() };
        for event in &mut batch.events {
            event.payload = screen.pass(std::mem::take(&mut event.payload)).await?;
        }
        Ok(batch)
    }

    #[tracing::instrument(name = "gateway.status", level = "debug", skip_all)]
    async fn status(&mut self, instance: Option<String>) -> Result<LinkStatus, Failure> {
        let supervisor =
            self.authorise(self.grant.gateway.any(), "gateway status", Effect::Read)?;
        let mut status = match supervisor.dry_run_gateways() {
            Some(mock) => mock.status(None).await?,
            None => self.services.gateways.status(instance.as_deref()).await?,
        };
        status.url.as_mut().map(secrets::mask_in_place);
        secrets::mask_in_place(
            status.hello.as_mut().unwrap_or_else(|failure| &mut failure.message),
        );
        Ok(status)
    }
}

/// Stands between the gateway's text and a component. Even `raw` shows no credential of the host's.
struct Screen<'a> {
    supervisor: &'a dyn Supervisor,
    raw: bool,
}

impl Screen<'_> {
    async fn pass(&self, mut text: String) -> Result<String, Failure> {
        secrets::mask_in_place(&mut text);
        if self.raw { Ok(text) } else { self.supervisor.redact(text).await }
    }
}

async fn debug(supervisor: &dyn Supervisor, line: impl FnOnce() -> String) {
    if tracing::enabled!(tracing::Level::DEBUG)
        && let Ok(line) = (Screen { supervisor, raw: false }).pass(line()).await
    {
        tracing::debug!("{}", text::shorten(line, DEBUG_BYTES));
    }
}
