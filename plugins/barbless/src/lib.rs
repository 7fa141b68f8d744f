//! Runs the barbless command line with the event on its standard input.

use barbless_sdk::process::Program;
use barbless_sdk::{Action, Decision, Event, Result, Verdict};

struct Barbless;

#[derive(serde::Deserialize)]
struct Settings {
    args: Vec<String>,
}

impl Action for Barbless {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let program = Program::Barbless(settings.args.iter().map(|argument| event.fill(argument)).collect());
        let verdict = program.answer(event, &[])?;
        match verdict.decision {
            // From our own command line, exit status 2 is a mistake in `args`.
            Decision::Refuse(usage) => Err(usage.lines().next().unwrap_or_default().into()),
            _ => Ok(verdict),
        }
    }
}

barbless_sdk::export!(Barbless);
