//! What is remembered of each session, in memory, until it ends.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::language::limit::Usage;
use crate::sources::Loaded;
use crate::sources::place::Place;
use crate::sources::trust::Project;

/// Agents that are killed send no end, so past this many, the session that was silent longest is forgotten.
const MAX_SESSIONS: usize = 4096;
const MAX_UNTOLD_FAILURES: usize = 8;

pub(crate) struct Session {
    /// Where it began.
    pub origin: Place,
    /// The projects there, which apply wherever it goes.
    pub projects: Vec<Project>,
    pub memory: Mutex<Memory>,
    /// Counts its hooks that run in the background.
    pub busy: tokio::sync::watch::Sender<usize>,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// By the hook's scope and id.
    pub usage: HashMap<(String, String), Usage>,
    /// The notices that it has had.
    pub told: HashSet<String>,
    /// The latest prompt, masked, if a hook quotes it.
    pub prompt: Option<String>,
    /// How often in a row the end of this turn was refused.
    pub refused_ends: u32,
    /// How often the judge and the guard gave each refusal, by its digest.
    pub refusals: HashMap<String, u32>,
    /// Failures that the user has yet to hear of.
    pub failures: Vec<String>,
    /// What each action keeps for the session.
    pub values: HashMap<String, barbless_sandbox::Values>,
    /// Holds the data folders of a trial.
    pub scratch: Option<tempfile::TempDir>,
}

impl Session {
    pub(crate) fn new(origin: Place, projects: Vec<Project>) -> Arc<Self> {
        Arc::new(Self { origin, projects, memory: Mutex::default(), busy: Default::default() })
    }

    pub(crate) fn report(&self, failure: String) {
        let failures = &mut self.memory.lock().failures;
        if failures.len() < MAX_UNTOLD_FAILURES && !failures.contains(&failure) {
            failures.push(failure);
        }
    }
}

/// A session's own hooks.
#[derive(Clone)]
pub(crate) struct SessionHooks {
    pub file: String,
    pub loaded: Arc<Loaded>,
}

type Live = HashMap<(String, String), (Arc<Session>, Instant)>;

#[derive(Default)]
pub(crate) struct Sessions {
    /// By agent and id.
    live: Mutex<Live>,
    /// By id.
    pub hooks: Mutex<HashMap<String, SessionHooks>>,
}

impl Sessions {
    /// The session, begun now if it is new.
    pub(crate) fn enter(&self, agent: &str, id: &str, begin: impl FnOnce() -> Arc<Session>) -> Arc<Session> {
        let mut live = self.live.lock();
        let entry = live.entry((agent.to_owned(), id.to_owned())).or_insert_with(|| (begin(), Instant::now()));
        entry.1 = Instant::now();
        let session = entry.0.clone();
        if live.len() > MAX_SESSIONS
            && let Some(oldest) = live.iter().min_by_key(|(_, (_, seen))| *seen).map(|(key, _)| key.clone())
        {
            live.remove(&oldest);
        }
        session
    }

    /// Each session that goes on, with its agent and id.
    pub(crate) fn all(&self) -> Vec<((String, String), Arc<Session>)> {
        self.live.lock().iter().map(|(key, (session, _))| (key.clone(), session.clone())).collect()
    }

    /// The folders where those sessions began. Events wait only while the sessions are counted out.
    pub(crate) fn roots(&self) -> HashSet<OsString> {
        let live: Vec<_> = self.live.lock().values().map(|(session, _)| session.clone()).collect();
        let roots: HashSet<_> = live.iter().map(|session| session.origin.root.as_os_str()).collect();
        roots.into_iter().map(OsString::from).collect()
    }

    pub(crate) fn end(&self, agent: &str, id: &str) {
        self.live.lock().remove(&(agent.to_owned(), id.to_owned()));
        self.hooks.lock().remove(id);
    }
}
