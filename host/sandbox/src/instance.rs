//! All that the host holds for one instance.

use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime::{StoreLimits, StoreLimitsBuilder};
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::capability::files::Files;
use crate::capability::network::Network;
use crate::capability::{Access, NoServices, environment, output, process, state};
use crate::transcript::Transcript;
use crate::{Call, bindings};

pub(crate) const MAX_MEMORY_BYTES: usize = 256 << 20;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 50_000;
/// Streams, requests and the like, each of which takes memory of the host's.
const MAX_HANDLES: usize = 512;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(crate) struct State {
    pub limits: StoreLimits,
    pub access: Access,
    pub origin: process::Origin,
    pub output: output::Use,
    pub files: Files,
    pub values: Option<state::Values>,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    pub network: Network,
    table: ResourceTable,
}

impl State {
    /// An instance with nothing granted.
    pub(crate) fn bare() -> Self {
        let access =
            Access { grant: Arc::default(), services: Arc::new(NoServices), transcript: Transcript::default() };
        Self::new(WasiCtxBuilder::new(), access, process::Origin::default())
    }

    /// The instance for a call.
    pub(crate) fn granted(call: &Call) -> Self {
        let transcript = Transcript::default();
        let mut wasi = WasiCtxBuilder::new();
        wasi.stdout(transcript.clone()).stderr(transcript.clone());
        environment::pass_on(&mut wasi, &call.grant);
        let access = Access { grant: call.grant.clone(), services: call.services.clone(), transcript };
        let output = output::Use { source: call.output.clone(), intercepts: false };
        let (files, values) = (Files::new(call), call.private.values.clone());
        Self { files, values, output, ..Self::new(wasi, access, process::Origin::of(call.event)) }
    }

    fn new(mut wasi: WasiCtxBuilder, access: Access, origin: process::Origin) -> Self {
        // Handing each file operation to another thread would cost more than the whole call.
        wasi.allow_blocking_current_thread(true).max_random_size(MAX_RANDOM_BYTES);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Self {
            files: Files::default(),
            values: None,
            limits: StoreLimitsBuilder::new()
                .memories(1)
                .memory_size(MAX_MEMORY_BYTES)
                .table_elements(MAX_TABLE_ELEMENTS)
                .trap_on_grow_failure(true)
                .build(),
            network: Network::new(access.clone()),
            access,
            origin,
            output: output::Use::default(),
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            table,
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.network }
    }
}

impl bindings::types::Host for State {}

impl bindings::shell::Host for State {}
