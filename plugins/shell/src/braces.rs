//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::tree::Piece;

const MAX_BRACES: usize = 128;
const MAX_PIECES: usize = 4096;
const MAX_SEQUENCE: u64 = 256;

#[derive(Clone)]
pub enum Item<'a> {
    Piece(&'a Piece),
    /// One value of a sequence.
    Value(String),
}

/// The words that `word` stands for, or none if they are too many.
pub fn expand(word: &[Piece]) -> Option<Vec<Vec<Item<'_>>>> {
    let items: Vec<_> = word.iter().map(Item::Piece).collect();
    match word.iter().filter(|piece| matches!(piece, Piece::Brace(b'{'))).count() {
        0 => return Some(vec![items]),
        1..=MAX_BRACES => {}
        _ => return None,
    }
    let (mut waiting, mut done, mut size) = (vec![items], Vec::new(), 0);
    while let Some(items) = waiting.pop() {
        let Some((open, close, choices)) = (0..items.len()).find_map(|open| group(&items, open)) else {
            done.push(items);
            continue;
        };
        for choice in choices?.into_iter().rev() {
            let word = [&items[..open], &choice, &items[close + 1..]].concat();
            size += word.len() + 1;
            if size > MAX_PIECES {
                return None;
            }
            waiting.push(word);
        }
    }
    Some(done)
}

type Choices<'a> = Option<Vec<Vec<Item<'a>>>>;

/// The group that opens at `open`, if one does: where it opens and closes, and its choices unless they are too many.
fn group<'a>(items: &[Item<'a>], open: usize) -> Option<(usize, usize, Choices<'a>)> {
    let Item::Piece(Piece::Brace(b'{')) = items[open] else { return None };
    let (mut depth, mut start, mut choices) = (0, open + 1, Vec::new());
    for (at, item) in items.iter().enumerate().skip(open + 1) {
        match (item, depth) {
            (Item::Piece(Piece::Brace(b'{')), _) => depth += 1,
            (Item::Piece(Piece::Brace(b'}')), 1..) => depth -= 1,
            (Item::Piece(Piece::Brace(b'}')), 0) if choices.is_empty() => {
                let [Item::Piece(Piece::Bare(range))] = &items[start..at] else { return None };
                return range.contains("..").then(|| (open, at, sequence(range)));
            }
            (Item::Piece(Piece::Brace(byte)), 0) => {
                choices.push(items[start..at].to_vec());
                start = at + 1;
                if *byte == b'}' {
                    return Some((open, at, Some(choices)));
                }
            }
            _ => {}
        }
    }
    None
}

fn sequence<'a>(range: &str) -> Choices<'a> {
    let (first, last) = range.split_once("..")?;
    let letters = [first, last].iter().all(|end| end.len() == 1 && end.as_bytes()[0].is_ascii_alphabetic());
    let value = |end: &str| if letters { Some(i64::from(end.as_bytes()[0])) } else { end.parse().ok() };
    let (from, to) = (value(first)?, value(last)?);
    let padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { first.len().max(last.len()).min(20) } else { 0 };
    let count = Some(from.abs_diff(to)).filter(|&count| count < MAX_SEQUENCE)? as i64;
    let text = |value: i64| if letters { char::from(value as u8).into() } else { format!("{value:0width$}") };
    Some((0..=count).map(|step| vec![Item::Value(text(if from < to { from + step } else { from - step }))]).collect())
}
