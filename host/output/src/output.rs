//! All that a command printed, wherever it lies.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tempfile::NamedTempFile;

use crate::{Filter, Kept, SHORT, is_short};

const PIECE_BYTES: usize = 128 << 10;

#[derive(Debug)]
enum Source {
    Text(Arc<[u8]>),
    /// A file of the agent's.
    File(PathBuf),
    /// A file in the session's folder, from this offset on. All of it is kept.
    Spool(PathBuf, u64),
}

/// A command's output, which can be read any number of times and kept once.
#[derive(Clone, Debug)]
pub struct Output(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    source: Source,
    session: String,
    kept: OnceLock<PathBuf>,
}

impl Output {
    fn new(source: Source, session: &str) -> Self {
        Self(Arc::new(Shared { source, session: session.into(), kept: OnceLock::new() }))
    }

    /// Output that an event holds.
    pub fn text(text: &str, session: &str) -> Self {
        Self::new(Source::Text(text.as_bytes().into()), session)
    }

    /// Output that the agent wrote to a file.
    pub fn file(path: PathBuf, session: &str) -> Self {
        Self::new(Source::File(path), session)
    }

    fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.0.source {
            Source::Text(text) => Box::new(Cursor::new(text.clone())),
            Source::File(path) => Box::new(open_from(path, 0)?),
            Source::Spool(path, start) => Box::new(open_from(path, *start)?),
        })
    }

    /// Its size in bytes, as far as that can be told.
    pub fn size(&self) -> u64 {
        match &self.0.source {
            Source::Text(text) => text.len() as u64,
            Source::File(path) | Source::Spool(path, _) => path.metadata().map_or(0, |data| data.len()),
        }
    }

    /// Reads it from the start.
    pub fn pieces(&self) -> io::Result<Pieces> {
        Ok(Pieces(BufReader::new(self.open()?)))
    }

    /// Makes it outlast this call, and gives the file's path.
    pub fn keep(&self) -> io::Result<&Path> {
        if let Some(path) = self.0.kept.get() {
            return Ok(path);
        }
        let path = match &self.0.source {
            Source::Spool(path, _) => path.clone(),
            _ => {
                let mut file = Kept::of(&self.0.session).create()?;
                io::copy(&mut self.open()?, &mut file)?;
                file.keep()?.1
            }
        };
        Ok(self.0.kept.get_or_init(|| path))
    }

    /// Copies `input` to `out`, or what `filter` makes of it. If it cannot be kept, it goes through whole.
    pub fn filter(
        mut input: impl Read,
        out: &mut impl Write,
        kept: Kept,
        status: Option<i32>,
        filter: Filter,
    ) -> io::Result<()> {
        let (mut held, mut buffer) = (Held::new(kept), vec![0; PIECE_BYTES]);
        loop {
            match input.read(&mut buffer) {
                Ok(0) => return held.release(out, status, filter),
                Ok(length) => held.add(&buffer[..length], out)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return held.release(out, status, &mut |_, _| None).and(Err(error)),
            }
        }
    }
}

/// The rest of a regular file, as long as it is now.
fn open_from(path: &Path, start: u64) -> io::Result<io::Take<File>> {
    let data = path.metadata()?;
    if !data.is_file() {
        return Err(io::Error::other("the output is not in a regular file"));
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(file.take(data.len().saturating_sub(start)))
}

/// Output in pieces that end where lines do, unless a line is very long.
pub struct Pieces(BufReader<Box<dyn Read + Send>>);

impl Pieces {
    /// The next piece; empty at the end.
    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut piece = Vec::with_capacity(PIECE_BYTES + 1024);
        (&mut self.0).take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
        (&mut self.0).take(PIECE_BYTES as u64).read_until(b'\n', &mut piece)?;
        Ok(piece)
    }
}

/// Output that has not been passed on yet: in memory while there is little, then in a file.
pub(crate) struct Held {
    kept: Kept,
    /// All output so far, until there is a file.
    memory: Vec<u8>,
    spool: Option<NamedTempFile>,
    /// How many bytes were passed on, and how many have come.
    released: u64,
    length: u64,
    /// Whether the file could not be written, so that all goes straight through.
    broken: bool,
}

impl Held {
    pub(crate) fn new(kept: Kept) -> Self {
        Self { kept, memory: Vec::new(), spool: None, released: 0, length: 0, broken: false }
    }

    /// How many bytes wait, and how many have come in all.
    #[cfg(unix)]
    pub(crate) fn sizes(&self) -> (u64, u64) {
        (self.length - self.released, self.length)
    }

    pub(crate) fn add(&mut self, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        if !self.broken && self.store(bytes).is_ok() {
            self.length += bytes.len() as u64;
            return Ok(());
        }
        self.broken = true;
        self.pass_on(out)?;
        out.write_all(bytes).and_then(|()| out.flush())
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.spool.is_none() && self.memory.len() + bytes.len() <= SHORT.1 {
            self.memory.extend_from_slice(bytes);
            return Ok(());
        }
        self.spool()?.write_all(bytes)
    }

    fn spool(&mut self) -> io::Result<&mut NamedTempFile> {
        match &mut self.spool {
            Some(spool) => Ok(spool),
            none => {
                let mut spool = self.kept.create()?;
                spool.write_all(&self.memory)?;
                Ok(none.insert(spool))
            }
        }
    }

    fn waiting(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.spool {
            Some(spool) => {
                let mut file = spool.as_file();
                file.seek(SeekFrom::Start(self.released))?;
                Box::new(file.take(self.length - self.released))
            }
            None => Box::new(&self.memory[self.released as usize..]),
        })
    }

    fn pass_on(&mut self, out: &mut impl Write) -> io::Result<()> {
        io::copy(&mut self.waiting()?, out)?;
        self.released = self.length;
        out.flush()
    }

    /// Passes on what waits, or what `filter` makes of it.
    pub(crate) fn release(&mut self, out: &mut impl Write, status: Option<i32>, filter: Filter) -> io::Result<()> {
        let mut start = Vec::new();
        self.waiting()?.take(SHORT.1 as u64 + 1).read_to_end(&mut start)?;
        let released = self.released;
        if !is_short(&start)
            && let Ok(spool) = self.spool()
        {
            let output = Output::new(Source::Spool(spool.path().into(), released), "");
            if let Some(text) = filter(output.clone(), status) {
                if output.0.kept.get().is_some() {
                    spool.disable_cleanup(true);
                }
                self.released = self.length;
                return out.write_all(text.as_bytes()).and_then(|()| out.flush());
            }
        }
        self.pass_on(out)
    }
}
