//! One gateway: connects when needed, reconnects, and resends only what is safe to resend.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Unanswered};
use super::events::EventLog;
use super::handshake::{self, Proof};
use super::keyring::Keyring;
use super::{Endpoint, GatewayError, MethodTraits};
use crate::contract::gateway::{Batch, LinkStatus};
use crate::contract::{Effect, Failure};
use crate::text;

/// A refused credential is not tried again sooner: ten failures in a minute lock the address out.
const REFUSAL_PAUSE: Duration = Duration::from_secs(15);

/// The gateway remembers an idempotency key for five minutes.
const KEY_LIFETIME: Duration = Duration::from_secs(240);

const MAX_BACK_OFF: Duration = Duration::from_secs(60);

pub struct Link {
    pub endpoint: Endpoint,
    keyring: Arc<Keyring>,
    connection: ArcSwapOption<Connection>,
    /// Held while dialling, so that many callers make one attempt.
    last_failure: tokio::sync::Mutex<Option<Failed>>,
    last_success: Mutex<Option<Instant>>,
    events: Arc<EventLog>,
    retired: CancellationToken,
}

struct Failed {
    at: Instant,
    in_a_row: u32,
    error: GatewayError,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.retired.cancel();
    }
}

impl Link {
    pub(super) fn new(endpoint: Endpoint, keyring: Arc<Keyring>) -> Self {
        Self {
            endpoint,
            keyring,
            connection: ArcSwapOption::empty(),
            last_failure: None.into(),
            last_success: Mutex::default(),
            events: Arc::new(EventLog::new()),
            retired: CancellationToken::new(),
        }
    }

    /// Sends a request and returns its payload. `wait` lengthens the timeout.
    pub async fn request(
        &self,
        method: &str,
        params: &Value,
        wait: Duration,
    ) -> Result<String, GatewayError> {
        let traits = MethodTraits::of(method);
        let read = traits.effect == Effect::Read;
        let keyed =
            traits.keyed && params["idempotencyKey"].as_str().is_some_and(|key| !key.is_empty());
        let started = Instant::now();
        // Once a write has been lost: why, and the boot of the gateway that may have run it.
        let mut lost: Option<(String, String)> = None;
        let unknown = |cause: String| GatewayError::OutcomeUnknown { method: method.into(), cause };

        let mut attempts = 0;
        let error = loop {
            attempts += 1;
            let no_answer =
                |cause| GatewayError::NoAnswer { method: method.into(), cause, attempts };
            let error = match self.connection().await {
                Err(error @ GatewayError::Unreachable { .. }) => error,
                Err(error) => break error,
                Ok(connection) => {
                    let boot = connection.hello.boot_id();
                    if let Some((cause, then)) = &lost
                        && (boot != Some(then) || started.elapsed() > KEY_LIFETIME)
                    {
                        return Err(unknown(cause.clone()));
                    }
                    match connection.request(method, params, self.endpoint.timeout + wait).await {
                        Ok(Ok(payload)) => return self.succeeded(method, payload),
                        Ok(Err(error)) => {
                            let passing = read && error["retryable"] == true;
                            let error =
                                GatewayError::Rejected { method: method.into(), error, read };
                            if !passing {
                                break error;
                            }
                            error
                        }
                        Err(Unanswered::TooLarge { size, limit }) => {
                            break GatewayError::TooLarge { size, limit };
                        }
                        Err(Unanswered::NotSent(cause)) => no_answer(cause),
                        Err(Unanswered::Lost(cause)) if read => no_answer(cause),
                        Err(Unanswered::Lost(cause)) => {
                            let Some(boot) = boot.filter(|_| keyed) else {
                                return Err(unknown(cause));
                            };
                            lost = Some((cause.clone(), boot.into()));
                            no_answer(cause)
                        }
                    }
                }
            };
            if attempts >= self.keyring.variables.attempts {
                break error;
            }
            let pause = self.back_off(attempts);
            tracing::debug!("`{method}` will be tried again in {} ms. {error}", pause.as_millis());
            sleep(pause).await;
        };
        Err(lost.map_or(error, |(cause, _)| unknown(cause)))
    }

    fn succeeded(&self, method: &str, payload: String) -> Result<String, GatewayError> {
        *self.last_success.lock() = Some(Instant::now());
        if method == "device.token.rotate" {
            self.keyring.keep_if_ours(&self.endpoint, &payload)?;
        }
        Ok(payload)
    }

    /// Doubles with each failure, give or take a quarter so that clients spread out.
    fn back_off(&self, failures: u32) -> Duration {
        let doubled = self.keyring.variables.back_off.saturating_mul(1 << (failures - 1).min(16));
        let [jitter] = text::random();
        doubled.min(MAX_BACK_OFF).mul_f32(0.75 + f32::from(jitter) / 512.0)
    }

    pub(super) fn open_connection(&self) -> Option<Arc<Connection>> {
        self.connection.load_full().filter(|connection| connection.is_open())
    }

    async fn connection(&self) -> Result<Arc<Connection>, GatewayError> {
        if let Some(connection) = self.open_connection() {
            return Ok(connection);
        }
        let asked = Instant::now();
        let mut last_failure = self.last_failure.lock().await;
        if let Some(connection) = self.open_connection() {
            return Ok(connection);
        }
        if let Some(Failed { at, in_a_row, error }) = &*last_failure {
            let refused =
                matches!(error, GatewayError::Refused { .. } | GatewayError::Protocol { .. });
            if *at >= asked || (refused && at.elapsed() < REFUSAL_PAUSE) {
                return Err(error.clone());
            }
            if matches!(error, GatewayError::Pairing { .. }) {
                sleep_until(*at + self.back_off((*in_a_row).min(3))).await;
            }
        }
        let dialled = Box::pin(self.dial()).await;
        let in_a_row = last_failure.as_ref().map_or(1, |failed| failed.in_a_row.saturating_add(1));
        *last_failure = dialled.as_ref().err().map(|error| Failed {
            at: Instant::now(),
            in_a_row,
            error: error.clone(),
        });
        dialled
    }

    async fn dial(&self) -> Result<Arc<Connection>, GatewayError> {
        let Endpoint { saved, settings, timeout: limit, .. } = &self.endpoint;
        let url = super::address::check(&saved.url, &settings.plain_hosts)?;
        let device = self.keyring.device()?;
        let issued = self.keyring.device_token(&saved.url)?;
        // Asking for more than the device was paired with would need a new approval.
        let paired_with =
            issued.as_ref().map(|issued| issued.scopes.clone()).filter(|scopes| !scopes.is_empty());
        let usual = || {
            ["admin", "read", "write", "approvals", "pairing"]
                .map(|scope| format!("operator.{scope}"))
                .into()
        };
        let proof = Proof {
            device: &device,
            token: saved.token.as_ref(),
            password: saved.password.as_ref(),
            device_token: issued.as_ref().map(|issued| &issued.token),
            scopes: &settings.scopes.clone().or(paired_with).unwrap_or_else(usual),
            headers: self.keyring.headers(&url, settings)?,
        };
        let too_slow = |_| GatewayError::Unreachable {
            url: url.to_string(),
            cause: format!("no handshake within {} ms", limit.as_millis()),
        };
        let connecting = handshake::connect(&url, self.keyring.mock.as_ref(), &proof);
        let (socket, mut hello) = timeout(*limit, connecting).await.map_err(too_slow)??;
        if let Some(issued) = hello.issued.take() {
            self.keyring.keep(&saved.url, issued)?;
        }
        let connection = Connection::start(socket, hello, Arc::clone(&self.events), &self.retired);
        self.connection.store(Some(Arc::clone(&connection)));
        Ok(connection)
    }

    /// Waits up to `wait` for wanted events after `cursor`.
    pub async fn events(
        &self,
        cursor: Option<&str>,
        limit: usize,
        wait: Duration,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Batch, GatewayError> {
        self.connection().await?;
        let deadline = Instant::now() + wait;
        let mut cursor = cursor.map(str::to_owned);
        loop {
            let grown = self.events.grown.notified();
            let batch = self.events.after(cursor.as_deref(), limit, &wanted);
            if batch.missed
                || !batch.events.is_empty()
                || timeout_at(deadline, grown).await.is_err()
            {
                return Ok(batch);
            }
            cursor = Some(batch.cursor);
        }
    }

    /// The state as it is now: an open connection is pinged, and a closed one is dialled once.
    pub async fn status(&self) -> LinkStatus {
        if let Some(connection) = self.open_connection() {
            connection.probe(self.endpoint.timeout).await;
        }
        let connection = self.connection().await;
        let url = &self.endpoint.saved.url;
        let (paired, pairing_request) = match &connection {
            Ok(_) => (true, None),
            Err(GatewayError::Pairing { request_id, .. }) => (false, Some(request_id.clone())),
            Err(GatewayError::Refused { .. }) => (false, None),
            Err(_) => (matches!(self.keyring.device_token(url), Ok(Some(_))), None),
        };
        LinkStatus {
            instance: self.endpoint.name.clone(),
            url: Some(url.clone()),
            device_id: self.keyring.device_id(),
            paired,
            pairing_request,
            hello: connection
                .map(|connection| connection.hello.summary.to_string())
                .map_err(Failure::from),
            last_success_ms: self
                .last_success
                .lock()
                .and_then(|at| at.elapsed().as_millis().try_into().ok()),
            mock: self.keyring.mock.is_some(),
        }
    }
}
