//! WASI, with no files, sockets, environment or input.

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView};

use super::Sandbox;
use super::console::Console;

/// Each open handle is memory of the host's, which the component's own limit does not count.
const MOST_HANDLES: usize = 4096;

/// Random bytes are made on the host's thread, where no epoch can interrupt.
const MOST_RANDOM_BYTES: u64 = 1 << 20;

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
}

impl Wasi {
    pub fn new(console: &Console) -> Self {
        let mut builder = WasiCtx::builder();
        builder.stdout(console.clone()).stderr(console.clone()).max_random_size(MOST_RANDOM_BYTES);
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_HANDLES);
        Self { context: builder.build(), table }
    }
}

impl Sandbox {
    pub fn wasi(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.table }
    }
}
