//! A Creel tool pack. `creel build` makes the .wasm, and `cargo test` runs the test.

use creel_sdk::{Result, Tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Echo {
    /// What to say back.
    text: String,
}

fn echo(arguments: Echo) -> Result<String> {
    Ok(arguments.text)
}

creel_sdk::pack! {
    tools: [Tool::read("echo", "Returns its text unchanged.", echo).scope_free()],
}

#[cfg(test)]
mod tests {
    use creel_sdk::{Content, Pack};
    use serde_json::json;

    #[test]
    fn echo_returns_its_text() {
        let tools = super::ThisPack.tools();
        let echo = tools.iter().find(|tool| tool.name() == "echo").unwrap();
        let output = echo.call(&json!({ "text": "hello" }).to_string()).unwrap();
        assert_eq!(output.content, [Content::Text("hello".into())]);
    }
}
