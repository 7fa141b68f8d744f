//! What every agent is doing: the store's states, joined with what only memory and the transcripts hold.

mod question;
mod transcript;
mod view;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use barbless_channel::Home;
use barbless_pipeline::Place;
pub use barbless_store::{Day, Entry, Mark, Order};
use barbless_store::{Result, SessionRow, State, Store};
use parking_lot::Mutex;
pub use question::{Found, Question};
pub use transcript::Tokens;
use transcript::Transcripts;
pub(crate) use transcript::claude_folder;
pub use transcript::transcript_of;
pub use view::{Activity, Detail, Session, Status, Subagent};

use crate::Gateway;

/// Past this many sessions in memory, the half that was used longest ago is forgotten, and read again if need be.
const MAX_REMEMBERED: usize = 4096;

/// What is known of a session beyond the store.
struct Remembered {
    used: Instant,
    /// Where it began.
    folder: Option<PathBuf>,
    /// The branch there when it last began or ended a turn.
    branch: Option<String>,
    /// Its transcript, as its agent named it.
    named: Option<PathBuf>,
    transcripts: Arc<Mutex<Transcripts>>,
}

/// The sessions of one home. Its methods read files, so they block; they need no daemon.
pub struct Sessions {
    pub(crate) home: Home,
    /// Open stores that nobody is reading.
    spare: Mutex<Vec<Store>>,
    remembered: Mutex<HashMap<String, Remembered>>,
}

impl Sessions {
    /// The sessions of `home`. Nothing is read until it is asked for.
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), spare: Mutex::default(), remembered: Mutex::default() }
    }

    /// Reads the store.
    pub fn stored<T>(&self, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let spare = self.spare.lock().pop();
        let store = spare.map_or_else(|| Store::open(self.home.path()), Ok)?;
        let value = read(&store)?;
        let mut spare = self.spare.lock();
        if spare.len() < 4 {
            spare.push(store);
        }
        Ok(value)
    }

    fn memory<T>(&self, id: &str, with: impl FnOnce(&mut Remembered) -> T) -> T {
        let (mut remembered, now) = (self.remembered.lock(), Instant::now());
        if remembered.len() >= MAX_REMEMBERED {
            let mut times: Vec<_> = remembered.values().map(|session| session.used).collect();
            let median = *times.select_nth_unstable(MAX_REMEMBERED / 2).1;
            remembered.retain(|_, session| session.used > median);
        }
        let new = || Remembered { used: now, folder: None, branch: None, named: None, transcripts: Arc::default() };
        let session = remembered.entry(id.to_owned()).or_insert_with(new);
        session.used = now;
        with(session)
    }

    /// Notes a session's folder and transcript, unless they are known.
    pub(crate) fn remember(&self, id: &str, folder: &str, transcript: Option<&str>) {
        let absolute = |path: &str| Some(PathBuf::from(path)).filter(|path| path.is_absolute());
        self.memory(id, |session| {
            session.folder = session.folder.take().or_else(|| absolute(folder));
            session.named = session.named.take().or_else(|| absolute(transcript?));
        });
    }

    /// Notes the branch that a session's folder is on, for when the session is over.
    pub(crate) fn remember_branch(&self, id: &str) {
        let branch = self.memory(id, |session| session.folder.clone()).and_then(|folder| Place::of(&folder).branch());
        self.memory(id, |session| session.branch = branch);
    }

    /// At most `limit` sessions, the one with the latest event first. [`Session::mark`] gives the next page.
    pub fn list(&self, after: Option<&Mark>, limit: u32) -> Result<Vec<Session>> {
        let rows = self.stored(|store| store.sessions(after, limit))?;
        rows.into_iter().map(|row| Ok(self.describe(row)?.session)).collect()
    }

    /// A session with its tree of subagents. None if neither the store nor a transcript knows it.
    pub fn detail(&self, id: &str) -> Result<Option<Detail>> {
        let row = self.stored(|store| store.session(id))?;
        row.or_else(|| transcript::unheard_session(id)).map(|row| self.describe(row)).transpose()
    }

    /// At most `limit` events of a session, from after the one with the id `after`. None if the session is unknown.
    pub fn timeline(&self, id: &str, order: Order, after: Option<i64>, limit: u32) -> Result<Option<Vec<Entry>>> {
        self.stored(|store| {
            let known = store.session(id)?.or_else(|| transcript::unheard_session(id));
            known.map(|_| store.timeline(id, order, after, limit)).transpose()
        })
    }

    /// The totals of the latest `limit` dates that had events, oldest first.
    pub fn days(&self, limit: u32) -> Result<Vec<Day>> {
        self.stored(|store| store.days(limit))
    }

    pub(crate) fn describe(&self, row: SessionRow) -> Result<Detail> {
        let heard = self.stored(|store| store.subagents(&row.id))?;
        let (folder, named, transcripts) =
            self.memory(&row.id, |known| (known.folder.clone(), known.named.clone(), known.transcripts.clone()));
        let summary = transcripts.lock().read(&row, named.as_deref(), &heard);

        let folder = folder.or(summary.folder);
        let place = folder.as_deref().filter(|folder| folder.is_absolute()).map(Place::of);
        // The folder may be on another branch by now.
        let is_over = matches!(row.state, State::Completed | State::Unknown);
        let branch = if is_over {
            summary.branch.or_else(|| self.memory(&row.id, |known| known.branch.clone()))
        } else {
            place.as_ref().and_then(Place::branch)
        };
        let states: HashMap<_, _> = heard.iter().map(|subagent| (subagent.id.as_str(), subagent.state)).collect();
        let mut tree = summary.subagents;
        for subagent in &mut tree {
            let state = states.get(subagent.id.as_str()).filter(|state| !is_over || **state == State::Completed);
            if let Some(state) = state.filter(|state| **state != State::Unknown) {
                subagent.status = (*state).into();
            }
        }
        let session = Session {
            id: row.id,
            agent: row.agent,
            status: row.state.into(),
            project: place.as_ref().map(Place::name),
            folder: folder.as_deref().map(Path::to_string_lossy).map(Into::into),
            branch,
            first_received_at: row.started,
            last_received_at: row.seen,
            events: row.events,
            subagents: tree.len(),
            tokens: summary.tokens,
        };
        Ok(Detail { session, tree })
    }
}

impl Gateway {
    /// Reads the sessions as they are with every event so far, on a thread that may block.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Sessions) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, String> {
        self.flush().await;
        let sessions = self.sessions.clone();
        let done = tokio::task::spawn_blocking(move || read(&sessions).map_err(|error| error.to_string()));
        done.await.unwrap_or_else(|_| Err("reading the sessions failed".into()))
    }
}
