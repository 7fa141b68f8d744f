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
    let sample = without_colours(sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(sample));
    // A script runner's banner or a warning may come first.
    let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &sample).map(|end| end + 1));
    starts.take(8).any(|start| {
        let (before, rest) = sample.split_at(start);
        is_json(rest.trim_ascii_start()) || is_banner(before) && (is_document(rest) || is_markup(rest))
    })
}

fn without_colours(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split(|byte| *byte == 0x1b);
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let end = piece.iter().position(u8::is_ascii_alphabetic).map_or(piece.len(), |last| last + 1);
        plain.extend_from_slice(&piece[end..]);
    }
    plain
}

/// Whether `text` is no more than a script runner's echo of what it runs.
fn is_banner(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.all(|line| line.is_empty() || starts_with_any(line, &["> ", "$ ", "yarn run "]))
}

/// Whether `text` starts with a tag, and most of its lines end with one.
fn is_markup(text: &[u8]) -> bool {
    let lines = || text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    matches!(text, [b'<', letter, ..] if letter.is_ascii_alphabetic())
        && (contains(text, "</") || contains(text, "/>"))
        && (lines().count() == 1 || lines().filter(|line| line.ends_with(b">")).count() * 2 >= lines().count())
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
