//! Checks a tool's name and schemas, so that one bad tool cannot take a client's whole list down.

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

use crate::contract::tools::Tool;
use crate::text;

/// With its references spelled out. This bounds the cost of validating a call.
const MAX_NODES: usize = 20_000;
const MAX_DEPTH: usize = 64;

/// Cursor allows 60 characters for the server's name and the tool's together.
const MAX_SAFE_NAME_LEN: usize = 54;

/// Never fetches a reference, and matches patterns in linear time.
pub fn validator(schema: &Value) -> Result<Validator, String> {
    let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
    options.build(schema).map_err(|error| format!("is not valid JSON Schema ({error})"))
}

/// The first validator has the meta-schema compiled, which is a quarter of a launch. This has
/// another core do that meanwhile.
pub fn prepare_validation() {
    let _ = std::thread::Builder::new()
        .spawn(|| validator(&serde_json::json!({ "type": "object" })).is_ok());
}

/// Why a tool cannot be served or, if it can, what some clients dislike in it.
pub fn check(tool: &Tool) -> Result<Vec<&'static str>, String> {
    if !text::is_name(&tool.name, 64, true) {
        return Err("a name is 1 to 64 letters, digits, `_` and `-`".into());
    }
    let mut warnings = Vec::new();
    if tool.name.len() > MAX_SAFE_NAME_LEN {
        warnings.push("has a name so long that some clients will drop it");
    }
    for (which, schema) in
        [("input", Some(&tool.input_schema)), ("output", tool.output_schema.as_ref())]
    {
        let checked = schema.map(|schema| check_schema(schema, &mut warnings));
        checked.transpose().map_err(|flaw| format!("its {which} schema {flaw}"))?;
    }
    warnings.sort_unstable();
    warnings.dedup();
    Ok(warnings)
}

/// What the host checks a server's calls against. Where the schema is beyond it, that is the kinds
/// of the arguments alone, and the rest is left to the server.
pub fn checkable(schema: &Value) -> Result<String, String> {
    let whole = text::json(schema);
    if check_schema(&whole, &mut Vec::new()).is_ok() {
        return Ok(whole);
    }
    let only = |schema: &Value, keywords: &[&str]| -> Value {
        keywords.iter().filter_map(|key| Some((*key, schema.get(key)?.clone()))).collect()
    };
    let mut outline = only(schema, &["type", "oneOf", "anyOf", "allOf"]);
    outline["required"] = schema
        .get("required")
        .filter(|it| it.is_array())
        .cloned()
        .unwrap_or(Value::Array(Vec::new()));
    let properties = schema["properties"].as_object().into_iter().flatten();
    outline["properties"] = properties.map(|(name, it)| (name, only(it, &["type"]))).collect();
    let outline = text::json(&outline);
    check_schema(&outline, &mut Vec::new()).map(|_| outline)
}

/// For the answer to a component's question.
pub fn form_validator(schema: &str) -> Result<Validator, String> {
    check_schema(schema, &mut Vec::new())
}

fn check_schema(text: &str, warnings: &mut Vec<&'static str>) -> Result<Validator, String> {
    let schema: Value =
        serde_json::from_str(text).map_err(|error| format!("is not JSON ({error})"))?;
    if schema["type"] != "object" {
        return Err("must have `type`: \"object\"".into());
    }
    if let Some(keyword) =
        ["oneOf", "anyOf", "allOf"].into_iter().find(|keyword| schema.get(keyword).is_some())
    {
        return Err(format!(
            "has `{keyword}` at the top level, which clients refuse; move it into a property"
        ));
    }
    Walk { root: &schema, nodes: 0, warnings }.visit(&schema, 0)?;
    validator(&schema)
}

struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    warnings: &'a mut Vec<&'static str>,
}

impl Walk<'_> {
    fn visit(&mut self, node: &Value, depth: usize) -> Result<(), String> {
        self.nodes += 1;
        if self.nodes > MAX_NODES || depth > MAX_DEPTH {
            return Err("is too large or too deep, or has a recursive `$ref`".into());
        }
        // These would make a reference lead somewhere other than where this walk follows it.
        let redirects = ["$dynamicRef", "$recursiveRef", "$id"]
            .into_iter()
            .find(|keyword| node[keyword].is_string() && (depth > 0 || *keyword != "$id"));
        if let Some(keyword) = redirects {
            return Err(format!("uses `{keyword}`; write the schema out in place"));
        }
        if let Some(reference) = node["$ref"].as_str() {
            let target = reference
                .strip_prefix('#')
                .filter(|pointer| !pointer.contains('%'))
                .and_then(|pointer| self.root.pointer(pointer));
            self.visit(
                target.ok_or("has a `$ref` that does not point into the schema itself")?,
                depth + 1,
            )?;
            self.warnings.push("uses `$ref` in a schema, which some clients refuse");
        }
        if node["type"].is_array() {
            self.warnings.push("lists several types under one `type`, which some clients refuse");
        }
        match node {
            Value::Object(members) => {
                members.values().try_for_each(|member| self.visit(member, depth + 1))
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item, depth + 1)),
            _ => Ok(()),
        }
    }
}
