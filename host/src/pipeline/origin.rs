//! Where an output came from, and the shape that it must have.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::facts::ActFacts;
use crate::contract::Output;
use crate::contract::policy::{Call, Method};
use crate::runtime::Fault;

/// What the policies need to know of an output, and what the model is told beside it.
#[derive(Clone)]
pub struct Origin {
    pub call: Call,
    pub facts: Option<Arc<ActFacts>>,
    /// The gateway methods that were sent, each once.
    pub methods: Vec<Method>,
    /// The policies whose questions a person has answered.
    pub answered_policies: Vec<String>,
    /// What was rewritten. Not yet redacted.
    pub notes: Vec<String>,
}

impl Origin {
    pub fn of(call: Call, facts: Option<Arc<ActFacts>>) -> Self {
        Self { call, facts, methods: Vec::new(), answered_policies: Vec::new(), notes: Vec::new() }
    }
}

/// Clients refuse a result whose structured content is malformed, or missing though declared.
pub fn check_structure(output: &Output, required: bool) -> Result<(), Fault> {
    let is_object = |json: &str| {
        json.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(json).is_ok()
    };
    match &output.structured {
        Some(json) if !is_object(json) => {
            Err(Fault::Nonsense("its structured content is not a JSON object".into()))
        }
        None if required => Err(Fault::Nonsense("its structured content is missing".into())),
        _ => Ok(()),
    }
}
