//! Tells the model something.

use barbless_sdk::{Action, Event, Result, Verdict};

struct Context;

#[derive(serde::Deserialize)]
struct Settings {
    text: String,
}

impl Action for Context {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        Ok(Verdict::context(event.fill(&settings.text)))
    }
}

barbless_sdk::export!(Context);
