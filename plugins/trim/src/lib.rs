//! Cuts a long log to what matters, and names a file that holds all of it.
//!
//! [`reader`] makes lines of bytes, [`log`] holds those that may matter, [`plan`] ranks them, and [`render`] spends the
//! budget. [`command`] and [`data`] say what is never cut.

mod command;
mod data;
mod failures;
mod kind;
mod log;
mod odd;
mod place;
mod plan;
mod prefix;
mod reader;
mod render;
mod shape;
mod sieve;
#[cfg(test)]
mod tests;
mod trimmer;
mod warnings;
mod words;

use std::num::NonZeroUsize;

use barbless_sdk::{Action, Event, Result, ToolKind, Verdict, output};

use crate::command::Nature;
use crate::trimmer::Trimmer;

const DEFAULT_MAX_BYTES: usize = 8000;

struct Trim;

#[derive(serde::Deserialize)]
struct Settings {
    max_bytes: Option<NonZeroUsize>,
}

impl Action for Trim {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let Some(tool) = event.tool.as_ref().filter(|tool| tool.kind == ToolKind::Shell) else {
            return Ok(Verdict::pass());
        };
        // Output that comes with no command is taken for a log.
        let is_log = match tool.script.as_ref().map_or(Nature::Log, command::nature) {
            Nature::Log => true,
            Nature::Scripted => tool.exit_code != Some(0),
            Nature::Echoed => {
                tool.exit_code.is_some_and(|code| code != 0) || event.commands().iter().any(command::fails)
            }
            Nature::Quiet | Nature::Untouched => false,
        };
        if !is_log {
            return Ok(Verdict::pass());
        }
        if event.name == "tool.before" {
            output::intercept();
            return Ok(Verdict::pass());
        }
        let mut trimmer = Trimmer::default();
        loop {
            match output::read()? {
                piece if piece.is_empty() => break,
                piece if !trimmer.feed(&piece) => return Ok(Verdict::pass()),
                _ => {}
            }
        }
        match trimmer.finish(tool.exit_code, settings.max_bytes.map_or(DEFAULT_MAX_BYTES, NonZeroUsize::get)) {
            Some(trimmed) => Ok(Verdict::output(trimmed.naming(&output::keep()?))),
            None => Ok(Verdict::pass()),
        }
    }
}

barbless_sdk::export!(Trim);
