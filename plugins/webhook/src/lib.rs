//! Posts to Discord, Slack or any other address. A webhook's path is a credential, so errors name only its host.

mod body;
mod post;

use std::time::{Duration, SystemTime};

use barbless_sdk::{Action, Event, Result, Verdict, secrets};
use http::Uri;

use crate::body::Format;

const ATTEMPTS: u32 = 4;

struct Webhook;

#[derive(serde::Deserialize)]
struct Settings {
    url: Option<String>,
    url_secret: Option<String>,
    message: Option<String>,
    format: Option<Format>,
}

impl Action for Webhook {
    type Settings = Settings;

    fn check(settings: Settings) -> Result<()> {
        match (settings.url, settings.url_secret) {
            (Some(url), None) => parse(&url).map(drop),
            (None, Some(_)) => Ok(()),
            _ => Err("give either `url` or `url_secret`".into()),
        }
    }

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let url = parse(&match settings.url_secret {
            Some(name) => secrets::get(&name)?,
            None => settings.url.unwrap_or_default(),
        })?;
        let message = event.fill(settings.message.as_deref().unwrap_or("{agent}: {event} in {project}"));
        let body = settings.format.unwrap_or_else(|| Format::of(&url)).body(event, &message).to_string();
        let url = versioned(url)?;
        let host = url.host().unwrap_or_default();
        for attempt in 1.. {
            let answer = post::json(&url, body.as_bytes())?;
            println!("{host} answered {}", answer.status);
            let wait = answer.retry_after.as_deref().and_then(retry_after);
            match (answer.status, wait) {
                (200..300, _) => break,
                (429, _) | (503, Some(_)) if attempt < ATTEMPTS => {
                    std::thread::sleep(wait.unwrap_or(Duration::from_secs(1)));
                }
                (status, _) => return Err(format!("{host} answered {status}").into()),
            }
        }
        Ok(Verdict::pass())
    }
}

fn parse(url: &str) -> Result<Uri> {
    match url.trim().parse::<Uri>() {
        Ok(url) if url.authority().is_some_and(|authority| authority.as_str().contains('@')) => {
            Err("the URL holds a user name, which is not supported".into())
        }
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => Err("the URL is not a valid http:// or https:// address".into()),
    }
}

/// Discord serves an address with no version by an old API, whose `Retry-After` is in milliseconds.
fn versioned(url: Uri) -> Result<Uri> {
    let is_old = Format::of(&url) == Format::Discord && url.path().starts_with("/api/webhooks/");
    if is_old { parse(&url.to_string().replacen("/api/", "/api/v10/", 1)) } else { Ok(url) }
}

/// Seconds, which Discord gives with a fraction, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let seconds = value.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default()))
}

barbless_sdk::export!(Webhook);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_discord_address_with_no_version_gets_one() {
        for (given, sent) in [
            ("https://discord.com/api/webhooks/1/x?wait=1", "https://discord.com/api/v10/webhooks/1/x?wait=1"),
            ("https://discord.com/api/v9/webhooks/1/x", "https://discord.com/api/v9/webhooks/1/x"),
            ("https://example.com/api/webhooks/1/x", "https://example.com/api/webhooks/1/x"),
        ] {
            assert_eq!(versioned(given.parse().unwrap()).unwrap(), sent);
        }
    }
}
