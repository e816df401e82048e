//! Hands batches to a subscriber. Each message is stored, set aside on the disk, or reported lost.

use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use crate::capabilities::mqtt::{Session, SetAside, Subscription};
use crate::capabilities::{Charging, LogsAndCharges};
use crate::contract::subscriber::Message;
use crate::contract::{Code, Retry};
use crate::identity::Identity;
use crate::pipeline::{Chain, Host};
use crate::runtime::{Component, Fault};
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(15);

/// Up to a quarter of each pause is left to chance, so that a fleet does not return at once.
#[derive(Default)]
pub(super) struct BackOff(Duration);

impl BackOff {
    pub async fn wait(&mut self) {
        self.0 = (self.0 * 2).clamp(FIRST_PAUSE, MAX_PAUSE);
        let [chance] = text::random();
        tokio::time::sleep(self.0 - self.0 * chance.into() / 1024).await;
    }
}

pub(super) struct Delivery<'a> {
    pub host: &'a Host,
    pub component: &'a Arc<Component>,
    pub session: Session,
    nobody: Identity,
}

/// Why a batch was not stored, fit for the log.
enum Refusal {
    /// No message is to blame.
    NotNow(String),
    Messages(String),
}

impl<'a> Delivery<'a> {
    pub fn new(host: &'a Host, component: &'a Arc<Component>, session: Session) -> Self {
        Self { host, component, session, nobody: Identity::of_profile("") }
    }

    /// Ends once the broker may forget all of the messages.
    pub async fn store(&self, messages: &[Message]) {
        let (mut parts, mut refused) = (vec![messages], Vec::new());
        while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
            match (self.deliver_with_retries(part).await, part) {
                (Ok(()), _) => {}
                (Err(reason), [message]) => refused.push(SetAside::new(message, reason)),
                (Err(_), _) => {
                    let (older, newer) = part.split_at(part.len() / 2);
                    parts.extend([newer, older]);
                }
            }
        }
        if !refused.is_empty() {
            self.set_aside(&refused).await;
        }
    }

    /// Waits out whatever is not the messages' fault.
    async fn deliver_with_retries(&self, messages: &[Message]) -> Result<(), String> {
        let (mut back_off, mut problem) = (BackOff::default(), None);
        let outcome = loop {
            let reason = match self.deliver(messages).await {
                Ok(()) => break Ok(()),
                Err(Refusal::NotNow(reason)) => reason,
                // A component that cannot even store nothing is broken itself.
                Err(Refusal::Messages(reason)) => match self.deliver(&[]).await {
                    Ok(()) => break Err(reason),
                    Err(_) => reason,
                },
            };
            self.stalled(reason.clone());
            problem = Some(reason);
            back_off.wait().await;
        };
        self.recovered(problem);
        outcome
    }

    async fn deliver(&self, messages: &[Message]) -> Result<(), Refusal> {
        let (snapshot, mut left_behind) = (self.host.snapshot(), LogsAndCharges::default());
        let answer =
            snapshot.deliver(self.component, &self.nobody, messages, &mut left_behind).await;
        let chain = Chain::new(&snapshot, &self.nobody, Charging::Waive);
        chain.log(self.component, left_behind.log).await;
        let (blameless, reason) = match answer {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(failure)) => (
                failure.retry == Retry::Later
                    || matches!(failure.code, Code::CapabilityDenied | Code::OutcomeUnknown),
                failure.message,
            ),
            Err(fault) => {
                (matches!(fault, Fault::Load(_) | Fault::Config(_)), format!("It {fault}."))
            }
        };
        let reason = chain.for_audit(reason).await;
        Err(if blameless { Refusal::NotNow(reason) } else { Refusal::Messages(reason) })
    }

    async fn set_aside(&self, refused: &[SetAside]) {
        let (mut back_off, mut problem) = (BackOff::default(), None);
        let kept = loop {
            match self.session.set_aside(refused) {
                Ok(kept) => break kept,
                Err(error) => self.stalled(problem.insert(error.to_string()).clone()),
            }
            back_off.wait().await;
        };
        self.recovered(problem);
        let (name, file) = (&self.component.name, self.session.aside_file());
        let SetAside { topic, reason, .. } = &refused[0];
        let mut message = format!(
            "`{name}` could not store {} of its messages, the first on `{}`. {reason} {kept} went to {}, to be delivered again when it is next loaded.",
            refused.len(),
            self.quote(topic).await,
            file.display()
        );
        if let lost @ 1.. = refused.len() - kept {
            self.session.update(|record| record.discarded += lost as u64);
            message += &format!(" That file is full, so {lost} were discarded. Move it away.");
        }
        self.host.report(&message);
    }

    pub async fn discard_oversize(&self, oversize: &[(String, usize)]) {
        for (topic, size) in oversize {
            self.session.update(|record| record.discarded += 1);
            self.host.report(&format!(
                "A message of {} on `{}` was discarded, as `{}` gets none over 1 MiB. Have its sender split it.",
                ByteSize(*size as u64),
                self.quote(topic).await,
                self.component.name
            ));
        }
    }

    /// One at a time, as each has failed before. One whose topic is not granted now stays aside.
    pub async fn retry_set_aside(&self, subscription: &Subscription) {
        let retry = async {
            let (messages, mut refused) = (self.session.begin_retry()?, Vec::new());
            for message in &messages {
                let stored = match subscription.covers(&message.topic) {
                    true => self.deliver_with_retries(std::slice::from_ref(message)).await,
                    false => Err("Its topic is no longer granted.".into()),
                };
                refused.extend(stored.err().map(|reason| SetAside::new(message, reason)));
            }
            if !refused.is_empty() {
                self.set_aside(&refused).await;
            }
            if messages.is_empty() { Ok(()) } else { self.session.end_retry() }
        };
        if let Err(error) = retry.await {
            self.host.report(&format!("The messages set aside were not delivered again. {error}"));
        }
    }

    /// Says why nothing is being stored, once for each reason in a row.
    pub fn stalled(&self, problem: String) {
        let problem = crate::secrets::mask(&problem).into_owned();
        if self.session.update(|record| record.problem = Some(problem.clone())) {
            let name = &self.component.name;
            self.host.report(&format!("`{name}` stores no messages for now. {problem}"));
        }
    }

    fn recovered(&self, from: Option<String>) {
        if from.is_some() {
            self.session
                .update(|record| drop(record.problem.take_if(|it| Some(&*it) == from.as_ref())));
        }
    }

    /// A topic is its sender's own text.
    async fn quote(&self, topic: &str) -> String {
        let snapshot = self.host.snapshot();
        Chain::new(&snapshot, &self.nobody, Charging::Waive).for_audit(topic.into()).await
    }
}
