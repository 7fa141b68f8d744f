//! What the log needs between events: the sync to disk, the checkpoint file, the inbox, and prompts that have expired.

use std::sync::Arc;
use std::time::Duration;

use barbless_store::{KeyPlace, Store};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::Gateway;

/// How long commits gather before they are synced together.
const SYNC_AFTER: Duration = Duration::from_millis(400);
const RETRY_AFTER: Duration = Duration::from_secs(3);
const IDLE_ROUND: Duration = Duration::from_secs(60);

impl Gateway {
    /// Runs for as long as the daemon does.
    pub(crate) async fn keep_up(self: Arc<Self>) {
        let home = self.capture.home.clone();
        spawn_blocking(move || {
            let store = Store::open(home.path())?;
            match store.key_place()? {
                KeyPlace::FileForNow => store.move_key(KeyPlace::KeyStore),
                // Asks the key store before the first turn needs it to have answered.
                _ => store.custody().map(drop),
            }
        });
        let mut reported = None;
        loop {
            let problem = self.tend().await.err();
            if let Some(problem) = problem.as_ref().filter(|_| problem != reported) {
                crate::log(format_args!("the log of receipts is behind: {problem}"));
            }
            let _ = timeout(if problem.is_some() { RETRY_AFTER } else { IDLE_ROUND }, self.capture.written.notified())
                .await;
            reported = problem;
            sleep(SYNC_AFTER).await;
        }
    }

    /// Brings the store and the checkpoint file up to date, and onto the disk.
    pub(crate) async fn tend(&self) -> Result<(), String> {
        let entered = self.enter_queued().await;
        let (home, ttl) = (self.capture.home.clone(), self.capture.current().settings.pending_ttl());
        let tended = spawn_blocking(move || {
            let store = Store::open(home.path())?;
            let settled = store.settle(ttl);
            store.anchor().and(settled)
        });
        tended.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        entered.map(drop)
    }
}
