//! Other programs' JSON files, edited so that their comments and their layout stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::text;

/// Stands for the `\u` of half a character. Unicode keeps these code points for such private use.
const HALF: &str = "\u{fdd0}\u{fdef}";

/// It quotes no value, as the file may hold secrets.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("line {0} is not JSON5. Correct it")]
    Syntax(usize),
    #[error("{} is not an object. Correct it", if .0.is_empty() { "the file".into() } else { format!("`{}`", .0) })]
    NotAnObject(String),
}

pub struct Document(CstRootNode);

impl Document {
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        let text = text::replace_lone_halves(text, |digits| format!("{HALF}{digits}"));
        let parsed = CstRootNode::parse(&text, &ParseOptions::default());
        parsed.map(Self).map_err(|error| Flaw::Syntax(error.line_display()))
    }

    pub fn value(&self) -> Value {
        self.0.to_serde_value().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.0.to_string().replace(HALF, "\\u")
    }

    /// Sets the member `name` of the object at `parents`, which is made if need be.
    pub fn set(&self, parents: &[&str], name: &str, value: &Value) -> Result<(), Flaw> {
        let top = self.0.object_value_or_create().ok_or(Flaw::NotAnObject(String::new()))?;
        let parent = parents.iter().try_fold(top, |object, key| match last_member(&object, key) {
            Some(member) => member.object_value(),
            None => object.object_value_or_create(key),
        });
        let parent = parent.ok_or_else(|| Flaw::NotAnObject(parents.join(".")))?;
        let member = last_member(&parent, name);
        match (member.clone(), member.and_then(|it| it.array_value()), value) {
            // In place, for the comments among the items that stay.
            (_, Some(list), Value::Array(items)) => {
                let mut wanted = items.iter().peekable();
                for item in list.elements() {
                    if wanted.next_if(|next| item.to_serde_value().as_ref() == Some(next)).is_none()
                    {
                        item.remove();
                    }
                }
                wanted.for_each(|item| drop(list.append(input(item))));
            }
            (Some(member), ..) => member.set_value(input(value)),
            (None, ..) => drop(parent.append(name, input(value))),
        }
        Ok(())
    }

    pub fn remove(&self, parents: &[&str], name: &str) {
        let inner = |object: CstObject, key: &&str| last_member(&object, key)?.object_value();
        let parent = self.0.object_value().and_then(|top| parents.iter().try_fold(top, inner));
        while let Some(member) = parent.as_ref().and_then(|it| last_member(it, name)) {
            member.remove();
        }
    }
}

/// Of two members with one name, the file's owner reads the last.
fn last_member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|it| it.decoded_name().as_deref() == Some(name))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(name, member)| (name.clone(), input(member))).collect(),
        ),
    }
}
