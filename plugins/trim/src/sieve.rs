//! Picks the lines of a long log that could matter, in bounded memory: failures, new warnings and novelties.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::failures::names_test;
use crate::kind::{Kind, begins_test, classify};
use crate::log::Log;
use crate::place::contains;
use crate::shape::{Shape, exact, mix};
use crate::warnings;

/// Past this many bytes held, only failures of a new shape are taken; past twice as many, nothing is.
const ROOM: usize = 2 << 20;
/// How many failures of one shape are held. The rest are counted.
const PER_SHAPE: u32 = 5000;
const SLOT_BITS: u32 = 14;
/// Lines held before and after a failure.
const BEFORE: usize = 12;
const AFTER: usize = 80;

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u64,
    count: u32,
    kind: Option<Kind>,
}

/// Counts of recent hashes. A newcomer takes the place of whatever shares its slot.
#[derive(Default)]
struct Recent(Vec<Slot>);

impl Recent {
    /// Counts one more of `hash`.
    fn count(&mut self, hash: u64) -> u32 {
        let slot = self.slot(hash);
        slot.count = slot.count.saturating_add(1);
        slot.count
    }

    fn slot(&mut self, hash: u64) -> &mut Slot {
        if self.0.is_empty() {
            self.0 = vec![Slot::default(); 1 << SLOT_BITS];
        }
        let slot = &mut self.0[(hash >> (64 - SLOT_BITS)) as usize];
        if slot.hash != hash {
            *slot = Slot { hash, ..Slot::default() };
        }
        slot
    }
}

/// One way of looking at lines, and how often lately it has shown a new one.
#[derive(Default)]
struct View {
    seen: Recent,
    novelty: f32,
}

impl View {
    /// Whether something seen `count` times is new, where new things are rare.
    fn surprises(&mut self, count: u32) -> bool {
        let surprise = count <= 2 && self.novelty < 0.02;
        // The floor keeps the average out of the subnormal numbers, which are slow.
        self.novelty += (if count == 1 { 1.0 } else { 1e-6 } - self.novelty) / 512.0;
        surprise
    }
}

#[derive(Default)]
pub struct Sieve {
    /// By the whole shape, each of the first four tokens, the last token and the punctuation.
    views: [View; 7],
    /// For each failure or warning: how often it was held, and the number of the last line that was.
    held: FxHashMap<u64, (u32, u64)>,
    /// How many more lines belong to the last thing held.
    after: usize,
    /// The text of the last failure's name or file's name, which tells equal messages apart.
    under: u64,
    begun: bool,
    /// What is held beyond the first batch.
    bytes: usize,
    pub overflow: u64,
}

impl Sieve {
    /// The kind of a line. In a long log, lines of one shape are classified once, unless their numbers matter.
    pub fn kind(&mut self, shape: Shape, line: &[u8]) -> Kind {
        if !self.begun {
            return classify(line);
        }
        let slot = self.views[0].seen.slot(shape.whole);
        slot.kind.unwrap_or_else(|| {
            let kind = classify(line);
            slot.kind = Some(kind).filter(|kind| match kind {
                Kind::Summary | Kind::Tally => false,
                Kind::Warning => contains(line, "warning"),
                _ => true,
            });
            kind
        })
    }

    /// Which lines of `range` to hold. The first batch is held whole.
    pub fn sift(&mut self, log: &mut Log, range: Range<usize>) -> Vec<bool> {
        let mut held = self.bytes;
        let mut keep = vec![!self.begun; range.len()];
        let mut heading = None;
        for index in range.clone() {
            let (shape, kind) = (log.lines[index].shape, log.kind(index));
            let novel = self.is_novel(shape);
            if log.indent(index) == 0 && kind != Kind::Blank {
                heading = Some(index);
            }
            let reach = match kind {
                Kind::Pass if !novel => {
                    self.after = 0;
                    None
                }
                Kind::Warning => {
                    let (sort, named) = warnings::keys(log.body(index));
                    self.admit(log, index, &[(named, 1), (!sort, 8)], held < ROOM).then_some((0, 3))
                }
                _ if kind.fails() || kind == Kind::Tally => {
                    let heading = heading.filter(|heading| log.is_heading(*heading));
                    let around = (index..log.lines.len().min(index + 4)).chain(heading);
                    let text = around.fold(self.under, |hash, near| mix(hash, exact(log.body(near))));
                    if names_test(log, index) {
                        self.under = exact(log.body(index));
                    }
                    let most = if held < ROOM { PER_SHAPE } else { 3 };
                    let admitted = self.admit(log, index, &[(text, 1), (shape.whole, most)], held < 2 * ROOM);
                    admitted.then_some(if held < ROOM / 2 { (BEFORE, AFTER) } else { (1, 4) })
                }
                _ if novel && held < ROOM / 2 && kind != Kind::Blank => {
                    log.lines[index].novel = self.begun;
                    Some((0, 0))
                }
                _ => None,
            };
            let mut hold = |index: usize| {
                if !std::mem::replace(&mut keep[index - range.start], true) {
                    held += log.text(index).len() + size_of_val(&log.lines[index]);
                }
            };
            if let Some((before, after)) = reach {
                let lead = (index.saturating_sub(before).max(range.start)..index).rev();
                let lead = lead.take_while(|near| log.kind(*near) != Kind::Pass || begins_test(log.body(*near)));
                lead.chain(heading).chain([index]).for_each(hold);
                self.after = self.after.max(after);
            } else if kind.fails() || kind == Kind::Warning {
                self.after = 0;
            } else if self.after > 0 {
                self.after -= 1;
                hold(index);
            }
        }
        (self.begun, self.bytes) = (true, held);
        keep
    }

    fn is_novel(&mut self, shape: Shape) -> bool {
        let [whole, parts @ ..] = &mut self.views;
        let count = whole.seen.count(shape.whole);
        let [first, second, third, fourth] = shape.start;
        let parts = parts.iter_mut().zip([first, second, third, fourth, shape.last, shape.marks]);
        parts.fold(whole.surprises(count), |novel, (view, hash)| {
            // The parts of a familiar line are familiar.
            let count = if count > 3 { count } else { view.seen.count(hash) };
            view.surprises(count) | novel
        })
    }

    /// Whether to hold a line: not if one of its keys was held as often as it may be. It then counts as a repeat.
    fn admit(&mut self, log: &mut Log, index: usize, keys: &[(u64, u32)], room: bool) -> bool {
        let full = keys.iter().find_map(|(key, most)| self.held.get(key).filter(|(count, _)| count >= most));
        if let Some((_, number)) = full.filter(|_| self.begun) {
            let like = log.lines.partition_point(|line| line.number < *number);
            log.lines[like].repeats += 1;
            return false;
        }
        if !room {
            self.overflow += u64::from(log.kind(index).fails());
            return false;
        }
        for (key, _) in keys {
            let (count, number) = self.held.entry(*key).or_default();
            (*count, *number) = (*count + 1, log.lines[index].number);
        }
        true
    }
}
