//! The tools with which the operator sees, moves and corrects the memory, on the command line.

mod lines;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use creel_sdk::{Content, Failure, Output, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::caller::in_any;
use crate::citation::Citation;
use crate::config::OWNER;
use crate::entry::{MAX_TEXT_BYTES, clip};
use crate::scope::Scope;
use crate::{Memory, bound};

/// A server takes a request for each entry.
const DEADLINE: Duration = Duration::from_secs(60 * 60);
/// An export stops after about so much, and `creel call` asks for the rest.
const EXPORT_PART_BYTES: usize = 8 << 20;
const RESULTS_OF_EACH_KIND: usize = 10;

pub fn all(memory: &Rc<Memory>) -> [Tool; 5] {
    [
        Tool::read(
            "memory_export",
            "Prints entries and messages as JSON Lines.",
            bound(memory, export),
        ),
        Tool::read(
            "memory_search",
            "Prints the entries and messages that best match a text, as JSON Lines.",
            bound(memory, search),
        ),
        Tool::write(
            "memory_import",
            "Adds entries and messages from JSON Lines. One that is there already is skipped.",
            bound(memory, import),
        ),
        Tool::destructive(
            "memory_forget",
            "Deletes an entry or a message by its citation, or all that hold some words.",
            bound(memory, forget),
        ),
        Tool::destructive(
            "memory_erase",
            "Deletes all of one scope: the owner's, unless a person or a project is named.",
            bound(memory, erase),
        ),
    ]
    .map(|tool| tool.deadline(DEADLINE))
}

/// Declares a tool's arguments, after those that say whose memory is meant.
macro_rules! arguments {
    ($name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty),* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            /// The agent's id, or the profile's name for a caller that names no agent.
            agent: Option<String>,
            /// An account such as `telegram:111`, a name from `people`, or `owner`.
            person: Option<String>,
            /// A project's key, or its folder.
            project: Option<String>,
            $($(#[$doc])* $field: $kind),*
        }

        impl $name {
            fn whose(&self) -> Whose<'_> {
                Whose { agent: self.agent.as_deref(), person: self.person.as_deref(), project: self.project.as_deref() }
            }
        }
    };
}

arguments!(Export {
    /// Where a long export goes on. `creel call` passes it by itself.
    cursor: Option<(String, Option<String>)>
});
arguments!(Search {
    /// A question or some words.
    query: String
});
arguments!(Import {
    /// An object on each line, as an export has them. Only `text` is required.
    lines: String
});
arguments!(Forget {
    /// A citation; or words, which need `agent`.
    what: String
});
arguments!(Erase {});

/// What is left out matches any.
#[derive(Clone, Copy, Serialize)]
struct Whose<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    person: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
}

impl Whose<'_> {
    /// In the order of their names.
    fn scopes(self, memory: &Memory) -> Result<Vec<Scope>> {
        let names = self.person.map(|person| memory.config.names_of(person));
        let mut scopes = memory.backend.scopes()?;
        scopes.retain(|scope| {
            self.agent.is_none_or(|agent| scope.agent == agent)
                && names.as_ref().is_none_or(|names| names.contains(&scope.person))
                && self.project.is_none_or(|project| scope.is_of_project(project))
        });
        scopes.sort_by(|a, b| a.name().cmp(b.name()));
        scopes.dedup_by(|a, b| a.name() == b.name());
        Ok(scopes)
    }

    /// An item as a line, with as much of whose it is as the request left open.
    fn line(self, scope: &Scope, item: &impl Serialize) -> String {
        #[derive(Serialize)]
        struct Line<'a, T> {
            #[serde(flatten)]
            item: &'a T,
            #[serde(flatten)]
            whose: Whose<'a>,
        }
        let whose = Whose {
            agent: self.agent.is_none().then_some(&scope.agent),
            person: scope.person.as_deref().filter(|_| self.person.is_none()),
            project: scope.project.as_deref().filter(|_| self.project.is_none()),
        };
        json!(Line { item, whose }).to_string()
    }
}

fn needs_agent() -> Failure {
    Failure::invalid("`agent` is needed, to say whose memory is meant.")
}

fn export(memory: &Memory, arguments: Export) -> Result<Output> {
    let (whose, (first, mut cursor)) =
        (arguments.whose(), arguments.cursor.clone().unwrap_or_default());
    let (mut lines, mut bytes) = (Vec::new(), 0);
    let output = |lines: Vec<String>, structured| Output {
        content: vec![Content::Text(lines.join("\n"))],
        structured,
    };
    for scope in whose.scopes(memory)?.iter().filter(|scope| scope.name() >= first.as_str()) {
        cursor = cursor.filter(|_| scope.name() == first);
        loop {
            let (page, next) = memory.backend.export(scope, cursor.as_deref())?;
            if bytes > EXPORT_PART_BYTES && !page.is_empty() {
                let mut rest = json!(whose);
                rest["cursor"] = json!([scope.name(), cursor]);
                return Ok(output(lines, Some(json!({ "continueWith": rest }).to_string())));
            }
            lines.extend(
                page.iter()
                    .map(|entry| whose.line(scope, entry))
                    .inspect(|line| bytes += line.len()),
            );
            cursor = next;
            if cursor.is_none() {
                break;
            }
        }
    }
    Ok(output(lines, None))
}

fn search(memory: &Memory, arguments: Search) -> Result<String> {
    let (whose, query) = (arguments.whose(), clip(arguments.query.trim(), MAX_TEXT_BYTES));
    if query.is_empty() {
        return Err(Failure::invalid("`query` is blank."));
    }
    let (scopes, mut entries, mut messages) = (whose.scopes(memory)?, Vec::new(), Vec::new());
    for scope in &scopes {
        let (found, _) = memory.backend.search(scope, query, RESULTS_OF_EACH_KIND)?;
        entries.extend(found.iter().map(|it| (it.score, whose.line(scope, it))));
        if let Ok(history) = memory.backend.history() {
            let found = history.search_messages(scope, query, "", RESULTS_OF_EACH_KIND)?;
            messages.extend(found.iter().map(|it| (it.score, whose.line(scope, it))));
        }
    }
    let best = |mut found: Vec<(f64, String)>| {
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().take(RESULTS_OF_EACH_KIND).map(|it| it.1)
    };
    Ok(best(entries).chain(best(messages)).collect::<Vec<_>>().join("\n"))
}

fn import(memory: &Memory, arguments: Import) -> Result<Value> {
    let whose = arguments.whose();
    let person = memory.config.names_of(whose.person.unwrap_or(OWNER)).swap_remove(0);
    let own = whose.agent.map(|agent| Scope::labelled(agent, person.as_deref(), whose.project));
    // With no lines, the scope's entries still get the vectors that they lack.
    let mut all =
        BTreeMap::from_iter(own.clone().map(|own| (own.name().to_owned(), (own, Vec::new()))));
    let (mut repeats, mut count, mut notice) = (lines::Repeats::default(), 0, None);
    lines::read(&arguments.lines, |line| {
        let agent = whose.agent.or(line.agent.as_deref()).ok_or_else(needs_agent)?;
        let named = line.person.as_deref().map(|it| Some(it).filter(|it| *it != OWNER));
        let scope = Scope::labelled(
            agent,
            named.unwrap_or(person.as_deref()),
            line.project.as_deref().or(whose.project),
        );
        let entry = line.into_entry(&mut repeats)?;
        count += 1;
        match memory.backend.history() {
            Err(why) if entry.note.is_message() => notice = Some(why),
            _ => all.entry(scope.name().to_owned()).or_insert((scope, Vec::new())).1.push(entry),
        }
        Ok(())
    })?;
    let imported = memory.backend.import(&all.into_values().collect::<Vec<_>>())?;
    let mut reply = json!({ "scope": own.as_ref().map(Scope::name), "imported": imported, "skipped": count - imported });
    if let Some(why) = notice {
        reply["notice"] = format!("The messages were skipped. {why}").into();
    }
    Ok(reply)
}

fn forget(memory: &Memory, arguments: Forget) -> Result<Value> {
    let (scopes, what) = (arguments.whose().scopes(memory)?, arguments.what.trim());
    let forgotten = match Citation::parse(what) {
        Ok(citation) => {
            in_any(&scopes, |scope| memory.backend.retire(scope, &citation)).map(|()| 1)?
        }
        Err(mistake) if what.is_empty() || what.starts_with("powercontext:") => {
            return Err(mistake);
        }
        Err(_) if arguments.agent.is_none() => return Err(needs_agent()),
        Err(_) => scopes
            .iter()
            .map(|scope| memory.forget(scope, clip(what, MAX_TEXT_BYTES)))
            .sum::<Result<usize>>()?,
    };
    Ok(json!({ "forgotten": forgotten }))
}

fn erase(memory: &Memory, arguments: Erase) -> Result<Value> {
    let Whose { agent, person, project } = arguments.whose();
    let agent = agent.ok_or_else(needs_agent)?;
    let names = memory.config.names_of(person.unwrap_or(OWNER));
    let scopes: Vec<_> =
        names.iter().map(|name| Scope::labelled(agent, name.as_deref(), project)).collect();
    let erased = scopes.iter().map(|scope| memory.backend.erase(scope)).sum::<Result<usize>>()?;
    Ok(json!({ "scope": scopes[0].name(), "erased": erased }))
}
