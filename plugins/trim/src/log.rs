//! The lines of a log that are still in the running. A short log is held whole; a long one is sifted as it comes.

use std::ops::Range;

use crate::kind::{self, Kind};
use crate::prefix;
use crate::shape::Shape;
use crate::sieve::Sieve;

/// How many lines, or how much text, may gather before it is sifted.
const BATCH_LINES: usize = 16_000;
const BATCH_BYTES: usize = 1 << 20;
/// The newest lines are not sifted: they may be the last, or lead up to a failure.
const RECENT: usize = 100;

#[derive(Clone, Default)]
pub struct Line {
    /// Its number in the whole log, from 1.
    pub number: u64,
    start: u32,
    /// Where it starts without a wrapper's prefix.
    body: u32,
    end: u32,
    pub shape: Shape,
    pub kind: Kind,
    /// How many lines like it were sifted out.
    pub repeats: u64,
    /// Whether it was unlike the many lines that were sifted out around it.
    pub novel: bool,
}

#[derive(Default)]
pub struct Log {
    pub lines: Vec<Line>,
    text: Vec<u8>,
    /// Lines before this one have been sifted.
    sifted: usize,
    sieve: Sieve,
}

impl Log {
    pub fn push(&mut self, number: u64, text: &[u8]) {
        let body = prefix::unwrap(text);
        let shape = Shape::of(body);
        let kind = self.sieve.kind(shape, body);
        if kind == Kind::Frame
            && let Some(above) = self.lines.len().checked_sub(1)
        {
            self.lines[above].kind = kind::above_frame(self.kind(above), self.body(above), body);
        }
        let start = self.text.len() as u32;
        self.text.extend_from_slice(text);
        let end = self.text.len() as u32;
        self.lines.push(Line { number, start, body: end - body.len() as u32, end, shape, kind, ..Line::default() });
        let waiting = self.lines.len() - self.sifted;
        if waiting > BATCH_LINES || waiting > 2 * RECENT && (end - self.lines[self.sifted].start) as usize > BATCH_BYTES
        {
            self.sift(self.sifted..self.lines.len() - RECENT);
        }
    }

    /// Sifts what is left of a long log, so that its end counts for no more than its middle.
    pub fn finish(&mut self) {
        if self.sifted > 0 && self.lines.len() - self.sifted > RECENT {
            self.sift(self.sifted..self.lines.len() - RECENT);
        }
    }

    /// How many lines that tell of a failure found no room.
    pub fn overflow(&self) -> u64 {
        self.sieve.overflow
    }

    pub fn text(&self, index: usize) -> &[u8] {
        &self.text[self.lines[index].start as usize..self.lines[index].end as usize]
    }

    /// The line without a wrapper's prefix.
    pub fn body(&self, index: usize) -> &[u8] {
        &self.text[self.lines[index].body as usize..self.lines[index].end as usize]
    }

    pub fn kind(&self, index: usize) -> Kind {
        self.lines[index].kind
    }

    pub fn indent(&self, index: usize) -> usize {
        kind::indent(self.body(index))
    }

    /// Whether nothing was sifted out between this line and the one before.
    pub fn follows(&self, index: usize) -> bool {
        index > 0 && self.lines[index].number <= self.lines[index - 1].number + 1
    }

    /// Whether the line is a file's name alone, under which a linter lists what it found there.
    pub fn is_heading(&self, index: usize) -> bool {
        let body = self.body(index).trim_ascii();
        matches!(self.kind(index), Kind::Plain | Kind::Doubt)
            && (body.starts_with(b"/") || !body.contains(&b' '))
            && body.contains(&b'.')
    }

    fn sift(&mut self, range: Range<usize>) {
        let mut sieve = std::mem::take(&mut self.sieve);
        let keep = sieve.sift(self, range.clone());
        self.sieve = sieve;
        let (mut next, mut end) = (range.start, self.lines[range.start].start);
        for index in range.start..self.lines.len() {
            if keep.get(index - range.start) != Some(&false) {
                let mut line = self.lines[index].clone();
                self.text.copy_within(line.start as usize..line.end as usize, end as usize);
                let shift = line.start - end;
                (line.start, line.body, line.end) = (end, line.body - shift, line.end - shift);
                end = line.end;
                self.lines[next] = line;
                next += 1;
            }
        }
        self.sifted = next - (self.lines.len() - range.end);
        self.lines.truncate(next);
        self.text.truncate(end as usize);
    }
}
