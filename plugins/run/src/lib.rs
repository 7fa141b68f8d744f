//! Runs a native command with the event on its standard input.

mod line;

use barbless_sdk::process::Program;
use barbless_sdk::{Action, Event, Result, Verdict};

struct Run;

#[derive(serde::Deserialize)]
struct Settings {
    command: Option<String>,
    registered: Option<String>,
}

impl Action for Run {
    type Settings = Settings;

    fn check(settings: Settings) -> Result<()> {
        settings.program(&Event::sample("tool.before")).map(drop)
    }

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let (program, values) = settings.program(event)?;
        program.answer(event, &values)
    }
}

impl Settings {
    fn program(self, event: &Event) -> Result<(Program, line::Values)> {
        match (self.command, self.registered) {
            (Some(command), None) => line::bind(&command, event).map(|(line, values)| (Program::Shell(line), values)),
            (None, Some(name)) => Ok((Program::Registered(name), Vec::new())),
            _ => Err("give either `command` or `registered`".into()),
        }
    }
}

barbless_sdk::export!(Run);
