//! Keeps the names in a call's arguments within the caller's scope.

use creel_sdk::{Code, Place, Scoped, Scoping};
use serde_json::Value;

use super::arguments::Arguments;
use super::{Act, Denial, Judged};
use crate::CallerPolicy;
use crate::rule::{Rule, Taker, is_passthrough};
use crate::units::{brief, list};

/// An argument that names something of a restricted kind.
struct Check<'a> {
    rule: &'a str,
    path: &'a str,
    kind: &'a str,
    allowed: &'a [String],
    is_list: bool,
    /// The result is filtered to this kind, so the argument may be left out.
    is_filter: bool,
}

impl CallerPolicy<'_> {
    pub(super) fn confine(&self, act: &Act, arguments: &mut Arguments) -> Judged {
        if self.caller.scope.is_empty() {
            return Ok(());
        }
        let mut declared: Vec<&Scoped> = Vec::new();
        for tool in act.declaring {
            match &tool.conduct.scoping {
                Scoping::By(fields) if !fields.is_empty() => declared.extend(fields),
                Scoping::Free => {}
                _ => self.require_scope_rule(act)?,
            }
        }
        let from_tools = declared.iter().filter(|field| field.place != Place::Listing);
        let mut checks: Vec<_> = from_tools
            .map(|it| ("scope", &*it.name, &it.scope, it.place == Place::Values))
            .collect();
        for rule in &act.bounding {
            for (path, kind) in &rule.scope {
                let spelt = act.spelt(rule, path);
                let mut paths: Vec<_> =
                    spelt.given(arguments)?.into_iter().map(|it| it.0).collect();
                if paths.is_empty() {
                    let passed_on = (act.method.is_none()
                        && !is_passthrough(act.tool)
                        && takes(act, rule, path))
                    .then_some(&**path);
                    paths.extend(spelt.declarations.first().map(|it| &*it.path).or(passed_on));
                }
                checks.extend(paths.into_iter().map(|path| (&*rule.name, path, kind, false)));
            }
        }
        for (rule, path, kind, is_list) in checks {
            let Some(allowed) = self.scope(kind) else { continue };
            let is_filter =
                declared.iter().any(|field| field.place == Place::Listing && field.scope == *kind);
            Check { rule, path, kind, allowed, is_list, is_filter }.apply(arguments)?;
        }
        Ok(())
    }

    /// Where nothing declares what an act touches, a scoped caller needs a rule that does.
    pub(super) fn require_scope_rule(&self, act: &Act) -> Judged {
        let confines = |rule: &&Rule| {
            let is_about_it = act.method.is_none_or(|method| rule.binds(method));
            is_about_it
                && rule
                    .scope
                    .iter()
                    .any(|(path, kind)| self.scope(kind).is_some() && takes(act, rule, path))
        };
        if self.caller.scope.is_empty() || act.bounding.iter().any(confines) {
            return Ok(());
        }
        let kinds: Vec<_> = self.caller.scope.iter().map(|scope| scope.name.clone()).collect();
        let mut message = format!(
            "You are limited to a scope ({}), and `{}` does not declare what it touches. The \
             operator can bind its arguments to that scope with `scope` in a rule of profile `{}`.",
            list(&kinds),
            act.name(),
            self.caller.profile
        );
        if let (Some(_), [typed, ..]) = (act.method, act.declaring) {
            message += &format!(" Its own tool, `{}`, may be open to you.", typed.name);
        }
        Err(Denial::new("scope", Code::PolicyDenied, message))
    }
}

/// Whether the act has such an argument. Binding one that it would ignore confines nothing.
fn takes(act: &Act, rule: &Rule, path: &str) -> bool {
    let main = act.tool.conduct.methods.first().map(String::as_str);
    let in_method = act.method.or(main).is_some_and(|it| rule.is_declared(path, Taker::Method(it)));
    // Where the caller chooses the method, that shows only once the request is made.
    let in_tool = is_passthrough(act.tool) || rule.is_declared(path, Taker::Tool(act.tool));
    in_method || act.method.is_none() && in_tool
}

impl Check<'_> {
    fn apply(&self, arguments: &mut Arguments) -> Judged {
        let Self { path, kind, allowed, .. } = *self;
        let new: Value = match arguments.get(self.rule, path)? {
            Some(Value::Array(names)) if names.is_empty() || names.iter().any(is_wildcard) => {
                self.whole_scope()?
            }
            Some(Value::Array(names)) => {
                let kept: Vec<_> = names.iter().filter(|name| self.allows(name)).cloned().collect();
                match kept.len() {
                    0 => return Err(self.deny(format!("Nothing in `{path}` is in your scope."))),
                    all if all == names.len() => return Ok(()),
                    _ => kept.into(),
                }
            }
            Some(name) if self.allows(name) => return Ok(()),
            Some(name) if !is_wildcard(name) => {
                let name = name.to_string();
                return Err(self.deny(format!("`{path}` {} is outside your scope.", brief(&name))));
            }
            _ if self.is_list => self.whole_scope()?,
            _ => match allowed {
                [only] => only.as_str().into(),
                _ if self.is_filter => return Ok(()),
                _ => return Err(self.deny(format!("`{path}` must name one of your {kind}."))),
            },
        };
        let note = format!("`{path}` was set to {new}, to stay within your {kind}.");
        arguments.set(self.rule, path, new, note)
    }

    fn allows(&self, name: &Value) -> bool {
        match name {
            Value::String(name) => self.allowed.contains(name),
            Value::Number(number) => self.allowed.contains(&number.to_string()),
            _ => false,
        }
    }

    /// Never an empty list, which a tool may take to mean everything.
    fn whole_scope(&self) -> Judged<Value> {
        match self.allowed {
            [] => Err(self.deny(format!("`{}` has nothing to name.", self.path))),
            allowed => Ok(allowed.into()),
        }
    }

    fn deny(&self, finding: String) -> Denial {
        let message = format!("{finding} Your {}: {}.", self.kind, list(self.allowed));
        Denial::new(self.rule, Code::DeviceOutOfScope, message)
    }
}

fn is_wildcard(name: &Value) -> bool {
    matches!(name.as_str(), Some("" | "*"))
}
