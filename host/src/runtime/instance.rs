//! One running copy of a component, with its memory limit.

use std::sync::Arc;

use bytesize::ByteSize;
use wasmtime::component::InstancePre;
use wasmtime::{ResourceLimiter, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::{LoadError, Runtime};
use crate::capabilities::{Grant, Sandbox, WasiSubset};
use crate::config::Limits;
use crate::contract::{
    self, Caller, Effect, aliases, completion, component, credentials, labels, listener,
    memory_hooks, policy, prompts, resources, skills, subscriber, tools, turns,
};

/// Each memory reserves gigabytes of address space, however little it holds.
const MAX_MEMORIES: usize = 16;

/// A compiled component, linked, with its exports looked up.
pub struct Code {
    linked: InstancePre<Guest>,
    component: component::GuestIndices,
    pub tools: Option<tools::GuestIndices>,
    pub policy: Option<policy::GuestIndices>,
    pub memory_hooks: Option<memory_hooks::GuestIndices>,
    prompts: Option<prompts::GuestIndices>,
    resources: Option<resources::GuestIndices>,
    completion: Option<completion::GuestIndices>,
    skills: Option<skills::GuestIndices>,
    subscriber: Option<subscriber::GuestIndices>,
    aliases: Option<aliases::GuestIndices>,
    labels: Option<labels::GuestIndices>,
    credentials: Option<credentials::GuestIndices>,
    listener: Option<listener::GuestIndices>,
    turns: Option<turns::GuestIndices>,
}

impl Code {
    pub fn link(
        runtime: &Runtime,
        compiled: &wasmtime::component::Component,
    ) -> Result<Self, LoadError> {
        let kind = compiled.component_type();
        let exports = |role: &str| {
            kind.exports(&runtime.engine).any(|(name, _)| name.split('@').next() == Some(role))
        };
        let interfaces = kind.exports(&runtime.engine).chain(kind.imports(&runtime.engine));
        let ours = interfaces.filter_map(|(name, _)| name.strip_prefix("creel:plugin/"));
        let mut versions = ours.filter_map(|name| Some(name.split_once('@')?.1));
        if let Some(found) = versions.find(|version| !contract::accepts(version)) {
            return Err(LoadError::OtherContract {
                found: found.into(),
                known: contract::version(),
            });
        }
        let link = || {
            let with = |subset| runtime.linker(subset).instantiate_pre(compiled);
            let linked = with(WasiSubset::Basic).or_else(|_| with(WasiSubset::Whole))?;
            macro_rules! role {
                ($role:ident, $name:literal) => {
                    exports(concat!("creel:plugin/", $name))
                        .then(|| $role::GuestIndices::new(&linked))
                        .transpose()?
                };
            }
            Ok(Self {
                component: component::GuestIndices::new(&linked)?,
                tools: role!(tools, "tools"),
                policy: role!(policy, "policy"),
                memory_hooks: role!(memory_hooks, "memory-hooks"),
                prompts: role!(prompts, "prompts"),
                resources: role!(resources, "resources"),
                completion: role!(completion, "completion"),
                skills: role!(skills, "skills"),
                subscriber: role!(subscriber, "subscriber"),
                aliases: role!(aliases, "aliases"),
                labels: role!(labels, "labels"),
                credentials: role!(credentials, "credentials"),
                listener: role!(listener, "listener"),
                turns: role!(turns, "turns"),
                linked,
            })
        };
        link().map_err(|error| mismatch(&error))
    }
}

fn mismatch(error: &wasmtime::Error) -> LoadError {
    LoadError::Mismatch(format!("{error:#}"))
}

/// The data of an instance's store.
pub struct Guest {
    pub sandbox: Sandbox,
    memory: MemoryMeter,
}

impl AsMut<Sandbox> for Guest {
    fn as_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.sandbox.wasi()
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.memory.on_host = self.sandbox.size_of_unsent_requests();
        self.sandbox.http()
    }
}

pub struct Instance {
    pub store: Store<Guest>,
    pub component: component::Guest,
    pub tools: Option<tools::Guest>,
    pub policy: Option<policy::Guest>,
    pub memory_hooks: Option<memory_hooks::Guest>,
    pub prompts: Option<prompts::Guest>,
    pub resources: Option<resources::Guest>,
    pub completion: Option<completion::Guest>,
    pub skills: Option<skills::Guest>,
    pub subscriber: Option<subscriber::Guest>,
    pub aliases: Option<aliases::Guest>,
    pub labels: Option<labels::Guest>,
    pub credentials: Option<credentials::Guest>,
    pub listener: Option<listener::Guest>,
    pub turns: Option<turns::Guest>,
    /// A policy that loaded before every pack had is not kept, as it does not know their tools.
    pub is_reusable: bool,
}

impl Instance {
    /// Runs the component's start-up code, so meter it.
    pub async fn new(
        runtime: &Runtime,
        code: &Code,
        limits: &Limits,
        grant: Arc<Grant>,
        caller: Caller,
        effect: Effect,
    ) -> wasmtime::Result<Self> {
        let sandbox = Sandbox::new(Arc::clone(&runtime.services), grant, caller, effect)
            .map_err(|mistake| super::Fault::Load(Box::new(LoadError::Grant(mistake))))?;
        let memory = MemoryMeter { limit: limits.memory, used: 0, on_host: 0 };
        let mut store = Store::new(&runtime.engine, Guest { sandbox, memory });
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(limits.output.0.try_into().unwrap_or(usize::MAX));
        store.set_epoch_deadline(1);
        // Tokio's own yield, which lets sockets and timers be polled before the component resumes.
        store.epoch_deadline_callback(|store| {
            store.data().memory.check()?;
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });

        let instance = code.linked.instantiate_async(&mut store).await?;
        // The exports' types are first checked here.
        Self::with_exports(code, store, &instance)
            .map_err(|error| super::Fault::Load(Box::new(mismatch(&error))).into())
    }

    fn with_exports(
        code: &Code,
        mut store: Store<Guest>,
        instance: &wasmtime::component::Instance,
    ) -> wasmtime::Result<Self> {
        macro_rules! with_roles {
            ($($role:ident),*) => {
                Self {
                    component: code.component.load(&mut store, instance)?,
                    $($role: code.$role.as_ref().map(|it| it.load(&mut store, instance)).transpose()?,)*
                    store,
                    is_reusable: true,
                }
            };
        }
        Ok(with_roles!(
            tools,
            policy,
            memory_hooks,
            prompts,
            resources,
            completion,
            skills,
            subscriber,
            aliases,
            labels,
            credentials,
            listener,
            turns
        ))
    }

    pub fn memory_used(&self) -> u64 {
        let MemoryMeter { used, on_host, .. } = self.store.data().memory;
        used + on_host
    }
}

/// Caps the sum of an instance's memories and tables, and of what the host holds for it.
struct MemoryMeter {
    limit: ByteSize,
    used: u64,
    on_host: u64,
}

impl MemoryMeter {
    /// Going over traps, so that the caller hears of the limit and not of a failed allocation.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        self.check().map(|()| true)
    }

    fn check(&self) -> wasmtime::Result<()> {
        let fits = self.used.saturating_add(self.on_host) <= self.limit.0;
        if fits { Ok(()) } else { Err(super::Fault::Memory(self.limit).into()) }
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
