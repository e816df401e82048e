//! A row of the tool tables, and how it becomes a tool.

use std::time::Duration;

use creel_sdk::{ConfigError, Effect, Failure, Output, Place, Result, Tool, parse_arguments};
use serde_json::{Map, Value, json};

use crate::argument::{Argument, Handling};
use crate::call::{Call, MAX_WAIT_MS, missing};
use crate::catalog::Method;
use crate::gateway::Gateway;
use crate::{extra, tools};

/// Leaves a waiting tool the time to connect first and to report afterwards.
const DEADLINE: Duration = Duration::from_millis(MAX_WAIT_MS + 120_000);

/// How a tool relates to a caller's scope.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    /// Some argument, such as a session key, can reach any agent, node or device.
    Undeclared,
    Free,
    /// `agentId`, `nodeId` or `deviceId` names all that it touches.
    By(&'static str),
    /// Each item that it lists has this field.
    Listing(&'static str),
}

/// One tool.
#[derive(Clone, Copy)]
pub struct Row {
    /// The methods that it stands for, besides the main one.
    pub others: &'static [&'static str],
    pub arguments: &'static [Argument],
    pub bound: Bound,
    pub waits: bool,
    /// Its schema comes from the catalog.
    pub generated: bool,
    /// The main method, if it has one.
    pub method: &'static str,
    /// Handles a call, if there is more to do than send it.
    pub run: Option<fn(Call) -> Result<Output>>,
    name: Option<&'static str>,
    effect: Effect,
    overwrites: bool,
    about: &'static str,
}

/// A tool that stands for one method, and takes its name, description and effect from it.
pub const fn method(name: &'static str) -> Row {
    Row {
        others: &[],
        arguments: &[],
        bound: Bound::Undeclared,
        waits: false,
        generated: false,
        method: name,
        run: None,
        name: None,
        effect: Effect::Read,
        overwrites: false,
        about: "",
    }
}

/// A tool that stands for no one method.
pub const fn tool(name: &'static str, effect: Effect, about: &'static str) -> Row {
    Row { name: Some(name), effect, about, ..method("") }
}

impl Row {
    /// Gives it a name and a description other than its method's.
    pub const fn named(self, name: &'static str, about: &'static str) -> Self {
        Self { name: Some(name), about, ..self }
    }

    /// Adds to its method's description.
    pub const fn note(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub const fn takes(self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self }
    }

    /// Names other methods that it stands for, or `*` if the caller chooses.
    pub const fn also(self, others: &'static [&'static str]) -> Self {
        Self { others, ..self }
    }

    pub const fn run(self, run: fn(Call) -> Result<Output>) -> Self {
        Self { run: Some(run), ..self }
    }

    pub const fn bound(self, bound: Bound) -> Self {
        Self { bound, ..self }
    }

    pub const fn waits(self) -> Self {
        Self { waits: true, ..self }
    }

    pub const fn overwrites(self) -> Self {
        Self { overwrites: true, ..self }
    }

    pub fn name(&self) -> String {
        format!("openclaw_{}", self.name.unwrap_or(self.method).replace(['.', '-'], "_"))
    }

    pub fn tool(self) -> Tool {
        let main = Method::named(self.method);
        let others = self.others.iter().filter_map(|name| Method::named(name));
        let methods: Vec<Method> = main.into_iter().chain(others).collect();
        let effect = methods.iter().map(|method| method.effect).fold(self.effect, Ord::max);
        let flagged = |flag| main.is_some_and(|method| method.has_flag(flag));

        let warning = if effect == Effect::Destructive { "Destructive." } else { "" };
        let summary = main.filter(|_| self.name.is_none()).map_or("", |main| main.description);
        let sentences: Vec<_> =
            [summary, self.about, warning].into_iter().filter(|text| !text.is_empty()).collect();

        let run = move |arguments: &str| {
            let call = Call::new(&self, arguments)?;
            self.run.unwrap_or(Call::send)(call)
        };
        let schema = move || self.schema();
        let mut tool = Tool::untyped(effect, self.name(), sentences.join(" "), schema, run);
        for name in main.iter().map(|main| &main.name).chain(self.others) {
            tool = tool.wraps(name);
        }
        for argument in self.arguments {
            if let Some(target) = argument.target().or(argument.becomes) {
                tool = tool.alias(argument.name, target);
            }
        }
        if self.overwrites || flagged("overwrites") {
            tool = tool.overwrites();
        }
        if flagged("reveals") {
            tool = tool.reveals_secret();
        }
        if self.waits {
            tool = tool.deadline(DEADLINE);
        }
        match self.bound {
            Bound::Undeclared => tool,
            Bound::Free => tool.scope_free(),
            Bound::By(name) => tool.scoped(Place::Value, name, &scope_of(name)),
            Bound::Listing(name) => tool.scoped(Place::Listing, name, &scope_of(name)),
        }
    }

    fn schema(&self) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        if self.generated {
            (properties, required) = extra::params(self.method);
        }
        for argument in self.arguments {
            properties.insert(argument.name.into(), argument.schema());
            // A schema could say "this or its alias" only with a top-level `anyOf`.
            let aliased = self.arguments.iter().any(|other| other.target() == Some(argument.name));
            if argument.handling == Handling::Required && !aliased {
                required.push(argument.name.into());
            }
        }
        let instance = json!({ "type": "string", "description": "A saved gateway's name." });
        properties.entry("instance").or_insert(instance);
        let mut schema = json!({ "type": "object", "properties": properties });
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }
}

impl Call {
    pub fn new(row: &Row, arguments: &str) -> Result<Self> {
        let mut call = Self {
            gateway: Gateway::default(),
            method: row.method,
            params: parse_arguments(arguments)?,
            notes: Vec::new(),
            waits: row.waits,
        };
        call.check_unlisted(row)?;
        for argument in row.arguments {
            if let Handling::Refused(reason) = argument.handling {
                call.refuse(argument.name, reason)?;
            }
        }
        call.gateway.instance = call.take("instance")?;
        if row.generated {
            for name in call.params.keys().cloned().collect::<Vec<_>>() {
                call.read_spelt(&name, None, |_| extra::param(row.method, &name))?;
            }
        }
        for argument in row.arguments {
            let Some(target) = argument.target() else { continue };
            let Some(mut value) = call.params.shift_remove(argument.name) else { continue };
            if let (Handling::Session(_), Value::String(id)) = (argument.handling, &value) {
                value = call.gateway.session_key(id)?.into();
            }
            call.set_from(argument.name, target, value)?;
        }
        for argument in row.arguments.iter().filter(|argument| argument.name != "instance") {
            match (argument.handling, call.has(argument.name)) {
                (Handling::Required, false) => return Err(missing(argument.name)),
                (Handling::Default(value), false) => call.set(argument.name, value),
                (Handling::Recent, true) if call.gateway.is_old()? => call.refuse(
                    argument.name,
                    "This gateway's version would ignore it. Leave it out, or update OpenClaw.",
                )?,
                _ => {}
            }
        }
        Ok(call)
    }

    /// An argument that the row does not list may be new to the gateway, so it is passed on if
    /// the gateway will judge it. A change is never made on the chance that it was ignored.
    fn check_unlisted(&mut self, row: &Row) -> Result<()> {
        let listed = |name: &str| {
            name == "instance" || row.arguments.iter().any(|argument| argument.name == name)
        };
        let Some(name) = self.params.keys().find(|name| !listed(name)) else { return Ok(()) };
        let advice = match Method::named(row.method) {
            Some(method) if row.generated || method.checks_params() => return Ok(()),
            Some(method) if method.effect == Effect::Read => {
                let note = format!("The gateway does not check `{name}`, and may have ignored it.");
                self.notes.push(note);
                return Ok(());
            }
            Some(_) => " The gateway would not check it; openclaw_call can send it regardless.",
            None => "",
        };
        let names: Vec<_> = row.arguments.iter().map(|argument| argument.name).collect();
        let names = if names.is_empty() { "no others".into() } else { names.join(", ") };
        Err(Failure::invalid(format!(
            "This tool has no argument `{name}`. Besides `instance` it takes {names}.{advice}"
        )))
    }
}

/// `agentId` is checked against the scope `agents`, and so on.
fn scope_of(argument: &str) -> String {
    format!("{}s", argument.trim_end_matches("Id"))
}

pub fn rows(methods: &[String]) -> Result<Vec<Row>, ConfigError> {
    let mut rows: Vec<Row> = Vec::new();
    for (index, name) in methods.iter().enumerate() {
        let mistake = |message| ConfigError::new(format!("methods[{index}]"), message);
        let method = Method::named(name).ok_or_else(|| {
            mistake(format!("`{name}` is not a known method; openclaw_find lists them"))
        })?;
        let mut row = self::method(method.name).waits();
        row.generated = true;
        if tools::all().chain(&rows).any(|other| other.name() == row.name()) {
            return Err(mistake(format!("`{name}` already has a tool, {}", row.name())));
        }
        rows.push(row);
    }
    Ok(rows)
}
