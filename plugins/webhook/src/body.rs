//! What each kind of receiver is sent.

use barbless_sdk::Event;
use http::Uri;
use serde_json::{Value, json};

/// Discord refuses a longer `content`.
const DISCORD_LIMIT: usize = 2000;
/// Slack asks for no more than this, and splits or cuts longer texts.
const SLACK_LIMIT: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Discord,
    Slack,
    Json,
}

impl Format {
    pub fn of(url: &Uri) -> Self {
        let host = format!(".{}", url.host().unwrap_or_default().to_ascii_lowercase());
        let is = |domains: [&str; 2]| domains.iter().any(|domain| host.ends_with(domain));
        if is([".discord.com", ".discordapp.com"]) {
            Self::Discord
        } else if is([".slack.com", ".slack-gov.com"]) {
            Self::Slack
        } else {
            Self::Json
        }
    }

    pub fn body(self, event: &Event, message: &str) -> Value {
        // Both services refuse an empty message.
        let said = if message.trim().is_empty() { &event.name } else { message };
        match self {
            Self::Discord => {
                json!({ "content": fit(said, DISCORD_LIMIT, |_| None), "allowed_mentions": { "parse": [] } })
            }
            Self::Slack => json!({ "text": fit(said, SLACK_LIMIT, slack_escape) }),
            Self::Json => {
                let mut body = event.to_json();
                // A tool's input and output can hold whole files, which nobody expects a ping to carry off.
                body.as_object_mut()
                    .into_iter()
                    .for_each(|body| body.retain(|key, _| key != "input" && key != "output"));
                body["message"] = message.into();
                body
            }
        }
    }
}

fn slack_escape(letter: char) -> Option<&'static str> {
    match letter {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        _ => None,
    }
}

/// `text`, escaped, in at most `limit` UTF-16 units. A cut is marked, and never splits an escape.
fn fit(text: &str, limit: usize, escape: fn(char) -> Option<&'static str>) -> String {
    let (mut fitted, mut units, mut cut_at) = (String::new(), 0, 0);
    for letter in text.chars() {
        units += escape(letter).map_or(letter.len_utf16(), str::len);
        if units > limit {
            fitted.truncate(cut_at);
            return fitted + "…";
        }
        fitted.push_str(escape(letter).unwrap_or(letter.encode_utf8(&mut [0; 4])));
        if units < limit {
            cut_at = fitted.len();
        }
    }
    fitted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_decides_the_format() {
        for (url, format) in [
            ("https://discord.com/api/webhooks/1/x", Format::Discord),
            ("https://canary.DiscordApp.com/api/webhooks/1/x", Format::Discord),
            ("https://hooks.slack.com/services/T/B/x", Format::Slack),
            ("https://notdiscord.com/x", Format::Json),
            ("https://slack.com.example.org/x", Format::Json),
        ] {
            assert_eq!(Format::of(&url.parse().unwrap()), format, "{url}");
        }
    }

    #[test]
    fn long_texts_are_cut_between_escapes() {
        assert_eq!(fit("abcde", 5, slack_escape), "abcde");
        assert_eq!(fit("abcdef", 5, slack_escape), "abcd…");
        assert_eq!(fit("a<b<", 8, slack_escape), "a&lt;b…");
        assert_eq!(fit("😀😀😀", 5, |_| None), "😀😀…");
    }
}
