//! The log of receipts. Each covers the one before it, and together they are the leaves of a signed Merkle tree.

mod anchor;
mod checkpoint;
mod proof;
mod receipt;
mod search;
mod tree;
mod verify;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

pub(crate) use self::anchor::FILE as ANCHOR_FILE;
use self::checkpoint::Checkpoint;
pub use self::checkpoint::LogKey;
pub use self::proof::{Proof, Prover};
pub(crate) use self::receipt::id_range;
pub use self::receipt::{Pairing, Receipt};
pub(crate) use self::tree::Hash;
use self::tree::{Edge, Subtrees, leaf_hash};
pub use self::verify::Verified;
use crate::custody::random;
use crate::{Custody, Error, Result, Store, meta, set_meta};

const HEAD: &str = "head";
const CHECKPOINT: &str = "checkpoint";

/// A salt, as a record holds it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Salt(#[serde(with = "hex")] pub [u8; 32]);

/// What is known of a receipt's turn beyond the receipt. It is kept encrypted, until the owner has it forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TurnRecord {
    pub agent: String,
    pub session: String,
    /// The agent's id for the turn.
    pub id: Option<String>,
    pub began: Timestamp,
    pub prompt_salt: Option<Salt>,
    pub answer_salt: Option<Salt>,
}

/// A receipt that is yet to be appended.
pub(crate) struct Draft {
    pub time: Timestamp,
    pub session: [u8; 16],
    pub pairing: Pairing,
    pub segment: u32,
    pub prompt: Option<Hash>,
    pub answer: Option<Hash>,
    pub record: Option<TurnRecord>,
}

/// The end of the log. It is kept sealed, and is all that appending reads, so no edited row is ever signed.
#[derive(Default)]
struct Head {
    last: Hash,
    edge: Edge,
}

impl Head {
    fn read(connection: &Connection, custody: &Custody) -> Result<Self> {
        let Some(sealed) = meta(connection, HEAD)? else { return Ok(Self::default()) };
        let parse = |plain: Vec<u8>| {
            let (size, hashes) = plain.split_first_chunk()?;
            let (last, peaks) = hashes.as_chunks().0.split_first()?;
            Some(Self { last: *last, edge: Edge { size: u64::from_be_bytes(*size), peaks: peaks.to_vec() } })
        };
        custody.unseal(HEAD.as_bytes(), &sealed).ok().and_then(parse).ok_or_else(damaged)
    }
}

fn damaged() -> Error {
    Error::Invalid("the end of the log was changed; see `barbless receipts verify`".into())
}

/// Appends receipts during one transaction, and signs once for all of them.
pub(crate) struct Appender<'a> {
    pub connection: &'a Connection,
    pub custody: &'a Custody,
    head: Option<Head>,
}

impl<'a> Appender<'a> {
    /// Does `job` within a transaction that is open on `connection`.
    pub(crate) fn run<T>(
        connection: &'a Connection,
        custody: &'a Custody,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut appender = Self { connection, custody, head: None };
        let done = job(&mut appender)?;
        if let Some(Head { last, edge }) = appender.head {
            let plain = [&edge.size.to_be_bytes()[..], &last, edge.peaks.as_flattened()].concat();
            set_meta(connection, HEAD, &custody.seal(HEAD.as_bytes(), &plain))?;
            let note = Checkpoint { size: edge.size, root: edge.root() }.sign(custody);
            set_meta(connection, CHECKPOINT, note.as_bytes())?;
        }
        Ok(done)
    }

    pub(crate) fn append(&mut self, draft: Draft) -> Result<()> {
        let head = self.head.take().map_or_else(|| Head::read(self.connection, self.custody), Ok)?;
        let head = self.head.insert(head);
        let Draft { time, session, pairing, segment, prompt, answer, record } = draft;
        let (id, position) = (random(), head.edge.size);
        let receipt = Receipt {
            id,
            position,
            time,
            session,
            pairing,
            segment,
            prompt_commitment: prompt,
            answer_commitment: answer,
            hash: Hash::default(),
        };
        head.last = leaf_hash(&receipt.leaf(&head.last));
        let (position, hashes) = (position as i64, head.edge.push(0, head.last).concat());
        let row =
            params![position, id, time.as_millisecond(), session, pairing.name(), segment, prompt, answer, hashes];
        let insert = "INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        if self.connection.prepare_cached(insert)?.execute(row)? == 0 {
            return Err(damaged());
        }
        if let Some(record) = record {
            let sealed = self.custody.seal_json(&head.last, &record);
            let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO turns VALUES (?, ?)")?;
            insert.execute(params![position, sealed])?;
        }
        Ok(())
    }
}

impl Subtrees for Connection {
    fn subtree(&self, last: u64, level: u32) -> Result<Hash> {
        let mut select =
            self.prepare_cached("SELECT substr(hashes, ? * 32 + 1, 32) FROM receipts WHERE position = ?")?;
        let found: Option<Vec<u8>> = select.query_row(params![level, last as i64], |row| row.get(0)).optional()?;
        found.and_then(|hash| hash.try_into().ok()).ok_or_else(|| {
            Error::Invalid(format!("receipt {last} is missing or damaged; see `barbless receipts verify`"))
        })
    }
}

impl Store {
    /// The signed checkpoint of the log as it is now, or none if it is empty.
    pub fn checkpoint(&self) -> Result<Option<String>> {
        Ok(self.meta(CHECKPOINT)?.map(|note| String::from_utf8_lossy(&note).into_owned()))
    }

    /// How many receipts there are, going by the last one's position.
    pub fn receipt_count(&self) -> Result<u64> {
        let count = "SELECT coalesce(max(position) + 1, 0) FROM receipts";
        Ok(self.connection.query_row(count, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    /// The record of the turn at `position`, unless it was forgotten. It opens only for the receipt with that `hash`.
    pub(crate) fn turn_record(&self, custody: &Custody, position: u64, hash: &Hash) -> Result<Option<TurnRecord>> {
        let mut select = self.connection.prepare_cached("SELECT sealed FROM turns WHERE position = ?")?;
        let sealed: Option<Vec<u8>> = select.query_row([position as i64], |row| row.get(0)).optional()?;
        sealed.map(|sealed| custody.unseal_json(hash, &sealed)).transpose()
    }
}
