//! `barbless emit`.

use anyhow::{Context as _, Result, ensure};
use barbless_agents::{AGENTS, EventKind};
use barbless_channel::{Connection, Home, Launch};
use barbless_daemon::Outside;
use barbless_daemon::control::Control;
use clap::builder::NonEmptyStringValueParser;

use crate::context::{Context, folder};
use crate::{output, owner};

/// What `launch` tells its program, so that an event which that emits joins its session.
pub const SESSION_VARIABLE: &str = "BARBLESS_SESSION";
pub const AGENT_VARIABLE: &str = "BARBLESS_AGENT";

#[derive(clap::Args)]
pub struct Emit {
    /// One of `barbless hooks events`, or any other name, which is only stored
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    event: String,
    /// Its session [default: the one that this runs in, if any]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Its agent [default: the one that this runs in, or `script`]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// Its folder [default: the working folder]
    #[arg(long, value_name = "DIR")]
    cwd: Option<std::path::PathBuf>,
    /// For `{text}` and `when.text`
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// A shell line, for `{command}` and `when.runs`. It is not run
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// A file, for `{paths}` and `when.files`. May be repeated
    #[arg(long = "path", value_name = "FILE")]
    paths: Vec<String>,
    /// For `{commit}`
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// For `{port}`
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether a hook started this. Its events then fire no hook, or one that causes its own event would never stop.
pub fn is_in_hook() -> bool {
    variable("BARBLESS_HOOK_EVENT").is_some()
}

/// The agent in whose session this runs.
fn surrounding_agent() -> Option<String> {
    let own = AGENTS.iter().find(|agent| variable(agent.session_variables()[0]).is_some());
    own.map(|agent| agent.name().to_owned())
        .or_else(|| variable("BARBLESS_HOOK_AGENT"))
        .or_else(|| variable(AGENT_VARIABLE))
}

impl Emit {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { event: name, session, agent, cwd, text, command, paths, commit, port } = self;
        let kind = EventKind::named(&name);
        if kind == Some(EventKind::SessionEnd) {
            // It would drop the session's own hooks, and start its limits afresh.
            owner::require("emit session.end")?;
        }
        let quiet = is_in_hook();
        let prompt = text.clone().filter(|_| kind == Some(EventKind::Prompt));
        let facts = [("commit", commit), ("port", port.map(|port| port.to_string())), ("prompt", prompt)];
        let event = Outside {
            agent: agent.or_else(surrounding_agent).unwrap_or_else(|| "script".into()),
            session: session.or_else(owner::agent_session).unwrap_or_default(),
            cwd: folder(cwd)?.to_string_lossy().into_owned(),
            facts: facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
            name,
            text,
            command,
            paths,
            quiet,
        };
        send(&context.home, event)?;
        if kind.is_none() {
            output::remark(
                "The event is stored. No hook can name it; `barbless hooks events` lists those that one can.",
            );
        } else if quiet {
            output::remark("The event is stored. It comes from a hook, so it fires no other.");
        }
        Ok(())
    }
}

/// Hands an event to the daemon, which is started as it would be for an agent.
pub fn send(home: &Home, event: Outside) -> Result<()> {
    if Connection::to(home)?.is_none() {
        ensure!(!home.is_off(), "barbless is off; `barbless daemon start` turns it on");
        home.check_place(&[])?;
        home.connect_or_start(&std::env::current_exe()?, Launch::Revive)?;
    }
    Control::Emit(event.into()).send(home)?.context("the daemon has stopped")
}
