//! Looks for an argument in a JSON Schema.

use serde_json::{Map, Value};

use crate::contract::catalog::Declaration;
use crate::text;

/// What a schema says of one path.
#[derive(Default)]
pub struct Finding {
    pub declarations: Vec<Declaration>,
    /// The path leads into an object whose members the schema does not list.
    pub is_open: bool,
    /// The paths that it has where this one goes astray.
    pub others: Vec<String>,
}

pub fn find(schema: &Value, path: &str) -> Finding {
    let mut finding = Finding::default();
    finding.walk(schema, schema, path, 0, &Map::new());
    finding
}

/// Whether a schema, given as text, has this argument.
pub fn declares(schema: &str, path: &str) -> bool {
    !find(&serde_json::from_str(schema).unwrap_or_default(), path).declarations.is_empty()
}

/// A schema and its alternatives. Loading made sure that references never loop.
fn shapes<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|it| schema[it].as_array());
    let inner: Vec<_> = choices.flatten().chain(target).flat_map(|it| shapes(root, it)).collect();
    if inner.is_empty() || schema.get("properties").is_some() {
        [vec![schema], inner].concat()
    } else {
        inner
    }
}

impl Finding {
    /// `schema` is that of the object which holds the part of `path` that starts at `at`.
    fn walk(
        &mut self,
        root: &Value,
        schema: &Value,
        path: &str,
        at: usize,
        needs: &Map<String, Value>,
    ) {
        let (prefix, name) = (&path[..at], path[at..].split('.').next().unwrap_or_default());
        for shape in shapes(root, schema) {
            let Some(properties) = shape["properties"].as_object() else {
                self.is_open |= shape.get("type").is_none_or(|kind| kind == "object");
                continue;
            };
            let Some(member) = properties.get(name) else {
                let rest = &path[at + name.len()..];
                self.others.extend(properties.keys().map(|other| format!("{prefix}{other}{rest}")));
                continue;
            };
            let mut needs = needs.clone();
            // A call that lacks a required argument at the top is refused, whatever is added to it.
            let required = shape["required"].as_array().into_iter().flatten().filter(|_| at > 0);
            let siblings = required.filter_map(Value::as_str).filter(|other| *other != name);
            needs.extend(siblings.map(|other| (format!("{prefix}{other}"), Value::Null)));
            for (other, property) in properties {
                if let (Some(constant), Some(need)) =
                    (property.get("const"), needs.get_mut(&format!("{prefix}{other}")))
                {
                    need.clone_from(constant);
                }
            }
            if at + name.len() < path.len() {
                self.walk(root, member, path, at + name.len() + 1, &needs);
                continue;
            }
            let number = |keyword| {
                shapes(root, member)
                    .into_iter()
                    .chain([member])
                    .find_map(|it| it.get(keyword)?.as_f64())
            };
            self.declarations.push(Declaration {
                path: path.into(),
                needs: text::json(&needs),
                // Few schemas say so, and setting an offset to its bound would skip results.
                default_value: number("default").or((name == "offset").then_some(0.0)),
                unused_if_absent: false,
                maximum: number("maximum"),
            });
        }
    }
}
