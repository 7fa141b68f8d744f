//! The JSON that an agent hands over, before any dialect reads it.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde_json::value::RawValue;

/// The largest event that is read.
pub const MAX_EVENT_BYTES: usize = 16 << 20;

/// Why a payload is not an event. Never quotes the payload.
#[derive(Debug, thiserror::Error)]
#[error("the event {0}")]
pub struct Unreadable(pub(crate) String);

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        match error.classify() {
            serde_json::error::Category::Data => Self::not_an_object(),
            _ => Self(format!("is not valid JSON: {error}")),
        }
    }
}

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        Self(format!("could not be read: {error}"))
    }
}

impl Unreadable {
    fn not_an_object() -> Self {
        Self("is not a JSON object".into())
    }
}

/// Reads one payload, giving up as soon as it is seen to be too large or not an object.
pub fn read_payload(input: impl BufRead) -> Result<String, Unreadable> {
    const BOM: &[u8] = "\u{feff}".as_bytes();
    let mut input = input.take(MAX_EVENT_BYTES as u64 + 1);
    loop {
        match input.fill_buf()?.first() {
            Some(b'{') => break,
            Some(byte) if byte.is_ascii_whitespace() || BOM.contains(byte) => input.consume(1),
            Some(_) => return Err(Unreadable::not_an_object()),
            None => return Err(Unreadable("is empty".into())),
        }
    }
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    if input.limit() == 0 {
        return Err(Unreadable(format!("is larger than {} MiB", MAX_EVENT_BYTES >> 20)));
    }
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    replace_lone_surrogates(&mut text);
    Ok(text)
}

/// An agent written in JavaScript that cuts a text in the middle of an emoji sends half a surrogate pair, which no
/// UTF-8 text can hold. It becomes U+FFFD, as it does when that agent writes the text out.
fn replace_lone_surrogates(json: &mut String) {
    let unit = |json: &str, at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut from = 0;
    while let Some(at) = json.get(from..).and_then(|rest| rest.find('\\')).map(|offset| from + offset) {
        from = at + 2;
        match unit(json, at) {
            Some(0xD800..0xDC00) if matches!(unit(json, at + 6), Some(0xDC00..0xE000)) => from = at + 12,
            Some(0xD800..0xE000) => json.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
}

/// A payload's top-level fields, checked to be JSON but not taken apart.
pub struct Outline<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Outline<'a> {
    /// Checks that `payload` is a JSON object.
    pub fn of(payload: &'a str) -> Result<Self, Unreadable> {
        Ok(Self(serde_json::from_str(payload)?))
    }

    /// A field that is a string.
    pub fn text(&self, field: &str) -> Option<String> {
        serde_json::from_str(self.0.get(field)?.get()).ok()
    }

    /// The id of the event's turn, under any agent's name for it.
    pub fn turn_id(&self) -> Option<String> {
        self.text("prompt_id").or_else(|| self.text("turn_id"))
    }

    /// The payload less these fields, or none if it has none of them.
    pub fn without(mut self, fields: &[&str]) -> Option<String> {
        let before = self.0.len();
        self.0.retain(|name, _| !fields.contains(&name.as_str()));
        (self.0.len() < before).then(|| serde_json::to_string(&self.0).expect("keys are strings"))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, repeat};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn endless_input_is_given_up_on() {
        let endless = |start: &'static [u8]| read_payload(BufReader::new(start.chain(repeat(b'x')))).unwrap_err();
        assert_eq!(endless(b"{\"a\":\"").to_string(), "the event is larger than 16 MiB");
        assert_eq!(endless(b" [").to_string(), "the event is not a JSON object");
    }

    #[test]
    fn a_bom_is_skipped() {
        assert_eq!(read_payload("\u{feff}\r\n{}".as_bytes()).unwrap(), "{}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

        #[test]
        fn any_javascript_string_is_read(
            units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE002, Just(0x5c), Just(0x75), any::<u16>()], 0..12)
        ) {
            let escape = |unit: &u16| match unit {
                0x5c => r"\\".to_owned(),
                0x75 => "ud800".to_owned(),
                _ => format!("\\u{unit:04x}"),
            };
            let payload = format!(r#"{{"a":"{}"}}"#, units.iter().map(escape).collect::<String>());
            let payload = read_payload(payload.as_bytes()).unwrap();
            let expected = String::from_utf16_lossy(&units).replace('u', "ud800");
            prop_assert_eq!(Outline::of(&payload).unwrap().text("a"), Some(expected));
        }
    }
}
