//! The commands that the judge stopped, in memory only, so that the owner can let one through.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Pipeline;
use crate::sources::bundle::sha256;

const KEPT: usize = 200;
const SHOWN_BYTES: usize = 16 << 10;
/// How long the owner's leave lasts if the agent does not use it.
const LEAVE: Duration = Duration::from_secs(60 * 60);

/// A command that the judge stopped. Its texts are masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    /// What `barbless once` calls it.
    pub id: String,
    /// The shell line.
    pub command: String,
    /// The working folder.
    pub cwd: String,
    /// Why it was stopped.
    pub reason: String,
}

struct Entry {
    /// Of the real command and its folder.
    digest: String,
    stopped: Stopped,
    allowed: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Stops(Mutex<VecDeque<Entry>>);

impl Stops {
    /// Uses up the owner's leave for this exact command, or else remembers it and gives its id.
    pub(crate) fn stop(&self, real: &str, masked: &str, cwd: &str, reason: &str) -> Option<String> {
        let digest = sha256(format!("{cwd}\0{real}").as_bytes());
        let mut entries = self.0.lock();
        let earlier = entries.iter().position(|entry| entry.digest == digest).and_then(|at| entries.remove(at));
        if earlier.and_then(|entry| entry.allowed).is_some_and(|allowed| allowed.elapsed() < LEAVE) {
            return None;
        }
        // An id never stands for two commands, even if one was made to collide with another.
        let mut prefixes = (8..=digest.len()).map(|length| &digest[..length]);
        let id = prefixes.find(|id| entries.iter().all(|entry| entry.stopped.id != *id)).unwrap_or(&digest).to_owned();
        let command = crate::text::shortened(masked, SHOWN_BYTES);
        let stopped = Stopped { id: id.clone(), command, cwd: cwd.into(), reason: reason.into() };
        entries.truncate(KEPT - 1);
        entries.push_front(Entry { digest, stopped, allowed: None });
        Some(id)
    }
}

impl Pipeline {
    /// The stopped command with this id. With `allow`, the judge lets it through the next time.
    pub fn stopped(&self, id: &str, allow: bool) -> Result<Stopped, String> {
        let mut entries = self.stops.0.lock();
        let entry = entries.iter_mut().find(|entry| entry.stopped.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
            format!("the judge has stopped no command with the id {id}, or has forgotten it; have the agent try again")
        })?;
        entry.allowed = allow.then(Instant::now).or(entry.allowed);
        Ok(entry.stopped.clone())
    }
}
