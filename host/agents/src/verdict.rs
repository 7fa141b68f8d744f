//! What the hooks of one event add up to, and the reply that carries it to the agent.

use serde::{Deserialize, Serialize};

use crate::{Event, EventKind};

/// Whether the agent may go on, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", content = "reason", rename_all = "lowercase")]
pub enum Decision {
    /// The agent's own permission flow decides.
    #[default]
    Pass,
    /// Run without asking.
    Approve(String),
    /// Ask the user first.
    Ask(String),
    /// Do not go on.
    Refuse(String),
}

impl Decision {
    /// `pass`, `approve`, `ask` or `refuse`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Approve(_) => "approve",
            Self::Ask(_) => "ask",
            Self::Refuse(_) => "refuse",
        }
    }

    /// Why; empty for a pass.
    pub fn reason(&self) -> &str {
        match self {
            Self::Pass => "",
            Self::Approve(reason) | Self::Ask(reason) | Self::Refuse(reason) => reason,
        }
    }

    /// Takes in another hook's decision: refuse beats ask beats approve, and the user sees every reason to ask.
    pub fn add(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Ask(reasons), Self::Ask(reason)) if !reasons.contains(&reason) => {
                reasons.push('\n');
                reasons.push_str(&reason);
            }
            (Self::Pass, other)
            | (Self::Approve(_), other @ Self::Ask(_))
            | (Self::Approve(_) | Self::Ask(_), other @ Self::Refuse(_)) => *self = other,
            _ => {}
        }
    }
}

/// What the agent is to be told about one event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// Whether it may go on.
    #[serde(flatten)]
    pub decision: Decision,
    /// The shell line to run instead.
    pub command: Option<String>,
    /// Texts for the model.
    pub context: Vec<String>,
    /// What replaces the tool's output.
    pub output: Option<String>,
    /// Whether a hook asks to be given the output of the tool that is about to run.
    #[serde(skip)]
    pub intercept: bool,
    /// Messages for the user.
    pub notices: Vec<String>,
}

impl Verdict {
    /// The nearest verdict that the agent honours for this event, never a laxer one before a tool.
    pub fn within(mut self, event: &Event) -> Self {
        let can = event.abilities;
        let before_tool = event.kind == Some(EventKind::ToolBefore);
        let instead = self.command.as_ref().map(|command| format!("\nThe command to run instead: {command}"));
        self.decision = match self.decision {
            Decision::Refuse(reason) if can.refuse => Decision::Refuse(reason),
            Decision::Ask(reason) if before_tool && !can.ask => Decision::Refuse(format!(
                "{reason}\nThis needs the user's confirmation, which a hook cannot ask for here. Tell the user.{}",
                instead.unwrap_or_default()
            )),
            _ if before_tool && !can.rewrite && instead.is_some() => {
                Decision::Refuse(format!("A hook changed this command.{}", instead.unwrap_or_default()))
            }
            Decision::Ask(reason) if can.ask => Decision::Ask(reason),
            Decision::Approve(reason) if can.approve => Decision::Approve(reason),
            _ => Decision::Pass,
        };
        if !can.rewrite || matches!(self.decision, Decision::Refuse(_)) {
            self.command = None;
        }
        if !can.context {
            self.context.clear();
        }
        if !can.output {
            self.output = None;
        }
        self
    }
}

/// What the hook process prints, and how it exits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// For standard output.
    pub stdout: String,
    /// For standard error.
    pub stderr: String,
    /// The exit status.
    pub exit: u8,
    /// The reason, if this holds something up: what is left to say when standard output is closed.
    pub refusal: Option<String>,
}

impl Reply {
    /// Exit 1 and one line on standard error, which blocks nothing.
    pub fn complaint(message: &str) -> Self {
        Self { stderr: format!("{}\n", message.replace(['\n', '\r'], " ")), exit: 1, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_strictest_decision_wins_in_any_order(ranks in prop::collection::vec(0..4usize, 1..8)) {
            let of = |rank: usize| {
                [Decision::Pass, Decision::Approve("a".into()), Decision::Ask("b".into()), Decision::Refuse("c".into())]
                    [rank].clone()
            };
            let mut total = Decision::Pass;
            ranks.iter().for_each(|rank| total.add(of(*rank)));
            prop_assert_eq!(total, of(*ranks.iter().max().unwrap()));
        }
    }
}
