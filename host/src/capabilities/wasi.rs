//! WASI, with the directories and variables that were granted, and no sockets or input.

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView};

use super::console::Console;
use super::{Grant, Sandbox};
use crate::contract::{ConfigError, Effect};

/// Each open handle is memory of the host's, which the component's own limit does not count.
const MAX_HANDLES: usize = 4096;

/// Random bytes are made on the host's thread, where no epoch can interrupt.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Wasi {
    context: WasiCtx,
    pub table: ResourceTable,
}

impl Wasi {
    pub fn new(console: &Console, grant: &Grant, effect: Effect) -> Result<Self, ConfigError> {
        let mut builder = WasiCtx::builder();
        builder.stdout(console.clone()).stderr(console.clone()).max_random_size(MAX_RANDOM_BYTES);
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        grant.env.open(&mut builder);
        grant.dirs.open(&mut builder, effect)?;
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Ok(Self { context: builder.build(), table })
    }
}

impl Sandbox {
    pub fn wasi(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.table }
    }
}
