//! What agents did and are doing: events, their timeline, the state of each session, and totals for each day.

mod append;
mod export;
mod read;
mod state;

use std::str::FromStr;

pub use append::{Delivery, EVENTS_KEPT, SESSIONS_KEPT};
pub use export::Exported;
use jiff::Timestamp;
pub use read::{Day, Mark, Order, SessionRow, SubagentRow};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use state::{Signal, State};

/// One event in the timeline: identifiers and counts, never text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Grows with each event of the home, and is never used twice.
    pub id: i64,
    /// When the daemon received it, which may be later than when it happened.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub received_at: Timestamp,
    /// Its session, if it named one.
    pub session: Option<String>,
    /// The agent.
    pub agent: String,
    /// `hook` from an agent's hook, `outside` from `launch` or `emit`, or `api`.
    pub source: String,
    /// Its name in a hook file, or else as it was sent.
    pub event: String,
    /// Its name as it was sent.
    pub native_event: String,
    /// The subagent that caused it.
    pub subagent: Option<String>,
    /// The tool's name.
    pub tool: Option<String>,
    /// `pass`, `approve`, `ask` or `refuse`, as the agent was told. Null if no hook could run.
    pub decision: Option<String>,
    /// How long the daemon took to answer.
    pub microseconds: Option<i64>,
    /// By how much hooks shortened the tool's output.
    pub trimmed_bytes: i64,
    /// The state that it put its subagent in, or else its session. Null if that did not change.
    pub state: Option<State>,
}

/// A time as the tables hold it, in microseconds.
struct Moment(Timestamp);

impl ToSql for Moment {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.as_microsecond().into())
    }
}

impl FromSql for Moment {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::from_microsecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}

impl ToSql for State {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.name().into())
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::from_str(value.as_str()?).map_err(|()| FromSqlError::InvalidType)
    }
}
