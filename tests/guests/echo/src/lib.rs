//! The smallest pack.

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
