//! Walks the whole log once, in constant memory, and holds it against its checkpoints.

use serde::Serialize;

use super::checkpoint::Checkpoint;
use super::tree::{Edge, Hash, leaf_hash};
use super::{Head, Receipt, anchor};
use crate::{Custody, Error, Result, Store};

/// How many receipts are checked between two reports of progress.
const PROGRESS_STEP: u64 = 4096;

/// What verifying the log found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verified {
    /// How many receipts are sound, from the first on.
    pub sound: u64,
    /// What is wrong, if anything is.
    pub problem: Option<String>,
    /// What could not be checked, if anything.
    pub caveat: Option<String>,
}

/// What is wrong, and the position of the first receipt that it puts in doubt.
struct Fault(u64, String);

impl Fault {
    fn of(receipt: &Receipt, what: &str) -> Self {
        Self(receipt.position, format!("receipt {} ({}) {what}", receipt.position, hex::encode(receipt.id)))
    }
}

impl Store {
    /// Verifies the log against its own checkpoints.
    pub fn verify(&self) -> Result<Verified> {
        self.verify_against(None, |_| {})
    }

    /// Verifies the log, also against a checkpoint that was kept elsewhere. `progress` hears how far it has come.
    pub fn verify_against(&self, kept: Option<&str>, progress: impl FnMut(u64)) -> Result<Verified> {
        // The file first, and then one snapshot, so that a turn which ends meanwhile is not taken for tampering.
        let anchored = self.anchored()?;
        if !self.has_key()? && anchored.is_none() && kept.is_none() && self.receipt_count()? == 0 {
            return Ok(Verified::default());
        }
        let key = self.log_key()?;
        let (custody, caveat) = match self.custody() {
            Err(error @ Error::KeyStore(_)) => (None, Some(format!("the public key was taken on trust, as {error}"))),
            custody => (Some(custody?), None),
        };
        let _snapshot = self.snapshot()?;

        let notes = [
            ("the checkpoint that you gave".to_owned(), kept.map(str::to_owned)),
            (format!("the file `{}`", anchor::FILE), anchored),
            ("the log's own checkpoint".to_owned(), self.checkpoint()?),
        ];
        let (mut checkpoints, mut unsigned) = (Vec::new(), None);
        for (name, note) in &notes {
            match note.as_ref().map(|note| Checkpoint::open(note, &key)) {
                Some(Ok(checkpoint)) => checkpoints.push((name.as_str(), checkpoint)),
                Some(Err(cause)) => unsigned = unsigned.or(Some(Fault(0, format!("{name} {cause}")))),
                None => {}
            }
        }
        let fault = match unsigned {
            Some(fault) => Err(fault),
            None => self.walk(&checkpoints, custody.as_ref(), progress)?,
        };
        Ok(match fault {
            Ok(sound) => Verified { sound, problem: None, caveat },
            Err(Fault(sound, problem)) => Verified { sound, problem: Some(problem), caveat },
        })
    }

    fn walk(
        &self,
        checkpoints: &[(&str, Checkpoint)],
        custody: Option<&Custody>,
        mut progress: impl FnMut(u64),
    ) -> Result<std::result::Result<u64, Fault>> {
        let signed = checkpoints.iter().map(|(_, checkpoint)| checkpoint.size).max().unwrap_or(0);
        let (mut edge, mut previous, mut attested) = (Edge::default(), Hash::default(), 0);
        let mut select = self.connection.prepare("SELECT * FROM receipts ORDER BY position")?;
        let mut rows = select.query([])?;
        let fault = loop {
            let position = edge.size;
            let read = |row: &rusqlite::Row| Ok((Receipt::read(row)?, row.get::<_, Vec<u8>>(8)?));
            let (receipt, hashes) = match rows.next().and_then(|row| row.map(read).transpose()) {
                Ok(Some((receipt, hashes))) if receipt.position == position => (receipt, hashes),
                Ok(Some(_)) => break Fault(position, format!("receipt {position} is missing")),
                Ok(None) if position < signed => {
                    break Fault(
                        position,
                        format!("receipt {position} is missing: the log was cut off, and had {signed}"),
                    );
                }
                Ok(None) => return Ok(self.check_head(custody, &edge)),
                Err(error) => break Fault(position, format!("receipt {position} cannot be read: {error}")),
            };
            previous = leaf_hash(&receipt.leaf(&previous));
            if edge.push(0, previous).as_flattened() != hashes {
                break Fault::of(&receipt, "was changed or moved");
            }
            if position >= signed {
                break Fault::of(&receipt, "is covered by no checkpoint");
            }
            let mut due = checkpoints.iter().filter(|(_, checkpoint)| checkpoint.size == edge.size).peekable();
            if due.peek().is_some() {
                if let Some((name, _)) = due.find(|(_, checkpoint)| checkpoint.root != edge.root()) {
                    let problem =
                        format!("the log was rewritten: receipts {attested} to {position} do not match {name}");
                    break Fault(attested, problem);
                }
                attested = edge.size;
            }
            if position % PROGRESS_STEP == 0 {
                progress(position);
            }
        };
        let earlier = custody.and_then(|custody| self.first_unlike_its_record(custody, attested, edge.size));
        Ok(Err(earlier.unwrap_or(fault)))
    }

    /// Whoever changes a receipt can hash it anew, which would blame a later one. Its turn record still tells.
    fn first_unlike_its_record(&self, custody: &Custody, from: u64, to: u64) -> Option<Fault> {
        let mut select = self.connection.prepare("SELECT * FROM receipts WHERE position >= ? AND position < ?").ok()?;
        let mut receipts = select.query_map([from as i64, to as i64], Receipt::read).ok()?.map_while(|row| row.ok());
        let changed = receipts.find(|receipt| self.turn_record(custody, receipt.position, &receipt.hash).is_err())?;
        Some(Fault::of(&changed, "was changed or moved"))
    }

    /// The next receipt is appended to the sealed head, so that must be the head of this log.
    fn check_head(&self, custody: Option<&Custody>, edge: &Edge) -> std::result::Result<u64, Fault> {
        if custody.is_none_or(|custody| Head::read(&self.connection, custody).is_ok_and(|head| head.edge == *edge)) {
            return Ok(edge.size);
        }
        Err(Fault(edge.size, format!("the log has {} receipts, which is not where its sealed end says", edge.size)))
    }
}
