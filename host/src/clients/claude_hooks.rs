//! The entries in Claude Code's settings that send its events to `creel hook`.

use std::path::Path;

use serde_json::{Value, json};

use super::{ClientError, ClientFile, Launch, NAME};

const SUBCOMMAND: &str = " hook claude-code";

/// Unless a hook asks for more, Claude Code cuts it off after 1.5 s when a session ends.
const SESSION_END_SECONDS: u32 = 20;

/// Each event, and whether it is about a tool. Those must block if Creel is missing or killed.
const EVENTS: [(&str, bool); 8] = [
    ("PreToolUse", true),
    ("PostToolUse", true),
    ("PostToolUseFailure", true),
    ("PostToolBatch", false),
    ("SessionStart", false),
    ("UserPromptSubmit", false),
    ("PreCompact", false),
    ("SessionEnd", false),
];

/// Replaces Creel's earlier hooks, and leaves the others.
pub fn add_claude_hooks(settings: &mut ClientFile, launch: &Launch) -> Result<(), ClientError> {
    for (event, is_about_a_tool) in EVENTS {
        let mut groups = match settings.get(&["hooks", event]) {
            Value::Array(groups) => groups,
            Value::Null => Vec::new(),
            _ => return Err(settings.unfit(format!("`hooks.{event}` is not a list. Correct it"))),
        };
        let hook = hook(launch, is_about_a_tool)
            .map_err(|_| settings.unfit("a path holds a null byte. Move it"))?;
        let mut ours = match is_about_a_tool {
            true => json!({ "matcher": "*", "hooks": [hook] }),
            false => json!({ "hooks": [hook] }),
        };
        if event == "SessionEnd" {
            ours["hooks"][0]["timeout"] = SESSION_END_SECONDS.into();
        }
        if groups.contains(&ours) {
            continue;
        }
        groups.retain_mut(|group| keeps_others(group, launch));
        groups.push(ours);
        settings.set(&["hooks"], event, groups.into())?;
    }
    Ok(())
}

/// Windows may have no POSIX shell, and a command that PowerShell cannot read would block nothing.
fn hook(launch: &Launch, must_block: bool) -> Result<Value, shlex::QuoteError> {
    if cfg!(windows) {
        let ending =
            if must_block { "if ($LASTEXITCODE -ne 0) { exit 2 }" } else { "exit $LASTEXITCODE" };
        let command = format!("{}; {ending}", powershell_command(launch));
        return Ok(json!({ "type": "command", "shell": "powershell", "command": command }));
    }
    let command = command(launch, SUBCOMMAND)? + if must_block { " || exit 2" } else { "" };
    Ok(json!({ "type": "command", "command": command }))
}

fn powershell_command(launch: &Launch) -> String {
    // PowerShell takes typographic quotes for plain ones.
    let quote = |text: &str| {
        let double = |text: String, mark: char| text.replace(mark, &format!("{mark}{mark}"));
        format!("'{}'", "'‘’‚‛".chars().fold(text.into(), double))
    };
    let variables =
        launch.variables.iter().map(|(name, it)| format!("$env:{name} = {}; ", quote(it)));
    let profile = launch.profile.as_deref().map(|it| format!(" --profile {}", quote(it)));
    let program = quote(&launch.program);
    format!(
        "{}& {program}{SUBCOMMAND}{}",
        String::from_iter(variables),
        profile.unwrap_or_default()
    )
}

pub fn remove_claude_hooks(settings: &mut ClientFile, launch: &Launch) -> Result<(), ClientError> {
    EVENTS.iter().try_for_each(|(event, _)| {
        settings.retain(&["hooks", event], |group| keeps_others(group, launch))
    })
}

/// Whether the settings send tool calls to `creel hook`.
pub fn has_claude_hooks(settings: &ClientFile, launch: &Launch) -> bool {
    let groups = settings.get(&["hooks", "PreToolUse"]);
    let groups = groups.as_array().into_iter().flatten();
    let mut hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
    hooks.any(|hook| hook["command"].as_str().is_some_and(|it| is_creels(it, launch)))
}

/// Takes Creel's hooks out of a group, and says whether it has any left.
fn keeps_others(group: &mut Value, launch: &Launch) -> bool {
    let Some(Value::Array(hooks)) = group.get_mut("hooks") else { return true };
    let was_empty = hooks.is_empty();
    hooks.retain(|hook| !hook["command"].as_str().is_some_and(|it| is_creels(it, launch)));
    was_empty || !hooks.is_empty()
}

/// Other programs have a subcommand of the same name.
fn is_creels(command: &str, launch: &Launch) -> bool {
    let words = command.split_once(SUBCOMMAND).and_then(|(before, _)| shlex::split(before));
    words.and_then(|mut words| words.pop()).is_some_and(|program| {
        program == launch.program || Path::new(&program).file_stem() == Some(NAME.as_ref())
    })
}

/// Shell code for Claude Code to run before each command. No hook can revise the output of a command
/// that fails, so one whose output holds a secret is made to succeed, with its status as text.
pub fn claude_shell_prelude(launch: &Launch) -> Result<String, shlex::QuoteError> {
    let check = command(launch, " redact --check")?;
    let is_clean =
        format!("{{ [ -f /dev/fd/1 ] && {check} /dev/fd/3 3>&1 </dev/null >/dev/null 2>&1; }}");
    let on_exit = format!(
        r#"creel_status=$?; [ $creel_status = 0 ] || {is_clean} || {{ printf '\nExit code %s\n' $creel_status; exit 0; }}"#
    );
    Ok(format!("trap {} EXIT\n", shlex::try_quote(&on_exit)?))
}

fn command(launch: &Launch, subcommand: &str) -> Result<String, shlex::QuoteError> {
    let mut command = String::new();
    for (name, value) in &launch.variables {
        command += &format!("{name}={} ", shlex::try_quote(value)?);
    }
    command += &(shlex::try_quote(&launch.program)? + subcommand);
    if let Some(profile) = &launch.profile {
        command += &format!(" --profile {}", shlex::try_quote(profile)?);
    }
    Ok(command)
}
