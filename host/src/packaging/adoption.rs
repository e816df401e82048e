//! Turns a server of a client's into an entry of Creel's: its secrets, and the folders that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml_edit::{InlineTable, Value};
use url::Url;

use super::server::{ServerEdit, absolute};
use super::{PackagingError, Result};
use crate::clients::OtherServer;
use crate::config::Config;
use crate::secrets::{MIN_CREDENTIAL_LEN, is_credential};
use crate::{servers, text};

/// A run of letters and digits that is this long, and has both, is taken for a secret.
const MIN_RANDOM_LEN: usize = 20;

pub struct Adoption<'a> {
    pub edit: ServerEdit<'a>,
    /// The values to store, by their names.
    pub secrets: BTreeMap<String, String>,
    /// Those that its command and its variables name, all of which it may change.
    pub folders: Vec<PathBuf>,
    /// It has an address or a credential, which it would not need offline.
    pub goes_online: bool,
}

/// `name` is the variable's, the header's or the option's.
fn is_secret(name: &str, value: &str) -> bool {
    let in_url = |url: Url| {
        url.password().is_some() || url.query_pairs().any(|(key, it)| is_credential(&key, &it))
    };
    let looks_random = |run: &str| {
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        run.len() >= MIN_RANDOM_LEN && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let is_plain = Path::new(value).is_absolute()
        || value.starts_with("~/")
        || name.to_uppercase().ends_with("ID");
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    value.trim().len() >= MIN_CREDENTIAL_LEN
        && !is_plain
        && (is_credential(name, value)
            || Url::parse(value).is_ok_and(in_url)
            || runs.any(looks_random))
}

impl<'a> Adoption<'a> {
    pub fn plan(config: &'a Config, name: &str, server: &OtherServer) -> Result<Self> {
        let edit = ServerEdit::begin(config, name)?;
        let mut adoption =
            Self { edit, secrets: BTreeMap::new(), folders: Vec::new(), goes_online: false };
        match (&server.url, server.command.split_first()) {
            (Some(url), _) => {
                let url = adoption.value("url", "", url);
                adoption.edit.set(&["url"], url);
            }
            (None, Some((program, arguments))) => {
                adoption.plan_command(program, arguments, server)?
            }
            (None, None) => {}
        }
        for (table, members) in [("env", &server.variables), ("headers", &server.headers)] {
            for (key, value) in members {
                adoption.note_folder(value)?;
                let value = adoption.value(key, key, value);
                adoption.edit.set(&[table, key], value);
            }
        }
        for (index, folder) in adoption.folders.iter().enumerate() {
            adoption.edit.grant_dir(
                &format!("dir{}", index + 1),
                &folder.to_string_lossy(),
                true,
            )?;
        }
        if let Some(seconds) = server.timeout_seconds {
            adoption.edit.set(&["limits", "timeout"], format!("{}s", seconds.ceil()));
        }
        Ok(adoption)
    }

    fn plan_command(
        &mut self,
        program: &str,
        arguments: &[String],
        server: &OtherServer,
    ) -> Result<()> {
        let is_relative =
            |word: &str| word == "." || word.starts_with("./") || word.starts_with("../");
        let directory =
            server.directory.as_deref().filter(|it| !is_relative(it)).map(absolute).transpose()?;
        let mut all = server.command.iter().chain(&server.directory);
        if directory.is_none() && all.any(|word| is_relative(word)) {
            return Err(PackagingError::Unadoptable(
                "it depends on the folder that the client is started in",
            ));
        }
        if Path::new(program)
            .file_stem()
            .is_some_and(|it| it == "docker" || it == "podman" || it == "creel")
        {
            return Err(PackagingError::Unadoptable("its program cannot run in the sandbox"));
        }
        let mut words = Vec::new();
        for (index, word) in arguments.iter().enumerate() {
            let before = index
                .checked_sub(1)
                .map(|at| &*arguments[at])
                .filter(|it| it.starts_with('-') && !it.contains('='));
            // As in `--key=…`, or `--header "Authorization: …"`.
            let (name, value) = word
                .split_once(": ")
                .or_else(|| {
                    word.split_once('=').filter(|_| !word.contains("://") || word.starts_with('-'))
                })
                .unwrap_or((before.filter(|_| !word.starts_with('-')).unwrap_or_default(), word));
            self.note_folder(value)?;
            self.goes_online |= word.contains("://");
            words.push(match word {
                _ if is_secret(name, value) => self.store(&format!("argument{}", index + 1), word),
                _ if word.starts_with("~/") => absolute(word)?.into(),
                _ => word.into(),
            });
        }
        let mut program = program.to_owned();
        if let Some(directory) = directory {
            if program.contains('/') && !program.starts_with('~') {
                program = Path::new(&directory).join(program).to_string_lossy().into();
            }
            self.note_folder(&directory)?;
            self.edit.set(&["directory"], directory);
        }
        self.edit.set_command(&program, words)
    }

    fn value(&mut self, key: &str, name: &str, value: &str) -> Value {
        self.goes_online |= value.contains("://") || name.to_uppercase().ends_with("HOST");
        if is_secret(name, value) { self.store(key, value) } else { value.into() }
    }

    fn store(&mut self, key: &str, value: &str) -> Value {
        let name = format!("{}.{}", self.edit.name, text::to_name(key, 60));
        self.secrets.insert(name.clone(), value.trim().into());
        self.goes_online = true;
        InlineTable::from_iter([("secret", name)]).into()
    }

    /// A file stands for the folder that it is in, as a database's journal goes there too.
    fn note_folder(&mut self, word: &str) -> Result<()> {
        if !Path::new(word).is_absolute() && word != "~" && !word.starts_with("~/") {
            return Ok(());
        }
        let path = PathBuf::from(absolute(word)?);
        let folder = path
            .ancestors()
            .take(2)
            .find(|it| it.is_dir() && (*it == path || it.parent().is_some()));
        if let Some(folder) =
            folder.filter(|it| !servers::is_system(it) && !servers::is_script(&path))
            && !self.folders.iter().any(|it| it == folder)
        {
            self.folders.push(folder.into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_its_address_or_its_look() {
        let random = "a1".repeat(MIN_RANDOM_LEN / 2);
        for (name, value, expected) in [
            ("--api-key", "simple words", true),
            ("DATABASE", "postgres://user:phrase@host/db", true),
            ("", "https://host/mcp?apiKey=abc", true),
            ("", &format!("https://host/s/{random}/mcp"), true),
            ("VALUE", &random, true),
            ("VALUE", &random[1..], false),
            ("PAGE_ID", &random, false),
            ("GIT_AUTHOR_NAME", "Some Name", false),
            ("MAX_TOKENS", "100000", false),
            ("SSH_KEY", "/run/token", false),
            ("AUTH", "true", false),
            ("JIRA_PROJECT_KEY", "PLATFORM", false),
            ("", "@modelcontextprotocol/server-filesystem@2026.8.31", false),
        ] {
            assert_eq!(is_secret(name, value), expected, "{name} {value}");
        }
    }
}
