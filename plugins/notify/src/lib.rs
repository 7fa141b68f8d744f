//! Shows a desktop banner, with a sound.

use barbless_sdk::{Action, Event, Result, Verdict, desktop};

struct Notify;

#[derive(serde::Deserialize)]
struct Settings {
    message: Option<String>,
    sound: Option<Sound>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sound {
    Done,
    Input,
    Error,
}

impl Action for Notify {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let sound = match (settings.sound, event.name.as_str()) {
            (Some(Sound::Input), _) | (None, "permission" | "notification") => desktop::Sound::Input,
            (Some(Sound::Error), _) | (None, "tool.failed" | "agent.error") => desktop::Sound::Error,
            _ => desktop::Sound::Done,
        };
        let message = event.fill(settings.message.as_deref().unwrap_or("{event}"));
        desktop::notify(&event.fill("{agent} in {project}"), &message, Some(sound))?;
        Ok(Verdict::pass())
    }
}

barbless_sdk::export!(Notify);
