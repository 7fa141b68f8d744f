//! A receipt, as a row and as the text that is hashed.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Serialize, Serializer};

use super::tree::Hash;
use crate::{Error, Result, Store};

const FORMAT: &str = "barbless.receipt.v1";
/// The shortest start of an id that names a receipt.
const MIN_PREFIX: usize = 6;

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
    fn named(name: &str) -> Option<Self> {
        [Self::Id, Self::Fifo, Self::Unpaired].into_iter().find(|pairing| pairing.name() == name)
    }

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
    pub position: u64,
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
    pub(super) fn read(row: &Row) -> rusqlite::Result<Self> {
        let invalid = |column| rusqlite::Error::IntegralValueOutOfRange(column, 0);
        Ok(Self {
            position: row.get::<_, i64>(0)?.try_into().map_err(|_| invalid(0))?,
            id: row.get(1)?,
            time: Timestamp::from_millisecond(row.get(2)?).map_err(|_| invalid(2))?,
            session: row.get(3)?,
            pairing: Pairing::named(row.get_ref(4)?.as_str()?).ok_or(invalid(4))?,
            segment: row.get(5)?,
            prompt_commitment: row.get(6)?,
            answer_commitment: row.get(7)?,
            hash: *row.get_ref(8)?.as_blob()?.first_chunk().ok_or(invalid(8))?,
        })
    }

    /// The text that is hashed, after a receipt with the hash `previous`.
    pub(super) fn leaf(&self, previous: &Hash) -> String {
        let side = |commitment: Option<Hash>| commitment.map_or("-".to_owned(), hex::encode);
        format!(
            "{FORMAT}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n",
            self.position,
            hex::encode(self.id),
            self.time.as_millisecond(),
            hex::encode(self.session),
            self.pairing.name(),
            self.segment,
            side(self.prompt_commitment),
            side(self.answer_commitment),
            hex::encode(previous),
        )
    }

    pub(super) fn from_leaf(leaf: &str) -> Option<Self> {
        let lines: Vec<_> = leaf.lines().collect();
        let [FORMAT, position, id, time, session, pairing, segment, prompt, answer, _] = lines[..] else { return None };
        let side = |text: &str| if text == "-" { Some(None) } else { hex::FromHex::from_hex(text).ok().map(Some) };
        Some(Self {
            id: hex::FromHex::from_hex(id).ok()?,
            position: position.parse().ok()?,
            time: Timestamp::from_millisecond(time.parse().ok()?).ok()?,
            session: hex::FromHex::from_hex(session).ok()?,
            pairing: Pairing::named(pairing)?,
            segment: segment.parse().ok()?,
            prompt_commitment: side(prompt)?,
            answer_commitment: side(answer)?,
            hash: super::tree::leaf_hash(leaf),
        })
    }
}

/// The least and the greatest id that begin with the hexadecimal `prefix`.
pub(crate) fn id_range(prefix: &str) -> Option<([u8; 16], [u8; 16])> {
    let bound = |padded: String| hex::FromHex::from_hex(padded).ok().filter(|_| prefix.len() >= MIN_PREFIX);
    bound(format!("{prefix:0<32}")).zip(bound(format!("{prefix:f<32}")))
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

    /// At most `limit` receipts from before the position `before`, newest first.
    pub fn latest_receipts(&self, before: Option<u64>, limit: u32) -> Result<Vec<Receipt>> {
        let before = before.and_then(|before| before.try_into().ok()).unwrap_or(i64::MAX);
        self.receipts_where("position < ? ORDER BY position DESC LIMIT ?", params![before, limit])
    }

    /// The receipt that `name` stands for: its id, the start of its id, or `last`.
    pub fn receipt(&self, name: &str) -> Result<Receipt> {
        let mut found = match id_range(name) {
            Some(range) => self.receipts_where("id BETWEEN ? AND ? LIMIT 2", range)?,
            None if name == "last" => self.latest_receipts(None, 1)?,
            None => {
                let expected =
                    format!("`last`, or at least {MIN_PREFIX} digits of an id from `barbless receipts list`");
                return Err(Error::Invalid(format!("{name:?} names no receipt; give {expected}")));
            }
        };
        match (found.pop(), found.is_empty()) {
            (Some(receipt), true) => Ok(receipt),
            (Some(_), false) => Err(Error::Invalid(format!("several ids begin with {name}; give more of it"))),
            (None, _) => Err(Error::Invalid(format!("there is no receipt {name}; see `barbless receipts list`"))),
        }
    }

    pub(crate) fn receipts_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Receipt>> {
        let mut select = self.connection.prepare(&format!("SELECT * FROM receipts WHERE {condition}"))?;
        Ok(select.query_map(params, Receipt::read)?.collect::<rusqlite::Result<_>>()?)
    }
}
