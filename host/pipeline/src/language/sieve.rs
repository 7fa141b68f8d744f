//! Rules most hooks out of a tool's event with one search, so that a thousand cost little more than one.

use aho_corasick::AhoCorasick;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;

use crate::run::subject::Subject;

/// Past this, each hook's own condition is the quicker search.
const MAX_SEARCHED_BYTES: usize = 4096;
/// A regex in any letter case begins in one of many ways, so those are cut short to stay this few.
const MAX_BEGINNINGS: usize = 32;

/// What an event must have for a condition to hold, or to be in doubt.
pub(crate) enum Clue {
    /// One of these, in the tool's name, its line, or the name of a program that it runs.
    Text(Vec<Vec<u8>>),
    /// A file.
    File,
}

impl Clue {
    pub(super) fn text(pieces: impl IntoIterator<Item = Vec<u8>>) -> Option<Self> {
        let pieces: Vec<_> = pieces.into_iter().collect();
        pieces.iter().all(|piece| !piece.is_empty()).then_some(Self::Text(pieces))
    }

    /// The ways in which a match of a regex can begin.
    pub(super) fn regex(pattern: &str, any_case: bool) -> Option<Self> {
        let parsed = ParserBuilder::new().case_insensitive(any_case).build().parse(pattern).ok()?;
        let beginnings = Extractor::new().limit_total(MAX_BEGINNINGS).extract(&parsed);
        Self::text(beginnings.literals()?.iter().map(|literal| literal.as_bytes().to_vec()))
    }
}

/// The clues of a list of hooks.
pub(crate) struct Sieve {
    searcher: Option<AhoCorasick>,
    /// The hook that each of the searcher's patterns is for.
    owners: Vec<usize>,
    /// Which hooks pass with no text found: for an event without files, and for one with.
    anyway: [Vec<bool>; 2],
}

impl Sieve {
    pub(super) fn new(clues: &[Option<Clue>]) -> Self {
        let pieces = clues.iter().enumerate().flat_map(|(at, clue)| match clue {
            Some(Clue::Text(pieces)) => pieces.iter().map(|piece| (at, piece)).collect(),
            _ => Vec::new(),
        });
        let (owners, pieces): (Vec<_>, Vec<_>) = pieces.unzip();
        let passes = |has_files| {
            clues.iter().map(|clue| clue.as_ref().is_none_or(|clue| has_files && matches!(clue, Clue::File))).collect()
        };
        Self { searcher: AhoCorasick::new(pieces).ok(), owners, anyway: [false, true].map(passes) }
    }

    /// For each hook, whether it could match.
    pub(crate) fn sift(&self, subject: &Subject) -> Vec<bool> {
        let texts = || subject.tool_texts(true).chain(subject.programs());
        let fits =
            !subject.withheld && !subject.has_problem() && texts().map(str::len).sum::<usize>() <= MAX_SEARCHED_BYTES;
        let (Some(tool), Some(searcher), true) = (&subject.shown.tool, &self.searcher, fits) else {
            return vec![true; self.anyway[0].len()];
        };
        let mut possible = self.anyway[usize::from(!tool.files.is_empty())].clone();
        for found in texts().flat_map(|text| searcher.find_overlapping_iter(text)) {
            possible[self.owners[found.pattern()]] = true;
        }
        possible
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn a_text_that_a_regex_matches_holds_its_clue(
            pattern in r"((\^|\\b|\(\?i\))?(k|s|é|ks|\.|\[sk\]|\(k\|é\)|\|)[*?+]?){1,6}",
            text in "[kKKsSſéÉ ]{0,8}",
            any_case: bool,
        ) {
            let matches = regex::RegexBuilder::new(&pattern).case_insensitive(any_case).build().is_ok_and(|regex| regex.is_match(&text));
            if let (true, Some(Clue::Text(pieces))) = (matches, Clue::regex(&pattern, any_case)) {
                prop_assert!(AhoCorasick::new(pieces).unwrap().is_match(&text));
            }
        }
    }
}
