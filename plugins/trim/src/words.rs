//! What the words of a line say about it, whichever tool wrote it.

use crate::place::digits;

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Error,
    Fail,
    Warning,
    /// A log level below warning.
    Info,
    Pass,
    /// Counted in summaries: `12 tests`.
    Unit,
    /// Often tells of trouble, often not.
    Doubt,
    /// The name of an exception's or warning's class.
    ErrorClass,
    WarningClass,
    /// Tells of a crash wherever it stands.
    Crash,
}

fn meaning(word: &[u8]) -> Option<Word> {
    if word.len() > 5 && word[0].is_ascii_uppercase() {
        if word.ends_with(b"Error") || word.len() > 9 && word.ends_with(b"Exception") {
            return Some(Word::ErrorClass);
        } else if word.len() > 7 && word.ends_with(b"Warning") {
            return Some(Word::WarningClass);
        }
    }
    let mut lower = [0; 12];
    let lower = lower.get_mut(..word.len())?;
    lower.iter_mut().zip(word).for_each(|(lower, byte)| *lower = byte | 0x20);
    Some(match &*lower {
        b"error" | b"errors" | b"err" | b"fatal" | b"panic" | b"critical" | b"severe" | b"exception" => Word::Error,
        b"fail" | b"failed" | b"failure" | b"failures" | b"failing" | b"errored" | b"crashed" => Word::Fail,
        b"warning" | b"warnings" | b"warn" | b"deprecated" | b"deprecation" => Word::Warning,
        b"info" | b"debug" | b"trace" | b"notice" => Word::Info,
        b"ok" | b"pass" | b"passed" | b"passing" | b"skip" | b"skipped" | b"ignored" | b"xfail" => Word::Pass,
        b"tests" | b"examples" | b"specs" | b"suites" | b"problems" | b"packages" | b"assertions" | b"checks"
        | b"upgraded" | b"total" | b"vulnerabilities" => Word::Unit,
        b"cannot" | b"unable" | b"denied" | b"refused" | b"rejected" | b"missing" | b"invalid" | b"illegal"
        | b"unexpected" | b"expected" | b"mismatch" | b"timeout" | b"timed" | b"killed" | b"abort" | b"aborted"
        | b"aborting" | b"undefined" | b"unresolved" | b"conflict" | b"corrupt" | b"corrupted" | b"broken" | b"not"
        | b"couldn" | b"doesn" | b"such" | b"leak" | b"leaked" | b"exceeded" | b"stopped" | b"terminated"
        | b"wrong" | b"bad" | b"unmet" | b"assertion" | b"deadlock" | b"unhandled" | b"uncaught" => Word::Doubt,
        b"segmentation" | b"panicked" | b"segfault" | b"sigsegv" | b"sigabrt" | b"dumped" => Word::Crash,
        _ => return None,
    })
}

/// How a line presents itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    Error,
    Warning,
    Info,
}

/// The signs in one line.
#[derive(Default)]
pub struct Signs {
    /// The first word that is written as a label: `error:`, `[WARN]`, `level=info`, `KeyError: 'a'`.
    pub label: Option<Label>,
    /// The last verdict that is shouted, or that stands at the line's end: whether it is a pass.
    pub passed: Option<bool>,
    /// Whether that verdict is in capitals or follows a row of dots, so that it cannot be part of a sentence.
    pub emphatic: bool,
    /// Whether the line counts things, as a summary does, and if so whether any of them failed.
    pub tally: Option<bool>,
    pub crash: bool,
    pub doubt: bool,
}

impl Signs {
    /// `text` has no leading space. Its message starts at `start`, past any place.
    pub fn of(text: &[u8], start: usize) -> Self {
        let mut signs = Self::default();
        // The first word may follow a comment sign or a bullet.
        let start = start + text[start..].iter().take_while(|byte| b"#*!=> ".contains(byte)).count();
        let mut at = start;
        while at < text.len() {
            let length = text[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
            let (before, rest) = text.split_at(at);
            let (word, after) = rest.split_at(length);
            if length >= 2
                && word[0] > b'9'
                && let Some(meaning) = meaning(word)
                && stands_alone(before, after, meaning)
            {
                signs.note(meaning, before, word, after, at == start);
            }
            at += length + 1;
        }
        signs
    }

    fn note(&mut self, meaning: Word, before: &[u8], word: &[u8], after: &[u8], first: bool) {
        let lead = before.trim_ascii_end();
        if matches!(meaning, Word::Error | Word::Fail | Word::Warning | Word::Pass | Word::Unit)
            && let Some(count) = count(lead, word, after, self.tally.is_some())
        {
            let bad = matches!(meaning, Word::Error | Word::Fail) && count.iter().any(|digit| *digit != b'0');
            self.tally = Some(bad || self.tally == Some(true));
            return;
        }
        let shouted = word.iter().all(u8::is_ascii_uppercase);
        let quoted = matches!(before.last(), Some(b'\'' | b'"' | b'`'));
        let colon =
            after.starts_with(b":") && !after.starts_with(b"::") || before.ends_with(b" (") && after.starts_with(b"):");
        let dotted = lead.ends_with(b"..") || lead.ends_with(b"**");
        let bracketed = lead.ends_with(b"[") && after.trim_ascii_start().starts_with(b"]");
        let level = before.ends_with(b"level=") || before.ends_with(b"\"level\":\"");
        let coded = after.starts_with(b"[") || lead.ends_with(b":") && is_code(after.trim_ascii_start());
        let labels = level || !quoted && (first || shouted || colon || bracketed || coded);
        let label = match meaning {
            Word::Error if dotted && ends_line(after) => return self.verdict(false, true),
            Word::Error if labels && !says_none(after) => Label::Error,
            Word::ErrorClass if !quoted && (colon || ends_line(after) && !lead.ends_with(b"raise")) => Label::Error,
            Word::ErrorClass if first && after.starts_with(b" ") => Label::Error,
            Word::Warning if labels || lead == b"npm" => Label::Warning,
            Word::WarningClass if colon => Label::Warning,
            Word::Info if labels => Label::Info,
            Word::Fail | Word::Pass => {
                let negated = lead.len() >= 3 && lead[lead.len() - 3..].eq_ignore_ascii_case(b"not");
                let emphatic = shouted && !quoted || dotted || bracketed;
                let noun = word.len() > 6 && word[4] == b'u' && !first;
                let fails = meaning == Word::Fail;
                if emphatic || ends_line(after) && !noun && !quoted || fails && (first || colon) {
                    self.verdict(!fails && !negated, emphatic);
                }
                self.doubt |= fails;
                return;
            }
            Word::Crash if word.eq_ignore_ascii_case(b"dumped") && !lead.ends_with(b"core") => return,
            Word::Crash if word.eq_ignore_ascii_case(b"segmentation") && !after.starts_with(b" fault") => return,
            Word::Crash => return self.crash = true,
            Word::Error | Word::ErrorClass | Word::Doubt => return self.doubt = true,
            _ => return,
        };
        self.doubt |= label == Label::Error;
        self.label.get_or_insert(label);
    }

    fn verdict(&mut self, passed: bool, emphatic: bool) {
        // `FAILED test_a - assert status == OK` failed, and `test_a[FAIL] PASSED` is told apart by its brackets.
        if !(self.emphatic && (!emphatic || self.passed == Some(false))) {
            (self.passed, self.emphatic) = (Some(passed), emphatic);
        }
    }
}

/// Whether a word is not part of a path, an option, a parameter or a longer name.
fn stands_alone(before: &[u8], after: &[u8], meaning: Word) -> bool {
    let class = matches!(meaning, Word::ErrorClass | Word::WarningClass);
    let joined_before = match before {
        [.., b'/' | b'\\' | b'@' | b'$'] => true,
        [.., b' ', b'-'] | [.., b' ', b'-', b'-'] => true,
        [.., b':', b':'] => !class,
        [.., letter, b'.' | b'-' | b'['] => letter.is_ascii_alphanumeric() && !class,
        _ => false,
    };
    let joined_after = match after {
        [b'/' | b'\\' | b'@', ..] | [b':', b':', ..] => true,
        [b'(', ..] => meaning != Word::Crash,
        [b'.' | b'-', letter, ..] => letter.is_ascii_alphanumeric(),
        _ => false,
    };
    !joined_before && !joined_after
}

/// The number that a word counts: `3 failed`, `Failures: 3`, `failed=3`, `# fail 3`. Not so in `case 3 failed`.
fn count<'a>(lead: &'a [u8], word: &[u8], after: &'a [u8], counting: bool) -> Option<&'a [u8]> {
    let lead = lead.strip_suffix(b" tests").or(lead.strip_suffix(b" test")).unwrap_or(lead);
    let (rest, number) = lead.split_at(lead.len() - lead.iter().rev().take_while(|byte| byte.is_ascii_digit()).count());
    let plural = word.ends_with(b"s") && !word.eq_ignore_ascii_case(b"pass");
    let named = rest.trim_ascii_end().last().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'#');
    let listed = counting || plural || !named || after.starts_with(b",") && digits(after[1..].trim_ascii_start()) > 0;
    let apart = matches!(rest.last(), None | Some(b' ' | b'(')) && !word.iter().all(u8::is_ascii_uppercase);
    if !number.is_empty() && apart && listed && !after.starts_with(b":") && !after.starts_with(b"=") {
        return Some(number);
    }
    let marked = after.strip_prefix(b":").or(after.strip_prefix(b"="));
    let value = marked.or((lead == b"#" || lead == "ℹ".as_bytes()).then_some(after))?.trim_ascii_start();
    let (number, rest) = value.split_at(digits(value));
    let ends = matches!(rest, [] | [b',' | b')' | b'.' | b';', ..]) || plural || after.starts_with(b"=");
    let is_message = word.eq_ignore_ascii_case(b"error") && number != b"0";
    (!number.is_empty() && (ends || counting || number == b"0") && !is_message).then_some(number)
}

/// Whether nothing but punctuation, numbers, durations and a remark in brackets follows.
fn ends_line(after: &[u8]) -> bool {
    let mut words = after
        .split(|byte| matches!(byte, b'(' | b'['))
        .take(1)
        .flat_map(|text| text.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty()));
    words.all(|word| matches!(word, b"s" | b"ms" | b"sec" | b"in" | b"after"))
}

fn says_none(after: &[u8]) -> bool {
    let value = after.get(1..).unwrap_or_default().trim_ascii();
    [&b"none"[..], b"null", b"nil", b"<nil>", b"false"].iter().any(|none| value.eq_ignore_ascii_case(none))
}

/// Whether `text` starts with a diagnostic's code, such as `TS2322` or `E501`.
pub fn is_code(text: &[u8]) -> bool {
    let letters = text.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    (1..=4).contains(&letters) && digits(&text[letters..]) >= 3
}
