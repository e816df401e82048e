//! What an analysis finds. `creel_sdk::facts` reads the same types back from JSON.

use std::collections::BTreeMap;

use serde::Serialize;

/// What a command line would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Analysis {
    /// The programs that it would run.
    pub commands: Vec<Command>,
    /// The files that it would touch.
    pub paths: Vec<Touch>,
    /// The hosts and mail addresses that it would reach, in lower case. `?` is one that is built
    /// at run time.
    pub hosts: Vec<String>,
    /// The files that it would run, by their absolute paths.
    pub scripts: Vec<String>,
    /// The files that it would fill at run time, each with the programs whose output goes there.
    pub saved: BTreeMap<String, Vec<String>>,
    /// A sentence on each thing that could not be worked out.
    pub unknown: Vec<String>,
    /// Whether it was too long or too deeply nested to be analysed in full.
    pub is_too_large: bool,
}

impl Analysis {
    /// Adds what another command of the same call would do.
    pub fn merge(&mut self, other: Self) {
        self.commands.extend(other.commands);
        self.paths.extend(other.paths);
        self.scripts.extend(other.scripts);
        self.saved.extend(other.saved);
        other.hosts.into_iter().for_each(|host| add_once(&mut self.hosts, host));
        other.unknown.into_iter().for_each(|sentence| add_once(&mut self.unknown, sentence));
        self.is_too_large |= other.is_too_large;
    }
}

pub(crate) fn add_once(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// One program that a command line would run, also inside a wrapper, a shell or a substitution.
/// In each text, `…` stands for a part that is known only at run time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Command {
    /// The program's base name, in lower case.
    pub program: String,
    /// The words after the program, expanded but not interpreted.
    pub arguments: Vec<String>,
    /// The arguments that are neither flags nor their values. Subcommands are among them.
    pub operands: Vec<String>,
    /// The operands that may be the subcommand: several if an unknown flag may have taken one as
    /// its value, and none if the program is not known to have subcommands.
    pub subcommands: Vec<String>,
    /// Every known spelling of each flag given. One with a value is also there as `flag=value`.
    pub flags: Vec<String>,
    /// The files that this program touches.
    pub paths: Vec<Touch>,
    /// Its standard input, if the command line supplies that.
    pub input: Option<String>,
    /// The programs whose output it runs as code, and the variables, as `$NAME`.
    pub code_from: Vec<String>,
}

/// A file or folder that a call touches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Touch {
    /// Absolute, with links resolved. Deleting a link touches the link, not its target.
    pub path: String,
    /// Absolute, with links left as they were written.
    pub written: String,
    /// What is done to it.
    pub access: Access,
    /// Whether everything below it is touched too.
    pub recursive: bool,
    /// The absolute glob that named it. If nothing matched, `path` is a glob too.
    pub pattern: Option<String>,
    /// Whether part of it is known only at run time. That part is `…`, and a path that may start
    /// anywhere starts with `/…`.
    pub is_partial: bool,
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Its name or metadata is seen, or a program uses it without showing it, as `ssh -i` does.
    Look,
    /// Its content is read.
    #[default]
    Read,
    /// It is created or changed.
    Write,
    /// It is removed or moved away.
    Delete,
}
