//! One component's share of the machine, so that a slow or spinning one leaves room for the others.
//!
//! A call begins on the thread that serves its event. If it outruns its first time slice, it takes its further slices
//! in a slow lane: off the serving threads, one at a time for each component, and never on every core at once.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;
use wasmtime::UpdateDeadline;

/// Instances at once of one component.
const MAX_INSTANCES: usize = 32;
/// After this many slices in one call, the component's next calls begin in the slow lane.
const HOGGING_SLICES: u32 = 4;

static LANE: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).max(1))));

thread_local! {
    /// Whether the guest that this thread has just run was stopped by the clock.
    static OUTRAN: Cell<bool> = const { Cell::new(false) };
}

/// What a store does at the end of a time slice.
pub(crate) fn end_slice() -> UpdateDeadline {
    OUTRAN.set(true);
    UpdateDeadline::Yield(1)
}

pub(crate) struct Share {
    pub instances: Semaphore,
    turn: Semaphore,
    hogs: AtomicBool,
}

impl Share {
    pub(crate) fn new() -> Self {
        Self { instances: Semaphore::new(MAX_INSTANCES), turn: Semaphore::new(1), hogs: AtomicBool::new(false) }
    }

    pub(crate) async fn run<T>(&self, call: impl Future<Output = T>) -> T {
        let (mut call, hogged, mut slices) = (pin!(call), self.hogs.load(Relaxed), 0);
        loop {
            let slow = hogged || slices > 0;
            let turn = if slow { Some((self.turn.acquire().await, LANE.acquire().await)) } else { None };
            let slice = poll_fn(|context| {
                let mut poll = || (call.as_mut().poll(context), OUTRAN.take());
                let aside = slow && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
                Poll::Ready(if aside { tokio::task::block_in_place(poll) } else { poll() })
            });
            let polled = slice.await;
            drop(turn);
            match polled {
                (Poll::Ready(value), _) => {
                    if hogged && slices == 0 {
                        self.hogs.store(false, Relaxed);
                    }
                    return value;
                }
                (Poll::Pending, true) => {
                    slices += 1;
                    self.hogs.fetch_or(slices >= HOGGING_SLICES, Relaxed);
                    tokio::task::yield_now().await;
                }
                (Poll::Pending, false) => until_woken().await,
            }
        }
    }
}

/// Waits for whatever the call itself waits for, which has this task's waker.
async fn until_woken() {
    let mut waited = false;
    poll_fn(|_| if std::mem::replace(&mut waited, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}
