//! The `creel` table of a package.json or a pyproject.toml, as the SDKs' build scripts get it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Kind;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub role: Option<Kind>,
    /// The file that the program starts in.
    main: Option<String>,
    #[serde(default)]
    http: Vec<String>,
    #[serde(default)]
    gateway: Vec<String>,
    #[serde(default)]
    env: Vec<String>,
    #[serde(default)]
    dirs: BTreeMap<String, Access>,
    #[serde(default)]
    sql: BTreeMap<String, Access>,
    /// By the variable in which the program looks for each.
    #[serde(default)]
    credentials: BTreeMap<String, Credential>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Access {
    Read,
    Write,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Credential {
    origin: String,
    description: Option<String>,
    header: Option<String>,
    prefix: Option<String>,
    query: Option<String>,
}

impl Table {
    pub fn for_script(self, name: &str, version: &str) -> Value {
        let mut origins = self.http;
        for Credential { origin, .. } in self.credentials.values() {
            if !origins.contains(origin) {
                origins.push(origin.clone());
            }
        }
        let mut capabilities = Vec::new();
        for (tag, names) in [("http", origins), ("gateway", self.gateway), ("env", self.env)] {
            capabilities.extend(names.iter().map(|name| json!({ "tag": tag, "val": name })));
        }
        for (tag, stores) in [("dir", self.dirs), ("sql", self.sql)] {
            capabilities.extend(stores.into_iter().map(|(name, access)| {
                json!({ "tag": tag, "val": { "name": name, "writable": access == Access::Write } })
            }));
        }
        let mut credentials = self.credentials;
        for (variable, credential) in &mut credentials {
            credential.description.get_or_insert_with(|| format!("The value of {variable}"));
        }
        json!({
            "name": name,
            "version": version,
            "role": self.role.unwrap_or(Kind::Pack).name(),
            "main": self.main,
            "capabilities": capabilities,
            "credentials": credentials,
        })
    }
}
