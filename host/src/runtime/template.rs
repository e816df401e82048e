//! A resource's address, with RFC 6570's `{name}` and `{+name}`.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text;

#[derive(Serialize, Deserialize)]
pub struct Template {
    start: String,
    variables: Vec<Variable>,
}

#[derive(Serialize, Deserialize)]
struct Variable {
    name: String,
    takes_slashes: bool,
    /// The text up to the next variable, or to the end.
    then: String,
}

impl Template {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('{');
        let start = parts.next().filter(|start| start.contains(':') && !start.contains('}'))?;
        let mut variables: Vec<Variable> = Vec::new();
        for part in parts {
            let (inside, then) = part.split_once('}')?;
            let name = inside.strip_prefix('+').unwrap_or(inside);
            let touches = variables.last().is_some_and(|before| before.then.is_empty());
            let repeats = variables.iter().any(|before| before.name == name);
            if touches || repeats || !text::is_name(name, 64, false) || then.contains('}') {
                return None;
            }
            let takes_slashes = name != inside;
            variables.push(Variable { name: name.into(), takes_slashes, then: then.into() });
        }
        Some(Self { start: start.into(), variables })
    }

    pub fn is_fixed(&self) -> bool {
        self.variables.is_empty()
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> + Clone {
        self.variables.iter().map(|variable| &*variable.name)
    }

    /// The address that `read` would take these variables from.
    pub fn fill(&self, values: &Map<String, Value>) -> String {
        const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');
        const IN_PART: &AsciiSet = &IN_PATH.add(b'/').add(b'?').add(b'#');
        let mut uri = self.start.clone();
        for Variable { name, takes_slashes, then } in &self.variables {
            let value = values.get(name).and_then(Value::as_str).unwrap_or_default();
            uri.extend(utf8_percent_encode(value, if *takes_slashes { IN_PATH } else { IN_PART }));
            uri += then;
        }
        uri
    }

    /// The variables of an address that fits, decoded. Each ends as early as it can.
    pub fn read(&self, uri: &str) -> Option<Map<String, Value>> {
        let mut rest = uri.strip_prefix(&self.start)?;
        let mut found = Map::new();
        for (index, Variable { name, takes_slashes, then }) in self.variables.iter().enumerate() {
            let is_last = index + 1 == self.variables.len();
            let value;
            (value, rest) =
                if is_last { (rest.strip_suffix(then)?, "") } else { rest.split_once(then)? };
            let value = percent_decode_str(value).decode_utf8().ok()?;
            if value.is_empty() || (value.contains('/') && !takes_slashes) {
                return None;
            }
            found.insert(name.clone(), value.into());
        }
        rest.is_empty().then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_plus_variable_takes_a_slash_however_it_is_spelled() {
        let template = Template::parse("docs://{book}/pages/{+path}.md").unwrap();
        let found = template.read("docs://a%20b/pages/x/y.md.md").unwrap();
        assert_eq!(template.fill(&found), "docs://a%20b/pages/x/y.md.md");
        assert_eq!(Value::Object(found), json!({ "book": "a b", "path": "x/y.md" }));
        for uri in ["docs://a/b/pages/x.md", "docs://a%2Fb/pages/x.md", "docs:///pages/x.md"] {
            assert_eq!(template.read(uri), None, "{uri}");
        }
    }

    #[test]
    fn other_kinds_of_template_are_refused() {
        for text in ["{scheme}://a", "a:{?q}", "a:{x}{y}", "a:{x}/{x}", "a:{x", "a:x}"] {
            assert!(Template::parse(text).is_none(), "{text}");
        }
    }
}
