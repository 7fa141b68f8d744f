//! Stops the agent and tells it why.

use barbless_sdk::{Action, Event, Result, Verdict};

struct Refuse;

#[derive(serde::Deserialize)]
struct Settings {
    reason: Option<String>,
}

impl Action for Refuse {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        Ok(Verdict::refuse(event.fill(&settings.reason.unwrap_or_default())))
    }
}

barbless_sdk::export!(Refuse);
