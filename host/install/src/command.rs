//! The command line of a mount: written for the agent's shell, and recognised again. It is never run.

use std::path::PathBuf;

use anyhow::Result;
use barbless_agents::Agent;
use barbless_agents::settings::Handlers;

use crate::{Installation, text_of};

/// `text` as one word of a shell line.
pub(crate) fn quote(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+:@".contains(&byte)) {
        text.to_owned()
    } else if cfg!(windows) {
        // The one form that bash, cmd and PowerShell all take. No Windows path holds a double quote.
        format!("\"{}\"", text.replace('\\', "/"))
    } else {
        // Gemini CLI replaces `$GEMINI_CWD` and its kin even between quotes.
        format!("'{}'", text.replace('\'', r"'\''").replace('$', "$''"))
    }
}

/// The line that hands one event to the client.
pub(crate) fn line(installation: &Installation, agent: &dyn Agent, event: &str, in_project: bool) -> Result<String> {
    let (client, home) = (quote(text_of(&installation.client)?), quote(text_of(installation.home.path())?));
    let in_powershell = cfg!(windows) && agent.settings().handlers == Handlers::Named;
    let (call, project) = (if in_powershell { "& " } else { "" }, if in_project { " --project" } else { "" });
    Ok(format!("{call}{client} --agent {} --event {event} --home {home}{project}", agent.name()))
}

/// A line that runs some copy of the client, and nothing else.
pub(crate) struct ClientLine {
    pub program: PathBuf,
    pub flags: Vec<(String, String)>,
}

impl ClientLine {
    /// None for another program's line, and for one in which the user has joined ours to something more.
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let mut words = shlex::split(line.strip_prefix("& ").unwrap_or(line))?.into_iter().peekable();
        let program = words.next().filter(|program| is_named(program, "barbless-hook"))?;
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            word.strip_prefix("--")?;
            flags.push(match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), value.to_owned()),
                None => (word, words.next_if(|value| !value.starts_with("--")).unwrap_or_default()),
            });
        }
        Some(Self { program: program.into(), flags })
    }

    pub(crate) fn flag(&self, name: &str) -> Option<&str> {
        self.flags.iter().rev().find(|(flag, _)| flag == name).map(|(_, value)| value.as_str())
    }
}

/// Whether `program` is a path to `name`, on any system.
pub(crate) fn is_named(program: &str, name: &str) -> bool {
    program.rsplit(['/', '\\']).next().is_some_and(|file| file.strip_suffix(".exe").unwrap_or(file) == name)
}
