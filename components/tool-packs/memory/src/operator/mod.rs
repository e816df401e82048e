//! Export, import and erase, for the operator's command line.

use std::rc::Rc;
use std::time::Duration;

use creel_sdk::{Failure, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::entry::Note;
use crate::scope::Scope;
use crate::{Memory, bound};

/// A server takes a request for each entry.
const DEADLINE: Duration = Duration::from_secs(60 * 60);

pub fn all(memory: &Rc<Memory>) -> [Tool; 3] {
    [
        Tool::read(
            "memory_export",
            "Prints an agent's memories as JSON Lines.",
            bound(memory, export),
        ),
        Tool::write(
            "memory_import",
            "Adds JSON Lines to an agent's memories. A text that is there already is skipped.",
            bound(memory, import),
        ),
        Tool::destructive(
            "memory_erase",
            "Removes all of an agent's memories.",
            bound(memory, erase),
        ),
    ]
    .map(|tool| tool.deadline(DEADLINE))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Whose {
    /// The agent's id, or the profile's name for a caller that names no agent.
    agent: String,
    /// A project's key, for the agent's memory of that project alone.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Import {
    /// The agent's id, or the profile's name for a caller that names no agent.
    agent: String,
    /// A project's key, for the agent's memory of that project alone.
    project: Option<String>,
    /// An object on each line, with `text` and perhaps `kind`.
    lines: String,
}

fn export(memory: &Memory, Whose { agent, project }: Whose) -> Result<String> {
    let entries = memory.backend.export(&Scope::new(&agent, project.as_deref()))?;
    Ok(entries.iter().map(|entry| json!(entry).to_string()).collect::<Vec<_>>().join("\n"))
}

fn import(memory: &Memory, Import { agent, project, lines }: Import) -> Result<Value> {
    let (scope, notes) = (Scope::new(&agent, project.as_deref()), read_lines(&lines)?);
    let imported = memory.backend.import(&scope, &notes)?;
    Ok(json!({ "scope": scope.name(), "imported": imported, "skipped": notes.len() - imported }))
}

fn erase(memory: &Memory, Whose { agent, project }: Whose) -> Result<Value> {
    let scope = Scope::new(&agent, project.as_deref());
    Ok(json!({ "scope": scope.name(), "erased": memory.backend.erase(&scope)? }))
}

#[derive(Deserialize)]
struct Line {
    text: String,
    kind: Option<String>,
}

fn read_lines(lines: &str) -> Result<Vec<Note>> {
    let lines = lines.trim_start_matches('\u{feff}');
    let mut stream = serde_json::Deserializer::from_str(lines).into_iter::<Line>();
    let mut notes = Vec::new();
    loop {
        let rest = lines[stream.byte_offset()..].trim_start();
        let note = match stream.next() {
            None => return Ok(notes),
            _ if !rest.starts_with('{') => Err("Each line must be one JSON object.".into()),
            Some(Ok(line)) => Note::new(&line.text, line.kind.as_deref()).map_err(|it| it.message),
            Some(Err(error)) => Err(format!("{error}.")),
        };
        notes.push(note.map_err(|why| {
            let line = lines[..lines.len() - rest.len()].matches('\n').count() + 1;
            Failure::invalid(format!(
                "Nothing was imported. The entry at line {line} is wrong: {why}"
            ))
        })?);
    }
}
