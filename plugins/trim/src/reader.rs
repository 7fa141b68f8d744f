//! Turns a stream of bytes into the lines that a terminal would show, each of bounded length.

use memchr::{memchr, memchr3, memmem};

/// A longer line keeps this much of its start, and [`TAIL`] of its end.
const HEAD: usize = 1500;
const TAIL: usize = 300;
/// How much is kept on each side of a failure in the middle of a long line.
const AROUND: usize = 200;
const ESC: u8 = 0x1b;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    /// After a carriage return: more text draws over the line.
    Returned,
    Escape,
    /// In `ESC [`, which colours text or moves the cursor.
    Control,
    /// In `ESC ]`, which sets a title or a link.
    Command,
}

/// Calls `emit` with each line's number, from 1, and its text.
#[derive(Default)]
pub struct Reader {
    state: State,
    line: Vec<u8>,
    /// Bytes left out after the first [`HEAD`] of `line`, and the first sign of failure among them.
    skipped: usize,
    excerpt: Vec<u8>,
    lines: u64,
    open: bool,
}

impl Reader {
    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(u64, &[u8])) {
        if let Some(&last) = bytes.last() {
            self.open = last != b'\n';
        }
        while let Some(&byte) = bytes.first() {
            if byte == b'\n' {
                self.end_line(emit);
            } else if self.state == State::Text && byte != b'\r' && byte != ESC {
                let end = memchr3(b'\n', b'\r', ESC, bytes).unwrap_or(bytes.len());
                if self.line.is_empty() && end <= HEAD && bytes.get(end) == Some(&b'\n') {
                    self.lines += 1;
                    emit(self.lines, &bytes[..end]);
                    bytes = &bytes[end + 1..];
                } else {
                    self.push(&bytes[..end]);
                    bytes = &bytes[end..];
                }
                continue;
            } else {
                self.state = match (self.state, byte) {
                    (State::Text | State::Returned, b'\r') => State::Returned,
                    (State::Returned, _) => {
                        // What follows may be only a colour reset before the line's end.
                        if draws(bytes) {
                            self.redraw(emit);
                        }
                        self.state = State::Text;
                        continue;
                    }
                    (_, ESC) => State::Escape,
                    (State::Escape, b'[') => State::Control,
                    (State::Escape, b']') => State::Command,
                    (State::Escape, 0x20..=0x2f) => State::Escape,
                    (State::Control, 0x20..=0x3f) => State::Control,
                    (State::Control, b'G') => State::Returned,
                    (State::Command, byte) if byte != 0x07 => State::Command,
                    _ => State::Text,
                };
            }
            bytes = &bytes[1..];
        }
    }

    /// Ends the stream, and gives the number of lines in it.
    pub fn finish(mut self, emit: &mut impl FnMut(u64, &[u8])) -> u64 {
        if self.open {
            self.end_line(emit);
        }
        self.lines
    }

    fn push(&mut self, text: &[u8]) {
        self.line.extend_from_slice(text);
        if self.line.len() > 2 * (HEAD + TAIL) {
            let middle = HEAD..self.line.len() - TAIL;
            if self.excerpt.is_empty()
                && let Some(at) = alarm(&self.line[HEAD..]).filter(|at| *at < middle.len())
            {
                let around = (HEAD + at - AROUND).max(HEAD)..(HEAD + at + AROUND).min(middle.end);
                self.excerpt.extend_from_slice(&self.line[around]);
            }
            self.skipped += middle.len();
            self.line.drain(middle);
        }
    }

    /// Drops what is being drawn over, unless it tells of a failure.
    fn redraw(&mut self, emit: &mut impl FnMut(u64, &[u8])) {
        if alarm(&self.line).is_some() {
            self.flush(self.lines + 1, emit);
        }
        self.clear();
    }

    fn end_line(&mut self, emit: &mut impl FnMut(u64, &[u8])) {
        self.lines += 1;
        self.state = State::Text;
        self.flush(self.lines, emit);
        self.clear();
    }

    fn flush(&mut self, number: u64, emit: &mut impl FnMut(u64, &[u8])) {
        if self.skipped > 0 {
            let cut = self.skipped - self.excerpt.len();
            let gap = match self.excerpt.is_empty() {
                true => format!(" [{cut} bytes cut] "),
                false => format!(" [{cut} bytes cut around: {}] ", String::from_utf8_lossy(&self.excerpt)),
            };
            self.line.splice(HEAD..HEAD, gap.bytes());
        }
        emit(number, &self.line);
    }

    fn clear(&mut self) {
        self.line.clear();
        self.excerpt.clear();
        self.skipped = 0;
    }
}

/// Whether anything but escape sequences comes before the line's end.
fn draws(mut rest: &[u8]) -> bool {
    while let [ESC, b'[', sequence @ ..] = rest {
        let end = sequence.iter().position(|byte| !(0x20..=0x3f).contains(byte));
        rest = end.map_or(&[], |end| &sequence[end + 1..]);
    }
    !matches!(rest.first(), Some(b'\n' | b'\r'))
}

/// Where `text` first seems to tell of a failure. A rough test, for text that is otherwise dropped unread.
fn alarm(text: &[u8]) -> Option<usize> {
    if text.len() < 256 && memchr3(b'F', b'E', b':', text).is_none() {
        return None;
    }
    let signs: [&[u8]; 6] = [b"rror:", b"ERROR", b"FAIL", b"fatal:", b"panic:", b"xception:"];
    let present = signs.iter().filter(|sign| memchr(sign[0], text).is_some());
    present.filter_map(|sign| memmem::find(text, sign)).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], chunk: usize) -> Vec<String> {
        let (mut reader, mut lines) = (Reader::default(), Vec::new());
        let mut emit = |_, line: &[u8]| lines.push(String::from_utf8_lossy(line).into_owned());
        bytes.chunks(chunk).for_each(|bytes| reader.feed(bytes, &mut emit));
        reader.finish(&mut emit);
        lines
    }

    #[test]
    fn colours_links_and_redraws_go() {
        let bytes =
            b"\x1b[1;31mred\x1b(B\x1b[m\r\n10%\r50%\r\x1b[K100%\n\x1b]8;;file:///a\x1b\\a\x1b]8;;\x07\nx\x1b[1Gy";
        for chunk in [1, 3, 999] {
            assert_eq!(read(bytes, chunk), ["red", "100%", "a", "y"]);
        }
        assert_eq!(read(b"done\r\x1b[0m\n", 99), ["done"]);
    }

    #[test]
    fn a_failure_that_is_drawn_over_stays() {
        assert_eq!(read(b"1%\rerror: disk full\r2%\r3%\n", 99), ["error: disk full", "3%"]);
    }

    #[test]
    fn a_long_line_keeps_its_ends_and_its_failure() {
        let line = format!("start{0}error: lost{0}end", ".".repeat(100_000));
        let lines = read(line.as_bytes(), 4096);
        assert!(lines[0].starts_with("start") && lines[0].ends_with("end") && lines[0].contains("error: lost"));
        assert!(lines[0].len() < 5000);
    }
}
