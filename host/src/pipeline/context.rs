//! One act on its way through the host, and its records.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Host;
use super::act::Act;
use super::chain::Chain;
use super::draft::{self, AuditDraft};
use super::facts::ActFacts;
use super::judge::{JudgeContext, Mode};
use super::ruling::{Policies, Question, Ruling};
use crate::audit::{Event, Record, Touched, Verdict};
use crate::capabilities::FactSource;
use crate::contract::policy::{Call, Subject};
use crate::contract::{Code, Failure, Retry};
use crate::identity::Identity;
use crate::metrics;
use crate::runtime::{AgentTool, Snapshot, Tool};
use crate::state::{Charge, StoreError};

pub(super) struct CallContext {
    pub host: Arc<Host>,
    pub snapshot: Arc<Snapshot>,
    pub identity: Arc<Identity>,
    pub mode: Mode,
    pub trace: String,
    pub draft: Mutex<AuditDraft>,
    began: Instant,
    _in_flight: TaskTrackerToken,
}

impl Host {
    pub(super) fn begin(
        self: &Arc<Self>,
        snapshot: Arc<Snapshot>,
        identity: &Arc<Identity>,
        mode: Mode,
    ) -> Arc<CallContext> {
        let number = self.calls_begun.fetch_add(1, Ordering::Relaxed) + 1;
        Arc::new(CallContext {
            host: Arc::clone(self),
            snapshot,
            identity: Arc::clone(identity),
            mode,
            trace: format!("{}-{number}", self.audit.series),
            draft: AuditDraft::new(self.services.gateways.is_mock()).into(),
            began: Instant::now(),
            _in_flight: self.in_flight.token(),
        })
    }
}

fn audit_unavailable(error: &StoreError) -> Failure {
    let message =
        format!("Nothing passes unrecorded, and the audit log cannot be written. {error}");
    Failure::new(Code::AuditUnavailable, message).retry(Retry::Later)
}

impl CallContext {
    pub fn chain(&self) -> Chain<'_> {
        Chain::new(&self.snapshot, &self.identity, self.mode.charging())
    }

    pub fn call_of(&self, tool: Subject) -> Call {
        Call { id: self.trace.clone(), tool, approved: false }
    }

    pub async fn record(&self, event: Event, code: Option<&'static str>) -> Result<(), Failure> {
        let written = {
            let draft = self.draft.lock();
            let record =
                draft.record(event, &self.trace, &self.identity, &self.snapshot.policy_digest);
            let micros = Some(self.began.elapsed().as_micros());
            self.host.audit.write(&Record { code, micros, ..record })
        };
        let written = written.await.map_err(|error| audit_unavailable(&error));
        if let (Some(metrics), Event::Call) = (self.host.metrics.get(), event) {
            let draft = self.draft.lock();
            let tool = self.snapshot.settled_catalog().and_then(|catalog| catalog.get(&draft.tool));
            metrics.count_call(
                tool.map_or(metrics::OTHER, Tool::name),
                draft.verdict.unwrap_or(Verdict::Deny),
                written.as_ref().map_or_else(|failure| Some(failure.code.name()), |()| code),
                self.began.elapsed(),
            );
        }
        written
    }

    /// Ends an act that is not a call of Creel's own tools. No record, no answer.
    pub async fn conclude<T>(
        &self,
        event: Event,
        result: Result<T, Failure>,
    ) -> Result<T, Failure> {
        let result = match result {
            Ok(answer) => Ok(answer),
            Err(failure) => Err(self.redact_failure(failure, None).await),
        };
        self.record(event, result.as_ref().err().map(|failure| failure.code.name())).await?;
        result
    }

    async fn note_touched(&self, facts: &ActFacts, arguments: &str) {
        let mut found = facts.as_written(arguments);
        for list in &mut found {
            list.truncate(draft::MAX_ENTRIES);
            for text in list {
                *text = self.chain().for_audit(std::mem::take(text)).await;
            }
        }
        if found.iter().any(|list| !list.is_empty()) {
            let mut draft = self.draft.lock();
            let Touched { commands, paths, destinations } =
                &mut **draft.touched.get_or_insert_default();
            for (list, found) in [commands, paths, destinations].into_iter().zip(found) {
                found.into_iter().for_each(|text| draft::remember(list, text));
            }
        }
    }

    async fn note_reason(&self, ruling: &Ruling) {
        let reason = ruling.denial.as_ref().map(|failure| failure.message.clone());
        let reason = reason.unwrap_or_else(|| Question::reasons(&ruling.questions));
        let reason = self.chain().for_audit(reason).await;
        self.draft.lock().reason = Some(reason);
    }

    async fn note_arguments(&self, act: &Act<'_>, arguments: Arc<String>) {
        let chain = self.chain();
        if let Some(scoped) = act.tool.and_then(|tool| draft::scoped_values(tool, &arguments)) {
            let scoped = chain.json_for_audit(scoped).await;
            self.draft.lock().scoped = Some(scoped);
        }
        if self.snapshot.config.audit.arguments {
            let whole = chain.json_for_audit(arguments.to_string()).await;
            let mut draft = self.draft.lock();
            draft.set_arguments(whole);
            draft.stores = match act.tool {
                Some(tool) if tool.is_passthrough() => None,
                Some(tool) => Some(tool.declared().conduct.overwrites),
                None => Some(AgentTool::may_store(&act.call.tool.name)),
            };
        }
        self.draft.lock().arguments_digest = Some(draft::digest_of(arguments));
    }
}

impl JudgeContext for Arc<CallContext> {
    fn mode(&self) -> Mode {
        self.mode
    }

    fn policies(&self) -> impl Policies {
        self.chain()
    }

    async fn shadow(&self, act: &Act<'_>, live: &Ruling) {
        // Otherwise an agent's own tool does not wait for the packs to load.
        if self.snapshot.config.policy.shadow.is_some() {
            Box::pin(self.judge_in_shadow(act, live)).await;
        }
    }

    async fn note(&self, act: &Act<'_>, ruling: &Ruling) {
        self.draft.lock().add_verdict(ruling.verdict(), ruling.rule.as_deref());
        if self.mode != Mode::Live {
            let facts = &mut self.draft.lock().facts;
            *facts =
                facts.as_ref().map(|own| own.with_request(act.facts.clone())).or(act.facts.clone());
        }
        if let Some(facts) = act.facts.as_ref().filter(|facts| facts.is_labelled()) {
            let arguments = ruling.rewritten.as_ref().map_or(&*act.arguments, |(_, text)| text);
            Box::pin(self.note_touched(facts, arguments)).await;
        }
        if ruling.verdict() >= Verdict::Ask {
            Box::pin(self.note_reason(ruling)).await;
        }
        if act.kind.treatment().records_arguments {
            let rewritten = ruling.rewritten.as_ref().map(|(_, text)| Arc::new(text.clone()));
            self.note_arguments(act, rewritten.unwrap_or_else(|| Arc::clone(&act.arguments))).await;
        }
    }

    async fn record_intent(&self) -> Result<(), Failure> {
        let (identity, digest) = (&self.identity, &self.snapshot.policy_digest);
        let synced = self.host.audit.write_synced(&self.draft.lock().record(
            Event::Intent,
            &self.trace,
            identity,
            digest,
        ));
        synced.await.map_err(|error| audit_unavailable(&error))
    }

    /// It is done in time for the caller's next call.
    async fn refund(&self, charges: &[Charge]) {
        if !charges.is_empty() {
            Box::pin(self.host.services.state.refund(charges)).await;
        }
    }
}
