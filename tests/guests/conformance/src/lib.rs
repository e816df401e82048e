//! The tools, prompts and resources that the official MCP conformance suite asks for by name.

mod questions;

use creel_sdk::context::{self, Level};
use creel_sdk::{
    Code, Completion, Component, ConfigError, Content, Failure, IntoOutput, Message, NoArguments,
    NoConfig, Pack, Prompt, Prompts, Resource, Resources, Result, Tool, Typing,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// The first bytes of each format, which is all that the suite looks at.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const WAV: &[u8] = b"RIFF\x04\0\0\0WAVE";

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// The first argument.
    arg1: String,
    /// The second argument.
    arg2: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Embedding {
    /// The address of the resource to embed.
    resource_uri: String,
}

#[derive(Deserialize)]
struct Item {
    id: String,
}

struct Fixtures;

impl Component for Fixtures {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}

fn tool<R: IntoOutput + 'static>(name: &str, run: fn() -> Result<R>) -> Tool {
    Tool::read(name, "A conformance fixture.", move |_: NoArguments| run())
}

fn prompt(name: &str, fill: fn() -> Result<Vec<Message>>) -> Prompt {
    Prompt::new(name, "A conformance fixture.", move |_: NoArguments| fill())
}

fn picture() -> Content {
    Content::image("image/png", PNG)
}

impl Pack for Fixtures {
    fn tools(&self) -> Vec<Tool> {
        let mut tools = vec![
            tool("test_simple_text", || {
                Ok(Content::from("This is a simple text response for testing."))
            }),
            tool("spare", || Ok(Content::from("Unused."))),
            tool("test_image_content", || Ok(picture())),
            tool("test_audio_content", || Ok(Content::audio("audio/wav", WAV))),
            tool("test_embedded_resource", || {
                Ok(Content::document("test://embedded-resource", "text/plain", "Embedded text."))
            }),
            tool("test_multiple_content_types", || {
                let data = json!({ "test": "data", "value": 123 }).to_string();
                let document =
                    Content::document("test://mixed-content-resource", "application/json", data);
                Ok(vec!["Multiple content types test:".into(), picture(), document])
            }),
            tool::<String>("test_error_handling", || {
                Err(Failure::new(Code::Unavailable, "This tool always fails."))
            }),
            tool("test_tool_with_progress", || {
                for done in [0, 50, 100] {
                    creel_sdk::progress(done, 100);
                    creel_sdk::time::sleep(std::time::Duration::from_millis(50));
                }
                Ok(Content::from("Done."))
            }),
            tool("test_logging_tool", || {
                context::log(Level::Info, "This goes to the host's log, and not to the client.");
                Ok(Content::from("Logged."))
            }),
        ];
        // Only the operator can change a list, so the test does when it reads this in the log.
        for name in ["test_trigger_tool_change", "test_trigger_prompt_change"] {
            tools.push(tool(name, || {
                context::log(Level::Info, "Change the lists.");
                Ok(Content::from("Asked for."))
            }));
        }
        tools.extend(questions::tools());
        tools
    }
}

impl Prompts for Fixtures {
    fn prompts(&self) -> Vec<Prompt> {
        vec![
            prompt("test_simple_prompt", || {
                Ok(vec![Message::user("This is a simple prompt for testing.")])
            }),
            prompt("spare", || Ok(Vec::new())),
            prompt("test_prompt_with_image", || {
                Ok(vec![Message::user(picture()), Message::user("Describe the picture.")])
            }),
            prompt("test_input_required_result_prompt", || {
                Ok(vec![Message::user(questions::text("user_context", "context")?)])
            }),
            Prompt::new(
                "test_prompt_with_arguments",
                "Repeats its arguments.",
                |Pair { arg1, arg2 }| {
                    Ok(vec![Message::user(format!(
                        "Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"
                    ))])
                },
            ),
            Prompt::new(
                "test_prompt_with_embedded_resource",
                "Embeds a resource.",
                |it: Embedding| {
                    let document =
                        Content::document(it.resource_uri, "text/plain", "Embedded text.");
                    Ok(vec![Message::user(document), Message::user("Summarise the resource.")])
                },
            ),
        ]
    }
}

impl Resources for Fixtures {
    fn resources(&self) -> Vec<Resource> {
        let text = |name: &str| {
            let read = |_: NoArguments| Ok("This is the content of the static text resource.");
            Resource::new(name, format!("test://{name}"), "Some text.", read)
                .mime_type("text/plain")
        };
        let binary = |_: NoArguments| Ok(PNG.to_vec());
        let item = |Item { id }| {
            Ok(json!({ "id": id, "templateTest": true, "data": format!("Data for ID: {id}") })
                .to_string())
        };
        vec![
            text("static-text"),
            text("watched-resource"),
            Resource::new("static-binary", "test://static-binary", "A picture.", binary)
                .mime_type("image/png"),
            Resource::new("item", "test://template/{id}/data", "An item.", item)
                .mime_type("application/json"),
        ]
    }
}

impl Completion for Fixtures {
    fn complete(&mut self, typing: &Typing) -> Result<Vec<String>> {
        Ok(typing.matching(["paris", "park", "party", "test"]))
    }
}

creel_sdk::export!(Fixtures: tools, prompts, resources, completion);
