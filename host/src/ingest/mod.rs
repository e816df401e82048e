//! The `subscriber` role: keeps each subscriber connected for as long as the host serves.

mod delivery;
mod losses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use self::delivery::{BackOff, Delivery};
use crate::audit::{Event, Record};
use crate::capabilities::mqtt::{BrokerConnection, BrokerError, Notice, Session, Subscription};
use crate::pipeline::Host;
use crate::runtime::{Component, Snapshot};

/// How often a process looks whether the one that has a session has ended.
const TAKEOVER_INTERVAL: Duration = Duration::from_millis(250);

/// A connection that ends sooner does not reset the back-off, so that two clients with one id do
/// not take the session from each other at full speed.
const STEADY: Duration = Duration::from_secs(10);

/// A client that has lost its session to this one takes it back within this time.
const RIVAL_RETURNS: Duration = Duration::from_secs(150);

/// A broker that keeps a session for less cannot bridge an ordinary outage.
const MIN_SESSION_SECONDS: u32 = 3600;

/// How one subscriber stands, in whichever process serves it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub component: String,
    pub broker: String,
    pub topics: Vec<String>,
    /// Whether a `creel serve` has the session.
    pub running: bool,
    /// Why messages are not being stored, in sentences, though it is running.
    pub problem: Option<String>,
    /// Messages that the component could not store, which wait in `directory`.
    pub set_aside: usize,
    pub last_set_aside: Option<Notice>,
    /// Messages that it had no use for, that were too large, or that found no room there.
    pub discarded: u64,
    pub last_discarded: Option<Notice>,
    pub last_interruption: Option<Notice>,
    /// Why the broker will lose messages during an outage.
    pub warning: Option<String>,
    pub directory: String,
}

async fn subscribers(
    snapshot: &Snapshot,
) -> impl Iterator<Item = (&Arc<Component>, &Subscription)> {
    let components = snapshot.catalog().await.components.iter();
    components.filter_map(|component| Some((component, component.subscription()?)))
}

/// Reads files, and opens no connection.
pub async fn status(host: &Host) -> Vec<Status> {
    let describe = |(component, subscription): (&Arc<Component>, &Subscription)| {
        let path = Session::path(&host.services.home.data, &component.name);
        let inspected = Session::inspect(&path);
        let unreadable = inspected.as_ref().err().map(ToString::to_string);
        let (running, record, set_aside) = inspected.unwrap_or_default();
        Status {
            component: component.name.clone(),
            broker: subscription.broker.url.clone(),
            topics: subscription.filters.clone(),
            running,
            problem: unreadable.or(record.problem.filter(|_| running)),
            set_aside,
            last_set_aside: record.last_set_aside.filter(|_| set_aside > 0),
            discarded: record.discarded,
            last_discarded: record.last_discarded,
            last_interruption: record.last_interruption,
            warning: record.warning,
            directory: path.display().to_string(),
        }
    };
    subscribers(&host.snapshot()).await.map(describe).collect()
}

/// A subscriber whose code and entry are the same keeps its connection through a swap.
pub async fn run(host: Arc<Host>) {
    let mut swaps = host.swaps();
    let mut running = BTreeMap::<String, (Arc<Component>, AbortOnDropHandle<()>)>::new();
    loop {
        let snapshot = Arc::clone(&swaps.borrow_and_update());
        let mut before = std::mem::take(&mut running);
        for (component, _) in subscribers(&snapshot).await {
            let kept =
                before.remove(&component.name).filter(|(old, _)| Arc::ptr_eq(old, component));
            let start = || {
                let task = tokio::spawn(subscribe(Arc::clone(&host), Arc::clone(component)));
                (Arc::clone(component), AbortOnDropHandle::new(task))
            };
            running.insert(component.name.clone(), kept.unwrap_or_else(start));
        }
        drop((snapshot, before));
        if swaps.changed().await.is_err() {
            return;
        }
    }
}

async fn subscribe(host: Arc<Host>, component: Arc<Component>) {
    let Some(subscription) = component.subscription() else { return };
    let session = claim_session(&host, &component.name).await;
    let delivery = Delivery::new(&host, &component, session);
    delivery.session.update(|record| record.problem = Some("It is connecting.".into()));
    let listen = async {
        let (mut back_off, mut cut_offs) = (BackOff::default(), 0);
        loop {
            let began = Instant::now();
            let (error, was_resumed) = match delivery.connect(subscription).await {
                Ok(connection) => {
                    let was_resumed = connection.terms.resumed;
                    let Err(error) = delivery.listen(subscription, connection).await;
                    (error, was_resumed)
                }
                Err(error) => (error, false),
            };
            // Most brokers give no reason. One that is up and has the session, and yet drops it
            // time after time, is handing it to another client.
            let is_cut_off = matches!(error, BrokerError::Ended(_)) && was_resumed;
            cut_offs = if is_cut_off && began.elapsed() < RIVAL_RETURNS { cut_offs + 1 } else { 0 };
            let error = if cut_offs >= 2 { BrokerError::LikelyTakenOver } else { error };
            let problem = format!("The broker {} {error}.", subscription.broker.url);
            if matches!(error, BrokerError::TakenOver | BrokerError::LikelyTakenOver) {
                let notice = Notice::now(problem.clone());
                delivery.session.update(|record| record.last_interruption = notice);
            }
            delivery.stalled(problem);
            if began.elapsed() > STEADY {
                back_off = BackOff::default();
            }
            back_off.wait().await;
        }
    };
    tokio::join!(listen, delivery.retry_set_aside(subscription));
}

async fn claim_session(host: &Host, component: &str) -> Session {
    let path = Session::path(&host.services.home.data, component);
    let mut has_complained = false;
    loop {
        match Session::claim(&path) {
            Ok(Some(session)) => return session,
            Err(error) if !std::mem::replace(&mut has_complained, true) => {
                host.report(&format!("`{component}` receives no messages. {error}"));
            }
            _ => {}
        }
        sleep(TAKEOVER_INTERVAL).await;
    }
}

impl Delivery<'_> {
    /// Logs in, and reports what the broker has lost or will lose.
    async fn connect<'s>(
        &self,
        subscription: &'s Subscription,
    ) -> Result<BrokerConnection<'s>, BrokerError> {
        let earlier = self.session.record();
        let connection =
            BrokerConnection::open(subscription, &earlier.client_id, &earlier.filters).await?;
        let (name, url) = (&self.component.name, &subscription.broker.url);
        if !connection.terms.resumed && !earlier.filters.is_empty() {
            let reason = format!(
                "The broker {url} has no session for `{name}` any more, so what was published while it was away is lost. Turn on the broker's persistence."
            );
            self.host.report(&reason);
            self.session.update(|record| {
                record.filters.clear();
                record.last_interruption = Notice::now(reason);
            });
        }
        let expiry = connection.terms.session_expiry.filter(|it| *it < MIN_SESSION_SECONDS);
        let warning = expiry.map(|seconds| {
            format!(
                "The broker {url} grants a session expiry of {seconds} s, so it drops what is published during any longer outage. Raise its limit on session expiry."
            )
        });
        warning.iter().for_each(|warning| self.host.report(warning));
        self.session.update(|record| record.warning = warning);
        Ok(connection)
    }

    /// Stores and acknowledges batches until the connection fails.
    async fn listen(
        &self,
        subscription: &Subscription,
        mut connection: BrokerConnection<'_>,
    ) -> Result<std::convert::Infallible, BrokerError> {
        let (name, url) = (&self.component.name, &subscription.broker.url);
        loop {
            let batch = connection.receive().await?;
            if batch.subscribed {
                self.session.update(|record| {
                    (record.filters, record.problem) = (subscription.filters.clone(), None);
                });
                let topics = subscription.filters.join("`, `");
                let message =
                    format!("`{name}` hears `{topics}` from {url}, in {}.", connection.version);
                tracing::info!("{message}");
                self.host.audit.note(&Record::saying(Event::Load, &message));
            }
            // A batch is seen through even if the connection fails: one at QoS 0 will not come again.
            let mut storing = std::pin::pin!(self.store(&batch.messages, &batch.oversize));
            tokio::select! {
                () = &mut storing => {}
                error = connection.idle() => {
                    storing.await;
                    return Err(error);
                }
            }
            connection.acknowledge(&batch).await?;
        }
    }
}
