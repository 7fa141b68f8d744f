//! The latest runs of hooks, in memory only. Every text in them is masked.

use std::collections::VecDeque;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Scope;

const KEPT: usize = 200;

/// One run of one hook.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// When it began.
    pub time: Timestamp,
    /// The hook's id.
    pub hook: String,
    /// Where the hook is kept.
    pub scope: Scope,
    /// Its `do`.
    pub action: String,
    /// The event's name.
    pub event: String,
    /// The agent.
    pub agent: String,
    /// The session.
    pub session: String,
    /// The start of the command, or else the tool's name.
    pub about: String,
    /// `pass`, `approve`, `ask`, `refuse`, or `error`.
    pub decision: String,
    /// The decision's reason, or the error.
    pub reason: String,
    /// The command that it gave instead.
    pub command: Option<String>,
    /// What it told the model.
    pub context: Option<String>,
    /// What it printed, and the host's notes.
    pub printed: String,
    /// How long it took.
    pub microseconds: u64,
}

/// What became of one hook in a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum Step {
    /// It ran.
    Ran(Box<Run>),
    /// It did not.
    Skipped {
        /// Its id.
        hook: String,
        /// Where it is kept.
        scope: Scope,
        /// The condition or limit that failed, such as `when.branches`, or another reason.
        because: String,
    },
}

/// The runs that are kept, and how many there have been.
#[derive(Default)]
pub(crate) struct Log(Mutex<(VecDeque<Run>, u64)>);

impl Log {
    pub(crate) fn push(&self, run: Run) {
        let (runs, count) = &mut *self.0.lock();
        *count += 1;
        if runs.len() == KEPT {
            runs.pop_front();
        }
        runs.push_back(run);
    }

    pub(crate) fn after(&self, seen: u64) -> (Vec<Run>, u64) {
        let (runs, count) = &*self.0.lock();
        let new = count.saturating_sub(seen).min(runs.len() as u64) as usize;
        (runs.range(runs.len() - new..).cloned().collect(), *count)
    }
}
