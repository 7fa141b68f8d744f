//! Work that no agent waits for, bounded so that a hanging webhook cannot pile it up without end.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::session::Session;
use crate::Pipeline;

const MAX_JOBS: u32 = 1024;

pub(crate) struct Background(Arc<Semaphore>);

impl Default for Background {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_JOBS as usize)))
    }
}

impl Background {
    pub(crate) fn spawn(&self, session: &Arc<Session>, job: impl Future<Output = ()> + Send + 'static) {
        let Ok(room) = self.0.clone().try_acquire_owned() else {
            return session
                .report(format!("A hook was skipped, since {MAX_JOBS} are still running in the background."));
        };
        let session = session.clone();
        session.busy.send_modify(|jobs| *jobs += 1);
        tokio::spawn(async move {
            job.await;
            session.busy.send_modify(|jobs| *jobs -= 1);
            drop(room);
        });
    }
}

impl Pipeline {
    /// Waits, at most for `limit`, until no hook runs in the background.
    pub async fn finish_background(&self, limit: Duration) {
        let _ = tokio::time::timeout(limit, self.background.0.acquire_many(MAX_JOBS)).await;
    }
}
