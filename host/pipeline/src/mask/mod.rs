//! Hides secrets from actions and logs behind masks such as `__masked_github_token_1__`, and puts them back.

mod shapes;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

const PREFIX: &str = "__masked_";

/// Finds secrets: the named ones by their values, others by their shapes.
pub(crate) struct Masker {
    named: Option<AhoCorasick>,
}

impl Masker {
    pub(crate) fn new(named: &BTreeMap<String, String>) -> Self {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(named.values());
        Self { named: (!named.is_empty()).then(|| build().expect("secrets are of limited size")) }
    }

    fn find(&self, text: &str, literal: Option<fn(&str) -> usize>) -> Vec<(Range<usize>, &'static str)> {
        let mut found = shapes::find(text, literal);
        found
            .extend(self.named.iter().flat_map(|named| named.find_iter(text)).map(|hit| (hit.range(), "named_secret")));
        found.sort_by_key(|(range, _)| range.start);
        // Overlapping finds become one, of the kind that was found first, which is the most specific.
        found.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }
}

/// Whether a shell could give `letter` a meaning.
fn is_syntax(letter: char) -> bool {
    letter.is_whitespace() || "'\"`$;&|<>()\\{}*?[]".contains(letter)
}

/// The masks of one event. The same secret has the same mask throughout.
#[derive(Clone, Default)]
pub(crate) struct Masks {
    by_secret: HashMap<String, String>,
    by_mask: HashMap<String, String>,
    /// What looked like a mask in a text as it came. It stands for nothing, so no secret gets its name.
    typed: HashSet<String>,
    last_number: usize,
}

impl Masks {
    fn mask_for(&mut self, secret: &str, kind: &str) -> &str {
        self.by_secret.entry(secret.to_owned()).or_insert_with(|| {
            loop {
                self.last_number += 1;
                let mask = format!("{PREFIX}{kind}_{}__", self.last_number);
                if !self.typed.contains(&mask) {
                    self.by_mask.insert(mask.clone(), secret.to_owned());
                    break mask;
                }
            }
        })
    }

    /// How many names are remembered.
    pub(crate) fn len(&self) -> usize {
        self.by_mask.len() + self.typed.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_mask.is_empty()
    }

    /// `text` with its secrets hidden for good, as nothing is remembered of them.
    pub(crate) fn blank(masker: &Masker, text: &str) -> String {
        let mut forgotten = Self::default();
        let masked = forgotten.text(masker, text);
        forgotten.by_mask.values_mut().for_each(|secret| *secret = format!("{PREFIX}secret__"));
        forgotten.restore(&masked)
    }

    /// `text` with its secrets masked.
    pub(crate) fn text(&mut self, masker: &Masker, text: &str) -> String {
        self.replace(text, masker.find(text, None), |_| false)
    }

    /// A shell line with its secrets masked. Only literal text is covered, so it parses as it did before.
    pub(crate) fn command(&mut self, masker: &Masker, line: &str) -> String {
        self.replace(line, masker.find(line, Some(|text| text.find(is_syntax).unwrap_or(text.len()))), is_syntax)
    }

    fn replace(&mut self, text: &str, mut found: Vec<(Range<usize>, &str)>, keep: fn(char) -> bool) -> String {
        found.retain(|(range, _)| !is_mask(&text[range.clone()]));
        // A lookalike needs no end of its own, as the mask after it would lend it one.
        let mut from = 0;
        for covered in found.iter().map(|(range, _)| range).chain([&(text.len()..text.len())]) {
            let open = &text[from..covered.start];
            self.typed.extend(lookalikes(open).map(|range| format!("{}__", &open[range])));
            from = covered.end;
        }

        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (range, kind) in found {
            masked.push_str(&text[copied..range.start]);
            // Lines are kept too, so that what counts them counts right.
            for piece in text[range.clone()].split_inclusive(|letter| letter == '\n' || keep(letter)) {
                let literal = piece.trim_end_matches(|letter| letter == '\n' || keep(letter));
                if !literal.is_empty() {
                    masked.push_str(self.mask_for(literal, kind));
                }
                masked.push_str(&piece[literal.len()..]);
            }
            copied = range.end;
        }
        masked + &text[copied..]
    }

    /// `value` with the secrets in its strings masked, and all of any string under a secret's name.
    pub(crate) fn json(&mut self, masker: &Masker, value: &Value) -> Value {
        self.json_under(masker, value, false)
    }

    fn json_under(&mut self, masker: &Masker, value: &Value, secret_name: bool) -> Value {
        match value {
            Value::String(text) => match self.text(masker, text) {
                masked if secret_name && !text.is_empty() && !is_mask(&masked) => self.mask_for(text, "secret").into(),
                masked => masked.into(),
            },
            Value::Array(items) => items.iter().map(|item| self.json_under(masker, item, secret_name)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, field)| {
                    (self.text(masker, name), self.json_under(masker, field, shapes::is_secret_name(name)))
                })
                .collect(),
            other => other.clone(),
        }
    }

    /// Each of this event's masks in `text`, with its secret.
    fn known_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let mut end = 0;
        lookalikes(text).filter_map(move |range| {
            let range = range.start..range.end + 2;
            let secret = self.by_mask.get(text.get(range.clone())?).filter(|_| range.start >= end)?;
            end = range.end;
            Some((range, secret.as_str()))
        })
    }

    /// `text` with the real values back.
    pub(crate) fn restore(&self, text: &str) -> String {
        let (mut restored, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, secret) in self.known_in(text) {
            restored.push_str(&text[copied..range.start]);
            restored.push_str(secret);
            copied = range.end;
        }
        restored + &text[copied..]
    }

    /// Whether a rewrite changed a mask into something that no longer stands for its secret.
    pub(crate) fn damaged(&self, before: &str, after: &str) -> bool {
        let remains = |line: &str| {
            let rest = self.restore(line).to_lowercase();
            rest.matches("__mask").count() + rest.matches("masked_").count()
        };
        self.any_in(before) && remains(after) > remains(before)
    }

    /// Whether `line` holds a mask.
    pub(crate) fn any_in(&self, line: &str) -> bool {
        self.known_in(line).next().is_some()
    }

    /// Whether a rewrite copied a mask, changed the word around it, or changed both the word before it and what precedes that.
    pub(crate) fn moved(&self, before: &str, after: &str) -> bool {
        let (before, after): (Vec<_>, Vec<_>) =
            (before.split_whitespace().collect(), after.split_whitespace().collect());
        let masked = |words: &[&str]| (0..words.len()).filter(|at| self.any_in(words[*at])).collect::<Vec<_>>();
        let mut old = masked(&before).into_iter();
        !masked(&after).into_iter().all(|new| {
            old.any(|old| {
                let (was, is) = (before[..old].split_last().unzip(), after[..new].split_last().unzip());
                before[old] == after[new] && (was.0 == is.0 || was.1 == is.1)
            })
        })
    }
}

/// Each piece of `text` that has the form of a mask, up to the end of its number. Two may share underscores.
fn lookalikes(text: &str) -> impl Iterator<Item = Range<usize>> {
    let run = |from: usize, fits: fn(&u8) -> bool| {
        from + text.as_bytes()[from..].iter().take(32).take_while(|byte| fits(byte)).count()
    };
    text.match_indices(&PREFIX[2..]).filter(|(at, _)| text[..*at].ends_with("__")).filter_map(move |(at, _)| {
        let number = run(at, |byte| byte.is_ascii_lowercase() || *byte == b'_');
        let end = run(number, u8::is_ascii_digit);
        (end > number).then_some(at - 2..end)
    })
}

/// Whether `text` is one mask and nothing else.
fn is_mask(text: &str) -> bool {
    let name = text.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix("__"));
    name.is_some_and(|name| name.len() < 40 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

#[cfg(test)]
mod tests;
