//! Small things to do with files: noticing that they changed, and writing them safely.

use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The files that something was read from, as they were just before.
#[derive(Default)]
pub(crate) struct Watch {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether a file was so fresh that a second write could leave its times as they are.
    unsettled: bool,
    /// When a file could not be read. The cause may pass with no change to the file.
    failed: Option<Instant>,
}

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    identity: u64,
    changed: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let (identity, changed) = identity_and_change(&metadata);
        Some(Self { length: metadata.len(), identity, changed })
    }
}

/// The change time, unlike the modification time, cannot be set back.
#[cfg(unix)]
fn identity_and_change(metadata: &Metadata) -> (u64, SystemTime) {
    use std::os::unix::fs::MetadataExt;
    (
        metadata.ino(),
        SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32),
    )
}

#[cfg(not(unix))]
fn identity_and_change(metadata: &Metadata) -> (u64, SystemTime) {
    (0, metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH))
}

impl Watch {
    /// Watches a path, which need not exist. Call this before reading it.
    pub(crate) fn add(&mut self, path: &Path) {
        let stamp = Stamp::of(path);
        if let Some(Stamp { changed, .. }) = stamp {
            let whole_seconds =
                changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            let resolution = Duration::from_millis(if whole_seconds { 2000 } else { 20 });
            self.unsettled |= changed.elapsed().unwrap_or_else(|ahead| ahead.duration()) < resolution;
        }
        self.stamps.push((path.to_owned(), stamp));
    }

    /// Has the files read again soon, as one could not be.
    pub(crate) fn note_failure(&mut self) {
        self.failed = Some(Instant::now());
    }

    /// Whether every file is certain to be as it was.
    pub(crate) fn is_current(&self) -> bool {
        !self.unsettled
            && self.failed.is_none_or(|failed| failed.elapsed() < RETRY_AFTER)
            && self.stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

/// Words an error about a file.
pub(crate) fn failed(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// Replaces a file in the home all at once, with one that only its owner can read.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(failed(path))
}

/// Keeps other barbless processes from changing the home's files, until it is dropped.
pub(crate) fn lock_edits(home: &Path) -> Result<File, String> {
    let path = home.join("edit.lock");
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(failed(&path))
}
