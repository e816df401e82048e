//! An agent's memory: five tools, the hooks around its turns, and the operator's tools.

mod backend;
mod caller;
mod citation;
mod config;
mod embedded;
mod entry;
mod forgetting;
mod hooks;
mod moment;
mod operator;
mod recall;
mod relevance;
mod remote;
mod request;
mod scope;
mod tools;

use std::rc::Rc;

use creel_sdk::{Capability, Component, ConfigError, Pack, Store, Tool};

use crate::backend::Backend;
use crate::caller::Caller;
use crate::config::Config;
use crate::embedded::Embedded;
use crate::remote::Remote;

struct Memory {
    config: Config,
    backend: Box<dyn Backend>,
}

impl Memory {
    fn caller(&self) -> Caller {
        Caller::current(&self.config)
    }
}

/// Each tool holds on to the memory too.
struct MemoryPack(Rc<Memory>);

impl Component for MemoryPack {
    type Config = Config;

    fn new(mut config: Config) -> Result<Self, ConfigError> {
        config.check()?;
        let backend: Box<dyn Backend> = match &config.endpoint {
            Some(endpoint) => {
                Box::new(Remote::new(endpoint, config.timeout_ms, config.scope_ids.clone()))
            }
            None => Box::new(Embedded::new(config.embeddings.take(), config.history)),
        };
        Ok(Self(Rc::new(Memory { config, backend })))
    }

    fn capabilities() -> Vec<Capability> {
        let database = Store::writable(embedded::DATABASE.0);
        vec![Capability::Sql(database), Capability::Http("*".into())]
    }
}

impl Pack for MemoryPack {
    fn tools(&self) -> Vec<Tool> {
        let tools = tools::all(&self.0).into_iter().map(Tool::private);
        let for_operator = operator::all(&self.0).into_iter().map(Tool::operator_only);
        tools.chain(for_operator).map(Tool::scope_free).collect()
    }
}

/// A tool's function, with the memory as its first argument.
fn bound<A, R>(memory: &Rc<Memory>, run: fn(&Memory, A) -> R) -> impl Fn(A) -> R + use<A, R> {
    let memory = Rc::clone(memory);
    move |arguments| run(&memory, arguments)
}

creel_sdk::export!(MemoryPack: tools, memory_hooks);
