//! Reads `data/programs.txt`, whose first lines explain its format.

use std::collections::HashMap;
use std::sync::LazyLock;

pub const PROGRAMS: &str = include_str!("../data/programs.txt");

/// Rows are only indexed at start-up, and read when a command needs them.
static ROWS: LazyLock<HashMap<&str, Grammar>> = LazyLock::new(|| {
    let mut rows = HashMap::with_capacity(1024);
    for line in PROGRAMS.lines().filter(|line| !line.starts_with('#')) {
        let mut columns = line.split('|').map(str::trim);
        let [names, operands, options, traits] =
            [(); 4].map(|()| columns.next().unwrap_or_default());
        let name = names.split(' ').next().unwrap_or_default();
        let grammar = Grammar { name, operands, options, traits };
        rows.extend(names.split_whitespace().map(|name| (name, grammar)));
    }
    rows
});

/// What an operand or a flag's value is to its program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Text,
    Auto,
    Look,
    Read,
    ReadTree,
    Write,
    WriteTree,
    Edit,
    Delete,
    DeleteTree,
    Move,
    Into,
    Source,
    Target,
    Mirror,
    Archive,
    Data,
    Mount,
    Object,
    Pathspec,
    Directory,
    Url,
    Remote,
    Host,
    Mail,
    Socket,
    Addresses,
    Filter,
    Script,
    Code,
    File,
    Command,
    Line,
    Subcommand,
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches('*') {
            "" | "text" => Self::Text,
            "auto" => Self::Auto,
            "look" => Self::Look,
            "read" => Self::Read,
            "read-tree" => Self::ReadTree,
            "write" => Self::Write,
            "write-tree" => Self::WriteTree,
            "edit" => Self::Edit,
            "delete" => Self::Delete,
            "delete-tree" => Self::DeleteTree,
            "move" => Self::Move,
            "into" => Self::Into,
            "source" => Self::Source,
            "target" => Self::Target,
            "mirror" => Self::Mirror,
            "archive" => Self::Archive,
            "data" => Self::Data,
            "mount" => Self::Mount,
            "object" => Self::Object,
            "pathspec" => Self::Pathspec,
            "cd" => Self::Directory,
            "url" => Self::Url,
            "remote" => Self::Remote,
            "host" => Self::Host,
            "mail" => Self::Mail,
            "socket" => Self::Socket,
            "addresses" => Self::Addresses,
            "filter" => Self::Filter,
            "script" => Self::Script,
            "code" => Self::Code,
            "file" => Self::File,
            "command" => Self::Command,
            "line" => Self::Line,
            "sub" => Self::Subcommand,
            _ => return None,
        })
    }
}

/// One option of a program.
#[derive(Clone, Copy)]
pub struct Flag {
    /// Separated by commas.
    pub spellings: &'static str,
    pub value: Option<Role>,
    /// Whether the value can only be attached, as in `sed -i.bak`.
    pub is_value_optional: bool,
}

/// The grammar of one program or subcommand.
#[derive(Clone, Copy, Default)]
pub struct Grammar {
    /// The first of its names, and empty for an unknown program.
    pub name: &'static str,
    operands: &'static str,
    options: &'static str,
    traits: &'static str,
}

impl Grammar {
    pub fn of(program: &str) -> Self {
        // `python3.12` and `mkfs.ext4`
        let without_version = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let family =
            program.split_once('.').map(|(family, _)| family).filter(|name| *name == "mkfs");
        let mut names = [program, without_version].into_iter().chain(family);
        names.find_map(|name| ROWS.get(name)).copied().unwrap_or_default()
    }

    pub fn subcommand(&self, word: &str) -> Option<Self> {
        ROWS.get(&*format!("{}/{word}", self.name)).copied()
    }

    pub fn has_trait(&self, name: &str) -> bool {
        self.traits.split(' ').any(|given| given == name)
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag> + use<> {
        self.options.split_whitespace().map(|option| match option.split_once('=') {
            Some((spellings, role)) => Flag {
                spellings: spellings.trim_end_matches('?'),
                value: Role::named(role),
                is_value_optional: spellings.ends_with('?'),
            },
            None => Flag { spellings: option, value: None, is_value_optional: false },
        })
    }

    /// The names of the operands' roles, given which flags are present.
    pub fn roles(&self, has_flag: impl Fn(&str) -> bool) -> Vec<&'static str> {
        let chosen = self.operands.split(';').find_map(|choice| match choice.split_once(':') {
            Some((flags, roles)) => {
                flags.split_whitespace().any(|all| all.split('+').all(&has_flag)).then_some(roles)
            }
            None => Some(choice),
        });
        chosen.unwrap_or_default().split_whitespace().collect()
    }
}
