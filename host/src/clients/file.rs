//! A client's configuration file, in JSON or TOML, which need not exist yet.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use crate::config::{self, ConfigError};
use crate::files::Replacement;
use crate::jsonc;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{path}: {problem}, then run `creel connect` again.")]
    Unfit { path: PathBuf, problem: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
}

pub struct ClientFile {
    path: PathBuf,
    /// What the file meant when it was read.
    original: Value,
    syntax: Syntax,
    /// Each change so far, as `key = value`.
    pub changes: Vec<String>,
}

enum Syntax {
    Json(jsonc::Document),
    Toml { document: DocumentMut, crlf: bool },
}

impl ClientFile {
    pub fn load(path: &Path) -> Result<Self, ClientError> {
        let text = config::read_text(path)?.unwrap_or_default();
        let unfit = |problem: String| ClientError::Unfit { path: path.into(), problem };
        let (original, syntax) = if path.extension().is_some_and(|it| it == "toml") {
            let original = config::to_json(&config::parse_toml(path, &text)?).into();
            let document = text.parse().map_err(|_| unfit("it is not TOML. Correct it".into()))?;
            (original, Syntax::Toml { document, crlf: text.contains("\r\n") })
        } else {
            let document = jsonc::Document::parse(&text).map_err(|flaw| unfit(flaw.to_string()))?;
            (document.value(), Syntax::Json(document))
        };
        Ok(Self { path: path.into(), original, syntax, changes: Vec::new() })
    }

    pub(super) fn unfit(&self, problem: impl ToString) -> ClientError {
        ClientError::Unfit { path: self.path.clone(), problem: problem.to_string() }
    }

    /// What stood there when the file was read, or null.
    pub(super) fn get(&self, path: &[&str]) -> Value {
        path.iter().fold(&self.original, |value, key| &value[key]).clone()
    }

    pub(super) fn set(
        &mut self,
        parents: &[&str],
        name: &str,
        value: Value,
    ) -> Result<(), ClientError> {
        if self.get(parents)[name] == value {
            return Ok(());
        }
        let set = match &mut self.syntax {
            Syntax::Json(document) => {
                document.set(parents, name, &value).map_err(|it| it.to_string())
            }
            Syntax::Toml { document, .. } => set_in_toml(document, parents, name, &value)
                .ok_or_else(|| format!("`{}` is not a table. Correct it", parents.join("."))),
        };
        set.map_err(|problem| self.unfit(problem))?;
        self.changes.push(format!("{}.{name} = {value}", parents.join(".")));
        Ok(())
    }

    /// The file with its changes, if there are any.
    pub fn replacement(&self) -> Option<Replacement> {
        let text = match &self.syntax {
            Syntax::Json(document) => document.text(),
            Syntax::Toml { document, crlf: false } => document.to_string(),
            Syntax::Toml { document, crlf: true } => {
                document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
        };
        let path = self.path.clone();
        (!self.changes.is_empty()).then_some(Replacement { path, text, back_up: true })
    }
}

fn set_in_toml(
    document: &mut DocumentMut,
    parents: &[&str],
    name: &str,
    value: &Value,
) -> Option<()> {
    let mut table = document.as_item_mut();
    for key in parents {
        let mut new = Table::new();
        new.set_implicit(true);
        let new = if table.is_table() { Item::Table(new) } else { new.into_inline_table().into() };
        table = table.as_table_like_mut()?.entry(key).or_insert(new);
    }
    let mut value: toml_edit::Value =
        toml::Value::try_from(value).ok()?.to_string().parse().ok()?;
    let slot = table.as_table_like_mut()?.entry(name).or_insert(Item::None);
    if let Some(old) = slot.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *slot = value.into();
    Some(())
}
