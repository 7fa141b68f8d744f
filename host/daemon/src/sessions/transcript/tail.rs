//! Follows a file of lines as it grows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

/// A longer line is passed over.
const MAX_LINE_BYTES: u64 = 64 << 20;

pub(super) struct Tail {
    pub path: PathBuf,
    /// Where the first line begins that has not been read whole.
    offset: u64,
    /// How long the file was when it was last read, and when it was made.
    seen: Option<(u64, Option<SystemTime>)>,
}

impl Tail {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, seen: None }
    }

    fn look(&self) -> Option<(u64, Option<SystemTime>)> {
        self.path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.len(), file.created().ok()))
    }

    /// Whether the file was cut short or replaced, so that what was read of it no longer holds.
    pub(super) fn was_rewritten(&self) -> bool {
        self.seen.zip(self.look()).is_some_and(|((_, made), (length, now))| length < self.offset || made != now)
    }

    /// Gives `each` the lines that were appended. A last line with no line break is left until it has one.
    pub(super) fn read(&mut self, each: impl FnMut(&[u8])) {
        let now = self.look();
        // What cannot be read now is tried again the next time.
        if now.is_some() && now != self.seen && self.read_on(each).is_ok() {
            self.seen = now;
        }
    }

    fn read_on(&mut self, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        let mut file = BufReader::with_capacity(128 << 10, File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if line.ends_with(b"\n") {
                each(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line));
            } else if length < MAX_LINE_BYTES {
                return Ok(());
            }
            self.offset += length;
        }
    }
}
