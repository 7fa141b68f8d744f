//! Ways to make a [`Verdict`].

use crate::{Decision, Verdict};

impl Verdict {
    /// No opinion.
    pub fn pass() -> Self {
        Decision::Pass.into()
    }

    /// Run the tool without asking the user. Needs `approve`.
    pub fn approve(reason: impl Into<String>) -> Self {
        Decision::Approve(reason.into()).into()
    }

    /// Ask the user first. An agent that cannot ask is refused.
    pub fn ask(reason: impl Into<String>) -> Self {
        Decision::Ask(reason.into()).into()
    }

    /// Stop the agent, and tell it why.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Decision::Refuse(reason.into()).into()
    }

    /// Run this shell line instead. Needs `rewrite`.
    pub fn rewrite(command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..Self::pass() }
    }

    /// Tell the model something. Needs `context`.
    pub fn context(text: impl Into<String>) -> Self {
        Self { context: Some(text.into()), ..Self::pass() }
    }

    /// Replace the tool's output. Needs `output`.
    pub fn output(text: impl Into<String>) -> Self {
        Self { output: Some(text.into()), ..Self::pass() }
    }
}

impl From<Decision> for Verdict {
    fn from(decision: Decision) -> Self {
        Self { decision, command: None, context: None, output: None }
    }
}
