//! A client's configuration file, in JSON or TOML, which need not exist yet.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::{self, ConfigError};
use crate::files::Replacement;
use crate::{jsonc, toml_text};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{path}: {problem}, then run this command again.")]
    Unfit { path: PathBuf, problem: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
}

pub struct ClientFile {
    path: PathBuf,
    /// The file as it was read.
    source: String,
    /// What the file meant when it was read.
    original: Value,
    syntax: Syntax,
    /// Each change so far, as `key = value`.
    pub changes: Vec<String>,
}

enum Syntax {
    Json(jsonc::Document),
    Toml(toml_text::Document),
}

impl ClientFile {
    pub fn load(path: &Path) -> Result<Self, ClientError> {
        Self::of(path, config::read_text(path)?.unwrap_or_default())
    }

    pub fn of(path: &Path, text: String) -> Result<Self, ClientError> {
        let unfit = |problem: String| ClientError::Unfit { path: path.into(), problem };
        let (original, syntax) = if path.extension().is_some_and(|it| it == "toml") {
            let original = config::to_json(&config::parse_toml(path, &text)?).into();
            let document = toml_text::Document::parse(&text)
                .map_err(|_| unfit("it is not TOML. Correct it".into()))?;
            (original, Syntax::Toml(document))
        } else {
            let document = jsonc::Document::parse(&text).map_err(|flaw| unfit(flaw.to_string()))?;
            (document.value(), Syntax::Json(document))
        };
        Ok(Self { path: path.into(), source: text, original, syntax, changes: Vec::new() })
    }

    pub(super) fn unfit(&self, problem: impl ToString) -> ClientError {
        ClientError::Unfit { path: self.path.clone(), problem: problem.to_string() }
    }

    /// What stood there when the file was read, or null.
    pub fn get(&self, path: &[&str]) -> Value {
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
            Syntax::Toml(document) => set_in_toml(document, parents, name, &value)
                .ok_or_else(|| format!("`{}` is not a table. Correct it", parents.join("."))),
        };
        set.map_err(|problem| self.unfit(problem))?;
        self.changes.push(format!("{}.{name} = {value}", parents.join(".")));
        Ok(())
    }

    pub fn remove(&mut self, path: &[&str]) {
        let Some((name, parents)) = path.split_last().filter(|_| !self.get(path).is_null()) else {
            return;
        };
        match &mut self.syntax {
            Syntax::Json(document) => document.remove(parents, name),
            Syntax::Toml(document) => document.remove(path),
        }
        self.changes.push(format!("{} is removed", path.join(".")));
    }

    /// Leaves in a list the items that `keep` wants, as it leaves them. An emptied list goes.
    pub fn retain(
        &mut self,
        path: &[&str],
        keep: impl FnMut(&mut Value) -> bool,
    ) -> Result<(), ClientError> {
        let (Value::Array(mut items), Some((name, parents))) = (self.get(path), path.split_last())
        else {
            return Ok(());
        };
        let had_any = !items.is_empty();
        items.retain_mut(keep);
        if had_any && items.is_empty() {
            self.remove(path);
            return Ok(());
        }
        self.set(parents, name, items.into())
    }

    /// The file with its changes.
    pub fn text(&self) -> String {
        match &self.syntax {
            _ if self.changes.is_empty() => self.source.clone(),
            Syntax::Json(document) => document.text(),
            Syntax::Toml(document) => document.text(),
        }
    }

    /// The same, if there are any.
    pub fn replacement(&self) -> Option<Replacement> {
        let (path, based_on) = (self.path.clone(), Some(self.source.clone()));
        (!self.changes.is_empty()).then(|| Replacement { path, text: self.text(), based_on })
    }
}

fn set_in_toml(
    document: &mut toml_text::Document,
    parents: &[&str],
    name: &str,
    value: &Value,
) -> Option<()> {
    let mut above = (1..=parents.len()).filter_map(|depth| document.get(&parents[..depth]));
    above.all(toml_edit::Item::is_table_like).then_some(())?;
    let value: toml_edit::Value = toml::Value::try_from(value).ok()?.to_string().parse().ok()?;
    document.section(parents);
    document.set(&[parents, &[name]].concat(), value);
    Some(())
}
