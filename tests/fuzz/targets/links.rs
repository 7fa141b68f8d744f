//! The links of a prompt: only a few pieces of the text leave, and none that holds a credential.
#![no_main]

use barbless_channel::{Links, MAX_LINKS};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let urls = Links::of(text).urls;
    assert!(urls.len() <= MAX_LINKS);
    for (index, url) in urls.iter().enumerate() {
        assert!(text.contains(url) && !urls[..index].contains(url), "{url}");
        assert!(!url.contains(|mark: char| mark.is_whitespace() || mark.is_control() || mark == '#'), "{url}");
        let (scheme, rest) = url.split_once("://").unwrap();
        assert!(["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()), "{url}");
        let authority = rest.trim_start_matches(['/', '\\']).split(['/', '\\', '?']).next().unwrap();
        assert!(!authority.contains('@'), "{url}");
        assert_eq!(Links::of(url), Links { urls: vec![url.clone()], refused: 0 }, "alone, it is judged otherwise");
    }
});
