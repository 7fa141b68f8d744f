//! Tells data from a log by its start.

use serde::de::IgnoredAny;

use crate::place::{contains, starts_with_any};

/// How much of the output is looked at.
pub const SAMPLE_BYTES: usize = 64 << 10;

/// Whether output that starts with `sample` is binary, JSON, XML or a diff.
pub fn is_data(sample: &[u8]) -> bool {
    if memchr::memchr_iter(0, sample).count() > sample.len() / 1000 + 8 {
        return true;
    }
    let sample = sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(sample);
    // A script runner's banner or a warning may come first.
    let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', sample).map(|end| end + 1));
    starts.take(8).enumerate().any(|(line, start)| {
        let rest = &sample[start..];
        is_json(rest.trim_ascii_start()) || line == 0 && is_document(rest)
    })
}

fn is_document(text: &[u8]) -> bool {
    starts_with_any(text, &["diff -", "<?xml", "<!DOCTYPE", "<!doctype", "<html"])
        || starts_with_any(text, &["--- ", "commit ", "From ", "Index: "])
            && contains(text, "\n+++ ")
            && contains(text, "\n@@ ")
}

/// Whether nearly all of `text` is JSON values. The last may be cut short.
fn is_json(text: &[u8]) -> bool {
    if !starts_with_any(text, &["{", "["]) {
        return false;
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let error = values.find_map(Result::err);
    error.is_none_or(|error| error.is_eof()) || values.byte_offset() >= text.len() / 10 * 9
}
