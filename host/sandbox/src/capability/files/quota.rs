//! How much a guest may write: to a project in one call, and to its data folder in all.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::transcript::Transcript;

/// The most that a data folder holds.
pub(crate) const DATA_BYTES: u64 = 16 << 20;
/// The most that one call adds to a project.
const CALL_BYTES: u64 = 64 << 20;
/// What a file or folder counts for beside its contents.
pub(super) const ENTRY_BYTES: u64 = 4096;

pub(super) struct Quota {
    /// Never less than what is really used: only growth is counted, until the folder is measured again.
    used: Mutex<u64>,
    folder: Option<PathBuf>,
}

impl Quota {
    pub(super) fn of_call() -> Arc<Self> {
        Arc::new(Self { used: Mutex::new(0), folder: None })
    }

    /// Instances that run at once share it.
    pub(super) fn of_folder(folder: &Path) -> Arc<Self> {
        static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Quota>>> = Mutex::new(BTreeMap::new());
        let mut in_use = IN_USE.lock();
        in_use.retain(|_, quota| quota.strong_count() > 0);
        in_use.get(folder).and_then(Weak::upgrade).unwrap_or_else(|| {
            // Taken for full, so that it is measured when it first grows.
            let quota = Arc::new(Self { used: Mutex::new(DATA_BYTES), folder: Some(folder.to_owned()) });
            in_use.insert(folder.to_owned(), Arc::downgrade(&quota));
            quota
        })
    }

    pub(super) fn take(&self, bytes: u64, transcript: &Transcript) -> io::Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let mut used = self.used.lock();
        let (limit, what) = match &self.folder {
            Some(_) => (DATA_BYTES, "the data folder holds"),
            None => (CALL_BYTES, "one call adds to a project"),
        };
        if let Some(folder) = self.folder.as_ref().filter(|_| used.saturating_add(bytes) > limit) {
            // Nested folders can make a path too long to follow, and what lies there must not go uncounted.
            *used = measure(folder).unwrap_or(limit);
        }
        if used.saturating_add(bytes) > limit {
            transcript.note(&format!("denied: writing more, as {what} at most {} MiB", limit >> 20));
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        *used += bytes;
        Ok(())
    }

    /// Takes what it costs for a file to reach `end`.
    pub(super) fn grow(&self, file: &File, end: u64, transcript: &Transcript) -> io::Result<()> {
        self.take(end.saturating_sub(file.metadata()?.len()), transcript)
    }
}

fn measure(folder: &Path) -> io::Result<u64> {
    let (mut total, mut folders) = (0, vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.metadata() {
                Ok(metadata) if metadata.is_dir() => folders.push(entry.path()),
                Ok(metadata) => total += metadata.len(),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
            total += ENTRY_BYTES;
        }
    }
    Ok(total)
}

/// A stream into a file that pays for what it adds.
pub(super) struct Metered {
    pub file: Arc<File>,
    /// None appends.
    pub offset: Option<u64>,
    pub quota: Arc<Quota>,
    pub transcript: Transcript,
}

impl Metered {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Or two instances that append to one file could both find the same end.
        static APPENDING: Mutex<()> = Mutex::new(());
        let _alone = self.offset.is_none().then(|| APPENDING.lock());
        let mut file = &*self.file;
        let end = file.seek(self.offset.map_or(SeekFrom::End(0), SeekFrom::Start))?.saturating_add(bytes.len() as u64);
        self.quota.grow(file, end, &self.transcript)?;
        self.offset = self.offset.and(Some(end));
        file.write_all(bytes)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {}
}

impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.put(&bytes).map_err(|error| StreamError::LastOperationFailed(error.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}
