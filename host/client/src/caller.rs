//! Whom the client answers, and where its failure is recorded.

use std::time::Duration;

use barbless_agents::{Agent, EventKind, Reply};
use barbless_channel::{Code, Failure, Home, Recorder};

use crate::watchdog;

/// How long a failure's record may take, after which the reply goes out without it.
const RECORD_LIMIT: Duration = Duration::from_secs(1);

/// As much as is known yet.
#[derive(Default)]
pub(crate) struct Caller {
    pub agent: Option<&'static dyn Agent>,
    pub event: String,
    /// Whether the agent has nobody to ask.
    pub headless: bool,
    /// Tells this mount from another of the same agent.
    pub mount: u64,
    /// Leaked, for the watchdog.
    recorder: Option<(&'static Recorder, Home)>,
}

impl Caller {
    /// From now on a failure is recorded in `home`, for this session and turn.
    pub(crate) fn record_in(&mut self, home: &Home, session: &str, turn: &str) {
        let recorder = Recorder::new(home, self.agent.map_or("", |agent| agent.name()), &self.event, session, turn);
        self.recorder = Some((Box::leak(Box::new(recorder)), home.clone()));
    }

    pub(crate) fn forget_home(&mut self) {
        self.recorder = None;
    }

    fn reply(&self, message: &str) -> Reply {
        match self.agent {
            Some(agent) if !self.event.is_empty() => agent.failure(&self.event, message, self.headless),
            _ => Reply::complaint(message),
        }
    }

    /// Records a failure, and gives the reply that tells of it.
    pub(crate) fn fail(&self, failure: &Failure) -> Reply {
        let reply = self.reply(&failure.message());
        let Some((recorder, home)) = &self.recorder else { return reply };
        watchdog::arm(RECORD_LIMIT, reply.clone(), None);
        let kind = self.agent.and_then(|agent| Some(agent.event(&self.event)?.kind));
        let earlier = (kind == Some(EventKind::Prompt)).then(|| home.tell_failures()).flatten();
        // With no record the user still hears of it.
        let _ = home.create().and_then(|()| recorder.record(failure.code));
        earlier.map_or(reply, |earlier| self.reply(&format!("{}\n{earlier}", failure.message())))
    }

    /// Answers with `TIMEOUT` and exits, unless this is called again within `limit`.
    pub(crate) fn allow(&self, limit: Duration, cause: &str) {
        let reply = self.reply(&Code::Timeout.because(cause).message());
        watchdog::arm(limit, reply, self.recorder());
    }

    pub(crate) fn recorder(&self) -> Option<&'static Recorder> {
        self.recorder.as_ref().map(|(recorder, _)| *recorder)
    }
}
