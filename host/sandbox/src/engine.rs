//! The wasmtime engine, and the limits that hold for every call.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::sync::Semaphore;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store, Trap};

use crate::bindings::Action;
use crate::cache::Cache;
use crate::instance::{MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS, State};
use crate::share::{self, Share};
use crate::spare::{Chore, MAX_IDLE};

/// Instances at once, of all components together.
const MAX_INSTANCES: u32 = 256;
/// How often running code lets other work go first, and so can be timed out.
const TICK: Duration = Duration::from_millis(5);
/// Ticks without a call after which the ticker sleeps. Waking it for each call would slow each call.
const IDLE_TICKS: u32 = 100;

pub(crate) struct Runtime {
    pub engine: Engine,
    pub linker: Linker<State>,
    pub cache: Cache,
    /// Room for instances that are set aside or ready.
    pub idle: Arc<Semaphore>,
    pub chores: parking_lot::Mutex<Vec<Chore>>,
    instances: Semaphore,
    ticker: Ticker,
}

impl Runtime {
    pub(crate) fn new(cache: PathBuf) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).wasm_backtrace_max_frames(None).generate_address_map(false);
        // The pool reserves a terabyte of address space, which a `ulimit -v` or a small kernel does not have.
        let engine = Engine::new(config.clone().allocation_strategy(pool())).or_else(|_| Engine::new(&config))?;

        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        crate::capability::files::add_to_linker(&mut linker)?;
        Action::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        Ok(Self {
            linker,
            cache: Cache::new(cache, &engine),
            idle: Arc::new(Semaphore::new(MAX_IDLE as usize)),
            chores: Default::default(),
            instances: Semaphore::new((MAX_INSTANCES - MAX_IDLE) as usize),
            ticker: Ticker::start(&engine)?,
            engine,
        })
    }

    pub(crate) fn store(&self, state: State) -> Store<State> {
        let mut store = Store::new(&self.engine, state);
        store.limiter(|state| &mut state.limits);
        Self::begin_slice(&mut store);
        store.epoch_deadline_callback(|_| Ok(share::end_slice()));
        store
    }

    pub(crate) fn begin_slice(store: &mut Store<State>) {
        store.set_epoch_deadline(2);
    }

    /// Runs `call` once there is room for its instance, and gives up on it after `timeout`.
    pub(crate) async fn limit<T>(
        &self,
        share: &Share,
        timeout: Duration,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> Result<T, String> {
        let limited = async {
            let _room = (share.instances.acquire().await, self.instances.acquire().await);
            let _ticking = self.ticker.keep_awake();
            share.run(call).await
        };
        match tokio::time::timeout(timeout, limited).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(match error.downcast_ref::<Trap>() {
                Some(Trap::StackOverflow) => "it overflowed its stack".to_owned(),
                Some(trap) => format!("it crashed ({trap})"),
                None if error.root_cause().to_string().contains("growing memory") => {
                    format!("it needed more than {} MiB of memory", MAX_MEMORY_BYTES >> 20)
                }
                None => error.root_cause().to_string(),
            }),
            Err(_) => Err(format!("it took longer than {} s", timeout.as_secs_f64())),
        }
    }
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(MAX_INSTANCES)
        .total_core_instances(MAX_INSTANCES * 64)
        .total_memories(MAX_INSTANCES)
        .total_stacks(MAX_INSTANCES)
        .total_tables(MAX_INSTANCES * 4)
        .max_memories_per_component(1)
        .max_tables_per_component(4)
        .max_core_instances_per_component(64)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_memory_size(MAX_MEMORY_BYTES)
        // Resetting the pages that a call touched costs less than faulting them in again.
        .linear_memory_keep_resident(512 << 10)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// Advances the engine's epoch while calls run, and sleeps when none has for a while.
struct Ticker {
    shared: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    recent: AtomicBool,
}

struct Awake<'a>(&'a Activity);

impl Ticker {
    fn start(engine: &Engine) -> std::io::Result<Self> {
        let shared = Arc::new(Activity::default());
        let (activity, engine) = (shared.clone(), engine.weak());
        let thread = thread::Builder::new().name("epoch".into()).spawn(move || {
            let mut idle = IDLE_TICKS;
            while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                let active = activity.recent.swap(false, SeqCst) || activity.running.load(SeqCst) > 0;
                idle = if active { 0 } else { idle + 1 };
                if idle > IDLE_TICKS { thread::park() } else { thread::sleep(TICK) }
            }
        })?;
        Ok(Self { shared, thread: thread.thread().clone() })
    }

    fn keep_awake(&self) -> Awake<'_> {
        self.shared.running.fetch_add(1, SeqCst);
        self.shared.recent.store(true, SeqCst);
        // Makes a system call only if the thread is parked.
        self.thread.unpark();
        Awake(&self.shared)
    }
}

impl Drop for Awake<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}
