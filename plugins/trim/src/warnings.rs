//! Keeps each distinct warning once, and counts it.

use rustc_hash::FxHashMap;

use crate::kind::{Kind, message_start};
use crate::log::Log;
use crate::place;
use crate::plan::{Plan, Rank};
use crate::shape::{Shape, exact, is_measure, mix, tokens};
use crate::words::is_code;

/// A warning that names at most this many different things is shown for each of them.
const VARIANTS: usize = 6;

/// What a warning says, wherever it was raised: without the names in it, and with them.
pub fn keys(line: &[u8]) -> (u64, u64) {
    let text = line.trim_ascii();
    let (mut sort, mut named, mut quoted) = (0, 0, false);
    for token in tokens(&text[message_start(text, place::leading(text).as_ref())..]) {
        if token.iter().all(u8::is_ascii_alphabetic) {
            let word = exact(token);
            (sort, named) = (if quoted { sort } else { mix(sort, word) }, mix(named, word));
            continue;
        } else if is_measure(token) || place::find(token).is_some() {
            continue;
        }
        let quotes = token.iter().filter(|byte| matches!(byte, b'\'' | b'"' | b'`' | 0xe2)).count();
        let opens = !quoted && quotes == 1 && !token[0].is_ascii_alphanumeric();
        let name = quoted || quotes > 0 || token.iter().any(|byte| matches!(byte, b'_' | b'0'..=b'9'));
        quoted = opens || quoted && quotes == 0;
        if !name || is_code(token) {
            sort = mix(sort, exact(token));
        }
        named = mix(named, if token[0].is_ascii_digit() { Shape::of(token).whole } else { exact(token) });
    }
    (sort, named)
}

/// The first line of a warning, and how often it was raised.
type Variant = (usize, u64);

pub fn rank(log: &Log, plan: &mut Plan) {
    let mut sorts = FxHashMap::<u64, FxHashMap<u64, Variant>>::default();
    for index in (0..log.lines.len()).filter(|index| log.kind(*index) == Kind::Warning) {
        let (sort, named) = keys(log.body(index));
        sorts.entry(sort).or_default().entry(named).or_insert((index, 0)).1 += 1 + log.lines[index].repeats;
        (index..end(log, index)).for_each(|index| plan.raise(index, Rank::Spent));
    }
    for variants in sorts.into_values() {
        let mut variants: Vec<Variant> = variants.into_values().collect();
        variants.sort_unstable();
        if variants.len() > VARIANTS {
            variants = vec![(variants[0].0, variants.iter().map(|(_, count)| count).sum())];
        }
        for (nth, (index, count)) in variants.into_iter().enumerate() {
            let rank = Rank::Useful(if nth == 0 { 2 } else { 6 });
            plan.raise(index, rank);
            plan.counts.insert(index, count);
            let mut rest = (index + 1..end(log, index)).filter(|next| log.kind(*next) != Kind::Blank);
            let next = rest.next().filter(|next| log.kind(*next) == Kind::Frame || log.body(index).ends_with(b":"));
            next.into_iter().chain(heading(log, index)).for_each(|index| plan.raise(index, rank));
        }
    }
}

/// The name of the file that a linter listed this line under.
pub fn heading(log: &Log, index: usize) -> Option<usize> {
    if log.indent(index) == 0 || place::digits(log.body(index).trim_ascii_start()) == 0 {
        return None;
    }
    let mut before = (index.saturating_sub(2000)..index).rev();
    before
        .find(|before| log.indent(*before) < log.indent(index).min(log.indent(before + 1)))
        .filter(|before| log.is_heading(*before))
}

/// Where the source, notes and frames under a warning end.
fn end(log: &Log, warning: usize) -> usize {
    let belongs = |index: usize| match log.kind(index) {
        _ if !log.follows(index) => false,
        Kind::Blank | Kind::Source | Kind::Note | Kind::Frame => true,
        Kind::Plain | Kind::Doubt | Kind::Detail => {
            let under = log.indent(index) > log.indent(warning) && log.kind(index - 1) != Kind::Blank;
            under || is_underlined(log, index) || log.body(index).trim_ascii_start().starts_with(b"|")
        }
        _ => false,
    };
    (warning + 1..log.lines.len()).find(|index| !belongs(*index)).unwrap_or(log.lines.len())
}

/// Whether carets on the next line point into this one, which is then source code.
pub fn is_underlined(log: &Log, index: usize) -> bool {
    index + 1 < log.lines.len() && log.kind(index + 1) == Kind::Blank && log.body(index + 1).contains(&b'^')
}
