//! Storing events, and pruning old ones.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, Params, params};

use super::{Entry, Moment, Signal, State};
use crate::{Result, Store};

/// How long an event is kept.
pub const EVENTS_KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);
/// How long a session is listed after its last event.
pub const SESSIONS_KEPT: SignedDuration = SignedDuration::from_hours(365 * 24);
/// How many rows one call prunes, so that no other write waits long.
const PRUNED_AT_ONCE: i64 = 2000;

/// An event to store.
#[derive(Clone, Debug, Default)]
pub struct Delivery {
    /// Its place in the timeline, but for `id` and `state`, which storing it decides.
    pub entry: Entry,
    /// What it says of its subagent, or else its session.
    pub signal: Signal,
    /// What a redelivery would share with it.
    pub key: Option<[u8; 16]>,
    /// Its redacted payload, encrypted, if the owner has events captured.
    pub sealed: Option<Vec<u8>>,
}

impl Store {
    fn change(&self, statement: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(statement)?.execute(params)?)
    }

    /// Stores an event unless it is a redelivery, and says whether it did. Its state is applied either way.
    /// This takes several statements, so it is a job for the [`crate::Writer`].
    pub fn append_event(&self, delivery: &Delivery) -> Result<bool> {
        let Delivery { entry, signal, key, sealed } = delivery;
        let mut known = self.connection.prepare_cached("SELECT 1 FROM events WHERE key = ?")?;
        let is_new = key.is_none() || !known.exists([key])?;
        let transition = match &entry.session {
            Some(session) => self.apply(session, entry, *signal, is_new)?,
            None => None,
        };
        if !is_new {
            return Ok(false);
        }
        self.change("INSERT INTO events VALUES (NULL, ?, ?, ?)", params![Moment(entry.received_at), key, sealed])?;
        self.change(
            "INSERT INTO timeline VALUES (last_insert_rowid(), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                entry.session,
                entry.agent,
                entry.source,
                entry.event,
                entry.native_event,
                entry.subagent,
                entry.tool,
                entry.decision,
                entry.microseconds,
                entry.trimmed_bytes,
                transition
            ],
        )?;
        self.count(entry)?;
        Ok(true)
    }

    /// Notes the event in its session, and gives its target's state if that has changed.
    fn apply(&self, session: &str, entry: &Entry, signal: Signal, is_new: bool) -> Result<Option<State>> {
        let mut select = self.connection.prepare_cached("SELECT state, seen FROM sessions WHERE id = ?")?;
        let known = select.query_row([session], |row| <(State, Moment)>::try_from(row)).optional()?;
        let before = known.map_or(State::Unknown, |(state, seen)| state.since(seen.0, entry.received_at));
        let after = match signal {
            // A subagent that is busy shows that its session is, unless more is known of that.
            Signal::Start | Signal::Work | Signal::Ask if entry.subagent.is_some() && before == State::Unknown => {
                State::Working
            }
            _ if entry.subagent.is_some() => before,
            Signal::Reminder if self.has_asking_subagent(session)? => before,
            _ => before.after(signal),
        };
        // Events may come a moment out of order. A time that is a minute ahead is from before the clock was set back.
        self.change(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE SET
             agent = iif(agent = 'unknown', ?2, agent), state = ?3, events = events + ?5,
             seen = iif(seen BETWEEN ?4 AND ?4 + 60000000, seen, ?4)",
            params![session, entry.agent, after, Moment(entry.received_at), is_new],
        )?;
        if let Some(subagent) = &entry.subagent {
            return self.apply_to_subagent(session, subagent, signal, entry.received_at);
        }
        if matches!(signal, Signal::Start | Signal::Prompt | Signal::Interrupt | Signal::End) {
            // The user is back at the prompt, so no question is open.
            self.change(
                "UPDATE subagents SET state = 'waiting' WHERE session = ? AND state = 'permission'",
                [session],
            )?;
        }
        Ok((after != before).then_some(after))
    }

    fn apply_to_subagent(&self, session: &str, id: &str, signal: Signal, now: Timestamp) -> Result<Option<State>> {
        let mut select =
            self.connection.prepare_cached("SELECT state, early, seen FROM subagents WHERE session = ? AND id = ?")?;
        let known = select.query_row([session, id], |row| <(State, bool, Moment)>::try_from(row)).optional()?;
        let was_early = known.as_ref().map(|(_, early, _)| *early);
        let before = known.map_or(State::Unknown, |(state, _, seen)| state.since(seen.0, now));
        let after = match signal {
            // This is the start that belongs to the end which overtook it.
            Signal::Start if was_early == Some(true) => before,
            // Whatever it does after an early end is the later word.
            Signal::Work | Signal::Ask if was_early == Some(true) => State::Unknown.after(signal),
            _ => before.after(signal),
        };
        let early = after == State::Completed && signal != Signal::Start && was_early != Some(false);
        self.change(
            "INSERT OR REPLACE INTO subagents VALUES (?, ?, ?, ?, ?)",
            params![session, id, after, early, Moment(now)],
        )?;
        Ok((after != before).then_some(after))
    }

    pub(super) fn has_asking_subagent(&self, session: &str) -> Result<bool> {
        let query = "SELECT 1 FROM subagents WHERE session = ? AND state = 'permission'";
        Ok(self.connection.prepare_cached(query)?.exists([session])?)
    }

    fn count(&self, entry: &Entry) -> Result<()> {
        let day = TimeZone::system().to_datetime(entry.received_at).date().to_string();
        let decision = entry.decision.as_deref().filter(|_| entry.event == "tool.before");
        let [approved, asked, refused] = ["approve", "ask", "refuse"].map(|name| decision == Some(name));
        let microseconds = decision.and(entry.microseconds).unwrap_or(0);
        self.change(
            "INSERT INTO days VALUES (?1, 1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET events = events + 1,
             tool_calls = tool_calls + ?2, approved = approved + ?3, asked = asked + ?4, refused = refused + ?5,
             trimmed_bytes = trimmed_bytes + ?6, hook_microseconds = hook_microseconds + ?7",
            params![day, decision.is_some(), approved, asked, refused, entry.trimmed_bytes, microseconds],
        )?;
        Ok(())
    }

    /// Removes some of the events and sessions that are too old, and says whether there may be more.
    pub fn prune(&self, now: Timestamp) -> Result<bool> {
        // Serials follow time, so only the first rows have to be looked at.
        let events = self.change(
            "DELETE FROM events WHERE serial IN
             (SELECT serial FROM (SELECT serial, received FROM events ORDER BY serial LIMIT ?) WHERE received < ?)",
            params![PRUNED_AT_ONCE, Moment(now - EVENTS_KEPT)],
        )?;
        let sessions = self.change(
            "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE seen < ? LIMIT ?)",
            params![Moment(now - SESSIONS_KEPT), PRUNED_AT_ONCE],
        )?;
        Ok(events + sessions > 0)
    }
}
