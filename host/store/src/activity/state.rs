//! The state of a session or a subagent, and how an event changes it.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a session or a subagent is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Transition")]
pub enum State {
    /// It is in a turn.
    Working,
    /// Its turn has ended, or was interrupted.
    Waiting,
    /// It waits for permission.
    Permission,
    /// Its end was seen.
    Completed,
    /// No event has said, or it has been silent too long.
    #[default]
    Unknown,
}

/// What an event says of the session or subagent that it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signal {
    /// It starts or resumes.
    Start,
    /// The user has sent a prompt.
    Prompt,
    /// It does something.
    Work,
    /// It asks for permission.
    Ask,
    /// The user is reminded that something asks for permission, which may be any of the session's subagents.
    Reminder,
    /// Its turn is over.
    Rest,
    /// The user has cut its turn short.
    Interrupt,
    /// It ends.
    End,
    /// Only that it is there.
    #[default]
    Alive,
}

impl State {
    /// After this long without an event, nothing is known.
    pub const SILENCE: SignedDuration = SignedDuration::from_mins(10);

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Permission => "permission",
            Self::Completed => "completed",
            Self::Unknown => "unknown",
        }
    }

    /// The state now, if this was the state when the last event was `seen`. A clock that was set back tells nothing.
    pub(super) fn since(self, seen: Timestamp, now: Timestamp) -> Self {
        if self != Self::Completed && now.duration_since(seen).abs() >= Self::SILENCE { Self::Unknown } else { self }
    }

    pub(super) fn after(self, signal: Signal) -> Self {
        match signal {
            Signal::Start | Signal::Prompt => Self::Working,
            Signal::End => Self::Completed,
            // Hooks run side by side, so an event of the last turn can come after the end.
            _ if self == Self::Completed => self,
            Signal::Work => Self::Working,
            Signal::Ask | Signal::Reminder => Self::Permission,
            Signal::Rest | Signal::Interrupt => Self::Waiting,
            Signal::Alive => self,
        }
    }
}

impl FromStr for State {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        let all = [Self::Working, Self::Waiting, Self::Permission, Self::Completed, Self::Unknown];
        all.into_iter().find(|state| state.name() == name).ok_or(())
    }
}
