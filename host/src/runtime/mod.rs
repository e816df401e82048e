//! Loads components and runs them within their limits.

mod cache;
mod catalog;
mod check;
mod clock;
mod component;
pub mod development;
mod fault;
mod finder;
mod instance;
mod loader;
mod names;
mod offers;
pub mod outline;
mod pool;
mod roles;
mod schema;
mod server;
pub mod signature;
mod skills;
mod snapshot;
mod source;
mod template;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use cache::Cache;
pub use cache::copy_cached_code;
pub use catalog::{Catalog, Tool};
pub use check::Profiles;
use clock::Clock;
pub use component::{Component, Declared, Manifest};
pub use fault::{Fault, LoadError};
use instance::Guest;
pub use loader::{Loader, locate};
pub use names::AgentTool;
pub use offers::{Offer, Speakers};
pub use roles::{Hook, PolicyCaller};
pub use schema::{form_validator, prepare_validation};
pub use skills::{SKILL_FILE, fingerprint_all};
pub use snapshot::Snapshot;
pub use source::{MAX_FILE_SIZE, Source, watched_files};
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::capabilities::{self, Services, WasiSubset};

/// What lives as long as the process.
pub struct Runtime {
    engine: Engine,
    /// One for each `WasiSubset`.
    linkers: [OnceLock<Linker<Guest>>; 2],
    cache: Cache,
    clock: Clock,
    services: Arc<Services>,
}

impl Runtime {
    fn new(cache: &Path, services: Arc<Services>) -> Self {
        let mut config = wasmtime::Config::new();
        config.epoch_interruption(true).native_unwind_info(cfg!(windows));
        let engine =
            Engine::new(&config).expect("these settings suit every platform that Cranelift does");
        Self {
            cache: Cache::open(cache, &engine),
            clock: Clock::start(&engine),
            linkers: Default::default(),
            engine,
            services,
        }
    }

    fn linker(&self, subset: WasiSubset) -> &Linker<Guest> {
        self.linkers[subset as usize].get_or_init(|| {
            let mut linker = Linker::new(&self.engine);
            capabilities::link(&mut linker, subset).expect("no interface is linked twice");
            linker
        })
    }
}
