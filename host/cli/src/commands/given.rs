//! An event to try hooks on, as flags give it, or the same keys in a file: recorded from an agent, or described.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use barbless_agents::{Agent, Event, EventKind, Outline, read_payload};
use barbless_pipeline::Sample;

use crate::context::Usage;

#[derive(clap::Args, serde::Deserialize, Default, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct GivenEvent {
    /// An event as the agent sends it, or - for standard input
    #[arg(long, conflicts_with_all = ["command", "text", "tool", "path"])]
    pub file: Option<PathBuf>,
    /// The event [default: the hook's first, or what the other flags suggest]
    #[arg(long)]
    event: Option<String>,
    /// The agent that sends it [default: claude]
    #[arg(long)]
    agent: Option<String>,
    /// The shell line. It is not run
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// The prompt, answer or notification
    #[arg(long, alias = "prompt", allow_hyphen_values = true)]
    text: Option<String>,
    /// The tool's name [default: Bash, or Edit with --path]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A file that the tool names
    #[arg(long, value_name = "FILE")]
    path: Vec<String>,
}

impl GivenEvent {
    /// Checks the names of the agent and the event, and reads the file if one is named.
    pub fn recorded(&self) -> Result<Option<Event>> {
        let name = self.agent.as_deref().unwrap_or("claude");
        let agent = barbless_agents::agent(name).ok_or_else(|| Usage(format!("there is no agent {name}")))?;
        let is_event = |name: &str| EventKind::named(name).is_some() || agent.event(name).is_some();
        ensure!(
            self.file.is_some() || self.event.as_deref().is_none_or(is_event),
            Usage("there is no such event; see `barbless hooks events`".into())
        );
        self.file.as_deref().map(|file| read_event(agent, file, self.event.as_deref())).transpose()
    }

    pub fn sample(self) -> Sample {
        let Self { event, agent, command, text, tool, path: paths, file: _ } = self;
        Sample { event, agent, command, text, tool, paths }
    }
}

fn read_event(agent: &dyn Agent, file: &Path, name: Option<&str>) -> Result<Event> {
    let read = || -> Result<Event> {
        let payload = match file.to_str() {
            Some("-") => read_payload(io::stdin().lock())?,
            _ => read_payload(BufReader::new(std::fs::File::open(file)?))?,
        };
        let name = Outline::of(&payload)?.text("hook_event_name").or(name.map(str::to_owned));
        Ok(agent.read(
            &name.context("it has no `hook_event_name`; pass the agent's name for the event as --event")?,
            &payload,
        )?)
    };
    read().with_context(|| file.display().to_string())
}
