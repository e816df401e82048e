//! Agents and their instruction files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Reply, digest, invalid, merge, text};

const FILES: &[&str] =
    &["AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"];

#[derive(Default)]
struct Agent {
    entry: Value,
    files: BTreeMap<String, String>,
}

pub(super) struct Agents(BTreeMap<String, Agent>);

impl Agents {
    pub(super) fn seeded() -> Self {
        let entry = json!({ "id": "main", "model": { "primary": "mock/echo" } });
        let files = [("AGENTS.md".into(), "# Instructions\n\nBe brief.\n".into())].into();
        Self([("main".into(), Agent { entry, files })].into())
    }

    pub(super) fn call(&mut self, method: &str, params: &Value) -> Option<Reply> {
        let id = text(params, "agentId");
        let agent = self.0.get_mut(id).ok_or_else(|| invalid(format!("agent \"{id}\" not found")));
        Some(match method {
            "agents.update" => agent.map(|agent| agent.update(params)),
            "agents.files.list" => agent.map(|agent| {
                let files: Vec<_> = FILES.iter().map(|name| agent.describe(name)).collect();
                json!({ "agentId": id, "files": files })
            }),
            "agents.files.get" => agent.and_then(|agent| agent.read(params)),
            "agents.files.set" => agent.and_then(|agent| agent.write(params)),
            "agents.delete" if id == "main" => Err(invalid("\"main\" cannot be deleted")),
            "agents.delete" => agent.map(drop).map(|()| {
                self.0.remove(id);
                json!({ "ok": true, "agentId": id })
            }),
            "agents.create" => self.create(params),
            "agents.list" => {
                let agents: Vec<_> = self.0.values().map(|agent| &agent.entry).collect();
                Ok(json!({ "defaultId": "main", "mainKey": "main", "agents": agents }))
            }
            _ => return None,
        })
    }

    fn create(&mut self, params: &Value) -> Reply {
        let name = text(params, "name");
        let id = name
            .trim()
            .to_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        if self.0.contains_key(&id) {
            return Err(invalid(format!("agent \"{id}\" already exists")));
        }
        let mut agent = Agent { entry: json!({ "id": id }), ..Agent::default() };
        agent.update(params);
        self.0.insert(id.clone(), agent);
        Ok(json!({ "ok": true, "agentId": id, "name": name }))
    }
}

impl Agent {
    fn update(&mut self, params: &Value) -> Value {
        let mut change = params.clone();
        change["agentId"] = Value::Null;
        if let Some(model) = params["model"].as_str() {
            change["model"] = json!({ "primary": model });
        }
        merge(&mut self.entry, &change);
        json!({ "ok": true, "agentId": self.entry["id"] })
    }

    fn describe(&self, name: &str) -> Value {
        match self.files.get(name) {
            Some(content) => json!({ "name": name, "missing": false, "size": content.len() }),
            None => json!({ "name": name, "missing": true }),
        }
    }

    fn read(&self, params: &Value) -> Reply {
        let name = text(params, "name");
        if !FILES.contains(&name) {
            return Err(invalid(format!("unsupported file \"{name}\"")));
        }
        let mut file = self.describe(name);
        if let Some(content) = self.files.get(name) {
            merge(&mut file, &json!({ "hash": digest(content), "content": content }));
        }
        Ok(json!({ "agentId": self.entry["id"], "file": file }))
    }

    fn write(&mut self, params: &Value) -> Reply {
        let (name, before) = (text(params, "name"), self.read(params)?);
        if params.get("expectedHash").is_some_and(|hash| *hash != before["file"]["hash"]) {
            return Err(invalid(format!("agent file \"{name}\" changed since it was read")));
        }
        self.files.insert(name.into(), text(params, "content").into());
        let mut after = self.read(params)?;
        after["ok"] = true.into();
        Ok(after)
    }
}
