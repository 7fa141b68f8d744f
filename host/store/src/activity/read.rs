//! Reading sessions and events. Each query follows an index, so its cost is that of the page that it gives.

use jiff::Timestamp;
use rusqlite::{Params, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, Moment, State};
use crate::{Result, Store};

const ENTRIES: &str = "SELECT serial, received, session, agent, source, event, native_event, subagent, tool, decision,
                       microseconds, trimmed_bytes, state FROM timeline JOIN events USING (serial)";
const SESSIONS: &str = "SELECT id, agent, state, started, seen, events FROM sessions";

/// What events have said of a session.
#[derive(Clone, Debug, Default)]
pub struct SessionRow {
    /// The agent's id for it.
    pub id: String,
    /// The agent.
    pub agent: String,
    /// Its state now. It waits for permission if any of its subagents does.
    pub state: State,
    /// When its first event came.
    pub started: Timestamp,
    /// When its latest event came.
    pub seen: Timestamp,
    /// How many it has had.
    pub events: i64,
}

/// What events have said of a subagent.
#[derive(Clone, Debug)]
pub struct SubagentRow {
    /// The agent's id for it.
    pub id: String,
    /// Its state now.
    pub state: State,
}

/// A place in the list of sessions: a session's `seen` and `id`.
pub type Mark = (Timestamp, String);

/// Which end of a timeline comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Order {
    /// The oldest event.
    #[default]
    Oldest,
    /// The newest event.
    Newest,
}

/// The totals of one local date.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Day {
    /// Such as `2027-01-31`.
    pub day: String,
    /// Events of any kind.
    pub events: i64,
    /// Tool calls that hooks were asked about.
    pub tool_calls: i64,
    /// Those that were approved, which saved a prompt.
    pub approved: i64,
    /// Those that the user was asked about.
    pub asked: i64,
    /// Those that were refused.
    pub refused: i64,
    /// By how much hooks shortened tools' output.
    pub trimmed_bytes: i64,
    /// How long the daemon took over all of `tool_calls`.
    pub hook_microseconds: i64,
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry {
        id: row.get(0)?,
        received_at: row.get::<_, Moment>(1)?.0,
        session: row.get(2)?,
        agent: row.get(3)?,
        source: row.get(4)?,
        event: row.get(5)?,
        native_event: row.get(6)?,
        subagent: row.get(7)?,
        tool: row.get(8)?,
        decision: row.get(9)?,
        microseconds: row.get(10)?,
        trimmed_bytes: row.get(11)?,
        state: row.get(12)?,
    })
}

impl Store {
    fn rows<T>(&self, query: &str, params: impl Params, read: impl Fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let mut select = self.connection.prepare_cached(query)?;
        Ok(select.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn session_rows(&self, condition: &str, params: impl Params) -> Result<Vec<SessionRow>> {
        let mut sessions = self.rows(&format!("{SESSIONS} WHERE {condition}"), params, |row| {
            let (id, agent, state, Moment(started), Moment(seen), events) = row.try_into()?;
            Ok(SessionRow { id, agent, state, started, seen, events })
        })?;
        let now = Timestamp::now();
        for session in &mut sessions {
            if session.state != State::Completed && self.has_asking_subagent(&session.id)? {
                session.state = State::Permission;
            }
            session.state = session.state.since(session.seen, now);
        }
        Ok(sessions)
    }

    /// At most `limit` sessions, the one with the latest event first, from after `mark`.
    pub fn sessions(&self, mark: Option<&Mark>, limit: u32) -> Result<Vec<SessionRow>> {
        let (seen, id) = mark.map_or((i64::MAX, ""), |(seen, id)| (seen.as_microsecond(), id));
        self.session_rows("(seen, id) < (?, ?) ORDER BY seen DESC, id DESC LIMIT ?", params![seen, id, limit])
    }

    /// At most `limit` sessions whose ids begin with `prefix`, in the order of their ids.
    pub fn sessions_like(&self, prefix: &str, limit: u32) -> Result<Vec<SessionRow>> {
        self.session_rows("id >= ?1 AND id < ?1 || char(0x10ffff) ORDER BY id LIMIT ?2", params![prefix, limit])
    }

    /// The session with this id.
    pub fn session(&self, id: &str) -> Result<Option<SessionRow>> {
        Ok(self.session_rows("id = ?", [id])?.pop())
    }

    /// The subagents that a session's events have named.
    pub fn subagents(&self, session: &str) -> Result<Vec<SubagentRow>> {
        let now = Timestamp::now();
        self.rows("SELECT id, state, seen FROM subagents WHERE session = ?", [session], |row| {
            let (id, state, Moment(seen)): (_, State, _) = row.try_into()?;
            Ok(SubagentRow { id, state: state.since(seen, now) })
        })
    }

    /// At most `limit` events of a session, from after the one with the id `after`.
    pub fn timeline(&self, session: &str, order: Order, after: Option<i64>, limit: u32) -> Result<Vec<Entry>> {
        let (rest, after) = match order {
            Order::Oldest => ("> ? ORDER BY timeline.serial", after.unwrap_or(0)),
            Order::Newest => ("< ? ORDER BY timeline.serial DESC", after.unwrap_or(i64::MAX)),
        };
        let query = format!("{ENTRIES} WHERE session = ? AND timeline.serial {rest} LIMIT ?");
        self.rows(&query, params![session, after, limit], entry)
    }

    /// At most `limit` events of any session or none, from after the one with the id `after`.
    pub fn events_after(&self, after: i64, limit: u32) -> Result<Vec<Entry>> {
        self.rows(&format!("{ENTRIES} WHERE serial > ? ORDER BY serial LIMIT ?"), params![after, limit], entry)
    }

    /// The id of the latest event, or 0.
    pub fn last_event(&self) -> Result<i64> {
        let query = "SELECT seq FROM sqlite_sequence WHERE name = 'events'";
        Ok(self.rows(query, [], |row| row.get(0))?.pop().unwrap_or(0))
    }

    /// The latest `limit` dates that had events, oldest first.
    pub fn days(&self, limit: u32) -> Result<Vec<Day>> {
        self.rows("SELECT * FROM (SELECT * FROM days ORDER BY day DESC LIMIT ?) ORDER BY day", [limit], |row| {
            let (day, events, tool_calls, approved, asked, refused, trimmed_bytes, hook_microseconds) =
                row.try_into()?;
            Ok(Day { day, events, tool_calls, approved, asked, refused, trimmed_bytes, hook_microseconds })
        })
    }
}
