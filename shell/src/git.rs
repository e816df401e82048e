//! The aliases and settings by which git runs other commands.

use crate::arguments::Arguments;
use crate::escapes::quote;
use crate::state::State;

/// Settings, in lower case, whose value is a command.
const COMMAND_SETTINGS: [&str; 6] = [
    "core.pager",
    "core.editor",
    "core.sshcommand",
    "core.fsmonitor",
    "sequence.editor",
    "diff.external",
];
const COMMAND_VARIABLES: [&str; 5] =
    ["GIT_SSH_COMMAND", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF"];

impl State<'_> {
    pub fn git_settings(&mut self, words: &[String], arguments: &Arguments) -> Option<String> {
        let subcommand = arguments.subcommands.first()?;
        let at = words.iter().position(|word| word == subcommand)?;
        let (options, rest) = (&words[..at], &words[at + 1..]);
        let given = options.iter().filter_map(|setting| setting.split_once('='));
        let mut settings: Vec<_> =
            given.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        settings.extend((0..).map_while(|number| {
            Some((
                self.known(&format!("GIT_CONFIG_KEY_{number}"))?,
                self.known(&format!("GIT_CONFIG_VALUE_{number}"))?,
            ))
        }));
        let mut scripts: Vec<_> =
            COMMAND_VARIABLES.iter().filter_map(|name| self.known(name)).collect();
        // What is stored now runs later, when nothing shows what it stands for.
        if let ("config", [.., key, value]) = (&**subcommand, &*arguments.operands) {
            if key.starts_with("alias.") {
                scripts.push(value.strip_prefix('!').map_or(format!("git {value}"), String::from));
            }
            settings.push((key.clone(), value.clone()));
        }
        for (key, value) in settings {
            let key = key.to_lowercase();
            if COMMAND_SETTINGS.contains(&&*key) {
                scripts.push(value);
            } else if key.strip_prefix("alias.") == Some(&subcommand.to_lowercase())
                && value.split(' ').next() != Some(subcommand)
                && self.spend(words.iter().map(|word| word.len() + 20).sum())
            {
                scripts.push(match value.strip_prefix('!') {
                    Some(script) => format!("{script} {}", quote(rest)),
                    None => format!("git {} {value} {}", quote(options), quote(rest)),
                });
            }
        }
        for script in scripts {
            self.in_subshell(|state| {
                state.scope.variables.retain(|name, _| !COMMAND_VARIABLES.contains(&&**name));
                state.script(&script, None)
            });
        }
        None
    }

    fn known(&mut self, variable: &str) -> Option<String> {
        let value = self.scope.variables.get(variable)?.concat();
        self.spend(value.len() + 50).then_some(value)
    }
}
