//! The latest checkpoint, in a file of its own, by which a database that was put back or replaced is found out.

use super::checkpoint::Checkpoint;
use super::tree::{Edge, Subtrees};
use crate::{Error, Result, Store, files};

pub(crate) const FILE: &str = "checkpoint";

impl Store {
    pub(super) fn anchored(&self) -> Result<Option<String>> {
        Ok(files::read(&self.home, FILE)?.map(|note| String::from_utf8_lossy(&note).into_owned()))
    }

    /// Syncs the store to disk, and then brings the checkpoint file up to date. A checkpoint that the log does not
    /// extend is left in place, as it is the evidence.
    pub fn anchor(&self) -> Result<()> {
        let _lock = files::lock(&self.home, "checkpoint.lock")?;
        let (old, new) = (self.anchored()?, self.checkpoint()?);
        files::sync(&self.home, "store.db-wal")?;
        if old == new {
            return Ok(());
        }
        let key = self.log_key()?;
        let forked =
            || Error::Invalid(format!("the log does not extend the file `{FILE}`; see `barbless receipts verify`"));
        let new = new.ok_or_else(forked)?;
        let latest = Checkpoint::open(&new, &key).map_err(|_| forked())?;
        if let Some(old) = old {
            let old = Checkpoint::open(&old, &key).ok().filter(|old| old.size <= latest.size).ok_or_else(forked)?;
            let mut edge = Edge::default();
            for step in [old, latest] {
                let added = edge.size..step.size;
                self.connection.extend(&mut edge, added)?;
                if edge.root() != step.root {
                    return Err(forked());
                }
            }
        }
        files::write(&self.home, FILE, new.as_bytes())
    }
}
