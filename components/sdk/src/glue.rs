//! Joins the SDK's traits to the generated exports. Only the macros use this.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::bindings::aliases::exports::creel::plugin::aliases;
use crate::bindings::completion::exports::creel::plugin::completion;
use crate::bindings::component::exports::creel::plugin::component;
use crate::bindings::credentials::exports::creel::plugin::credentials;
use crate::bindings::labels::exports::creel::plugin::labels;
use crate::bindings::listener::exports::creel::plugin::listener;
use crate::bindings::memory_hooks::exports::creel::plugin::memory_hooks;
use crate::bindings::policy::exports::creel::plugin::policy;
use crate::bindings::prompts::exports::creel::plugin::prompts;
use crate::bindings::resources::exports::creel::plugin::resources;
use crate::bindings::skills::exports::creel::plugin::skills;
use crate::bindings::subscriber::exports::creel::plugin::subscriber;
use crate::bindings::tools::exports::creel::plugin::tools;
use crate::bindings::turns::exports::creel::plugin::turns;
use crate::policy::{Call, Decision, Outcome, Policy, Redaction, Request, Revision};
use crate::{
    Body, Capability, Code, Completion, Component, ConfigError, Credential, Failure, MemoryHooks,
    Output, Pack, Prompt, Prompts, Resources, Result, Skill, Skills, Subscriber, Tool, Typing,
    parse_arguments, prints,
};

/// What only the author's crate knows.
pub trait Manifest {
    /// The author's type.
    type Component: Component;
    /// The crate's name.
    const NAME: &'static str;
    /// The crate's version.
    const VERSION: &'static str;
}

/// The type that implements the generated traits.
pub struct Exported<M>(PhantomData<M>);

thread_local! {
    static COMPONENT: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
    static TOOLS: OnceCell<Vec<Tool>> = const { OnceCell::new() };
}

impl<M: Manifest> Exported<M> {
    fn with<T>(action: impl FnOnce(&mut M::Component) -> T) -> T {
        COMPONENT.with_borrow_mut(|component| {
            let component = component.as_mut().and_then(|any| any.downcast_mut());
            prints::logging(|| action(component.expect("the host calls `configure` first")))
        })
    }
}

impl<M: Manifest<Component: Pack>> Exported<M> {
    fn with_tools<T>(action: impl FnOnce(&[Tool]) -> T) -> T {
        TOOLS.with(|tools| action(tools.get_or_init(|| Self::with(|pack| pack.tools()))))
    }
}

/// Reads JSON into a type, and says where it went wrong.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, ConfigError> {
    // Tracking the path costs time, so it is done only once there is a mistake to locate.
    serde_json::from_str(json).or_else(|_| {
        let value: serde_json::Value =
            serde_json::from_str(json).map_err(|error| ConfigError::new("", error.to_string()))?;
        serde_path_to_error::deserialize(value).map_err(|error| {
            let path = error.path().to_string();
            ConfigError::new(path.trim_matches('.'), error.into_inner().to_string())
        })
    })
}

impl<M: Manifest> component::Guest for Exported<M> {
    fn describe() -> component::Description {
        let mut capabilities = M::Component::capabilities();
        for credential in M::Component::credentials() {
            let origin = Capability::Http(credential.origin);
            if !capabilities.contains(&origin) {
                capabilities.push(origin);
            }
        }
        component::Description { name: M::NAME.into(), version: M::VERSION.into(), capabilities }
    }

    fn configure(config: String) -> Result<(), ConfigError> {
        prints::catch();
        let config = parse(&config)?;
        COMPONENT.set(Some(Box::new(prints::logging(|| M::Component::new(config))?)));
        Ok(())
    }
}

impl<M: Manifest> credentials::Guest for Exported<M> {
    fn list_credentials() -> Vec<Credential> {
        M::Component::credentials()
    }
}

impl<M: Manifest<Component: Pack>> tools::Guest for Exported<M> {
    fn list_tools() -> Vec<tools::Tool> {
        Self::with_tools(|tools| tools.iter().map(Tool::declaration).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<Output> {
        Self::with_tools(|tools| match tools.iter().find(|tool| tool.name() == name) {
            Some(tool) => prints::logging(|| tool.call(&arguments)),
            None => Err(unknown(&name)),
        })
    }
}

impl<M: Manifest<Component: Pack>> aliases::Guest for Exported<M> {
    fn list_aliases() -> Vec<aliases::Alias> {
        Self::with_tools(|tools| tools.iter().flat_map(|tool| tool.aliases.clone()).collect())
    }
}

impl<M: Manifest<Component: Pack>> labels::Guest for Exported<M> {
    fn list_labels() -> Vec<labels::ToolLabels> {
        Self::with_tools(|tools| tools.iter().filter_map(|tool| tool.labels.clone()).collect())
    }
}

impl<M: Manifest<Component: Policy>> listener::Guest for Exported<M> {
    fn prompted(text: String, speaker: listener::Speaker) {
        Self::with(|policy| policy.prompted(&text, speaker));
    }
}

impl<M: Manifest<Component: Policy>> turns::Guest for Exported<M> {
    fn before_turn() -> Result<bool, turns::Refusal> {
        Self::with(Policy::before_turn)
    }
}

impl<M: Manifest<Component: Policy>> policy::Guest for Exported<M> {
    fn load(settings: String) -> Result<(), ConfigError> {
        Self::with(|policy| policy.load(parse(&settings)?))
    }

    fn before(call: Call, arguments: String) -> Decision {
        Self::with(|policy| policy.before(&call, &arguments))
    }

    fn before_request(call: Call, request: Request) -> Decision {
        Self::with(|policy| policy.before_request(&call, &request))
    }

    fn refused(tool: String) -> Decision {
        Self::with(|policy| policy.refused(&tool))
    }

    fn after(call: Call, outcome: Outcome, output: Output) -> Result<Option<Revision>> {
        Self::with(|policy| policy.after(&call, &outcome, output))
    }

    fn redact(text: String) -> Option<Redaction> {
        Self::with(|policy| policy.redact(&text))
    }

    fn boundary(tools: Vec<String>) -> String {
        Self::with(|policy| policy.boundary(&tools))
    }
}

impl<M: Manifest<Component: MemoryHooks>> memory_hooks::Guest for Exported<M> {
    fn recall(prompt: String) -> Result<Option<String>> {
        Self::with(|memory| memory.recall(&prompt))
    }

    fn capture(message: String) -> Result<()> {
        Self::with(|memory| memory.capture(&message))
    }

    fn flush() -> Result<()> {
        Self::with(MemoryHooks::flush)
    }

    fn self_test() -> Result<String> {
        Self::with(MemoryHooks::self_test)
    }
}

impl<M: Manifest<Component: Prompts>> prompts::Guest for Exported<M> {
    fn list_prompts() -> Vec<prompts::Prompt> {
        Self::with(|source| source.prompts()).into_iter().map(Prompt::into_declaration).collect()
    }

    fn get_prompt(name: String, arguments: String) -> Result<Vec<prompts::Message>> {
        let found = Self::with(|source| source.prompts()).into_iter().find(|it| it.name == name);
        (found.ok_or_else(|| unknown(&name))?.fill)(&arguments)
    }
}

impl<M: Manifest<Component: Resources>> resources::Guest for Exported<M> {
    fn list_resources() -> Vec<resources::ResourceInfo> {
        Self::with(|source| source.resources()).into_iter().map(|it| it.info).collect()
    }

    fn read_resource(name: String, variables: String) -> Result<Body> {
        let found =
            Self::with(|source| source.resources()).into_iter().find(|it| it.info.name == name);
        (found.ok_or_else(|| unknown(&name))?.read)(&variables)
    }
}

impl<M: Manifest<Component: Completion>> completion::Guest for Exported<M> {
    fn complete(
        target: completion::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>> {
        let typing = Typing { target, argument, typed, others: parse_arguments(&others)? };
        Self::with(|source| source.complete(&typing))
    }
}

impl<M: Manifest<Component: Skills>> skills::Guest for Exported<M> {
    fn list_skills() -> Vec<Result<Skill, String>> {
        Self::with(Skills::skills)
    }

    fn read_file(skill: String, path: String) -> Result<Body> {
        Self::with(|source| source.read_file(&skill, &path))
    }
}

impl<M: Manifest<Component: Subscriber>> subscriber::Guest for Exported<M> {
    fn deliver(messages: Vec<subscriber::Message>) -> Result<()> {
        Self::with(|subscriber| subscriber.deliver(messages))
    }
}

fn unknown(name: &str) -> Failure {
    Failure::new(Code::ToolNotAllowed, format!("This pack has no `{name}`."))
}
