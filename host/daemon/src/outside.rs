//! Events from `launch` and `emit`. They come after the fact, so their hooks run in the background and stop nothing.

use std::time::Instant;

use barbless_agents::{Event, EventKind, Tool, ToolKind};
use barbless_pipeline::Mode;
use serde::{Deserialize, Serialize};

use crate::Gateway;

/// An event that no agent's hook reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outside {
    /// Its name: one of a hook file's, or any other.
    pub name: String,
    /// The agent.
    pub agent: String,
    /// Its session, or nothing.
    pub session: String,
    /// The working folder.
    pub cwd: String,
    /// Its text.
    pub text: Option<String>,
    /// The shell line that it is about.
    pub command: Option<String>,
    /// The files that it is about.
    pub paths: Vec<String>,
    /// Values such as `commit` and `port`.
    pub facts: Vec<(String, String)>,
    /// Whether it is only stored, and fires no hook.
    pub quiet: bool,
}

impl Outside {
    /// What `capture events` keeps of it, which is not a prompt or an answer.
    fn payload(&self) -> String {
        let mut kept = self.clone();
        if let Some(EventKind::Prompt | EventKind::TurnEnd | EventKind::SubagentEnd) = EventKind::named(&self.name) {
            kept.text = None;
            kept.facts.retain(|(name, _)| name != "prompt");
        }
        serde_json::json!(kept).to_string()
    }
}

impl From<Outside> for Event {
    fn from(Outside { name, agent, session, cwd, text, command, paths, facts, .. }: Outside) -> Self {
        let kind = if command.is_some() { ToolKind::Shell } else { ToolKind::Edit };
        let has_tool = command.is_some() || !paths.is_empty();
        let aliases: &[&str] = if command.is_some() { &["Bash"] } else { &[] };
        let input =
            command.as_ref().map_or_else(|| serde_json::json!({}), |line| serde_json::json!({ "command": line }));
        let tool = has_tool.then(|| Tool { kind, aliases, input, command, files: paths, ..Tool::default() });
        let kind = EventKind::named(&name).map(EventKind::carrier);
        Self { native_name: name, kind, agent, session, cwd, text, tool, facts, ..Self::default() }
    }
}

impl Gateway {
    /// Stores the event, and starts its hooks.
    pub(crate) async fn emit(&self, outside: Outside) -> Result<(), String> {
        let (began, quiet, payload) = (Instant::now(), outside.quiet, outside.payload());
        let event = Event::from(outside);
        let mut delivery = self.delivery("outside", &event, false, &payload);
        if !quiet {
            self.pipeline.plan(event, false, Mode::Live).await.run().await;
        }
        delivery.entry.microseconds = Some(began.elapsed().as_micros() as i64);
        self.store_event(delivery).await.map(drop)
    }
}
