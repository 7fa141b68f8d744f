//! The URLs of a prompt, which is all of it that the client sends for `capture freeze`.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

/// How many URLs of one prompt are fetched.
pub const MAX_LINKS: usize = 5;
const MAX_URL_BYTES: usize = 2048;

/// A parameter bears a credential if the letters and digits of its name hold one of the first, end with one of the
/// second, or are one of the third.
const CREDENTIAL_NAMES: [&str; 3] = [
    "token secret passw passphrase passcode credential signature apikey accesskey session sessid jwt bearer authoriz \
     authentic assertion saml",
    "key sig auth pwd pass authcode accesscode",
    "code sid otp ticket pw pin hmac sas pat",
];

/// What a text links to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// The first few URLs that may be fetched, each once and without its fragment.
    pub urls: Vec<String>,
    /// How many were left out because they hold a credential.
    pub refused: u32,
}

impl Links {
    /// Finds the `http` and `https` URLs in `text`.
    pub fn of(text: &str) -> Self {
        let mut links = Self::default();
        // A whole word is judged before it is cut up, as a password may hold any of the marks that end a URL.
        for word in text.split_whitespace().filter_map(from_scheme) {
            if holds_credential(word) {
                links.refused = links.refused.saturating_add(1);
                continue;
            }
            let pieces =
                word.split("](").flat_map(|piece| piece.split(|mark| "<>\"`|".contains(mark) || ends_clause(mark)));
            for url in pieces.filter_map(from_scheme).filter(|url| url.len() <= MAX_URL_BYTES).map(trimmed) {
                let is_new = links.urls.len() < MAX_LINKS && !links.urls.iter().any(|known| known == url);
                if is_new && url.split_once("://").is_some_and(|(_, rest)| !rest.is_empty()) {
                    links.urls.push(url.to_owned());
                }
            }
        }
        links
    }
}

/// Control characters, typographic quotes, and the punctuation of scripts that put no space after it.
fn ends_clause(mark: char) -> bool {
    mark.is_control() || matches!(mark, '\u{2014}'..='\u{206f}' | '\u{3001}'..='\u{301f}' | '\u{ff01}'..='\u{ff1f}')
}

/// `word` from its first `http://` or `https://` on.
fn from_scheme(word: &str) -> Option<&str> {
    word.match_indices("://").find_map(|(colon, _)| {
        let starts =
            ["http", "https"].into_iter().filter_map(|scheme| Some((colon.checked_sub(scheme.len())?, scheme)));
        let mut found =
            starts.filter(|(at, scheme)| word.get(*at..colon).is_some_and(|own| own.eq_ignore_ascii_case(scheme)));
        found.next().map(|(at, _)| &word[at..])
    })
}

/// A URL less its fragment, and less the punctuation of the sentence around it.
fn trimmed(url: &str) -> &str {
    let mut url = url.split('#').next().unwrap_or_default();
    let unopened = |url: &str, [open, close]: [char; 2]| {
        url.ends_with(close) && url.matches(close).count() > url.matches(open).count()
    };
    while url.ends_with(['.', ',', ';', ':', '!', '?', '\'', '*'])
        || [['(', ')'], ['[', ']'], ['{', '}']].into_iter().any(|pair| unopened(url, pair))
    {
        url = &url[..url.len() - 1];
    }
    url
}

/// Whether a URL, or one that is nested in it, has a user name, a password or a credential-bearing parameter.
fn holds_credential(url: &str) -> bool {
    let once = percent_decode_str(url).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    [url, &once, &twice].into_iter().any(|url| {
        let mut names = url.split(['?', '&', '#', ';']).skip(1).filter_map(|pair| Some(pair.split_once('=')?.0));
        url.split("://").skip(1).any(has_user) || names.any(is_credential_name)
    })
}

/// `rest` is what follows a scheme. A password with a slash in it leaves what looks like a host and a bad port.
fn has_user(rest: &str) -> bool {
    let authority = rest.trim_start_matches(['/', '\\']).split(['/', '?', '#']).next().unwrap_or_default();
    let port = authority.rsplit(']').next().and_then(|host| host.split_once(':')).map(|(_, port)| port);
    authority.contains('@') || rest.contains('@') && port.is_some_and(|port| port.parse::<u16>().is_err())
}

fn is_credential_name(name: &str) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let [mut within, mut last, mut whole] = CREDENTIAL_NAMES.map(str::split_whitespace);
    within.any(|word| name.contains(word)) || last.any(|word| name.ends_with(word)) || whole.any(|word| name == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn urls_are_cut_from_the_prose_around_them() {
        for (text, url) in [
            ("see https://a.test/x.", "https://a.test/x"),
            ("(HTTP://a.test/b_(c)), then", "HTTP://a.test/b_(c)"),
            ("[https://a.test/x](https://a.test/x#part)", "https://a.test/x"),
            ("<a href=\"https://a.test/?q=1&author=me\">here</a>", "https://a.test/?q=1&author=me"),
            ("**`http://[::1]:80/@scope/x`**", "http://[::1]:80/@scope/x"),
            ("请看https://a.test/x。然后", "https://a.test/x"),
        ] {
            assert_eq!(Links::of(text), Links { urls: vec![url.into()], refused: 0 }, "{text}");
        }
        assert_eq!(Links::of("ftp://a.test file:///etc https:// http"), Links::default());
    }

    #[test]
    fn credentials_are_refused_in_any_spelling() {
        let urls = "https://me@a.test https://me:p'w\"d@a.test https://me:p/w@a.test https:///me:pw@a.test \
                    https://a.test/?access_token=1 https://a.test/?x=1&API-Key=1 https://a.test/#id_token=1 \
                    https://a.test/?%74oken=1 https://a.test/;jsessionid=1 https://a.test/?X-Amz-Signature=1 \
                    https://a.test/?sig=1 https://a.test/?next=https%3A%2F%2Fme%3Apw%40b.test https://a.test/?code=1";
        for url in urls.split(' ') {
            assert_eq!(Links::of(url), Links { urls: Vec::new(), refused: 1 }, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn at_most_five_pieces_of_the_text_leave(text in r"(https?://|[a-c]{1,3}|[ ()\[\].@:/?=#%é。]){0,80}") {
            let links = Links::of(&text);
            prop_assert!(links.urls.len() <= MAX_LINKS);
            for url in links.urls {
                prop_assert!(text.contains(&url) && url.starts_with("http") && !url.contains(' '));
                prop_assert!(!url.split('/').nth(2).unwrap().split('?').next().unwrap().contains('@'));
            }
        }
    }
}
