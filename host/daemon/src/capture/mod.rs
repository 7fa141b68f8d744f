//! What the daemon records of an event beyond its identifiers: the turn's receipt, and what the owner has captured.

pub mod archive;
mod arrivals;
pub(crate) mod freeze;
mod turn;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use barbless_agents::{Event, Verdict};
use barbless_channel::Home;
use barbless_pipeline::printable;
use barbless_store::{Arrival, Capture, Omission, Omitted};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

pub(crate) use self::turn::Wanted;
use crate::Gateway;

/// How many notices are remembered as told. Past that, some are told again.
const MAX_TOLD: usize = 10_000;

type Stamp = [Option<Vec<u8>>; 2];

/// What the daemon remembers for receipts and capture.
pub(crate) struct Capturer {
    home: Home,
    loaded: Mutex<(Stamp, Arc<Capture>)>,
    told: Mutex<HashSet<(String, &'static str)>>,
    queue: Arc<Mutex<arrivals::Queue>>,
    /// Wakes the upkeep.
    written: SyncSender<()>,
    archived: archive::Pace,
}

impl Capturer {
    pub(crate) fn new(home: &Home, written: SyncSender<()>) -> Self {
        Self {
            home: home.clone(),
            loaded: Mutex::default(),
            told: Mutex::default(),
            queue: Arc::default(),
            written,
            archived: Default::default(),
        }
    }

    /// The settings as they are now. This reads files, so the event before a tool does not wait for it.
    pub(crate) fn current(&self) -> Arc<Capture> {
        let (stamp, mut loaded) = (Capture::stamp(self.home.path()), self.loaded.lock());
        if loaded.0 != stamp {
            *loaded = (stamp, Arc::new(Capture::read(self.home.path())));
        }
        loaded.1.clone()
    }

    /// Whether the user can be told of `topic` with this event, and has not been in its session.
    fn should_tell(&self, event: &Event, topic: &'static str) -> bool {
        let mut told = self.told.lock();
        if told.len() >= MAX_TOLD {
            told.clear();
        }
        event.abilities.notice && told.insert((event.session.clone(), topic))
    }
}

impl Gateway {
    /// Counts an event that came with `BARBLESS_CAPTURE=off`. A repository can set that, so the user is told, unless
    /// `mark` shows that this daemon started the program.
    pub(crate) fn suppress(&self, event: &Event, mark: &str, project: String, verdict: &mut Verdict) {
        let (reason, source, project) = match barbless_sandbox::lane_of(mark) {
            Some(lane) => (Omission::Lane, lane.to_owned(), None),
            None => (Omission::CaptureOff, event.agent.clone(), Some(project)),
        };
        if reason == Omission::CaptureOff && self.capture.should_tell(event, "off") {
            verdict.notices.push(format!(
                "barbless: BARBLESS_CAPTURE=off is set in {}, so this session leaves no receipts. Hooks still run.",
                printable(&event.cwd)
            ));
        }
        self.queue(Arrival::Omitted(Omitted { reason, source, project, count: 1, time: Timestamp::now() }));
    }

    /// What to store of an event's payload. An agent's prompt and answer are a matter of `content`, not `events`.
    pub(crate) fn sealed_payload(&self, event: &Event, payload: &str) -> Option<Vec<u8>> {
        let capture = self.capture.current();
        capture.seal_payload(|| {
            let mut payload: Value = serde_json::from_str(payload).ok()?;
            if let Some(agent) = barbless_agents::agent(&event.agent).filter(|_| !capture.settings.content) {
                payload.as_object_mut()?.retain(|name, _| !agent.spoken_fields().contains(&name.as_str()));
            }
            Some(self.pipeline.redact(&payload).to_string())
        })
    }
}
