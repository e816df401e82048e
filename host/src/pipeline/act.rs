//! What is judged, and the one table of how the kinds differ.

use std::sync::Arc;

use super::facts::ActFacts;
use crate::contract::Failure;
use crate::contract::policy::{Call, Method};
use crate::runtime::Tool;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A call of a tool, a prompt or a resource.
    Tool,
    /// A call of an agent's own tool, which the agent runs.
    AgentTool,
    /// A gateway request of a running tool.
    Request,
    /// A further page of a result that is held. Nothing runs.
    Page,
    /// A memory's hook, judged as a call of one of its tools with the same effect.
    MemoryHook,
    /// A memory's self-test, which the operator asks for with `creel doctor`.
    SelfTest,
    /// A skill's file that the host reads unasked.
    Skill,
}

/// What an act takes from the policies' counters.
#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    Full,
    /// What any attempt costs, and nothing that the tool's own limits would.
    Attempt,
    Nothing,
}

/// What becomes of a policy's question.
#[derive(Clone, Copy, PartialEq)]
pub enum OnQuestion {
    /// The act waits for a person's approval.
    Wait,
    /// The agent puts it to its own user.
    HandOver,
    /// Nobody is there to be asked.
    Deny,
    /// A person has agreed already.
    Pass,
}

pub struct Treatment {
    pub cost: Cost,
    pub on_question: OnQuestion,
    /// Whether its intent is on the disk before it changes anything.
    pub records_intent: bool,
    pub records_arguments: bool,
    /// Whether the shadow policy judges it too.
    pub is_shadowed: bool,
}

/// A failure, and the policy or rule to blame.
pub type Denial = (Failure, String);

impl Kind {
    #[rustfmt::skip]
    pub fn treatment(self) -> Treatment {
        use Cost::{Attempt, Full, Nothing};
        use OnQuestion::{Deny, HandOver, Pass, Wait};
        let (cost, on_question, records_intent, records_arguments, is_shadowed) = match self {
            //                   cost     question  intent arguments shadow
            Self::Tool       => (Full,    Wait,     true,  true,     true),
            Self::AgentTool  => (Full,    HandOver, false, true,     true),
            Self::Request    => (Full,    Wait,     false, false,    true),
            Self::Page       => (Attempt, Pass,     false, true,     false),
            Self::MemoryHook => (Nothing, Deny,     true,  false,    false),
            Self::SelfTest   => (Nothing, Pass,     true,  false,    false),
            Self::Skill      => (Nothing, Deny,     false, false,    false),
        };
        Treatment { cost, on_question, records_intent, records_arguments, is_shadowed }
    }
}

pub struct Act<'a> {
    pub kind: Kind,
    pub call: Call,
    /// The call's arguments, or the request's params.
    pub arguments: Arc<String>,
    /// What it touches. The host's own acts touch nothing.
    pub facts: Option<Arc<ActFacts>>,
    /// Its schema must accept a rewrite of the arguments.
    pub tool: Option<&'a Tool>,
    /// A request's instance and method.
    pub request: Option<(&'a str, &'a Method)>,
    /// The digests of the questions that a person has said yes to.
    pub answered: &'a [String],
    /// Why no question can be asked about this act, though one could about its kind.
    pub cannot_ask: Option<&'static str>,
    /// The host's own denial, which stands whatever the policies say.
    pub objection: Option<Denial>,
}

impl Act<'_> {
    pub fn new(kind: Kind, call: Call, arguments: impl Into<Arc<String>>) -> Self {
        let (tool, request, cannot_ask, objection) = (None, None, None, None);
        Self {
            kind,
            call,
            arguments: arguments.into(),
            facts: None,
            tool,
            request,
            answered: &[],
            cannot_ask,
            objection,
        }
    }

    /// The method, or else the tool.
    pub fn name(&self) -> &str {
        self.request.map_or(&self.call.tool.name, |(_, method)| &method.name)
    }
}
