//! Patterns of commands, such as `git push --force`.

use std::fmt;

use creel_sdk::facts::{Command, UNKNOWN};
use serde::Deserialize;

use super::fits;

/// A program, then operands in their order and flags in any order or spelling. In a word, `*`
/// stands for any text and `|` separates alternatives. The command may have further words.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CommandPattern(String);

impl TryFrom<String> for CommandPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some(program) = text.split_whitespace().next() else {
            return Err("a command pattern cannot be empty".into());
        };
        if program.starts_with('-') {
            return Err(format!("`{text}` must start with a program"));
        }
        let is_syntax = |word: &str| {
            word.contains(['"', '\'', '`', ';', '&', '<', '>', '(', ')'])
                || word.split('|').any(str::is_empty)
        };
        if text.split_whitespace().any(is_syntax) {
            return Err(format!(
                "`{text}` must be one program and its words, without shell syntax"
            ));
        }
        Ok(Self(text))
    }
}

impl fmt::Display for CommandPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl CommandPattern {
    /// Whether the command is known to fit.
    pub fn matches(&self, command: &Command) -> bool {
        matches(&self.0, command)
    }

    /// For an exception: the operands come first and in a row, and no flag is taken back.
    pub fn covers(&self, command: &Command) -> bool {
        let wanted = self.0.split_whitespace().skip(1).filter(|word| !is_flag(word));
        let takes_back = |word: &String| {
            let wanted =
                |flag: &str| self.0.split_whitespace().any(|it| it.trim_start_matches('-') == flag);
            let negated = word
                .strip_prefix("--no-")
                .or_else(|| Some(word.trim_start_matches('-').split_once('=')?.0));
            negated.is_some_and(wanted) && !word.ends_with("=true")
        };
        self.matches(command)
            && wanted.zip(&command.operands).all(|(wanted, given)| is_one_of(wanted, given))
            && !command.arguments.iter().any(takes_back)
    }

    /// Whether the command fits, or could once its program or arguments are known at run time.
    pub fn may_match(&self, command: &Command) -> bool {
        let mut words = self.0.split_whitespace();
        let is_open = |word: &String| word.contains(UNKNOWN);
        let may_be_subcommand = |wanted: &str| {
            command.subcommands.iter().any(|word| is_open(word) || is_one_of(wanted, word))
        };
        self.matches(command)
            || is_open(&command.program)
            || (words.next().is_some_and(|wanted| is_program(wanted, command))
                && command.operands.iter().any(is_open)
                && (command.subcommands.is_empty()
                    || words.next().is_none_or(|word| is_flag(word) || may_be_subcommand(word))))
    }
}

pub(super) fn matches(pattern: &str, command: &Command) -> bool {
    let mut words = pattern.split_whitespace().peekable();
    if !words.next().is_some_and(|wanted| is_program(wanted, command)) {
        return false;
    }
    let mut operands = command.operands.iter();
    let mut is_first = true;
    while let Some(wanted) = words.next() {
        if is_flag(wanted) {
            if !has_flag(wanted, command) {
                return false;
            }
            words.next_if(|value| has_value(wanted, value, command));
        } else if wanted != "*" || words.peek().is_some() {
            let must_be_subcommand = is_first && !command.subcommands.is_empty();
            if must_be_subcommand && !command.subcommands.iter().any(|word| is_one_of(wanted, word))
                || !operands.any(|operand| is_one_of(wanted, operand))
            {
                return false;
            }
            is_first = false;
        }
    }
    true
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn is_one_of(alternatives: &str, word: &str) -> bool {
    alternatives.split('|').any(|pattern| fits(pattern, word))
}

fn is_program(alternatives: &str, command: &Command) -> bool {
    let mut names = alternatives.split('|').filter_map(|path| path.rsplit('/').next());
    names.any(|name| fits(&name.to_lowercase(), &command.program))
}

pub(super) fn has_flag(alternatives: &str, command: &Command) -> bool {
    let has = |wanted: &str| command.flags.iter().any(|flag| fits(wanted, flag));
    alternatives.split('|').any(|wanted| {
        let cluster = wanted.strip_prefix('-').filter(|letters| {
            !letters.is_empty() && letters.chars().all(|letter| letter.is_ascii_alphanumeric())
        });
        has(wanted) || cluster.is_some_and(|all| all.chars().all(|one| has(&format!("-{one}"))))
    })
}

fn has_value(flags: &str, values: &str, command: &Command) -> bool {
    let mut given = command.flags.iter().filter_map(|flag| flag.split_once('='));
    !is_flag(values)
        && given.any(|(flag, value)| is_one_of(flags, flag) && is_one_of(values, value))
}
