//! The entries in Claude Code's settings that send its events to `creel hook`.

use serde_json::{Value, json};

use super::{ClientError, ClientFile, Launch};

const SUBCOMMAND: &str = " hook claude-code";

/// Each event, and whether it is about a tool. Those must block if Creel is missing or killed.
const EVENTS: [(&str, bool); 6] = [
    ("PreToolUse", true),
    ("PostToolUse", true),
    ("SessionStart", false),
    ("UserPromptSubmit", false),
    ("PreCompact", false),
    ("SessionEnd", false),
];

/// Replaces Creel's earlier hooks, and leaves the others.
pub fn add_claude_hooks(settings: &mut ClientFile, launch: &Launch) -> Result<(), ClientError> {
    let command =
        command(launch).map_err(|_| settings.unfit("a path holds a null byte. Move it"))?;
    for (event, is_about_a_tool) in EVENTS {
        let mut groups = match settings.get(&["hooks", event]) {
            Value::Array(groups) => groups,
            Value::Null => Vec::new(),
            _ => return Err(settings.unfit(format!("`hooks.{event}` is not a list. Correct it"))),
        };
        let hooks = |command: &str| json!([{ "type": "command", "command": command }]);
        let ours = match is_about_a_tool {
            true => json!({ "matcher": "*", "hooks": hooks(&format!("{command} || exit 2")) }),
            false => json!({ "hooks": hooks(&command) }),
        };
        if groups.contains(&ours) {
            continue;
        }
        groups.retain_mut(keeps_others);
        groups.push(ours);
        settings.set(&["hooks"], event, groups.into())?;
    }
    Ok(())
}

/// Takes Creel's hooks out of a group, and says whether it has any left.
fn keeps_others(group: &mut Value) -> bool {
    let Some(Value::Array(hooks)) = group.get_mut("hooks") else { return true };
    hooks.retain(|hook| !hook["command"].as_str().is_some_and(|it| it.contains(SUBCOMMAND)));
    !hooks.is_empty()
}

fn command(launch: &Launch) -> Result<String, shlex::QuoteError> {
    let mut command = String::new();
    for (name, value) in &launch.variables {
        command += &format!("{name}={} ", shlex::try_quote(value)?);
    }
    command += &(shlex::try_quote(&launch.program)? + SUBCOMMAND);
    if let Some(profile) = &launch.profile {
        command += &format!(" --profile {}", shlex::try_quote(profile)?);
    }
    Ok(command)
}
