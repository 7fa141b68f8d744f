//! Archives a transcript. Each chunk is a transaction of its own, so that no turn waits for a long import.

use std::io;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::kept::Keeping;
use crate::{About, Custody, Kept, Kind, Result, Store, files};

pub(super) const ARCHIVE_LOCK: &str = "archive.lock";
/// A chunk ends with the line that makes it this long.
const CHUNK_BYTES: usize = 1 << 20;

impl Store {
    pub(crate) fn transcripts(&self, custody: &Custody, session: [u8; 16]) -> Result<Vec<Kept>> {
        self.kept_where(custody, "session = ? AND kind = 'transcript'", [session])
    }

    /// Keeps the `lines` of a session's transcript, and gives their length. An earlier import of the session goes only
    /// if this one begins with all of it. Nothing is kept of a session of which a turn was forgotten.
    pub fn archive(
        &self,
        agent: &str,
        id: &str,
        lines: impl Iterator<Item = io::Result<Vec<u8>>>,
    ) -> Result<Option<u64>> {
        let custody = self.custody()?;
        let _lock = files::lock(&self.home, ARCHIVE_LOCK)?;
        // What an import that broke off left behind.
        self.connection.execute("DELETE FROM kept WHERE about IS NULL", [])?;

        let session = custody.session(agent, id);
        if self.connection.prepare("SELECT 1 FROM forgotten WHERE session = ?")?.exists([session])? {
            return Ok(None);
        }
        let earlier = self.transcripts(&custody, session)?;
        let owner = (Some(session), None);
        let mut keeping = Keeping::begin(&self.connection, &custody, Kind::Transcript, Timestamp::now(), owner)?;
        let (mut chunk, mut digest, mut bytes, mut contained) = (Vec::new(), Sha256::new(), 0, Vec::new());
        for line in lines {
            let line = line?;
            digest.update(&line);
            bytes += line.len() as u64;
            let is_start =
                |old: &&Kept| old.about.bytes == bytes && old.about.sha256[..] == digest.clone().finalize()[..];
            contained.extend(earlier.iter().filter(is_start).map(|old| old.serial));
            chunk.extend(line);
            if chunk.len() >= CHUNK_BYTES {
                keeping.add(&std::mem::take(&mut chunk))?;
            }
        }
        keeping.add(&chunk)?;
        let (source, sha256) = (format!("{agent} {id}"), digest.finalize().into());
        keeping.finish(&About { kind: Kind::Transcript, source, bytes, sha256 })?;
        for serial in contained {
            self.connection.execute("DELETE FROM kept WHERE serial = ?", [serial])?;
        }
        Ok(Some(bytes))
    }
}
