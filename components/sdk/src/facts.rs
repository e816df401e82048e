//! What a call would run, touch and connect to, as the host worked it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::Effect;
pub use crate::bindings::creel::plugin::facts::{arguments, is_labelled, resolve};

/// The facts of the call that is being judged or reviewed.
///
/// # Panics
///
/// If the host's answer cannot be read, which denies the call.
pub fn current() -> Facts {
    let json = crate::bindings::creel::plugin::facts::current();
    serde_json::from_str(&json).expect("the host's facts are well formed")
}

/// Stands in a fact's text for a part that is known only at run time.
pub const UNKNOWN: char = '…';

/// What the host found in one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Facts {
    /// The project's folder, in which the call runs.
    pub directory: String,
    /// The user's home folder.
    pub home: String,
    /// The programs that it would run.
    pub commands: Vec<Command>,
    /// The files that it would touch, including those of its commands.
    pub paths: Vec<Touch>,
    /// The hosts and mail addresses that its commands would reach, in lower case. `?` is one that
    /// is built at run time.
    pub hosts: Vec<String>,
    /// The files that its commands would run, by their absolute paths.
    pub scripts: Vec<String>,
    /// The files that they would fill at run time, each with the programs whose output goes there.
    pub saved: BTreeMap<String, Vec<String>>,
    /// A sentence on each thing that could not be worked out.
    pub unknown: Vec<String>,
    /// Whether a command was too long or too deeply nested to be analysed in full.
    pub is_too_large: bool,
    /// What its labels and its declaration say that it does. `None` if no call is being judged.
    #[serde(deserialize_with = "effect")]
    pub effect: Option<Effect>,
    /// Where or to whom it goes, including its commands' hosts.
    pub destinations: Vec<Destination>,
    /// The links in its other arguments.
    pub links: Vec<Destination>,
    /// Whether its result can hold a stranger's words.
    pub untrusted: bool,
    /// Whether its result can hold what the agent wrote.
    pub echoes: bool,
    /// Fields of its result that only the user can have written; `*` is each whole value.
    pub vouches: Vec<String>,
    /// Whether the result under review is an error, so that the call may not have run.
    pub has_failed: bool,
    /// The argument under which an agent's tool may nest the params of its gateway method.
    pub params: Option<String>,
    /// Present, as `directory` and `home` are, if it has commands or paths.
    pub own_files: OwnFiles,
}

fn effect<'de, D: Deserializer<'de>>(name: D) -> Result<Option<Effect>, D::Error> {
    Ok(Option::<String>::deserialize(name)?.map(|name| match &*name {
        "read" => Effect::Read,
        "write" => Effect::Write,
        _ => Effect::Destructive,
    }))
}

/// An address, an account, a host or a link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Destination {
    /// As the call has it.
    pub text: String,
    /// A link's host, in lower case.
    pub host: Option<String>,
    /// A link's path, decoded and with its dots resolved.
    pub path: Option<String>,
}

impl Destination {
    /// Whether it is a host that a command builds at run time.
    pub fn is_unknown(&self) -> bool {
        self.text == "?"
    }
}

/// Where Creel keeps its own files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct OwnFiles {
    /// The folders that hold them, and may hold others.
    pub homes: Vec<String>,
    /// Those with keys and credentials.
    pub secret: Vec<String>,
    /// All of its files and folders, and what it runs.
    pub all: Vec<String>,
}

/// One program that a command line would run, also inside a wrapper, a shell or a substitution.
/// In each text, `…` stands for a part that is known only at run time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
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
