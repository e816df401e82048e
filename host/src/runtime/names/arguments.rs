//! Follows an argument that a setting names to each of its spellings: a tool's aliases for it, and
//! the parameter that it becomes in a gateway request.

use std::collections::BTreeMap;

use serde_json::Value;
use wildmatch::WildMatch;

use super::nearest::{nearest, refuse};
use super::{KnownNames, Pattern, schema};
use crate::capabilities::NameError;
use crate::config::AGENT_COMPONENT;
use crate::contract::catalog::{Declaration, Spelling};
use crate::gateway::{IfAbsent, if_absent, method_names, params_schema};
use crate::runtime::Tool;

pub(super) fn find(
    names: &KnownNames,
    tools: &[String],
    methods: &[String],
    path: &str,
) -> Result<Vec<Spelling>, NameError> {
    let mut search = Search { path, ..Search::default() };
    for pattern in tools.iter().map(|text| Pattern::new(text)) {
        let own = names.own_tools(&pattern)?;
        own.iter().for_each(|tool| search.in_tool(tool, pattern.is_exact()));
        let mut is_known = !own.is_empty();
        for tool in pattern.agent_tools() {
            search.in_agent_tool(tool.name, tool.schema(), pattern.is_exact());
            is_known = true;
        }
        if !is_known && pattern.is_exact() {
            search.in_agent_tool(&pattern.name, None, true);
        }
        search.is_open |= !pattern.is_exact() && (!is_known || pattern.may_be_unheard_of());
    }
    for pattern in methods {
        let matcher = WildMatch::new(pattern);
        if !pattern.contains(['*', '?']) {
            search.in_method(pattern, path, vec![anywhere(path)]);
        } else if !method_names().any(|name| matcher.matches(name)) {
            search.is_open = true;
        }
        for method in method_names().filter(|name| name != pattern && matcher.matches(name)) {
            search.in_method(method, path, Vec::new());
        }
    }
    if !search.is_declared {
        let near = |path: &String| nearest(path, search.others.iter());
        let by_param = search.params.iter().filter_map(near).find(|it| it.is_near_miss);
        let nearest = by_param.or_else(|| nearest(path, search.others.iter()));
        refuse(&format!("nothing that this names takes `{path}`"), nearest, search.is_open)?;
    }
    Ok(search.found.into_values().collect())
}

/// For something whose arguments are not known: the operator who names both is believed.
fn anywhere(path: &str) -> Declaration {
    Declaration {
        path: path.into(),
        needs: "{}".into(),
        default_value: None,
        unused_if_absent: false,
        maximum: None,
    }
}

/// Adds what the gateway is known to do without `param`.
fn add_defaults(declarations: &mut [Declaration], method: &str, param: &str) {
    for declaration in declarations.iter_mut().filter(|it| it.default_value.is_none()) {
        match if_absent(method, param) {
            Some(IfAbsent::Uses(number)) => declaration.default_value = Some(number),
            Some(IfAbsent::Unused) => declaration.unused_if_absent = true,
            None => {}
        }
    }
}

/// `path` with `to` in place of its start `from`. An empty start stands before every path.
fn rebase(path: &str, from: &str, to: &str) -> Option<String> {
    let rest = match path.strip_prefix(from)? {
        rest if from.is_empty() || rest.is_empty() => rest,
        rest => rest.strip_prefix('.')?,
    };
    let parts: Vec<_> = [to, rest].into_iter().filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join("."))
}

#[derive(Default)]
struct Search<'a> {
    /// As the operator wrote it.
    path: &'a str,
    /// By component and name.
    found: BTreeMap<(Option<String>, String), Spelling>,
    /// Some schema has it.
    is_declared: bool,
    /// Something takes arguments that no schema lists.
    is_open: bool,
    /// What the schemas have instead.
    others: Vec<String>,
    /// What it becomes in the tools that take it by an alias.
    params: Vec<String>,
}

impl Search<'_> {
    fn in_tool(&mut self, tool: &Tool, is_named: bool) {
        let target = tool.aliases().find_map(|it| rebase(self.path, &it.argument, &it.target));
        self.params.extend(target.clone());
        let param = target.unwrap_or_else(|| self.path.into());
        let mut paths = vec![param.clone()];
        paths.extend(tool.aliases().filter_map(|it| rebase(&param, &it.target, &it.argument)));

        let (mut declarations, mut is_open) = (Vec::new(), false);
        for path in &paths {
            is_open |= self.look(tool.schema(), path, &mut declarations);
        }
        add_defaults(&mut declarations, tool.methods().next().unwrap_or_default(), &param);
        let is_passed_on = tool.is_passthrough() && tool.argument_for_params().is_some();
        let methods: Vec<_> =
            if is_passed_on { method_names().collect() } else { tool.methods().collect() };
        for method in &methods {
            let moved = |it: &Declaration| Declaration { path: param.clone(), ..it.clone() };
            let numbers = declarations.iter().filter(|it| tool.takes_number(&it.path));
            self.in_method(method, &param, numbers.map(moved).collect());
        }
        if is_open && methods.is_empty() && declarations.is_empty() {
            self.is_open = true;
            declarations.extend(is_named.then(|| anywhere(&param)));
        }
        self.add(Some(&tool.component.name), tool.name(), paths, declarations);
    }

    fn in_agent_tool(&mut self, name: &str, schema: Option<Value>, is_named: bool) {
        let (path, mut declarations) = (self.path, Vec::new());
        if self.look(&schema.unwrap_or_default(), path, &mut declarations) {
            self.is_open = true;
            declarations.extend(is_named.then(|| anywhere(path)));
        }
        self.add(Some(AGENT_COMPONENT), name, vec![path.into()], declarations);
    }

    /// `assumed` stands in for a schema that does not say.
    fn in_method(&mut self, method: &str, param: &str, assumed: Vec<Declaration>) {
        let schema = params_schema(method).and_then(|text| serde_json::from_str(text).ok());
        let (schema, mut declarations): (Value, _) = (schema.unwrap_or_default(), Vec::new());
        if self.look(&schema, param, &mut declarations) && declarations.is_empty() {
            self.is_open = true;
            declarations = assumed;
        }
        add_defaults(&mut declarations, method, param);
        // A method that edits a thing takes its fields one level down, as in `patch.payload`.
        let holders = schema::find(&schema, "").others;
        let nested = holders.iter().map(|holder| format!("{holder}.{param}"));
        let nested = nested.filter(|path| !schema::find(&schema, path).declarations.is_empty());
        self.add(
            None,
            method,
            [param.to_owned()].into_iter().chain(nested).collect(),
            declarations,
        );
    }

    /// Says whether the path leads into an object whose members the schema does not list.
    fn look(&mut self, schema: &Value, path: &str, declarations: &mut Vec<Declaration>) -> bool {
        let mut finding = schema::find(schema, path);
        self.is_declared |= !finding.declarations.is_empty();
        self.others.append(&mut finding.others);
        declarations.append(&mut finding.declarations);
        finding.is_open
    }

    fn add(
        &mut self,
        component: Option<&str>,
        name: &str,
        paths: Vec<String>,
        declarations: Vec<Declaration>,
    ) {
        if declarations.is_empty() && paths == [self.path] {
            return;
        }
        let (component, name) = (component.map(String::from), name.to_owned());
        let empty = Spelling {
            component: component.clone(),
            name: name.clone(),
            paths: Vec::new(),
            declarations: Vec::new(),
        };
        let spelling = self.found.entry((component, name)).or_insert(empty);
        for path in paths {
            if !spelling.paths.contains(&path) {
                spelling.paths.push(path);
            }
        }
        if spelling.declarations.is_empty() {
            spelling.declarations = declarations;
        }
    }
}
