//! Tools, and the role of a pack.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::aliases::exports::creel::plugin::aliases::Alias;
use crate::bindings::labels::exports::creel::plugin::labels::ToolLabels;
use crate::bindings::tools::exports::creel::plugin::tools as wit;
use crate::{
    Audience, Component, Conduct, Effect, Failure, IntoOutput, Output, Place, Result, Scoped,
    Scoping, schema_of,
};

/// The role of a tool pack.
pub trait Pack: Component {
    /// The tools. Called once in each instance, so keep it cheap; schemas are built only when
    /// the host lists them.
    fn tools(&self) -> Vec<Tool>;
}

type Handler = Box<dyn Fn(&str) -> Result<Output>>;

/// A function that a model can call, and what it declares.
pub struct Tool {
    name: String,
    description: String,
    input_schema: Box<dyn Fn() -> Value>,
    output_schema: fn() -> Option<Value>,
    conduct: Conduct,
    deadline: Option<Duration>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) labels: Option<ToolLabels>,
    handler: Handler,
}

/// What a tool touches. The default is nothing, with results that can be trusted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Labels<'a> {
    /// The arguments that say where or to whom it goes: addresses, accounts and URLs.
    pub destinations: &'a [&'a str],
    /// The arguments that name files.
    pub paths: &'a [&'a str],
    /// The arguments that hold shell commands.
    pub commands: &'a [&'a str],
    /// Its results can hold a stranger's words.
    pub untrusted: bool,
    /// Its results can hold what the agent wrote, so they vouch for nothing.
    pub echoes: bool,
    /// Fields of its results that only the user can have written; `*` is each whole value.
    pub vouches: &'a [&'a str],
}

macro_rules! with_effect {
    ($(#[$doc:meta] $constructor:ident: $effect:ident,)*) => {$(
        #[$doc]
        pub fn $constructor<A: DeserializeOwned + JsonSchema + 'static, R: IntoOutput>(
            name: impl Into<String>,
            description: impl Into<String>,
            run: impl Fn(A) -> Result<R> + 'static,
        ) -> Self {
            let run = move |arguments: &str| run(parse_arguments(arguments)?);
            Self::untyped(Effect::$effect, name, description, schema_of::<A>, run)
        }
    )*};
}

impl Tool {
    with_effect! {
        /// A tool that changes nothing. The host holds it to that.
        read: Read,
        /// A tool that adds or changes something, and loses nothing.
        write: Write,
        /// A tool that removes, overwrites, revokes or runs something.
        destructive: Destructive,
    }

    /// A tool with a schema of its own making, whose function gets the arguments as JSON text.
    pub fn untyped<R: IntoOutput>(
        effect: Effect,
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Fn() -> Value + 'static,
        run: impl Fn(&str) -> Result<R> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema: Box::new(schema),
            output_schema: R::schema,
            conduct: Conduct {
                effect,
                audience: Audience::Everyone,
                scoping: Scoping::Undeclared,
                overwrites: false,
                reveals_secret: false,
                methods: Vec::new(),
            },
            deadline: None,
            aliases: Vec::new(),
            labels: None,
            handler: Box::new(move |arguments| run(arguments)?.into_output()),
        }
    }

    /// Declares that the argument or result field `name` names a thing in `scope`.
    #[must_use]
    pub fn scoped(mut self, place: Place, name: &str, scope: &str) -> Self {
        self.conduct.scoping.add(place, name, scope);
        self
    }

    /// Declares that the tool touches nothing scoped, so that a scoped caller may use it.
    #[must_use]
    pub fn scope_free(mut self) -> Self {
        self.conduct.scoping = Scoping::Free;
        self
    }

    /// Declares that the tool is for private conversations only.
    #[must_use]
    pub fn private(mut self) -> Self {
        self.conduct.audience = Audience::Private;
        self
    }

    /// Declares that the tool is for the operator's `creel call` only, and never served over MCP.
    #[must_use]
    pub fn operator_only(mut self) -> Self {
        self.conduct.audience = Audience::Operator;
        self
    }

    /// Declares that the tool replaces stored content, so that no mask is written back.
    #[must_use]
    pub fn overwrites(mut self) -> Self {
        self.conduct.overwrites = true;
        self
    }

    /// Declares that the tool's purpose is to return a secret.
    #[must_use]
    pub fn reveals_secret(mut self) -> Self {
        self.conduct.reveals_secret = true;
        self
    }

    /// Declares a gateway method that the tool stands for, or `*` if its caller chooses.
    #[must_use]
    pub fn wraps(mut self, method: &str) -> Self {
        self.conduct.methods.push(method.into());
        self
    }

    /// Declares that `argument` is another way to give `target`: an argument, a parameter of its
    /// gateway method or, if empty, all of them. A policy's bound then holds under both names.
    #[must_use]
    pub fn alias(mut self, argument: &str, target: &str) -> Self {
        let tool = self.name.clone();
        self.aliases.push(Alias { tool, argument: argument.into(), target: target.into() });
        self
    }

    /// Declares what the tool touches. One that declares nothing counts as untrusted.
    #[must_use]
    pub fn labels(mut self, labels: Labels) -> Self {
        let Labels { destinations, paths, commands, untrusted, echoes, vouches } = labels;
        let [destinations, paths, commands, vouches] = [destinations, paths, commands, vouches]
            .map(|names| names.iter().map(ToString::to_string).collect());
        let tool = self.name.clone();
        self.labels =
            Some(ToolLabels { tool, destinations, paths, commands, untrusted, echoes, vouches });
        self
    }

    /// Asks for a longer deadline, for a tool that waits.
    #[must_use]
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs the tool with its arguments as JSON text.
    pub fn call(&self, arguments: &str) -> Result<Output> {
        (self.handler)(arguments)
    }

    /// The tool as the host sees it.
    pub fn declaration(&self) -> wit::Tool {
        wit::Tool {
            name: self.name.clone(),
            description: self.description.clone(),
            input_schema: (self.input_schema)().to_string(),
            output_schema: (self.output_schema)().map(|schema| schema.to_string()),
            conduct: self.conduct.clone(),
            deadline_ms: self.deadline.map(|d| d.as_millis().try_into().unwrap_or(u32::MAX)),
        }
    }
}

impl Scoping {
    pub(crate) fn add(&mut self, place: Place, name: &str, scope: &str) {
        let scoped = Scoped { name: name.into(), scope: scope.into(), place };
        match self {
            Self::By(all) => all.push(scoped),
            other => *other = Self::By(vec![scoped]),
        }
    }
}

/// The arguments of a tool, a prompt or a resource that takes none.
#[derive(Debug, serde::Deserialize, JsonSchema)]
pub struct NoArguments {}

/// Reads a tool's arguments into their type. A mistake is `PARAM_INVALID` and names the field.
pub fn parse_arguments<A: DeserializeOwned>(arguments: &str) -> Result<A> {
    crate::glue::parse(arguments).map_err(|error| match error.key.as_str() {
        "" => Failure::invalid(format!("The arguments are wrong: {}.", error.message)),
        key => Failure::invalid(format!("The argument `{key}` is wrong: {}.", error.message)),
    })
}
