//! A session as the API, the page and the command line show it.

use barbless_store::{Mark, State};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tokens;

/// What a session or a subagent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    /// It is in a turn.
    Working,
    /// Its turn has ended or was interrupted, or it waits for permission.
    Waiting,
    /// Its end was seen.
    Completed,
    /// It has been silent for ten minutes, or no event has said.
    Unknown,
}

/// What it is doing, and whether the user is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// What it is doing.
    pub state: Activity,
    /// Whether what it waits for is permission.
    pub needs_permission: bool,
}

impl From<State> for Status {
    fn from(state: State) -> Self {
        let activity = match state {
            State::Working => Activity::Working,
            State::Waiting | State::Permission => Activity::Waiting,
            State::Completed => Activity::Completed,
            State::Unknown => Activity::Unknown,
        };
        Self { state: activity, needs_permission: state == State::Permission }
    }
}

/// One session of one agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    /// The agent's id for it.
    pub id: String,
    /// The agent.
    pub agent: String,
    /// What it is doing.
    #[serde(flatten)]
    pub status: Status,
    /// Its project's name, from memory or its transcript.
    pub project: Option<String>,
    /// The folder where it began, from memory or its transcript.
    pub folder: Option<String>,
    /// Its branch.
    pub branch: Option<String>,
    /// When the daemon received its first event.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first_received_at: Timestamp,
    /// When the daemon received its latest event.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_received_at: Timestamp,
    /// How many events it has had.
    pub events: i64,
    /// How many subagents its transcripts show.
    pub subagents: usize,
    /// Its own tokens and its subagents'. Null if it has no transcript.
    pub tokens: Option<Tokens>,
}

impl Session {
    /// Its place in the list.
    pub fn mark(&self) -> Mark {
        (self.last_received_at, self.id.clone())
    }
}

/// One subagent, as its transcript shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Subagent {
    /// The agent's id for it.
    pub id: String,
    /// The id of the session or the subagent that started it. Null if the transcripts do not show which.
    pub parent: Option<String>,
    /// How many subagents are above it.
    pub depth: usize,
    /// Its type, such as `general-purpose`.
    pub kind: Option<String>,
    /// What it is doing.
    #[serde(flatten)]
    pub status: Status,
    /// Its own tokens, without those of its subagents.
    pub tokens: Tokens,
}

/// A session with its subagents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    /// The session.
    #[serde(flatten)]
    pub session: Session,
    /// Its subagents, each before its own, and orphans last.
    pub tree: Vec<Subagent>,
}
