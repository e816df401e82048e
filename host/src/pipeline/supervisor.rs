//! Answers the capabilities while a tool runs, and reports what it did.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::act::{Act, Kind};
use super::context::CallContext;
use super::dialogue::{Consulted, Dialogue, Form, misasked};
use super::draft::{MAX_ENTRIES, remember};
use super::judge::{Mode, Permit, Permitted, Refusal, judge};
use super::origin::Origin;
use super::ruling::Question;
use crate::audit::Verdict;
use crate::capabilities::{CallPermissions, Supervisor};
use crate::contract::elicitation::{self, Answer};
use crate::contract::policy::{Call, Method};
use crate::contract::{Code, Content, Effect, Failure, Output};
use crate::gateway::{Gateways, MethodTraits};
use crate::runtime::Fault;
use crate::state::Charge;
use crate::text;

const MAX_PROGRESS_MESSAGE_LEN: usize = 8 << 10;

/// What a tool has not sent by then is left unjudged.
const DRY_RUN_TIMEOUT: Duration = Duration::from_secs(5);

/// An approved call starts again from the top, which must not repeat a write.
const TOO_LATE_TO_ASK: &str =
    "That cannot be asked for once the tool has changed something. Send it on its own.";

pub(super) struct Supervision {
    context: Arc<CallContext>,
    call: Call,
    client: Client,
    /// Present in a dry run.
    mock: Option<Gateways>,
    report: Mutex<Report>,
}

/// What a run did, besides answering.
#[derive(Clone)]
pub struct Report {
    pub origin: Origin,
    /// It has changed something other than by a gateway request.
    changed: bool,
    /// The policies' questions that it stopped at, or in a dry run would have.
    pub questions: Vec<Question>,
    /// Its own questions for the user, which it stopped at.
    pub forms: Vec<Form>,
    /// The first request that was denied.
    pub denial: Option<Failure>,
    /// Kept in a dry run alone.
    pub requests: Vec<SentRequest>,
    pub refundable: Vec<Charge>,
    progress_reports: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct SentRequest {
    pub instance: String,
    pub method: String,
    pub params: Value,
    #[serde(skip)]
    pub is_rewritten: bool,
}

pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// Whom a running tool can reach. The default is nobody.
#[derive(Default)]
pub struct Client {
    pub dialogue: Dialogue,
    pub progress: Option<mpsc::Sender<Progress>>,
}

impl Report {
    /// Whether running the call again from the top would repeat a write.
    fn has_changed_anything(&self) -> bool {
        self.changed || self.origin.methods.iter().any(|sent| sent.effect != Effect::Read)
    }

    /// Whether a tool that failed so was only turned away, and did nothing.
    pub fn shows_refusal(&self, failure: &Failure) -> bool {
        use Code::{
            Conflict, DeviceOutOfScope, ParamInvalid, PolicyDenied, QuotaExceeded, RateLimited,
        };
        let turned_away = matches!(
            failure.code,
            ParamInvalid | Conflict | PolicyDenied | DeviceOutOfScope | QuotaExceeded | RateLimited
        );
        turned_away && !self.changed && self.origin.methods.is_empty()
    }

    fn add_questions(&mut self, questions: Vec<Question>) {
        for question in questions {
            if !self.questions.contains(&question) {
                self.questions.push(question);
            }
        }
    }
}

impl Supervision {
    /// Also gives the arguments to run with.
    pub fn begin(
        context: &Arc<CallContext>,
        permit: Permit,
        client: Client,
    ) -> (Arc<Self>, Arc<String>) {
        let Permitted {
            call,
            arguments,
            facts,
            notes,
            questions,
            answered_policies,
            refundable,
            ..
        } = permit.redeem();
        let report = Report {
            origin: Origin {
                call: call.clone(),
                facts,
                methods: Vec::new(),
                answered_policies,
                notes,
            },
            changed: false,
            questions,
            forms: Vec::new(),
            denial: None,
            requests: Vec::new(),
            refundable,
            progress_reports: 0,
        };
        let mock =
            (context.mode != Mode::Live).then(|| context.host.services.gateways.fresh_mock());
        (
            Arc::new(Self {
                context: Arc::clone(context),
                call,
                client,
                mock,
                report: report.into(),
            }),
            arguments,
        )
    }

    pub fn permissions(self: &Arc<Self>, effect: Effect) -> CallPermissions {
        CallPermissions { effect, supervisor: Some(Arc::clone(self) as _), ..CallPermissions::NONE }
    }

    pub async fn limit_dry_run<T>(
        &self,
        run: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let limit = async {
            match self.mock {
                Some(_) => Box::pin(tokio::time::sleep(DRY_RUN_TIMEOUT)).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            result = run => result,
            () = limit => Err(Fault::Deadline(DRY_RUN_TIMEOUT)),
        }
    }

    pub fn report(self: Arc<Self>) -> Report {
        // A request that a component left under way may still hold the supervisor.
        Arc::try_unwrap(self)
            .map_or_else(|shared| shared.report.lock().clone(), |it| it.report.into_inner())
    }

    /// A live run that has met a question can do no more, as it will be made again.
    fn require_no_question(&self) -> Result<(), Failure> {
        let report = self.report.lock();
        let waits = self.mock.is_none() && !report.questions.is_empty();
        if waits { Err(Question::failure(&report.questions)) } else { Ok(()) }
    }

    /// A method as the policies see it.
    async fn describe(&self, name: &str, traits: MethodTraits, params: &Value) -> Method {
        let mut wrappers = Vec::new();
        if self.call.tool.conduct.methods.iter().any(|method| method == "*") {
            let catalog = self.context.snapshot.catalog().await;
            wrappers.extend(catalog.wrappers(name).map(|tool| tool.subject_for(name)));
        }
        let (effect, overwrites) = (traits.effect, traits.overwrites);
        Method {
            name: name.into(),
            effect,
            overwrites,
            reveals_secret: traits.reveals_secret(params),
            wrappers,
        }
    }

    async fn permit_request(
        &self,
        instance: &str,
        method: &Method,
        params: &Value,
    ) -> Result<Permit, Failure> {
        self.require_no_question()?;
        let is_too_late = {
            let report = self.report.lock();
            let sent = &report.origin.methods;
            if sent.len() >= MAX_ENTRIES && !sent.contains(method) {
                let message = format!("One call may send at most {MAX_ENTRIES} different methods.");
                return Err(Failure::new(Code::LimitExceeded, message));
            }
            // After a first question, a dry run's later ones are asked along with it.
            report.has_changed_anything() && report.questions.is_empty()
        };
        let (values, params) = (params, Arc::new(text::json(params)));
        let mut objection = self.context.objection_to(&method.name);
        if objection.is_none() && method.effect != Effect::Read {
            objection =
                Box::pin(self.context.objection_to_answer(instance, method, values, &params)).await;
        }
        let act = Act {
            facts: Some(self.context.facts_of_request(&method.name, &params).into()),
            request: Some((instance, method)),
            answered: self.client.dialogue.answered(),
            cannot_ask: is_too_late.then_some(TOO_LATE_TO_ASK),
            objection,
            ..Act::new(Kind::Request, self.call.clone(), params)
        };
        judge(&self.context, act).await.map_err(|refusal| {
            let mut report = self.report.lock();
            match &refusal {
                Refusal::Denied(failure) => {
                    _ = report.denial.get_or_insert_with(|| failure.clone())
                }
                Refusal::Asked(questions) => report.add_questions(questions.clone()),
            }
            refusal.into_failure()
        })
    }

    /// What the policies let out of a report's text, or `None` if they withhold such results.
    async fn review_progress(&self, message: String) -> Option<String> {
        let chain = self.context.chain();
        let output = Output {
            content: vec![Content::Text(chain.redact(message).await.ok()?)],
            structured: None,
        };
        let origin = self.report.lock().origin.clone();
        let revised = chain.review(&origin, None, &output).await.ok()?;
        revised.map_or(output, |revision| revision.output).into_texts().next()
    }
}

#[async_trait]
impl Supervisor for Supervision {
    async fn judge_request(
        &self,
        instance: &str,
        name: &str,
        traits: MethodTraits,
        params: Value,
    ) -> Result<Value, Failure> {
        let method = self.describe(name, traits, &params).await;
        let permit = self.permit_request(instance, &method, &params).await;
        let recorded_name = if traits.known {
            name.to_owned()
        } else {
            self.context.chain().for_audit(name.into()).await
        };

        let (mut draft, mut report) = (self.context.draft.lock(), self.report.lock());
        draft.stores =
            Some(draft.stores == Some(true) || (draft.stores.is_none() && traits.overwrites));
        let Permitted { facts, rewritten, notes, questions, answered_policies, .. } = permit
            .inspect_err(|_| {
                remember(&mut draft.refused, format!("gateway method {recorded_name}"))
            })?
            .redeem();
        remember(&mut draft.instances, instance.into());
        remember(&mut draft.methods, recorded_name);
        report.add_questions(questions);
        let origin = &mut report.origin;
        origin.facts = origin.facts.as_ref().map(|own| own.with_request(facts));
        notes.into_iter().for_each(|note| remember(&mut origin.notes, note));
        answered_policies
            .into_iter()
            .for_each(|name| remember(&mut origin.answered_policies, name));
        if !origin.methods.contains(&method) {
            origin.methods.push(method);
        }
        let (is_rewritten, params) = (rewritten.is_some(), rewritten.unwrap_or(params));
        if self.mock.is_some() && report.requests.len() < MAX_ENTRIES {
            let (instance, method) = (instance.into(), name.into());
            report.requests.push(SentRequest {
                instance,
                method,
                params: params.clone(),
                is_rewritten,
            });
        }
        Ok(params)
    }

    fn deny_request(&self, method: &str, rule: &str, failure: &Failure) {
        self.context.draft.lock().add_verdict(Verdict::Deny, Some(rule));
        self.report.lock().denial.get_or_insert_with(|| failure.clone());
        // Any other name is the component's own text.
        let is_known = MethodTraits::of(method).known;
        self.refused(&if is_known { format!("gateway method {method}") } else { "gateway".into() });
    }

    fn dry_run_gateways(&self) -> Option<&Gateways> {
        self.mock.as_ref()
    }

    fn begin_change(&self) -> Result<(), Failure> {
        if self.mock.is_some() {
            return Err(Failure::unavailable("A dry run changes nothing."));
        }
        self.require_no_question().map(|()| self.report.lock().changed = true)
    }

    async fn redact(&self, text: String) -> Result<String, Failure> {
        self.context.chain().redact(text).await
    }

    fn wants_progress(&self) -> bool {
        self.client.progress.is_some()
    }

    async fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(client) = &self.client.progress else { return };
        let reviewed = self.review_progress(message.clone().unwrap_or_default()).await;
        let count = {
            let mut report = self.report.lock();
            report.progress_reports = report.progress_reports.saturating_add(1);
            report.progress_reports
        };
        let progress = match reviewed.map(|text| text::shorten(text, MAX_PROGRESS_MESSAGE_LEN)) {
            Some(text) => Progress { done, total, message: message.and(Some(text)) },
            // Its numbers could count what the result will leave out.
            None => Progress { done: count.into(), total: None, message: None },
        };
        let _ = client.send(progress).await;
    }

    async fn ask(
        &self,
        questions: Vec<elicitation::Question>,
    ) -> Result<Option<Vec<Answer>>, Failure> {
        self.require_no_question()?;
        if self.report.lock().has_changed_anything() {
            return Err(misasked("it has already changed something, which asking would repeat"));
        }
        Ok(match self.context.consult(&self.client.dialogue, questions).await? {
            Consulted::Answers(answers) => Some(answers),
            Consulted::Open(forms) => {
                self.report.lock().forms = forms;
                None
            }
        })
    }

    fn refused(&self, capability: &str) {
        remember(&mut self.context.draft.lock().refused, capability.into());
    }
}
