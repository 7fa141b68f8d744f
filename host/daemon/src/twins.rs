//! An agent that is mounted in two settings files sends each event twice. It counts once.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use barbless_agents::Reply;
use barbless_channel::{Answer, Envelope};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// How many events are remembered, and for how long. An agent starts all hooks of an event together.
const MAX_EVENTS: usize = 64;
const MAX_AGE: Duration = Duration::from_secs(60);

struct Seen {
    digest: u64,
    /// The mounts that it came through. From one of them again, it is a new event.
    mounts: Vec<u64>,
    time: Instant,
    /// What its twins are told.
    echo: Arc<OnceCell<Answer<Reply>>>,
}

#[derive(Default)]
pub(crate) struct Twins(Mutex<VecDeque<Seen>>);

impl Twins {
    /// Serves an event, unless another mount has brought it. Then only a refusal or a question is repeated, since
    /// the agent would add up any context twice.
    pub(crate) async fn once(
        &self,
        envelope: &Envelope,
        payload: &str,
        serve: impl Future<Output = Answer<Reply>>,
    ) -> Answer<Reply> {
        let (echo, mut own) = (self.enter(envelope, payload), None);
        let echo = echo.get_or_init(async || match own.insert(serve.await) {
            Answer::Done(reply) if reply.refusal.is_none() => Answer::Done(Reply::default()),
            answer => answer.clone(),
        });
        let echo = echo.await;
        own.unwrap_or_else(|| echo.clone())
    }

    fn enter(&self, envelope: &Envelope, payload: &str) -> Arc<OnceCell<Answer<Reply>>> {
        let mut hasher = DefaultHasher::new();
        (&envelope.agent, &envelope.event, payload).hash(&mut hasher);
        let (digest, mount, mut recent) = (hasher.finish(), envelope.mount, self.0.lock());
        let is_twin =
            |seen: &&mut Seen| seen.digest == digest && !seen.mounts.contains(&mount) && seen.time.elapsed() < MAX_AGE;
        if let Some(seen) = recent.iter_mut().find(is_twin) {
            seen.mounts.push(mount);
            return seen.echo.clone();
        }
        recent.truncate(MAX_EVENTS - 1);
        let echo = Arc::new(OnceCell::new());
        recent.push_front(Seen { digest, mounts: vec![mount], time: Instant::now(), echo: echo.clone() });
        echo
    }
}
