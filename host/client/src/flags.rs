//! The client's flags. All that can be read is kept, so that even a mistake is reported in the agent's dialect.

use std::ffi::OsString;
use std::path::PathBuf;

use barbless_agents::{AGENTS, Agent};

const HELP: &str = "\
Hands one event of a coding agent to the barbless daemon. Agents run this; `barbless` is the program for people.

Usage: barbless-hook --agent AGENT --event EVENT --home DIR [--project] < event.json

  --agent    Whose dialect the event and the reply are in
  --event    The agent's own name for the event, such as PreToolUse
  --home     The barbless home [default: the one that `barbless setup` chose, or ~/.barbless]
  --project  Marks a project's mount, so that an event which the user's mount also brings counts once
";

#[derive(Default)]
pub(crate) struct Flags {
    pub agent: Option<&'static dyn Agent>,
    pub event: Option<String>,
    pub home: Option<PathBuf>,
    pub project: bool,
    /// What to print in place of serving an event.
    pub info: Option<&'static str>,
    /// The first thing that is wrong. Always set when there is no agent.
    pub problem: Option<String>,
}

impl Flags {
    pub(crate) fn parse(arguments: impl Iterator<Item = OsString>) -> Self {
        let mut flags = Self::default();
        let mut arguments = arguments.peekable();
        while let Some(argument) = arguments.next() {
            let argument = argument.to_string_lossy();
            let (name, attached) =
                argument.split_once('=').map_or((&*argument, None), |(name, value)| (name, Some(value)));
            match name {
                "--help" | "-h" => flags.info = Some(HELP),
                "--version" | "-V" => flags.info = Some(concat!("barbless-hook ", env!("CARGO_PKG_VERSION"), "\n")),
                "--project" => flags.project = true,
                "--agent" | "--event" | "--home" => {
                    let next = || arguments.next_if(|next| !next.as_encoded_bytes().starts_with(b"--"));
                    match attached.map(OsString::from).or_else(next).filter(|value| !value.is_empty()) {
                        Some(value) => flags.set(name, value),
                        None => flags.complain(format!("{name} needs a value")),
                    }
                }
                _ => flags.complain(format!("unknown argument {name:?}")),
            }
        }
        if flags.agent.is_none() {
            flags.complain("--agent is missing".into());
        }
        if flags.event.is_none() {
            flags.complain("--event is missing".into());
        }
        flags
    }

    fn set(&mut self, name: &str, value: OsString) {
        match name {
            "--home" => self.home = Some(value.into()),
            "--event" => self.event = Some(value.to_string_lossy().into_owned()),
            _ => {
                self.agent = barbless_agents::agent(&value.to_string_lossy());
                if self.agent.is_none() {
                    let known: Vec<_> = AGENTS.iter().map(|agent| agent.name()).collect();
                    self.complain(format!("unknown agent {value:?}; the agents are {}", known.join(", ")));
                }
            }
        }
    }

    fn complain(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }
}
