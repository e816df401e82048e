//! One call to a server, from its request through its questions to its answer.
//!
//! The pipeline stops a call that has a question, and makes it again with the answer. A server may
//! have acted before it asked, so its call is kept waiting here and taken up where it stood.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::ServerError;
use super::connection::{Connection, Listens, Pending, join, members};
use super::inbox::{Event, Replier};
use crate::capabilities::Supervisor;
use crate::contract::elicitation::{Answer, Question};
use crate::contract::{Effect, Failure};
use crate::identity::Identity;
use crate::text;

/// A little longer than a user has to answer.
const WAITING_LIFETIME: Duration = Duration::from_mins(11);

/// Past this many, the caller's oldest waiting call is cancelled.
const MAX_WAITING_PER_CALLER: usize = 16;

/// Ends a call that the server sends back again and again.
const MAX_ROUNDS: usize = 16;

pub struct Request<'a> {
    pub method: &'static str,
    /// JSON members, without braces.
    pub params: String,
    /// The server's own name for the tool, if it is one that is called.
    pub tool: Option<&'a str>,
    /// The tool runs only as a task, whose result is then fetched.
    pub needs_task: bool,
    pub effect: Effect,
}

pub struct Exchange {
    pub connection: Arc<Connection>,
    step: Step,
    rounds: usize,
}

enum Step {
    Unsent(String),
    Sent(Pending),
    /// The older era: it asks while the request stays open.
    Asked(Pending, Value, Replier),
    /// The stateless era: it has answered with questions, and wants the request again.
    SentBack(Value),
}

pub enum Stop {
    /// The pipeline will put the questions to the user.
    Asking,
    CannotAsk(Failure),
    Failed(ServerError),
}

impl From<ServerError> for Stop {
    fn from(error: ServerError) -> Self {
        Self::Failed(error)
    }
}

impl Exchange {
    pub fn begin(connection: Arc<Connection>, request: &Request) -> Result<Self, ServerError> {
        if let Some(tool) = request.tool.filter(|tool| connection.has_changed(tool)) {
            return Err(ServerError::Changed(tool.into()));
        }
        let is_task = request.needs_task && !connection.is_stateless();
        let step = Step::Unsent(if is_task { r#""task":{}"#.into() } else { String::new() });
        Ok(Self { connection, step, rounds: 0 })
    }

    pub async fn run(
        &mut self,
        request: &Request<'_>,
        supervisor: &dyn Supervisor,
    ) -> Result<Value, Stop> {
        let listens =
            if supervisor.wants_progress() { Listens::ForProgress } else { Listens::ForQuestions };
        while self.rounds <= MAX_ROUNDS {
            self.step = match std::mem::replace(&mut self.step, Step::Unsent(String::new())) {
                Step::Unsent(more) => {
                    let params = if more.is_empty() {
                        &request.params
                    } else {
                        &join(&request.params, &more)
                    };
                    Step::Sent(self.connection.send(request.method, params, listens).await?)
                }
                Step::Sent(mut pending) => match pending.next().await {
                    Event::Progress(report) => {
                        let message = report["message"].as_str().map(String::from);
                        let done = report["progress"].as_f64().unwrap_or_default();
                        supervisor.progress(done, report["total"].as_f64(), message).await;
                        Step::Sent(pending)
                    }
                    Event::Question(params, replier) => Step::Asked(pending, params, replier),
                    Event::Answer(answer) => match answer? {
                        result if result["resultType"] == "input_required" => {
                            Step::SentBack(result)
                        }
                        result if request.needs_task && result["task"]["taskId"].is_string() => {
                            self.rounds += 1;
                            let params = members(&json!({ "taskId": result["task"]["taskId"] }));
                            Step::Sent(
                                self.connection.send("tasks/result", &params, listens).await?,
                            )
                        }
                        result => return Ok(result),
                    },
                },
                asking => Box::pin(self.consult(asking, supervisor)).await?,
            };
        }
        Err(ServerError::Nonsense(format!("it did not finish in {MAX_ROUNDS} rounds")).into())
    }

    /// The step that follows once the user has answered.
    async fn consult(&mut self, step: Step, supervisor: &dyn Supervisor) -> Result<Step, Stop> {
        let forms: Vec<&Value> = match &step {
            Step::Asked(_, params, _) => vec![params],
            Step::SentBack(result) => requests(result).map(|(_, it)| &it["params"]).collect(),
            Step::Unsent(_) | Step::Sent(_) => return Ok(step),
        };
        let questions = forms.iter().enumerate().map(|(index, form)| {
            Some(Question {
                key: format!("question-{}-{index}", self.rounds),
                message: form["message"].as_str()?.into(),
                schema: text::json(form.get("requestedSchema")?),
            })
        });
        let answers = match questions.collect::<Option<Vec<_>>>() {
            Some(questions) if questions.is_empty() => Ok(Some(Vec::new())),
            Some(questions) => supervisor.ask(questions).await,
            None => Err(Failure::unavailable("The server asks for more than a form to fill in.")),
        };
        let Some(answers) = answers.transpose() else {
            self.step = step;
            return Err(Stop::Asking);
        };
        self.rounds += 1;
        let replies = answers.map(|answers| answers.into_iter().map(reply));
        Ok(match step {
            // A server that is told that nobody can answer may have another way.
            Step::Asked(pending, _, replier) => {
                let reply = replies.map(|mut all| all.next().unwrap_or_default());
                let _ = replier.send(reply.map_err(|failure| failure.message));
                Step::Sent(pending)
            }
            Step::SentBack(result) => {
                let keys = requests(&result).map(|(key, _)| key.clone());
                let responses: Map<_, _> = keys.zip(replies.map_err(Stop::CannotAsk)?).collect();
                let mut more = Map::new();
                more.extend(
                    (!responses.is_empty()).then(|| ("inputResponses".into(), responses.into())),
                );
                more.extend(
                    result.get("requestState").map(|it| ("requestState".into(), it.clone())),
                );
                Step::Unsent(members(&more.into()))
            }
            step => step,
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.connection.note_use();
    }
}

fn requests(result: &Value) -> impl Iterator<Item = (&String, &Value)> {
    result["inputRequests"].as_object().into_iter().flatten()
}

fn reply(answer: Answer) -> Value {
    match answer {
        Answer::Accepted(json) => {
            json!({ "action": "accept", "content": json.parse::<Value>().unwrap_or_default() })
        }
        Answer::Declined => json!({ "action": "decline" }),
        Answer::Cancelled => json!({ "action": "cancel" }),
    }
}

struct Waiting {
    caller: Arc<str>,
    /// The digest of its method and its params.
    call: String,
    exchange: Exchange,
    since: Instant,
}

/// The calls that wait for answers, oldest first.
#[derive(Default)]
pub struct Exchanges(Mutex<Vec<Waiting>>);

impl Request<'_> {
    fn digest(&self) -> String {
        text::digest([self.method, &self.params].concat())
    }
}

impl Exchanges {
    pub fn keep(&self, identity: &Identity, request: &Request, exchange: Exchange) {
        let (mut all, caller) = (self.0.lock(), Arc::clone(&identity.key));
        let own: Vec<_> = (0..all.len()).filter(|at| all[*at].caller == caller).collect();
        if own.len() >= MAX_WAITING_PER_CALLER {
            all.remove(own[0]);
        }
        all.push(Waiting { caller, call: request.digest(), exchange, since: Instant::now() });
    }

    pub fn take(&self, identity: &Identity, request: &Request) -> Option<Exchange> {
        let mut all = self.0.lock();
        let call = (!all.is_empty()).then(|| request.digest())?;
        let at = all.iter().position(|it| it.caller == identity.key && it.call == call)?;
        Some(all.remove(at).exchange)
    }

    pub fn drop_expired(&self) {
        self.0.lock().retain(|waiting| waiting.since.elapsed() < WAITING_LIFETIME);
    }
}
