//! Asks the user before a tool runs.

use barbless_sdk::{Action, Event, Result, Verdict};

struct Ask;

#[derive(serde::Deserialize)]
struct Settings {
    reason: Option<String>,
}

impl Action for Ask {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        Ok(Verdict::ask(event.fill(&settings.reason.unwrap_or_default())))
    }
}

barbless_sdk::export!(Ask);
