//! The log of receipts: appending to it, reading it, and verifying its chain.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::custody::random;
use crate::{Committed, Custody, Error, Result, Store};

type Hash = [u8; 32];

/// How a receipt's prompt and answer were matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// By the agent's id for the turn.
    Id,
    /// By order within the session.
    Fifo,
    /// One of them never came.
    Unpaired,
}

impl Pairing {
    /// `id`, `fifo` or `unpaired`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Fifo => "fifo",
            Self::Unpaired => "unpaired",
        }
    }
}

/// One turn, or one segment of a continued turn.
#[derive(Clone, Debug, Serialize)]
pub struct Receipt {
    /// Random.
    #[serde(with = "hex")]
    pub id: [u8; 16],
    /// Its place in the log, from 0.
    pub position: i64,
    /// When it was made, to the millisecond.
    pub time: Timestamp,
    /// Stands for the agent and its session.
    #[serde(with = "hex")]
    pub session: [u8; 16],
    /// How its two sides were matched.
    #[serde(serialize_with = "pairing_name")]
    pub pairing: Pairing,
    /// How many answers to the same prompt came before it.
    pub segment: u32,
    /// The commitment to the prompt.
    #[serde(serialize_with = "optional_hex")]
    pub prompt_commitment: Option<Hash>,
    /// The commitment to the answer.
    #[serde(serialize_with = "optional_hex")]
    pub answer_commitment: Option<Hash>,
    /// Covers all of the above, and the hash of the receipt before it.
    #[serde(with = "hex")]
    pub hash: Hash,
}

fn pairing_name<S: Serializer>(pairing: &Pairing, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    pairing.name().serialize(serializer)
}

fn optional_hex<S: Serializer>(hash: &Option<Hash>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    hash.map(hex::encode).serialize(serializer)
}

impl Receipt {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let invalid = |column| rusqlite::Error::IntegralValueOutOfRange(column, 0);
        let pairing = [Pairing::Id, Pairing::Fifo, Pairing::Unpaired].into_iter().find(|pairing| {
            row.get_ref("pairing").is_ok_and(|value| value.as_str().is_ok_and(|name| name == pairing.name()))
        });
        Ok(Self {
            position: row.get(0)?,
            id: row.get(1)?,
            time: Timestamp::from_millisecond(row.get(2)?).map_err(|_| invalid(2))?,
            session: row.get(3)?,
            pairing: pairing.ok_or(invalid(4))?,
            segment: row.get(5)?,
            prompt_commitment: row.get(6)?,
            answer_commitment: row.get(7)?,
            hash: row.get(8)?,
        })
    }

    /// What its hash must be, after a receipt with the hash `previous`.
    fn hash_after(&self, previous: &Hash) -> Hash {
        let side = |commitment: Option<Hash>| commitment.map_or("-".to_owned(), hex::encode);
        let leaf = format!(
            "barbless.receipt.v1\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n",
            self.position,
            hex::encode(self.id),
            self.time.as_millisecond(),
            hex::encode(self.session),
            self.pairing.name(),
            self.segment,
            side(self.prompt_commitment),
            side(self.answer_commitment),
            hex::encode(previous),
        );
        Sha256::new().chain_update([0]).chain_update(leaf).finalize().into()
    }
}

/// The end of the log. It is kept sealed, so that the log can be neither cut short nor hashed anew without the key.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Head {
    length: i64,
    hash: Hash,
}

impl Head {
    fn read(connection: &Connection, custody: &Custody) -> Result<Self> {
        let mut select = connection.prepare_cached("SELECT value FROM meta WHERE key = 'head'")?;
        let Some(sealed) = select.query_row([], |row| row.get::<_, Vec<u8>>(0)).optional()? else {
            return Ok(Self::default());
        };
        let plain = custody.unseal(b"head", &sealed).unwrap_or_default();
        let head = plain
            .split_first_chunk()
            .and_then(|(length, hash)| Some(Self { length: i64::from_be_bytes(*length), hash: hash.try_into().ok()? }));
        head.ok_or_else(|| Error::Invalid("the record of the log's end was changed".into()))
    }

    fn write(self, connection: &Connection, custody: &Custody) -> Result<()> {
        let sealed = custody.seal(b"head", &[&self.length.to_be_bytes()[..], &self.hash].concat());
        connection.prepare_cached("INSERT OR REPLACE INTO meta VALUES ('head', ?)")?.execute([sealed])?;
        Ok(())
    }
}

/// A receipt that is yet to be appended.
pub(crate) struct Draft {
    pub time: Timestamp,
    pub session: [u8; 16],
    pub pairing: Pairing,
    pub segment: u32,
    pub prompt: Option<Committed>,
    pub answer: Option<Committed>,
}

impl Draft {
    pub(crate) fn append(self, connection: &Connection, custody: &Custody) -> Result<()> {
        let head = Head::read(connection, custody)?;
        let mut receipt = Receipt {
            id: random(),
            position: head.length,
            time: self.time,
            session: self.session,
            pairing: self.pairing,
            segment: self.segment,
            prompt_commitment: self.prompt.map(|side| side.digest),
            answer_commitment: self.answer.map(|side| side.digest),
            hash: Hash::default(),
        };
        receipt.hash = receipt.hash_after(&head.hash);
        connection.prepare_cached("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(params![
            receipt.position,
            receipt.id,
            receipt.time.as_millisecond(),
            receipt.session,
            receipt.pairing.name(),
            receipt.segment,
            receipt.prompt_commitment,
            receipt.answer_commitment,
            receipt.hash,
        ])?;
        let salt = |side: Option<Committed>| side.map(|side| hex::encode(side.salt));
        let record = serde_json::json!({ "prompt_salt": salt(self.prompt), "answer_salt": salt(self.answer) });
        let sealed = custody.seal(&receipt.id, record.to_string().as_bytes());
        connection.prepare_cached("INSERT INTO turns VALUES (?, ?)")?.execute(params![receipt.position, sealed])?;
        Head { length: head.length + 1, hash: receipt.hash }.write(connection, custody)
    }
}

/// What verifying the log found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verified {
    /// How many receipts are sound, from the first on.
    pub sound: i64,
    /// What is wrong with the next one, if anything is.
    pub problem: Option<String>,
}

impl Store {
    /// Hands over each receipt, oldest first, until `each` fails.
    pub fn each_receipt<E: From<Error>>(
        &self,
        mut each: impl FnMut(Receipt) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut select = self.connection.prepare("SELECT * FROM receipts ORDER BY position").map_err(Error::from)?;
        let mut receipts = select.query_map([], Receipt::read).map_err(Error::from)?;
        receipts.try_for_each(|receipt| each(receipt.map_err(Error::from)?))
    }

    /// Walks the chain to its sealed end, and names the first receipt that was changed, moved or removed.
    pub fn verify(&self) -> Result<Verified> {
        let custody = self.custody()?;
        // One snapshot, so that a turn which ends meanwhile is not taken for tampering.
        let snapshot = rusqlite::Transaction::new_unchecked(&self.connection, rusqlite::TransactionBehavior::Deferred)?;
        let mut reached = Head::default();
        let walked = Head::read(&snapshot, &custody).and_then(|head| {
            self.each_receipt(|receipt| {
                let Head { length, hash } = reached;
                if receipt.position != length {
                    return Err(Error::Invalid(format!("receipt {length} is missing")));
                }
                if receipt.hash != receipt.hash_after(&hash) || length >= head.length {
                    let id = hex::encode(receipt.id);
                    return Err(Error::Invalid(format!("receipt {length} ({id}) was changed, moved or added")));
                }
                reached = Head { length: length + 1, hash: receipt.hash };
                Ok(())
            })?;
            match reached {
                _ if reached == head => Ok(()),
                Head { length, .. } if length < head.length => {
                    Err(Error::Invalid(format!("receipt {length} is missing: the log had {}", head.length)))
                }
                _ => Err(Error::Invalid("the log was rewritten".into())),
            }
        });
        let problem = walked.err().map(|error| match error {
            Error::Invalid(problem) => problem,
            error => format!("receipt {} cannot be read: {error}", reached.length),
        });
        Ok(Verified { sound: reached.length, problem })
    }
}
