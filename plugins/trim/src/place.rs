//! Places in source files, as tools write them.

use memchr::{memchr2_iter, memmem};

use crate::shape::tokens;

pub fn contains(text: &[u8], part: &str) -> bool {
    let part = part.as_bytes();
    memchr::memchr_iter(part[0], text).any(|at| text[at..].starts_with(part))
}

pub fn starts_with_any(text: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| text.first() == start.as_bytes().first() && text.starts_with(start.as_bytes()))
}

pub fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// A place such as `a.c:3`, `a.c:3:7`, `a.ts(3,7)` or `A.java:[3,7]`.
pub struct Place {
    /// The offset just past it.
    pub end: usize,
    pub has_column: bool,
}

/// The first place in `text`.
pub fn find(text: &[u8]) -> Option<Place> {
    memchr2_iter(b':', b'(', text).find_map(|at| {
        let start = at + 1 + usize::from(text.get(at + 1) == Some(&b'['));
        let line = digits(&text[start..]);
        if line == 0 || !ends_with_file(&text[..at]) {
            return None;
        }
        let mut end = start + line;
        let column = if matches!(text.get(end), Some(b':' | b',')) { digits(&text[end + 1..]) } else { 0 };
        end += column + usize::from(column > 0);
        if text[at] == b'(' && (text.get(end) != Some(&b')') || column == 0 && text.get(end + 1) != Some(&b':')) {
            return None;
        }
        end += usize::from(matches!(text.get(end), Some(b')' | b']')));
        Some(Place { end, has_column: column > 0 })
    })
}

fn ends_with_file(text: &[u8]) -> bool {
    let length = text.iter().rev().take(12).take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let (before, extension) = text.split_at(text.len() - length);
    let is_host = matches!(extension, b"com" | b"org" | b"net" | b"io" | b"dev" | b"local" | b"internal");
    extension.ends_with(b"file")
        || before.ends_with(b".") && extension.first().is_some_and(u8::is_ascii_alphabetic) && !is_host
}

/// The place that `text` begins with.
pub fn leading(text: &[u8]) -> Option<Place> {
    find(tokens(text).next()?)
}

/// Whether `text` names a place, also in words: `File "a.py", line 3`, `at a.pl line 3`, `a.sh: line 3`.
pub fn is_in(text: &[u8]) -> bool {
    find(text).is_some() || memmem::find_iter(text, b" line ").any(|at| digits(&text[at + 6..]) > 0)
}

/// Whether `text` names a place in the project, rather than in a library or the runtime.
pub fn is_own(text: &[u8]) -> bool {
    const FOREIGN: &[&str] = &[
        "node_modules/",
        "node:",
        "-packages/",
        "/lib/python",
        "<frozen ",
        "/rustc/",
        "/.cargo/registry/",
        "/rustlib/",
        "/usr/lib/",
        "/usr/include/",
        "/usr/share/",
        "/src/runtime/",
        "/src/testing/",
        "/src/reflect/",
        "/pkg/mod/",
        "/gems/",
        "/vendor/",
        "at java.",
        "at jdk.",
        "at sun.",
        "at com.sun.",
        "at kotlin.",
        "at org.junit.",
        "at junit.",
        "at org.opentest4j.",
        "at org.hamcrest.",
        "at org.assertj.",
        "at org.gradle.",
        "at org.apache.",
        "at org.springframework.",
        "at worker.org.",
        "at app//org.",
        "at System.",
    ];
    is_in(text) && !FOREIGN.iter().any(|part| contains(text, part))
}
