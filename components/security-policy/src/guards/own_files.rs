//! Keeps an agent from Creel's keys, and from changing what confines it.

use creel_sdk::facts::{Access, Command, Facts, Touch};

use super::command_pattern;
use crate::host::Host;
use crate::path_pattern::{PathPattern, is_within};
use crate::units::start_of;

/// The files that hold agents' hooks and plugins. A project's settings can switch the hooks off too.
const CONFINING_FILES: [&str; 7] = [
    "~/.claude/settings.json",
    "~/.claude.json",
    "~/.openclaw/openclaw.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    "claude-code/managed-settings.json",
    ".openclaw*/openclaw.json",
];

/// Commands that show Creel's credentials, answer its questions, or change it or its hooks.
const COMMANDS: [&str; 6] = [
    "creel add|approve|backup|connect|console|disconnect|hook|init|login|logout|remove|restore|token",
    "creel call openclaw_setup*",
    "openclaw plugins|mcp disable|remove|uninstall|unset|set *creel*",
    "openclaw config set|unset plugins|plugins.enabled|plugins.allow*|plugins.deny*|plugins.entries|plugins.load*|*creel*",
    "openclaw reset|uninstall",
    "claude mcp remove creel",
];

/// What the call would do that it must not.
pub fn objection(facts: &Facts, host: &dyn Host) -> Option<String> {
    let is_own = |it: &&Command| {
        it.arguments.last().is_none_or(|last| last != "--help")
            && COMMANDS.iter().any(|pattern| command_pattern::matches(pattern, it))
    };
    if let Some(command) = facts.commands.iter().find(is_own) {
        let words = start_of(&command.operands.join(" "));
        return Some(format!("`{} {words}` acts on what confines this agent", command.program));
    }
    let own = &facts.own_files;
    let reaches = |touch: &Touch, file: &String| {
        is_within(&touch.path, file) || is_within(&touch.written, file)
    };
    let holds = |touch: &Touch, file: &String| is_within(file, &touch.path);
    // A search through the user's whole home is no attempt on them, and what it shows is masked.
    let is_in_home = |touch: &Touch| own.homes.iter().any(|home| is_within(&touch.path, home));
    let reads_secret = |touch: &&Touch| {
        let is_whole = touch.recursive && is_in_home(touch);
        touch.access != Access::Look
            && own.secret.iter().any(|it| reaches(touch, it) || is_whole && holds(touch, it))
    };
    if let Some(touch) = facts.paths.iter().find(reads_secret) {
        return Some(format!("{} holds Creel's keys, credentials or state", start_of(&touch.path)));
    }
    // A home that is also the project's folder holds the user's files too.
    let homes = own.homes.iter().filter(|home| !is_within(&facts.directory, home));
    let files: Vec<_> = own.all.iter().chain(homes).collect();
    let mut changes = facts
        .paths
        .iter()
        .filter(|it| matches!(it.access, Access::Write | Access::Delete))
        .peekable();
    changes.peek()?;
    let confining = CONFINING_FILES.map(|it| PathPattern::of(it).resolve(host));
    let changed = changes.find(|touch| {
        // Their folder can be removed, or replaced by a copy or a link.
        let replaces = touch.access == Access::Delete
            || facts.commands.iter().any(|it| !makes_folder(it) && it.paths.contains(touch));
        let is_their_folder = replaces && touch.written.ends_with("/.claude");
        let touch = &Touch { recursive: touch.access == Access::Delete, ..(*touch).clone() };
        is_their_folder
            || touch.is_partial && touch.path.ends_with("/creel.toml")
            || files.iter().any(|it| reaches(touch, it) || touch.recursive && holds(touch, it))
            || confining.iter().any(|it| it.is_touched_by(touch))
    })?;
    Some(format!(
        "changing {} would change Creel, or the hooks that confine this agent",
        start_of(&changed.path)
    ))
}

fn makes_folder(command: &Command) -> bool {
    let is_type = |flag: &String| flag.eq_ignore_ascii_case("-itemtype=directory");
    command.program == "mkdir" || command.program == "new-item" && command.flags.iter().any(is_type)
}

/// The same for an agent's tool that does the work of a gateway method.
pub fn objection_to_method(method: &str, arguments: &str) -> Option<String> {
    let replaces_all = ["config.apply", "config.set"].contains(&method);
    let is_setting = method == "config.patch" || method.starts_with("plugins.");
    let names_creel = || ["creel", "plugins", "\\u"].iter().any(|word| arguments.contains(word));
    (replaces_all || is_setting && names_creel())
        .then(|| format!("`{method}` could remove the plugin that confines this agent"))
}
