//! All that the daemon does between events: the sync to disk, the checkpoint file, retries, and removing what is old.
//!
//! It is one plain thread, so that an idle daemon is woken once a minute and no more. The runtime's timers and its
//! blocking pool would each add wake-ups of their own.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use barbless_store::{KeyPlace, Store};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::Gateway;

/// How long commits gather before they are synced together.
const SYNC_AFTER: Duration = Duration::from_millis(400);
const MINUTE: Duration = Duration::from_secs(60);
/// How soon and how often a failure is tried again, before that is left to each minute.
const RETRY_AFTER: Duration = Duration::from_secs(3);
const QUICK_RETRIES: u32 = 20;

/// Starts the thread, which `written` wakes. The result resolves when the home is no longer this daemon's.
pub(crate) fn start(gateway: &Arc<Gateway>, written: Receiver<()>) -> io::Result<oneshot::Receiver<()>> {
    let (home, gateway) = (gateway.home.clone(), Arc::downgrade(gateway));
    tokio::task::spawn_blocking(move || {
        let store = Store::open(home.path())?;
        match store.key_place()? {
            KeyPlace::FileForNow => store.move_key(KeyPlace::KeyStore),
            // Asks the key store before the first turn needs it to have answered.
            _ => store.custody().map(drop),
        }
    });
    let (runtime, (ended, orphaned)) = (Handle::current(), oneshot::channel());
    thread::Builder::new().name("upkeep".into()).spawn(move || {
        keep_up(&gateway, &runtime, &written);
        ended.send(())
    })?;
    Ok(orphaned)
}

/// It holds the gateway only while it works, so that a daemon which stops closes its store.
fn keep_up(gateway: &Weak<Gateway>, runtime: &Handle, written: &Receiver<()>) {
    let (mut minutes, mut next_minute) = (0u64, Instant::now());
    let (mut unsynced, mut reported, mut failures) = (true, None, 0);
    while let Some(gateway) = gateway.upgrade().filter(|gateway| !gateway.home.has_lost_claim()) {
        if Instant::now() >= next_minute {
            // Events that the store did not take are tried again.
            runtime.block_on(gateway.flush());
            if minutes.is_multiple_of(10) {
                barbless_output::Kept::sweep();
            }
            if minutes.is_multiple_of(60) {
                runtime.block_on(gateway.prune());
            }
            (minutes, next_minute) = (minutes + 1, Instant::now() + MINUTE);
        }
        let problem = gateway.tend(runtime, unsynced).err();
        if let Some(problem) = problem.as_ref().filter(|_| problem != reported) {
            crate::log(format_args!("the log of receipts is behind: {problem}"));
        }
        (failures, reported) = (if problem.is_some() { failures + 1 } else { 0 }, problem);
        drop(gateway);
        let rest = next_minute.saturating_duration_since(Instant::now());
        let woken = written.recv_timeout(if (1..QUICK_RETRIES).contains(&failures) { RETRY_AFTER } else { rest });
        if woken.is_ok() {
            thread::sleep(SYNC_AFTER);
        }
        unsynced = woken.is_ok() || reported.is_some();
    }
}

impl Gateway {
    /// Brings the store and the checkpoint file up to date, and onto the disk. Blocks.
    pub(crate) fn tend(&self, runtime: &Handle, unsynced: bool) -> Result<(), String> {
        let entered = runtime.block_on(self.enter_queued());
        let tended = Store::open(self.home.path()).and_then(|store| {
            let settled = store.settle(self.capture.current().settings.pending_ttl());
            if unsynced || !matches!(settled, Ok(false)) {
                store.anchor()?;
            }
            settled
        });
        tended.map_err(|error| error.to_string())?;
        entered.map(drop)
    }
}
