//! What agents say and what they can be told: [`Event`], [`Verdict`], and one [`Agent`] for each dialect of them.

mod claude;
mod codex;
mod event;
mod gemini;
pub mod handover;
mod hook_json;
mod payload;
pub mod settings;
mod verdict;

pub use event::{Abilities, Event, EventKind, Tool, ToolKind};
pub use payload::{MAX_EVENT_BYTES, Outline, Unreadable, read_payload};
pub use verdict::{Decision, Reply, Verdict};

/// Every agent that has a dialect.
pub const AGENTS: &[&dyn Agent] = &[&claude::Claude, &codex::Codex, &gemini::Gemini];

/// The agent that `--agent` names.
pub fn agent(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.iter().copied().find(|agent| agent.name().eq_ignore_ascii_case(name))
}

/// One of an agent's own events, and what it honours in a reply to it.
#[derive(Clone, Copy, Debug)]
pub struct NativeEvent {
    /// The agent's name for it.
    pub name: &'static str,
    /// Ours.
    pub kind: EventKind,
    /// What a reply can do.
    pub abilities: Abilities,
}

impl NativeEvent {
    const fn new(name: &'static str, kind: EventKind, abilities: Abilities) -> Self {
        Self { name, kind, abilities }
    }
}

/// One agent's JSON, translated both ways.
pub trait Agent: Sync {
    /// The value of `--agent`.
    fn name(&self) -> &'static str;

    /// The events that hooks can name. Any other is accepted, and runs nothing.
    fn events(&self) -> &'static [NativeEvent];

    /// Where it keeps its settings, and how a hook is written there.
    fn settings(&self) -> &'static settings::Settings;

    /// For an agent that would wait for ever if it asked with nobody there: whether it is, though on a terminal,
    /// running with nobody there when it has these arguments.
    fn is_headless(&self) -> Option<fn(&[String]) -> bool> {
        None
    }

    /// The variables that it sets for its tools or hooks, the one with the session's id first.
    fn session_variables(&self) -> &'static [&'static str];

    /// The top-level fields that hold a prompt or an answer, the event's own text first.
    fn spoken_fields(&self) -> &'static [&'static str];

    /// The top-level field that holds the answer at the end of a turn.
    fn answer_field(&self) -> &'static str {
        "last_assistant_message"
    }

    /// How the output of its shell commands comes to be trimmed.
    fn route(&self) -> handover::Route {
        handover::Route::Reply
    }

    /// Whether the text in [`Self::answer_field`] is the model's, and not what the agent puts there for lack of one.
    fn is_answer(&self, _text: &str) -> bool {
        true
    }

    /// Whether the reason for which a hook refused the end of a turn comes back as a prompt event.
    fn prompts_to_continue(&self) -> bool {
        false
    }

    /// Whether it sends an event when a turn is cut short. If not, the next prompt is the only sign of that.
    fn tells_of_interruptions(&self) -> bool {
        true
    }

    /// Reads the payload of the event that the agent calls `name`.
    fn read(&self, name: &str, payload: &str) -> Result<Event, Unreadable>;

    /// Words a verdict, which holds nothing beyond the event's [`Abilities`].
    fn reply(&self, event: &Event, verdict: &Verdict) -> Reply;

    /// Shows the user a message, and changes nothing.
    fn report(&self, name: &str, message: &str) -> Reply;

    /// The event that the agent calls `name`.
    fn event(&self, name: &str) -> Option<&'static NativeEvent> {
        self.events().iter().find(|event| event.name == name)
    }

    /// An event of which only the name is known.
    fn bare_event(&self, name: &str) -> Event {
        let native = self.event(name);
        Event {
            agent: self.name().to_owned(),
            native_name: name.to_owned(),
            kind: native.map(|native| native.kind),
            abilities: native.map(|native| native.abilities).unwrap_or_default(),
            ..Event::default()
        }
    }

    /// The reply when no hook could run. A guard that could not run has not passed, so a tool is held up;
    /// nothing else is. A `headless` agent is not asked.
    fn failure(&self, name: &str, message: &str, headless: bool) -> Reply {
        let mut event = self.bare_event(name);
        event.abilities.ask &= !headless;
        if event.kind != Some(EventKind::ToolBefore) {
            return self.report(name, message);
        }
        let verdict = Verdict {
            decision: Decision::Ask(message.to_owned()),
            notices: vec![message.to_owned()],
            ..Verdict::default()
        };
        self.reply(&event, &verdict.within(&event))
    }
}
