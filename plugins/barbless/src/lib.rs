//! Runs the barbless command line with the event on its standard input.

use barbless_sdk::process::Program;
use barbless_sdk::{Action, Event, Result, Verdict};

struct Barbless;

#[derive(serde::Deserialize)]
struct Settings {
    args: Vec<String>,
}

impl Action for Barbless {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        Program::Barbless(settings.args.iter().map(|argument| event.fill(argument)).collect()).answer(event, &[])
    }
}

barbless_sdk::export!(Barbless);
