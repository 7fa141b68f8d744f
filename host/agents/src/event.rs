//! An event in our own terms, whichever agent it came from.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

macro_rules! event_kinds {
    ($($variant:ident $name:literal $about:literal,)*) => {
        /// The events that a hook can name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum EventKind {
            $(#[doc = $about] #[serde(rename = $name)] $variant,)*
        }

        impl EventKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in a hook file.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// When it fires, in a sentence.
            pub fn about(self) -> &'static str {
                match self { $(Self::$variant => $about,)* }
            }
        }
    };
}

event_kinds! {
    SessionStart "session.start" "A session starts or resumes.",
    SessionEnd "session.end" "A session ends.",
    Prompt "prompt" "The user sends a prompt.",
    ToolBefore "tool.before" "A tool is about to run.",
    GitBefore "git.before" "A shell line is about to commit, push or merge.",
    ToolAfter "tool.after" "A tool has run.",
    ToolFailed "tool.failed" "A tool has failed.",
    Permission "permission" "The agent is about to ask for permission.",
    Notification "notification" "The agent wants the user's attention.",
    TurnEnd "turn.end" "The agent has answered.",
    SubagentStart "subagent.start" "A subagent starts.",
    SubagentEnd "subagent.end" "A subagent has answered.",
    CompactBefore "compact.before" "The context is about to be compacted.",
    AgentError "agent.error" "The agent has failed.",
    FilesChanged "files.changed" "Files changed, seen from outside.",
    GitCommit "git.commit" "A commit was made, seen from outside.",
    PortOpened "port.opened" "A port was opened, seen from outside.",
}

impl EventKind {
    /// The kind with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// The event that carries this one: itself, unless it is found within another.
    pub fn carrier(self) -> Self {
        if self == Self::GitBefore { Self::ToolBefore } else { self }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// What an agent honours in the reply to one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Abilities {
    /// It stops what it was about to do.
    pub refuse: bool,
    /// It asks the user.
    pub ask: bool,
    /// It skips its permission prompt.
    pub approve: bool,
    /// It runs another command.
    pub rewrite: bool,
    /// It passes text to the model.
    pub context: bool,
    /// It replaces the tool's output.
    pub output: bool,
    /// The tool's shell can be made to hand its output over.
    pub intercept: bool,
    /// It shows the user a message.
    pub notice: bool,
}

impl Abilities {
    pub(crate) const NONE: Self = Self {
        refuse: false,
        ask: false,
        approve: false,
        rewrite: false,
        context: false,
        output: false,
        intercept: false,
        notice: false,
    };
    pub(crate) const NOTICE: Self = Self { notice: true, ..Self::NONE };
    pub(crate) const CONTEXT: Self = Self { context: true, ..Self::NOTICE };

    /// Whether a hook's answer could change anything, so that the agent has to wait for it.
    pub fn waits(self) -> bool {
        self.refuse || self.context || self.output
    }
}

/// What a tool does, whatever its agent calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolKind {
    /// Runs a shell line.
    Shell,
    /// Reads or searches files.
    Read,
    /// Creates, changes or deletes files.
    Edit,
    /// Anything else.
    #[default]
    Other,
}

/// One call of a tool.
#[derive(Clone, Debug, Default)]
pub struct Tool {
    /// The agent's name for the tool.
    pub name: String,
    /// Claude Code's names for the same job, so that one hook fits every agent.
    pub aliases: &'static [&'static str],
    /// What it does.
    pub kind: ToolKind,
    /// Its whole input.
    pub input: Value,
    /// The line that a shell tool runs.
    pub command: Option<String>,
    /// The files that its input names, as written there.
    pub files: Vec<String>,
    /// What it printed, once it has run.
    pub output: Option<String>,
    /// A file with all of that, where the agent gave only a part.
    pub output_file: Option<String>,
    /// Whether the agent reads its output as it comes, rather than waiting for its end.
    pub background: bool,
    /// How it exited, where the agent says.
    pub exit_code: Option<i32>,
}

/// Something that happened in a session.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// Which agent it came from.
    pub agent: String,
    /// The agent's name for it.
    pub native_name: String,
    /// Ours, if hooks can name it.
    pub kind: Option<EventKind>,
    /// What a reply to it can do.
    pub abilities: Abilities,
    /// The agent's id for the session.
    pub session: String,
    /// The agent's id for the turn, which pairs a prompt with its answer.
    pub turn: Option<String>,
    /// The subagent that caused it.
    pub subagent: Option<String>,
    /// The file in which the agent records the session.
    pub transcript: Option<String>,
    /// The working folder.
    pub cwd: String,
    /// Whether the session runs tools without asking.
    pub skips_permissions: bool,
    /// Whether a hook refused an earlier end of this turn.
    pub continued: bool,
    /// Whether the user cut the turn short.
    pub interrupted: bool,
    /// The prompt, the answer or the notification.
    pub text: Option<String>,
    /// The tool that it is about.
    pub tool: Option<Tool>,
    /// Values that only some events have, such as `commit` and `port`.
    pub facts: Vec<(String, String)>,
}

impl Event {
    /// The shell line that it is about.
    pub fn command(&self) -> Option<&str> {
        self.tool.as_ref()?.command.as_deref()
    }
}
