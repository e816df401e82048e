//! The types of the WIT contract, which every layer speaks.

use std::fmt;

#[allow(clippy::undocumented_unsafe_blocks)]
mod generated {
    wasmtime::component::bindgen!({
        path: "../wit",
        world: "all-roles",
        imports: {
            "creel:plugin/catalog": trappable,
            "creel:plugin/gateway": async,
            "creel:plugin/context.progress": async,
            "creel:plugin/conversation.get": async | trappable,
            "creel:plugin/conversation.is-whole": async | trappable,
            "creel:plugin/conversation.set": async | trappable,
            "creel:plugin/counters": async | trappable,
            "creel:plugin/elicitation": async | trappable,
            "creel:plugin/spending": async | trappable,
            "creel:plugin/sql": async,
        },
        exports: { default: async },
        additional_derives: [serde::Serialize, serde::Deserialize, PartialEq],
    });
}

pub use generated::creel::plugin::types::*;
pub use generated::creel::plugin::{
    attachment, cache, catalog, context, conversation, counters, delivery, elicitation, facts,
    gateway, gateway_admin, grants, participant, spending, sql, types,
};
pub use generated::exports::creel::plugin::{
    aliases, completion, component, credentials, labels, listener, memory_hooks, policy, prompts,
    resources, skills, subscriber, tools, turns,
};

/// The contract's version, such as `0.1.1`.
pub fn version() -> &'static str {
    let package = include_str!("../../wit/world.wit").split_once("package creel:plugin@");
    package.and_then(|(_, rest)| rest.split_once(';')).expect("the WIT names its package").0
}

/// Whether a component that was built for this version of the contract runs here.
pub fn accepts(built_for: &str) -> bool {
    let parts = |version: &'_ str| {
        let (series, patch) = version.rsplit_once('.')?;
        Some((series.to_owned(), patch.parse::<u32>().ok()?))
    };
    parts(built_for)
        .zip(parts(version()))
        .is_some_and(|(its, own)| its.0 == own.0 && its.1 <= own.1)
}

impl Failure {
    /// A failure that a retry will not mend.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry: Retry::Never }
    }

    /// Something that the call depends on is down, and may come back.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message).retry(Retry::Later)
    }

    #[must_use]
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// Adds that the action ran before this went wrong, so that nobody repeats a write.
    #[must_use]
    pub fn after_running(mut self, effect: Effect) -> Self {
        if effect == Effect::Read {
            self.message += " The call ran and changed nothing, and its result is withheld.";
            return self;
        }
        self.message += " The call has already run, and only its result is withheld.";
        self.retry(Retry::CheckFirst)
    }

    /// What the caller reads: the code, the message and whether a retry can help.
    pub fn render(&self) -> String {
        let advice = match self.retry {
            Retry::Never => "Repeating this call will not help.",
            Retry::Later => "A later retry may succeed.",
            Retry::CheckFirst => "Check what happened before you repeat this call.",
        };
        format!("{}: {} {advice}", self.code.name(), crate::text::sentence(&self.message))
    }
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::ToolNotAllowed => "TOOL_NOT_ALLOWED",
            Self::ParamInvalid => "PARAM_INVALID",
            Self::DeviceOutOfScope => "DEVICE_OUT_OF_SCOPE",
            Self::QuotaExceeded => "QUOTA_EXCEEDED",
            Self::RateLimited => "RATE_LIMITED",
            Self::PolicyDenied => "POLICY_DENIED",
            Self::ApprovalRequired => "APPROVAL_REQUIRED",
            Self::PolicyUnavailable => "POLICY_UNAVAILABLE",
            Self::AuditUnavailable => "AUDIT_UNAVAILABLE",
            Self::CapabilityDenied => "CAPABILITY_DENIED",
            Self::LimitExceeded => "LIMIT_EXCEEDED",
            Self::ComponentFailed => "COMPONENT_FAILED",
            Self::PairingRequired => "PAIRING_REQUIRED",
            Self::GatewayUnavailable => "GATEWAY_UNAVAILABLE",
            Self::GatewayError => "GATEWAY_ERROR",
            Self::OutcomeUnknown => "OUTCOME_UNKNOWN",
            Self::Conflict => "CONFLICT",
            Self::Unavailable => "UNAVAILABLE",
        }
    }
}

impl Effect {
    const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Destructive];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|effect| effect.name() == name)
    }

    /// Whether something with this effect may do `other`.
    pub fn permits(self, other: Self) -> bool {
        self as u8 >= other as u8
    }

    /// Refuses an action that does more than a tool with this effect may.
    pub fn require(self, action: &str, its_effect: Self) -> Result<(), Failure> {
        if self.permits(its_effect) {
            return Ok(());
        }
        let message = format!(
            "This tool is declared `{self}`, and `{action}` counts as `{its_effect}`. Use a tool that declares that effect."
        );
        Err(Failure::new(Code::CapabilityDenied, message))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Output {
    pub fn into_texts(self) -> impl Iterator<Item = String> {
        self.content.into_iter().filter_map(|block| match block {
            Content::Text(text) => Some(text),
            _ => None,
        })
    }

    /// The number of bytes that it carries.
    pub fn size(&self) -> usize {
        let optional = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let block = |block: &Content| match block {
            Content::Text(text) => text.len(),
            Content::Image(media) | Content::Audio(media) => {
                media.mime_type.len() + media.data.len()
            }
            Content::Document(Document { uri, mime_type, body }) => {
                let body = match body {
                    Body::Text(text) => text.len(),
                    Body::Blob(bytes) => bytes.len(),
                };
                uri.len() + optional(mime_type) + body
            }
            Content::Link(Link { uri, name, description, mime_type }) => {
                uri.len() + name.len() + optional(description) + optional(mime_type)
            }
        };
        let blocks = self.content.iter().map(|content| size_of::<Content>() + block(content));
        blocks.sum::<usize>() + optional(&self.structured)
    }
}
