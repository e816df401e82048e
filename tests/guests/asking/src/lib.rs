//! Describes itself as the JSON in `SCRIPT` says. A test overwrites that in the built file, and so
//! has any pack that it likes without a build.
#![cfg(target_family = "wasm")]

use creel_sdk::bindings::component::exports::creel::plugin::component;
use creel_sdk::bindings::credentials::exports::creel::plugin::credentials;
use creel_sdk::bindings::tools::exports::creel::plugin::tools;
use creel_sdk::{
    Capability, ConfigError, Credential, Effect, IntoOutput, Output, Result, Store, Tool,
};
use serde_json::{Value, json};

static SCRIPT: [u8; 2048] = [b'~'; 2048];

fn script() -> Value {
    serde_json::from_slice(std::hint::black_box(&SCRIPT)).unwrap()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Reads a request such as `http https://a.test`.
fn capability(request: &Value) -> Capability {
    let request = text(request);
    let (kind, name) = request.split_once(' ').unwrap();
    let store = |writable| Store { name: name.into(), writable };
    match kind {
        "gateway" => Capability::Gateway(name.into()),
        "http" => Capability::Http(name.into()),
        "env" => Capability::Env(name.into()),
        "dir" => Capability::Dir(store(false)),
        "writable-dir" => Capability::Dir(store(true)),
        _ => Capability::Sql(store(true)),
    }
}

struct Asking;

impl component::Guest for Asking {
    fn describe() -> component::Description {
        let script = script();
        let capabilities =
            script["asks"].as_array().into_iter().flatten().map(capability).collect();
        component::Description {
            name: text(&script["name"]),
            version: text(&script["version"]),
            capabilities,
        }
    }

    fn configure(config: String) -> Result<(), ConfigError> {
        match script()["needs"].as_str() {
            Some(key) if !config.contains(key) => Err(ConfigError::new(key, "it is missing")),
            _ => Ok(()),
        }
    }
}

impl credentials::Guest for Asking {
    fn list_credentials() -> Vec<Credential> {
        let optional = |value: &Value| value.as_str().map(String::from);
        let credential = |key: &Value| Credential {
            header: optional(&key["header"]),
            query: optional(&key["query"]),
            ..Credential::bearer(text(&key["origin"]), "Your key")
        };
        script()["keys"].as_array().into_iter().flatten().map(credential).collect()
    }
}

impl tools::Guest for Asking {
    fn list_tools() -> Vec<tools::Tool> {
        let script = script();
        let name = script["tool"].as_str().unwrap_or("version");
        let (about, schema) = (text(&script["about"]), || json!({ "type": "object" }));
        vec![Tool::untyped(Effect::Read, name, about, schema, |_| Ok(String::new())).declaration()]
    }

    fn call_tool(_: String, arguments: String) -> Result<Output> {
        if let Some(url) = creel_sdk::parse_arguments::<Value>(&arguments)?["get"].as_str() {
            return creel_sdk::http::Request::get(url).send()?.text().into_output();
        }
        text(&script()["version"]).into_output()
    }
}

creel_sdk::bindings::component::export_component!(Asking with_types_in creel_sdk::bindings::component);
creel_sdk::bindings::tools::export_tools!(Asking with_types_in creel_sdk::bindings::tools);
creel_sdk::bindings::credentials::export_credentials!(Asking with_types_in creel_sdk::bindings::credentials);
