//! What each role of an argument means for files and hosts.

use crate::Access::{self, Delete, Look, Read, Write};
use crate::Command;
use crate::arguments::Arguments;
use crate::files::base_name;
use crate::grammar::Role;
use crate::hosts::{is_remote, is_url};
use crate::state::{State, has_hole, is_hole};

/// An access, and whether it is recursive.
type Use = (Access, bool);

impl State<'_> {
    pub fn apply_roles(&mut self, arguments: &Arguments, command: &mut Command) {
        if arguments.has("--read-recipients") {
            self.destination("?");
        }
        for (role, word) in &arguments.values {
            if !self.spend(20) {
                return;
            }
            let (file, uses) = self.meaning(*role, word, arguments);
            for (access, recursive) in uses {
                let mut touches = self.touches(file, *access, *recursive);
                // Deleting what a search finds reaches as deep as the search.
                if *access == Delete && self.origins_of(file).iter().any(|origin| origin == "find")
                {
                    touches.iter_mut().for_each(|touch| touch.recursive = true);
                }
                command.paths.extend(touches);
            }
            if matches!(role, Role::Into | Role::Target) && !uses.is_empty() {
                self.copies(word, arguments, command);
            }
        }
    }

    /// `cp a folder` writes `folder/a`.
    fn copies(&mut self, target: &str, arguments: &Arguments, command: &mut Command) {
        let is_folder = self.is_folder(target);
        self.spend(arguments.values.len());
        for (role, source) in &arguments.values {
            if matches!(role, Role::Read | Role::ReadTree | Role::Move | Role::Source)
                && self.spend(100)
            {
                let copy = if is_folder {
                    format!("{target}/{}", base_name(source))
                } else {
                    target.into()
                };
                let recursive = self.is_folder(source);
                if is_folder || recursive {
                    command.paths.extend(self.touches(&copy, Write, recursive));
                }
                if let Some(content) = self.content(source) {
                    self.remember(&copy, &content);
                }
            }
        }
    }

    /// Records any host in `word`, and returns the file in it and how that is used.
    fn meaning<'w>(
        &mut self,
        role: Role,
        word: &'w str,
        arguments: &Arguments,
    ) -> (&'w str, &'static [Use]) {
        let names_place =
            matches!(role, Role::Auto | Role::Url | Role::Remote | Role::Source | Role::File);
        if names_place && let Some(file) = word.strip_prefix("file://") {
            return (file.strip_prefix("localhost").unwrap_or(file), &[(Read, false)]);
        }
        let is_elsewhere = match role {
            Role::Url => true,
            Role::Host => {
                !word.chars().all(|c| c.is_ascii_digit()) && !word.starts_with(['+', '/'])
            }
            Role::Remote => is_remote(word) || has_hole(word.split('/').next().unwrap_or_default()),
            Role::Target if word.chars().all(is_hole) => true,
            Role::Source | Role::Target | Role::Mirror => is_remote(word),
            Role::Auto | Role::File => is_url(word),
            _ => false,
        };
        if is_elsewhere {
            self.connect(word);
            return ("", &[]);
        }
        let uses: &[Use] = match role {
            Role::Look => &[(Look, false)],
            Role::Read | Role::File => &[(Read, false)],
            Role::ReadTree | Role::Source => &[(Read, true)],
            Role::Write | Role::Into | Role::Target => &[(Write, false)],
            Role::WriteTree => &[(Write, true)],
            Role::Edit => &[(Read, false), (Write, false)],
            // In `rm $FLAGS folder`, the flags may well be `-r`.
            Role::Delete
                if arguments.operands.first().is_some_and(|first| first.chars().all(is_hole))
                    && self.is_folder(word) =>
            {
                &[(Delete, true)]
            }
            Role::Delete => &[(Delete, false)],
            Role::DeleteTree => &[(Delete, true)],
            Role::Move => &[(Read, true), (Delete, true)],
            Role::Mirror => &[(Write, true), (Delete, true)],
            Role::Archive if arguments.has("--create") || arguments.has("--append") => {
                &[(Write, false)]
            }
            Role::Archive => &[(Read, false)],
            Role::Pathspec if self.exists(word) || looks_like_file(word) => &[(Write, true)],
            Role::Data => return (data_file(word), &[(Read, false)]),
            Role::Object => {
                return (word.split_once(':').map_or("", |(_, file)| file), &[(Read, false)]);
            }
            Role::Mount => {
                let source = word
                    .split(',')
                    .find_map(|part| part.strip_prefix("source=").or(part.strip_prefix("src=")));
                let source = source
                    .or(word.split(':').next())
                    .filter(|path| path.starts_with(['/', '.', '~']));
                return (source.unwrap_or_default(), &[(Read, true)]);
            }
            Role::Auto => return self.guess(word, arguments),
            Role::Directory => {
                self.change_directory(word);
                &[]
            }
            Role::Filter if !word.starts_with('!') => &[(Read, false)],
            Role::Addresses => {
                self.destination("?");
                &[(Read, false)]
            }
            Role::Socket => return (self.socat_address(word), &[(Read, false)]),
            Role::Mail => {
                self.mail(word);
                &[]
            }
            _ => &[],
        };
        (word, uses)
    }

    fn guess<'w>(&mut self, word: &'w str, arguments: &Arguments) -> (&'w str, &'static [Use]) {
        let (key, value) = word.split_once('=').unwrap_or(("", word));
        if arguments.has_trait("if-of") {
            return (
                value,
                match key {
                    "if" => &[(Read, false)],
                    "of" => &[(Write, false)],
                    _ => &[],
                },
            );
        }
        let file = value.strip_prefix('@').unwrap_or(value);
        let is_path =
            file.contains(['/', '.']) && !file.contains(char::is_whitespace) && !is_url(file);
        (file, if is_path || self.exists(file) { &[(Read, false)] } else { &[] })
    }
}

/// The file of curl's `@file`, `name=@file;type=…`, `name=<file` or `name@file`.
fn data_file(word: &str) -> &str {
    let (name, file) = word.split_once(['@', '<']).unwrap_or_default();
    let is_name =
        name.trim_end_matches('=').chars().all(|c| c.is_alphanumeric() || "_-[]".contains(c));
    file.split(';').next().filter(|_| is_name).unwrap_or_default()
}

/// As opposed to a branch, such as `v1.2` or `release/2.x`.
fn looks_like_file(word: &str) -> bool {
    let extension = base_name(word).rsplit_once('.').map_or("", |(_, extension)| extension);
    word.starts_with(['.', ':'])
        || word.ends_with('/')
        || word.contains('*')
        || (extension != "x"
            && (1..=4).contains(&extension.len())
            && extension.chars().all(char::is_alphabetic))
}
