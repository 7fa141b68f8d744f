//! The whole job, from bytes to the text that the agent gets.

use crate::data::{SAMPLE_BYTES, is_data};
use crate::log::Log;
use crate::plan::Plan;
use crate::reader::Reader;
use crate::render::{Cut, render};

/// Output within both limits is never cut.
const SHORT_LINES: u64 = 150;
const SHORT_BYTES: u64 = 12_000;
/// How the last line of a cut log starts.
pub const FOOTER: &str = "[barbless cut ";
/// What the last line is reckoned to take, with its path.
const FOOTER_BYTES: usize = 240;

/// An agent may drop the end of a result that is longer than this, so the file is named at its start too.
const END_IN_DANGER: usize = 28_000;

#[derive(Default)]
pub struct Trimmer {
    reader: Reader,
    log: Log,
    sample: Vec<u8>,
    bytes: u64,
}

/// A cut log, which lacks only the name of the file that holds the whole.
pub struct Trimmed(String);

impl Trimmed {
    pub fn naming(self, path: &str) -> String {
        let early = if self.0.len() > END_IN_DANGER {
            format!("[Cut by barbless. Whole output: {path} ]\n")
        } else {
            String::new()
        };
        format!("{early}{} Whole output: {path} ]\n", self.0)
    }
}

impl Trimmer {
    /// Takes the next piece. Gives false once the output has shown itself to be data, which is left alone.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        let room = SAMPLE_BYTES - self.sample.len();
        self.sample.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if room > 0 && self.sample.len() == SAMPLE_BYTES && is_data(&self.sample) {
            return false;
        }
        self.bytes += bytes.len() as u64;
        self.reader.feed(bytes, &mut |number, text| self.log.push(number, text));
        true
    }

    /// The cut log, or none if the output is short, is data, is cut already or would hardly shrink.
    pub fn finish(self, exit_code: Option<i32>, budget: usize) -> Option<Trimmed> {
        let Self { reader, mut log, sample, bytes } = self;
        let lines = reader.finish(&mut |number, text| log.push(number, text));
        if lines <= SHORT_LINES && bytes <= SHORT_BYTES || is_data(&sample) {
            return None;
        }
        if log.text(log.lines.len() - 1).starts_with(FOOTER.as_bytes()) {
            return None;
        }
        log.finish();
        let cut = render(&log, &Plan::of(&log, exit_code), (lines, bytes), budget, FOOTER_BYTES);
        let saved =
            bytes.checked_sub(cut.text.len() as u64).filter(|saved| *saved > bytes / 10 + FOOTER_BYTES as u64)?;
        let overflow = match log.overflow() {
            0 => String::new(),
            count => format!(" {count} of those lines tell of more failures."),
        };
        let Cut { text, lines_cut } = cut;
        Some(Trimmed(format!("{text}{FOOTER}{lines_cut} of {lines} lines, {saved} of {bytes} bytes.{overflow}")))
    }
}
