//! Banners on the user's desktop.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::bindings::desktop::{Host, Sound};
use crate::instance::State;

const MAX_CHARACTERS: usize = 1000;

/// Whether the log has said that there is no desktop, since one was last reached.
static SAID_NO_DESKTOP: AtomicBool = AtomicBool::new(false);

impl Host for State {
    async fn notify(&mut self, title: String, message: String, sound: Option<Sound>) -> Result<(), String> {
        if !self.access.grant.may.notify {
            return Err(self.access.transcript.deny("showing a notification", json!({ "notify": true })));
        }
        let shown = tokio::task::spawn_blocking(move || {
            let mut banner = notify_rust::Notification::new();
            banner.appname("barbless").summary(&plain(&title)).body(&body(&message));
            if let Some(sound) = sound {
                banner.sound_name(sound_name(sound));
            }
            banner.show().map(drop).map_err(|error| error.to_string())
        });
        let failure = shown.await.map_err(|error| error.to_string())?.err();
        if let (false, Some(cause)) = (SAID_NO_DESKTOP.swap(failure.is_some(), Ordering::Relaxed), failure) {
            self.access.transcript.note(&format!("there is no desktop to show notifications on ({cause})"));
        }
        Ok(())
    }
}

fn plain(text: &str) -> String {
    text.chars().filter(|letter| *letter == '\n' || !letter.is_control()).take(MAX_CHARACTERS).collect()
}

/// Freedesktop servers read a banner's body as markup.
fn body(message: &str) -> String {
    if cfg!(any(target_os = "macos", windows)) {
        return plain(message);
    }
    plain(message).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn sound_name(sound: Sound) -> &'static str {
    let [done, input, error] = if cfg!(target_os = "macos") {
        ["Glass", "Ping", "Basso"]
    } else if cfg!(windows) {
        ["Default", "IM", "Reminder"]
    } else {
        ["complete", "message-new-instant", "dialog-error"]
    };
    match sound {
        Sound::Done => done,
        Sound::Input => input,
        Sound::Error => error,
    }
}
