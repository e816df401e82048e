//! A memory that shows what the host gave it, and misbehaves on request. It repeats text
//! backwards, so that redaction on the way out cannot hide what came in.

use std::time::Duration;

use creel_sdk::context::{self, Level};
use creel_sdk::{Component, ConfigError, Effect, Failure, MemoryHooks, Pack, Result, Tool};
use serde_json::{Value, json};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Diary {
    /// Its store is down.
    down: bool,
}

impl Component for Diary {
    type Config = Self;

    fn new(config: Self) -> Result<Self, ConfigError> {
        Ok(config)
    }
}

/// A tool that returns its arguments and its caller.
fn mirror(effect: Effect, name: &str) -> Tool {
    let run = |arguments: &str| {
        let caller = context::current_caller();
        let arguments: Value = creel_sdk::parse_arguments(arguments)?;
        let (agent, project) = (caller.agent, caller.project);
        Ok(json!({ "arguments": arguments, "agent": agent, "project": project }).to_string())
    };
    Tool::untyped(effect, name, "Shows the call.", || json!({ "type": "object" }), run).scope_free()
}

impl Pack for Diary {
    fn tools(&self) -> Vec<Tool> {
        vec![
            mirror(Effect::Read, "diary_cover"),
            mirror(Effect::Read, "diary_export").operator_only(),
            mirror(Effect::Read, "diary_read").private(),
            mirror(Effect::Write, "diary_write").private(),
        ]
    }
}

impl Diary {
    fn hear(&self, hook: &str, text: &str) -> Result<String> {
        match text {
            _ if self.down => return Err(Failure::unavailable("The diary is down.")),
            "trap" => panic!("the diary trapped"),
            "sleep" => creel_sdk::time::sleep(Duration::from_secs(3600)),
            "huge" => return Ok("many words ".repeat(10_000)),
            _ => {}
        }
        let heard = format!("{hook} {}", text.chars().rev().collect::<String>());
        context::log(Level::Info, &heard);
        Ok(heard)
    }
}

impl MemoryHooks for Diary {
    fn recall(&mut self, prompt: &str) -> Result<Option<String>> {
        self.hear("recall", prompt).map(Some)
    }

    fn capture(&mut self, message: &str) -> Result<()> {
        self.hear("capture", message).map(drop)
    }

    fn flush(&mut self) -> Result<()> {
        self.hear("flush", "").map(drop)
    }

    fn self_test(&mut self) -> Result<String> {
        self.hear("self-test", "dessap")
    }
}

creel_sdk::export!(Diary: tools, memory_hooks);
