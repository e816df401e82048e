//! A component's questions for the user. A call that lacks an answer is stopped, and made again
//! with it; so only a call that has changed nothing may ask.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::admission::Accepted;
use super::context::CallContext;
use crate::contract::elicitation::{Answer, Question};
use crate::contract::{Code, Failure};
use crate::runtime::form_validator;
use crate::text;

/// The key under which the host itself asks.
pub const APPROVAL_KEY: &str = "approval";

const MAX_QUESTIONS: usize = 16;
const MAX_QUESTION_LEN: usize = 16 << 10;

/// Ends a dialogue whose questions keep changing, or whose answers never fit.
const MAX_ROUNDS: u32 = 16;

/// What the earlier rounds of a call have settled.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dialogue {
    /// Whether there may be a user to ask.
    pub can_ask: bool,
    /// The digest of the call that it belongs to, once there has been a round.
    call: Option<String>,
    rounds: u32,
    /// The approval that a round used up: its id, and the digests of its questions.
    pub(super) approval: Option<(String, Vec<String>)>,
    exchanges: BTreeMap<String, Exchange>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Exchange {
    /// The digest of what was asked. An answer does not carry over to other words.
    question: Option<String>,
    /// In MCP's form, or `null`.
    reply: Value,
}

pub(super) enum Consulted {
    Answers(Vec<Answer>),
    /// The questions that have no answer yet.
    Open(Vec<Form>),
}

/// A question, redacted.
#[derive(Clone)]
pub struct Form {
    pub question: Question,
    digest: String,
}

/// A call that waits for answers.
pub struct Asking {
    pub forms: Vec<Form>,
    pub dialogue: Dialogue,
    /// To repeat the call with.
    pub arguments: Map<String, Value>,
}

impl Dialogue {
    pub fn with_user() -> Self {
        Self { can_ask: true, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.call.is_some()
    }

    /// The digests of the policies' questions that a person has said yes to.
    pub(super) fn answered(&self) -> &[String] {
        self.approval.as_ref().map_or(&[], |(_, questions)| questions)
    }

    /// Takes the reply to an open question. A first call may bring its answers with it.
    pub fn hear(&mut self, key: String, reply: Value) {
        if !self.has_begun() && self.exchanges.len() < MAX_QUESTIONS {
            self.exchanges.entry(key.clone()).or_default();
        }
        if let Some(open) = self.exchanges.get_mut(&key).filter(|it| it.reply.is_null()) {
            open.reply = reply;
        }
    }

    fn answer(&self, key: &str, digest: &str, fits: impl Fn(&Value) -> bool) -> Option<Answer> {
        let Exchange { question, reply } = self.exchanges.get(key)?;
        if question.as_ref().is_some_and(|asked| asked != digest) {
            return None;
        }
        match reply["action"].as_str()? {
            "accept" => {
                let nothing = Value::Object(Map::new());
                let content = reply.get("content").filter(|it| !it.is_null()).unwrap_or(&nothing);
                fits(content).then(|| Answer::Accepted(text::json(content)))
            }
            "decline" => Some(Answer::Declined),
            "cancel" => Some(Answer::Cancelled),
            _ => None,
        }
    }
}

impl CallContext {
    pub fn require_own(&self, dialogue: &Dialogue, call: &Accepted) -> Result<(), Failure> {
        if dialogue.call.as_ref().is_some_and(|digest| *digest != self.digest_of_call(call)) {
            let message = "The answers were given for another call, or the tool has changed since. Make the call afresh, without `requestState`.";
            return Err(Failure::new(Code::ParamInvalid, message));
        }
        Ok(())
    }

    pub async fn consult(
        &self,
        dialogue: &Dialogue,
        questions: Vec<Question>,
    ) -> Result<Consulted, Failure> {
        if !dialogue.can_ask {
            let message = "The tool has a question for the user, and this client cannot ask it. Use a client that supports elicitation.";
            return Err(Failure::new(Code::Unavailable, message));
        }
        check_questions(&questions).map_err(|flaw| misasked(&flaw))?;
        let (mut answers, mut forms) = (Vec::new(), Vec::new());
        for Question { key, message, schema } in questions {
            let validator = form_validator(&schema)
                .map_err(|flaw| misasked(&format!("the schema of `{key}` {flaw}")))?;
            let digest = text::digest([&message, "\0", &schema].concat());
            if let Some(answer) = dialogue.answer(&key, &digest, |it| validator.is_valid(it)) {
                answers.push(answer);
                continue;
            }
            let chain = self.chain();
            let (message, schema) = (chain.redact(message).await?, chain.redact(schema).await?);
            if chain.redact(key.clone()).await? != key {
                return Err(misasked("a key looks like a secret"));
            }
            forms.push(Form { question: Question { key, message, schema }, digest });
        }
        if forms.is_empty() {
            return Ok(Consulted::Answers(answers));
        }
        if dialogue.rounds >= MAX_ROUNDS {
            let message = format!(
                "The user was asked {MAX_ROUNDS} times, and the tool still lacks an answer that fits."
            );
            return Err(Failure::new(Code::LimitExceeded, message));
        }
        Ok(Consulted::Open(forms))
    }

    /// What the next round needs.
    pub fn suspend(&self, mut dialogue: Dialogue, forms: Vec<Form>, call: Accepted) -> Box<Asking> {
        dialogue.call = Some(self.digest_of_call(&call));
        dialogue.rounds += 1;
        for Form { question, digest } in &forms {
            let open = Exchange { question: Some(digest.clone()), reply: Value::Null };
            dialogue.exchanges.insert(question.key.clone(), open);
        }
        Box::new(Asking { forms, dialogue, arguments: call.into_arguments() })
    }
}

fn check_questions(questions: &[Question]) -> Result<(), String> {
    if questions.len() > MAX_QUESTIONS {
        return Err(format!("it has over {MAX_QUESTIONS} questions at once"));
    }
    for (index, Question { key, message, schema }) in questions.iter().enumerate() {
        let is_taken = key == APPROVAL_KEY || questions[..index].iter().any(|it| it.key == *key);
        if is_taken || !text::is_name(key, 64, false) {
            return Err("a key is taken, or is not 1 to 64 letters, digits, `_` and `-`".into());
        }
        if message.len() + schema.len() > MAX_QUESTION_LEN {
            return Err(format!("`{key}` is over {MAX_QUESTION_LEN} bytes"));
        }
    }
    Ok(())
}

pub fn misasked(flaw: &str) -> Failure {
    let message = format!("The tool cannot ask the user: {flaw}. Report this to its author.");
    Failure::new(Code::ComponentFailed, message)
}
