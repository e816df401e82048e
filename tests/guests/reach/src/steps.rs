//! Uses of the capabilities. The raw ones go straight to WASI, past the SDK's checks.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_sdk::dirs::Dir;
use creel_sdk::elicitation::{self, Question};
use creel_sdk::sql::{self, Database};
use creel_sdk::{Failure, Result, cache, gateway, http};
use serde_json::{Value, json};
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasip2::http::types::{Fields, Method, OutgoingRequest, Scheme};
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, tcp_create_socket};

#[derive(serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Gives the response backwards, so that no later mask can hide what the guest saw.
    Http {
        method: String,
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        #[serde(default)]
        body: String,
        timeout_ms: Option<u64>,
    },
    RawHttp(String, u16),
    Socket(u16),
    Read(String, String),
    Append(String, String, String),
    List(String),
    RawDirs,
    RawCreate(String),
    RawLink(String),
    Env(String),
    RawEnv,
    Query(String, String, Vec<Value>),
    Execute(String, String, Vec<Value>),
    ExecuteMany(String, String, Vec<Vec<Value>>),
    Transaction(String, Vec<Step>),
    /// One question for each key, all at once, with this message.
    Ask(Vec<String>, String),
    /// Asks in words that are read from a file.
    AskAbout(String, String),
    Gateway(String),
    /// Keeps so many letters under a key, for so many milliseconds.
    Keep(String, usize, u64),
    /// How many letters are kept under a key.
    Kept(String),
    Attachment,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Form {
    word: String,
}

pub fn take_all(steps: &[Step]) -> Result<Value> {
    steps.iter().map(Step::take).collect()
}

fn raw(outcome: Result<(), impl std::fmt::Debug>) -> Value {
    format!("{outcome:?}").into()
}

fn params(values: &[Value]) -> Vec<sql::Value> {
    let convert = |value: &Value| match value {
        Value::String(text) => text.clone().into(),
        Value::Array(_) => vec![0, 255].into(),
        Value::Bool(truth) => (*truth).into(),
        other if other.is_f64() => other.as_f64().into(),
        other => other.as_i64().into(),
    };
    values.iter().map(convert).collect()
}

fn ask(keys: &[String], message: &str) -> Result<Value> {
    let questions: Vec<_> = keys.iter().map(|key| Question::new::<Form>(key, message)).collect();
    let answers = elicitation::ask_all(&questions)?;
    answers.iter().map(|answer| Ok(json!(answer.read::<Form>()?.map(|form| form.word)))).collect()
}

impl Step {
    fn take(&self) -> Result<Value> {
        Ok(match self {
            Self::Http { method, url, headers, body, timeout_ms } => {
                let mut request = http::Request::new(method, url).body(&**body);
                for (name, value) in headers {
                    request = request.header(name, value);
                }
                if let Some(ms) = timeout_ms {
                    request = request.timeout(Duration::from_millis(*ms));
                }
                let response = request.send()?;
                let seen = format!("{:?} {}", response.headers, response.text());
                json!([response.status, seen.chars().rev().collect::<String>()])
            }
            Self::RawHttp(method, port) => {
                let request = OutgoingRequest::new(Fields::new());
                request.set_method(&Method::Other(method.clone())).unwrap();
                request.set_scheme(Some(&Scheme::Http)).unwrap();
                request.set_authority(Some(&format!("127.0.0.1:{port}"))).unwrap();
                request.set_path_with_query(Some("/")).unwrap();
                let pending = wasip2::http::outgoing_handler::handle(request, None).unwrap();
                pending.subscribe().block();
                raw(pending.get().unwrap().unwrap().map(drop))
            }
            Self::Socket(port) => {
                let address = Ipv4SocketAddress { port: *port, address: (127, 0, 0, 1) };
                raw(tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).and_then(
                    |socket| {
                        let network = instance_network::instance_network();
                        socket.start_connect(&network, IpSocketAddress::Ipv4(address))?;
                        socket.subscribe().block();
                        socket.finish_connect().map(drop)
                    },
                ))
            }
            Self::Read(dir, path) => Dir(dir).read_to_string(path)?.into(),
            Self::Append(dir, path, text) => json!(Dir(dir).append(path, text)?),
            Self::List(dir) => Dir(dir).list(".")?.into_iter().map(|entry| entry.name).collect(),
            Self::RawDirs => get_directories().into_iter().map(|(_, path)| path).collect(),
            Self::RawCreate(path) => {
                let create = |(dir, _): &(wasip2::filesystem::types::Descriptor, String)| {
                    let (how, rights) = (OpenFlags::CREATE, DescriptorFlags::WRITE);
                    raw(dir.open_at(PathFlags::empty(), path, how, rights).map(drop))
                };
                get_directories().iter().map(create).collect()
            }
            Self::RawLink(to) => {
                get_directories().iter().map(|(dir, _)| raw(dir.symlink_at(to, "link"))).collect()
            }
            Self::Env(name) => creel_sdk::env::var(name)?.into(),
            Self::RawEnv => json!(wasip2::cli::environment::get_environment()),
            Self::Query(name, sql, values) => {
                Database(name).query::<Value>(sql, &params(values))?.into()
            }
            Self::Execute(name, sql, values) => {
                Database(name).execute(sql, &params(values))?.changed.into()
            }
            Self::ExecuteMany(name, sql, rows) => {
                let rows: Vec<_> = rows.iter().map(|values| params(values)).collect();
                Database(name).execute_many(sql, &rows)?.into()
            }
            Self::Transaction(name, steps) => Database(name).transaction(|_| take_all(steps))?,
            Self::Ask(keys, message) => ask(keys, message)?,
            Self::AskAbout(dir, path) => ask(&["about".into()], &Dir(dir).read_to_string(path)?)?,
            Self::Keep(key, letters, ms) => {
                cache::set(key, &"x".repeat(*letters), Duration::from_millis(*ms));
                Value::Null
            }
            Self::Kept(key) => cache::get::<String>(key).map(|it| it.len()).into(),
            Self::Attachment => creel_sdk::bindings::creel::plugin::attachment::read().into(),
            Self::Gateway(method) => {
                gateway::request(None, method, "{}", 0).map_err(Failure::from)?.into()
            }
        })
    }
}
