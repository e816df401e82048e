//! Takes the steps that it is given: as a tool, as a prompt or as a policy.

mod steps;

use creel_sdk::dirs::Dir;
use creel_sdk::policy::{Call, Decision, Policy};
use creel_sdk::{
    Capability, Completion, Component, ConfigError, Effect, Message, NoArguments, NoConfig, Pack,
    Prompt, Prompts, Resource, Resources, Result, Store, Tool, Typing, parse_arguments,
};
use serde::Deserialize;
use steps::{Step, take_all};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    steps: Vec<Step>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Named {
    /// A file, a device or a plan.
    name: String,
}

struct Reach(Plan);

impl Component for Reach {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self(Plan::default()))
    }

    fn capabilities() -> Vec<Capability> {
        vec![
            Capability::Http("*".into()),
            Capability::Dir(Store::read_only("notes")),
            Capability::Dir(Store::writable("out")),
            Capability::Env("COLOUR".into()),
            Capability::Env("SHAPE".into()),
            Capability::Sql(Store::writable("main")),
            Capability::Gateway("*".into()),
        ]
    }
}

fn carry_out(plan: &str) -> Result<serde_json::Value> {
    take_all(&parse_arguments::<Plan>(plan)?.steps)
}

impl Pack for Reach {
    fn tools(&self) -> Vec<Tool> {
        let schema = || serde_json::json!({ "type": "object" });
        [(Effect::Read, "look"), (Effect::Write, "change")]
            .map(|(effect, name)| Tool::untyped(effect, name, "Takes steps.", schema, carry_out))
            .into()
    }
}

impl Prompts for Reach {
    fn prompts(&self) -> Vec<Prompt> {
        let recount = |Named { name }| {
            Ok(vec![
                Message::user("What happened?"),
                Message::assistant(carry_out(&name)?.to_string()),
            ])
        };
        let crash = |_: NoArguments| panic!("the prompt trapped");
        vec![Prompt::new("recount", "Takes steps.", recount), Prompt::new("crash", "Traps.", crash)]
    }
}

impl Resources for Reach {
    fn resources(&self) -> Vec<Resource> {
        let note = |Named { name }| Dir("notes").read_to_string(&name);
        let device = |Named { name }| Ok(name);
        vec![
            Resource::new("note", "reach://notes/{+name}", "A note.", note).mime_type("text/plain"),
            Resource::new("index", "reach://notes/index", "Fixed.", |_: NoArguments| Ok("fixed")),
            Resource::new("device", "reach://devices/{name}", "A device.", device)
                .scoped("name", "devices"),
        ]
    }
}

impl Completion for Reach {
    fn complete(&mut self, typing: &Typing) -> Result<Vec<String>> {
        Ok(typing.matching(Dir("notes").list(".")?.into_iter().map(|entry| entry.name)))
    }
}

impl Policy for Reach {
    type Settings = Plan;

    fn load(&mut self, plan: Plan) -> Result<(), ConfigError> {
        self.0 = plan;
        Ok(())
    }

    fn before(&mut self, _: &Call, _: &str) -> Decision {
        match take_all(&self.0.steps) {
            Ok(_) => Decision::allow(),
            Err(failure) => Decision::deny("steps", failure),
        }
    }
}

creel_sdk::export!(Reach: tools, prompts, resources, completion, policy);
