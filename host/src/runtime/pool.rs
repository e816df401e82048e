//! Instances kept warm between calls. One is only ever reused for the caller that it served.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Component;
use super::instance::Instance;
use crate::contract::Effect;

/// Past either bound, the instance that has been idle longest goes.
const MAX_INSTANCES: usize = 128;
const MAX_BYTES: u64 = 256 << 20;

/// Memory never shrinks while an instance lives, so an idle one is let go.
const MAX_IDLE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Tools,
    /// Tools that may write to a directory. An instance keeps those rights for life.
    WritingTools,
    /// Tools that are only being tried, and must leave nothing in an instance that runs for real.
    DryRun,
    Policy,
}

impl Role {
    /// The role in which a component's tools and hooks run, when they have this effect.
    pub fn of_tools(component: &Component, effect: Effect) -> Self {
        let writes = effect != Effect::Read && component.grant.has_writable_dir();
        if writes { Self::WritingTools } else { Self::Tools }
    }
}

/// Whom an instance belongs to.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub component: &'a Arc<Component>,
    pub role: Role,
    pub caller: &'a Arc<str>,
}

struct Idle {
    component: Arc<Component>,
    role: Role,
    caller: Arc<str>,
    instance: Box<Instance>,
    bytes: u64,
    since: Instant,
}

/// Longest idle first.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Idle>>);

impl Pool {
    pub fn take(&self, owner: Owner) -> Option<Box<Instance>> {
        let mut all = self.0.lock();
        let owned = |idle: &Idle| {
            Arc::ptr_eq(&idle.component, owner.component)
                && idle.role == owner.role
                && idle.caller == *owner.caller
        };
        let at = all.iter().rposition(owned)?;
        Some(all.remove(at).instance)
    }

    pub fn put(&self, owner: Owner, instance: Box<Instance>) {
        if !instance.is_reusable {
            return;
        }
        let (component, caller, bytes) =
            (Arc::clone(owner.component), Arc::clone(owner.caller), instance.memory_used());
        let mut all = self.0.lock();
        all.push(Idle {
            component,
            role: owner.role,
            caller,
            instance,
            bytes,
            since: Instant::now(),
        });
        while all.len() > MAX_INSTANCES
            || all.iter().map(|idle| idle.bytes).sum::<u64>() > MAX_BYTES
        {
            all.remove(0);
        }
    }

    /// Says whether there were any.
    pub fn drop_long_idle(&self) -> bool {
        self.0.lock().extract_if(.., |idle| idle.since.elapsed() > MAX_IDLE).count() > 0
    }
}
