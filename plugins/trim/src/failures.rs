//! Ranks each failure, and the lines around it that say where and why.

use rustc_hash::FxHashMap;

use crate::kind::{Kind, begins_test, classify, has_pass_mark, is_numbered};
use crate::log::Log;
use crate::place;
use crate::plan::{Plan, Rank};
use crate::prefix::is_stamped;
use crate::shape::{exact, mix};
use crate::warnings::{heading, is_underlined};
use crate::words::Signs;

/// How far a failure's report may reach below its first line, and above it.
const BELOW: usize = 400;
const ABOVE: usize = 30;
/// Errors that have no place and differ only in their numbers are repeats, when there are more than this many of
/// them; or than the second number, if they are a service's log records.
const FLOOD: (usize, usize) = (1000, 30);

/// A failure's first line, and the rank of each line that belongs to it.
struct Block {
    first: usize,
    end: usize,
    picks: Vec<(usize, Rank)>,
}

struct Finder<'a> {
    log: &'a Log,
    shapes: FxHashMap<u64, usize>,
    /// Lines of a shape that is commoner than this are the run's chatter, not part of each failure's report.
    chatter: usize,
}

pub fn rank(log: &Log, plan: &mut Plan, exit_code: Option<i32>) {
    let mut shapes = FxHashMap::<u64, usize>::default();
    log.lines.iter().for_each(|line| *shapes.entry(line.shape.whole).or_default() += 1);
    let finder = Finder { log, shapes, chatter: 5 + 2 * log.lines.iter().filter(|line| line.kind.fails()).count() };

    let mut alike = FxHashMap::<u64, Vec<Block>>::default();
    let (mut index, mut name) = (0, 0);
    while index < log.lines.len() {
        let kind = log.kind(index);
        // Some compilers and linters give a place and a message, and no word for how grave it is.
        let bare = kind == Kind::Located
            && exit_code != Some(0)
            && log.indent(index) == 0
            && (plan.unexplained || !finder.is_chatter(index));
        if !(kind.fails() || kind == Kind::Tally || bare) {
            index += 1;
            continue;
        }
        let block = finder.block(index);
        plan.placed |= block
            .picks
            .iter()
            .any(|(index, _)| place::is_own(log.body(*index)) && !log.body(*index).starts_with(b"make"));
        if names_test(log, index) {
            name = exact(log.body(index));
        }
        (index..block.end).for_each(|index| plan.raise(index, Rank::Spent));
        index = block.end;
        let placed = block.picks.iter().any(|(index, _)| place::is_in(log.body(*index)) || log.is_heading(*index));
        let numbered = kind == Kind::Error && !placed && !names_test(log, block.first);
        let key = if numbered { mix(name, log.lines[block.first].shape.whole) } else { block.hash(log, name) };
        alike.entry(key).or_default().push(block);
    }
    for blocks in alike.into_values() {
        keep_distinct(log, plan, &blocks);
    }
}

/// Whether a failure's first line says which test the lines after it are about.
pub fn names_test(log: &Log, index: usize) -> bool {
    let text = log.body(index).trim_ascii_start();
    match log.kind(index) {
        Kind::Error => ["test", "Test", "case"].iter().any(|word| place::contains(text, word)) && !place::is_in(text),
        kind => kind.fails() && !text.starts_with(b"Traceback"),
    }
}

/// Keeps one of each set of equal blocks, with their number. Of a flood it keeps the first few and the last.
fn keep_distinct(log: &Log, plan: &mut Plan, blocks: &[Block]) {
    let mut firsts = FxHashMap::<u64, usize>::default();
    let mut kept = 0;
    let flood = if is_stamped(log.text(blocks[0].first)) { FLOOD.1 } else { FLOOD.0 };
    for (nth, block) in blocks.iter().enumerate() {
        let shown = blocks.len() <= flood || nth < 3 || nth + 1 == blocks.len() && firsts.len() > 1;
        if blocks.len() <= 3 && block.picks.len() == 1 && log.body(block.first).len() < 30 {
            // It is shorter than the note that would count it.
            kept = block.first;
        } else if shown {
            kept = *firsts.entry(block.hash(log, 0)).or_insert(block.first);
        }
        if kept == block.first {
            block.picks.iter().for_each(|(index, rank)| plan.raise(*index, *rank));
        }
        *plan.counts.entry(kept).or_default() += 1 + log.lines[block.first].repeats;
    }
}

impl Block {
    fn hash(&self, log: &Log, seed: u64) -> u64 {
        let telling = self.picks.iter().filter(|(_, rank)| *rank < Rank::Context(0));
        telling.fold(seed, |hash, (index, _)| mix(hash, exact(log.body(*index))))
    }
}

/// The next of a series of ranks: `first` for the first few lines of a sort, then ever less.
fn next(seen: &mut u8, facts: u8, useful: u8) -> Rank {
    *seen = seen.saturating_add(1);
    match *seen {
        seen if seen <= facts => Rank::Fact,
        seen if seen <= facts + useful => Rank::Useful(seen - facts - 1),
        seen if seen <= facts + useful + 20 => Rank::Context(seen - facts - useful),
        _ => Rank::Spent,
    }
}

impl Finder<'_> {
    fn is_chatter(&self, index: usize) -> bool {
        self.shapes[&self.log.lines[index].shape.whole] > self.chatter
    }

    fn block(&self, first: usize) -> Block {
        let mut block = Block { first, end: self.end(first), picks: vec![(first, Rank::Fact)] };
        self.pick_below(&mut block);
        self.pick_above(&mut block);
        block
    }

    /// Whether the line goes on with a message that pytest or npm marks on every line.
    fn continues(&self, index: usize) -> bool {
        let marked = |index| {
            let text = self.log.body(index);
            text == b"E"
                || place::starts_with_any(text, &["E ", "npm error", "npm ERR!"])
                    && !(text[0] == b'n' && self.log.kind(index).fails())
        };
        marked(index)
            && self.log.body(index - 1).first() == self.log.body(index).first()
            && (marked(index - 1) || self.log.kind(index - 1).fails())
    }

    fn end(&self, first: usize) -> usize {
        let log = self.log;
        let limit = log.lines.len().min(first + BELOW);
        let mut loose = 0;
        let end = (first + 1..limit).find(|&index| {
            let deeper = log.indent(index) > log.indent(first);
            match log.kind(index) {
                _ if !log.follows(index) || log.kind(first) == Kind::Tally => true,
                _ if self.continues(index) || is_underlined(log, index) && !log.kind(index).fails() => false,
                Kind::Error | Kind::Failure | Kind::Report | Kind::Tally => true,
                _ if self.is_message(first, index) => false,
                // A message may read like a pass or a summary: `expected 3 tests to be ok`.
                Kind::Pass | Kind::Summary if self.precedes_trace(first, index) => false,
                Kind::Pass | Kind::Summary => !(deeper && index == first + 1 && log.kind(first) == Kind::Error),
                Kind::Progress => !deeper,
                Kind::Warning => log.kind(first) != Kind::Report,
                Kind::Plain | Kind::Doubt if !deeper && log.kind(first) != Kind::Report => {
                    loose += 1;
                    self.is_chatter(index) || self.is_sibling(first, index) || log.is_heading(index) || loose > 12
                }
                _ => false,
            }
        });
        end.unwrap_or(limit)
    }

    /// Whether a line is the failure's message by where it stands, whatever its words: under an error that ends in
    /// a colon, or at the foot of a Python traceback.
    fn is_message(&self, first: usize, index: usize) -> bool {
        let log = self.log;
        let head = log.body(first).trim_ascii();
        if head.starts_with(b"Traceback") {
            let deeper = |index: usize| log.indent(index) > log.indent(first);
            return index > first + 1
                && log.kind(index) != Kind::Blank
                && !deeper(index)
                && (first + 1..index).rev().all(deeper);
        }
        index == first + 1
            && log.kind(first) == Kind::Error
            && head.ends_with(b":")
            && matches!(log.kind(index), Kind::Pass | Kind::Summary | Kind::Progress)
            && !self.is_chatter(index)
    }

    /// Whether the report that is indented under `first` runs through this line and on to a frame.
    fn precedes_trace(&self, first: usize, index: usize) -> bool {
        let log = self.log;
        let said = (index..log.lines.len().min(index + ABOVE)).filter(|next| log.kind(*next) != Kind::Blank);
        said.take_while(|&next| {
            log.indent(next) > log.indent(first) && !log.kind(next).fails() && !has_pass_mark(log.body(next))
        })
        .any(|next| log.kind(next) == Kind::Frame)
    }

    /// Whether a line is the next entry in the list that `first` is in, rather than a remark on `first`.
    fn is_sibling(&self, first: usize, index: usize) -> bool {
        let start = self.log.lines[first].shape.start[0];
        let alike = |index: usize| self.log.lines.get(index).is_some_and(|line| line.shape.start[0] == start);
        self.log.body(first).first().is_some_and(u8::is_ascii_alphanumeric) && alike(index) && alike(index + 1)
    }

    fn pick_below(&self, block: &mut Block) {
        let (log, first) = (self.log, block.first);
        let head = log.body(first).trim_ascii();
        let placed = place::is_own(head);
        // How many lines below must be kept to have the failure's name and message, and how many more are useful.
        let (facts, useful) = match log.kind(first) {
            Kind::Report => {
                (0, if log.lines.get(block.end).is_some_and(|line| line.kind == Kind::Error) { 0 } else { 4 })
            }
            _ if head.starts_with(b"Traceback") => (0, 0),
            _ if head.starts_with(b"make") && place::contains(head, ": *** ") => (0, 0),
            _ if head.starts_with(b"npm ") => (1, 10),
            _ if is_numbered(head) => (self.title_lines(block), 3),
            Kind::Failure => (1, 3),
            _ if head.ends_with(b":") || head.ends_with(b"|-") => (1, 3),
            _ => (0, 3),
        };
        let (mut said, mut details, mut located, mut aside, mut causes) = (0u8, 0, 0, 0, 0);
        let mut frames = Vec::new();
        for index in first + 1..block.end {
            let text = log.body(index);
            let rank = match log.kind(index) {
                _ if self.is_message(first, index) => {
                    said = said.max(facts);
                    Rank::Fact
                }
                Kind::Blank | Kind::Advice | Kind::Warning | Kind::Progress => continue,
                Kind::Located => next(&mut located, if self.is_chatter(index) { 1 } else { 8 }, 4),
                Kind::Error if classify(&text[1..]) == Kind::Error => next(&mut causes, 2, 2),
                Kind::Note => next(&mut aside, 0, 1).max(Rank::Useful(5)),
                Kind::Source if is_underlined(log, index) || text.contains(&b'|') && self.is_labelled(index) => {
                    Rank::Context(0)
                }
                Kind::Source => Rank::Context(8),
                _ if place::is_own(text) => {
                    frames.push(index);
                    // A place may also be the message: `# Failed test at a.t line 3`.
                    if log.kind(index) == Kind::Frame || said >= facts {
                        continue;
                    } else {
                        next(&mut said, facts, useful)
                    }
                }
                Kind::Frame => Rank::Spent,
                _ if said >= facts && place::find(text).is_some() => Rank::Spent,
                _ if is_underlined(log, index) => Rank::Context(0),
                Kind::Detail if is_quoted_source(text) => Rank::Context(0),
                Kind::Detail if said >= facts => next(&mut details, 0, 8),
                _ if said >= facts && self.is_chatter(index) => continue,
                // The names of functions, between the places of a trace.
                _ if index + 1 < block.end && log.kind(index + 1) == Kind::Frame && self.in_trace(index) => {
                    Rank::Context(12)
                }
                Kind::Doubt if said >= facts + useful => next(&mut details, 0, 8),
                // Past a whole diagnostic or a trace, a line that is not indented is most likely the next thing.
                _ if (placed && said >= facts || !frames.is_empty() && said > 0)
                    && log.indent(index) == 0
                    && !self.continues(index) =>
                {
                    Rank::Context(6)
                }
                _ => next(&mut said, facts, useful),
            };
            block.picks.push((index, rank));
        }
        // Traces run inwards in some languages and outwards in others.
        let mut seen = u8::from(placed);
        let innermost = frames.pop_if(|_| head.starts_with(b"Traceback") || log.kind(first) == Kind::Report);
        for (nth, &index) in innermost.iter().chain(&frames).enumerate() {
            let rank = next(&mut seen, 1 + u8::from(innermost.is_some()), if placed { 1 } else { 3 });
            let repeats = place::find(log.body(index))
                .is_some_and(|at| placed && is_same_place(head, &log.body(index)[..at.end]));
            block.picks.push((index, if repeats { Rank::Spent } else { rank }));
            if nth == 0 && log.body(index).trim_ascii_start().starts_with(b"File ") && index + 1 < block.end {
                block.picks.push((index + 1, Rank::Useful(1)));
            }
        }
    }

    fn is_labelled(&self, index: usize) -> bool {
        self.log.lines.get(index + 1).is_some_and(|line| line.kind == Kind::Detail)
    }

    fn in_trace(&self, index: usize) -> bool {
        let text = self.log.body(index).trim_ascii();
        self.log.kind(index - 1) == Kind::Frame
            || text.starts_with(b"0: ")
            || text.ends_with(b")") && self.log.indent(index) == 0 && self.log.body(index + 1).starts_with(b"\t/")
    }

    /// A numbered failure's name may run over several lines, each deeper than the last, before its message.
    fn title_lines(&self, block: &Block) -> u8 {
        let deeper = |index: &usize| self.log.indent(*index) > self.log.indent(index - 1);
        (block.first + 1..block.end).take(8).take_while(deeper).count().max(1) as u8
    }

    fn pick_above(&self, block: &mut Block) {
        let (log, first) = (self.log, block.first);
        let mut placed = block.picks.iter().any(|(index, rank)| *rank == Rank::Fact && place::is_own(log.body(*index)));
        block.picks.extend(heading(log, first).map(|heading| (heading, Rank::Fact)));
        let (mut located, mut pointed) = (0, 0);
        for index in (first.saturating_sub(ABOVE)..first).rev().take_while(|index| log.follows(index + 1)) {
            let rank = match log.kind(index) {
                // A test that takes the runner down with it gets no verdict.
                Kind::Pass if begins_test(log.body(index)) && is_crash(log.body(first)) => {
                    block.picks.push((index, Rank::Fact));
                    break;
                }
                Kind::Pass
                | Kind::Summary
                | Kind::Tally
                | Kind::Warning
                | Kind::Report
                | Kind::Failure
                | Kind::Error => break,
                Kind::Located if log.kind(first) == Kind::Failure && log.indent(index) > 0 => {
                    // What a test logged comes before its verdict, and may run over several lines.
                    let rest = (index + 1..first).take_while(|next| log.indent(*next) > log.indent(index));
                    block.picks.extend(rest.zip(0..6).map(|(index, depth)| (index, Rank::Useful(depth))));
                    next(&mut located, if self.is_chatter(index) { 1 } else { 8 }, 2)
                }
                kind if !placed
                    && log.kind(first) == Kind::Error
                    && (matches!(kind, Kind::Frame | Kind::Note) || first - index <= 4)
                    && place::is_own(log.body(index)) =>
                {
                    placed = true;
                    Rank::Fact
                }
                Kind::Detail if log.body(index).starts_with(b">  ") => next(&mut pointed, 0, 1).max(Rank::Useful(3)),
                Kind::Note if index + 1 == first => Rank::Context(2),
                _ => continue,
            };
            block.picks.push((index, rank));
        }
    }
}

fn is_crash(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    place::starts_with_any(text, &["panic:", "fatal error:", "Aborted", "Killed"])
        || place::contains(text, "Sanitizer:")
        || Signs::of(text, 0).crash
}

/// Whether a detail is the line of source that a tool points at.
fn is_quoted_source(text: &[u8]) -> bool {
    let Some(rest) = text.trim_ascii_start().strip_prefix(b">") else { return false };
    let code = rest.trim_ascii_start();
    rest.starts_with(b"   ") || code[place::digits(code)..].starts_with(b" |")
}

/// Whether `head` names the file and line that `frame` ends with.
fn is_same_place(head: &[u8], frame: &[u8]) -> bool {
    let name = frame.rsplit(|byte| b"/ (".contains(byte)).next().unwrap_or_default();
    let line = name.iter().enumerate().filter(|(_, byte)| **byte == b':').nth(1).map_or(name, |(at, _)| &name[..=at]);
    memchr::memmem::find(head, line).is_some()
}
