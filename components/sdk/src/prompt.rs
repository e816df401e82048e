//! The role of a source of prompts.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::bindings::prompts::exports::creel::plugin::prompts as wit;
use crate::{Component, Content, Result, Scoping, parse_arguments, schema_of};

pub use wit::{Message, Speaker};

/// The role of a source of prompts. Name it `prompts` in [`export!`](crate::export).
pub trait Prompts: Component {
    /// The prompts. Called for each request, so keep it cheap.
    fn prompts(&self) -> Vec<Prompt>;
}

type Fill = Box<dyn Fn(&str) -> Result<Vec<Message>>>;

/// Messages that a user can pick and fill in.
pub struct Prompt {
    pub(crate) name: String,
    description: String,
    schema: fn() -> serde_json::Value,
    scoping: Scoping,
    pub(crate) fill: Fill,
}

impl Prompt {
    /// A prompt whose arguments are the fields of `A`: strings, which an `Option` makes optional.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: impl Into<String>,
        description: impl Into<String>,
        fill: impl Fn(A) -> Result<Vec<Message>> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema: schema_of::<A>,
            scoping: Scoping::Undeclared,
            fill: Box::new(move |arguments| fill(parse_arguments(arguments)?)),
        }
    }

    /// Declares that the argument `name` names a thing in `scope`.
    #[must_use]
    pub fn scoped(mut self, name: &str, scope: &str) -> Self {
        self.scoping.add(crate::Place::Value, name, scope);
        self
    }

    /// Declares that the prompt touches nothing scoped, so that a scoped caller may use it.
    #[must_use]
    pub fn scope_free(self) -> Self {
        Self { scoping: Scoping::Free, ..self }
    }

    pub(crate) fn into_declaration(self) -> wit::Prompt {
        let schema = (self.schema)();
        let required = schema["required"].as_array();
        let properties = schema["properties"].as_object().into_iter().flatten();
        let arguments = properties.map(|(name, property)| wit::Argument {
            name: name.clone(),
            description: property["description"].as_str().map(String::from),
            required: required.is_some_and(|all| all.iter().any(|it| it == name)),
        });
        let Self { name, description, scoping, .. } = self;
        wit::Prompt { name, description, arguments: arguments.collect(), scoping }
    }
}

impl Message {
    /// A turn of the user's: text, or any [`Content`].
    pub fn user(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::User, content: content.into() }
    }

    /// A turn of the model's.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::Assistant, content: content.into() }
    }
}
