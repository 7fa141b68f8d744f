//! What CI runners, `docker build`, compose and workspace tools put before each line of the tool that they run.

use crate::place::digits;
use crate::shape::is_measure;

/// A line without its prefixes. Its own indentation stays.
pub fn unwrap(mut line: &[u8]) -> &[u8] {
    for _ in 0..3 {
        let (token, rest) = split(line);
        line = match token {
            [b'0'..=b'9', ..] | [b'[', b'0'..=b'9', ..] if is_time(token) => rest,
            [b'[', number @ .., b']'] if number.len() == 1 && digits(number) == 1 => rest,
            [b'#', step @ ..] if is_number(step) && !rest.starts_with(b" ") && !rest.starts_with(b"0x") => rest,
            [b'a'..=b'z' | b'@', .., b':'] if is_task(token) => rest,
            [b'a'..=b'z', ..] => match (rest.trim_ascii_start(), split(rest)) {
                ([b'|', b' ', rest @ ..], _) if !rest.ends_with(b"|") => rest,
                (_, ([script @ .., b':'], rest)) if is_script(script) && is_package(token) => rest,
                _ => break,
            },
            _ => break,
        };
    }
    line
}

/// Whether the line starts with the time at which it was written, as a service's log records do.
pub fn is_stamped(line: &[u8]) -> bool {
    is_time(split(line).0)
}

fn split(line: &[u8]) -> (&[u8], &[u8]) {
    let end = line.iter().position(|byte| *byte == b' ').unwrap_or(line.len());
    (&line[..end], line.get(end + 1..).unwrap_or_default())
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && digits(text) == text.len()
}

/// One colon makes a line and a column instead.
fn is_time(token: &[u8]) -> bool {
    let colons = token.iter().filter(|byte| **byte == b':').count();
    token.len() > 3 && is_measure(token) && !token.ends_with(b":") && !token.ends_with(b".") && colons != 1
}

fn is_script(name: &[u8]) -> bool {
    let name = name.split(|byte| *byte == b':').next().unwrap_or_default();
    matches!(name, b"test" | b"build" | b"lint" | b"typecheck" | b"type-check" | b"check" | b"check-types" | b"e2e")
}

/// `web:test:`
fn is_task(token: &[u8]) -> bool {
    token.iter().position(|byte| *byte == b':').is_some_and(|colon| is_script(&token[colon + 1..]))
}

/// `packages/web`
fn is_package(token: &[u8]) -> bool {
    token.contains(&b'/') && !token.contains(&b':')
}
