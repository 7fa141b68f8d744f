//! One receipt, its texts and its way up to a signed checkpoint: enough to convince someone who has only the key.

use barbless_channel::{Commitment, Side};
use ct_merkle::{InclusionProof, RootHash};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::checkpoint::Checkpoint;
use super::tree::{Hash, Subtrees};
use super::{LogKey, Receipt, Salt, TurnRecord};
use crate::{Custody, Error, Result, Store};

const FORMAT: &str = "barbless.proof.v1";

/// A text, and the salt that ties it to its commitment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Opening {
    salt: Salt,
    text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sibling(#[serde(with = "hex")] Hash);

/// The file that `receipts prove` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    format: String,
    prompt: Option<Opening>,
    answer: Option<Opening>,
    receipt: String,
    path: Vec<Sibling>,
    checkpoint: String,
}

impl Receipt {
    /// The commitment to one of its sides.
    pub fn commitment(&self, side: Side) -> Option<Hash> {
        match side {
            Side::Prompt => self.prompt_commitment,
            Side::Answer => self.answer_commitment,
        }
    }

    fn is_opened_by(&self, side: Side, salt: Salt, text: &str) -> bool {
        self.commitment(side) == Some(Commitment::with_salt(side, salt.0, text).digest)
    }
}

impl Proof {
    /// Reads a proof, without checking it.
    pub fn parse(json: &str) -> Result<Self> {
        let proof: Self = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::Invalid(format!("it is not a proof: {error}")))?;
        if proof.format != FORMAT {
            return Err(Error::Invalid(format!("its format is {:?}, and this barbless knows {FORMAT}", proof.format)));
        }
        Ok(proof)
    }

    fn opening(&self, side: Side) -> Option<&Opening> {
        match side {
            Side::Prompt => self.prompt.as_ref(),
            Side::Answer => self.answer.as_ref(),
        }
    }

    /// The text of a side, if the proof shows it.
    pub fn text(&self, side: Side) -> Option<&str> {
        Some(&self.opening(side)?.text)
    }

    /// Gives the receipt if `key` signed a log that holds it, and if its commitments are to the texts shown.
    pub fn check(&self, key: &LogKey) -> Result<Receipt> {
        let wrong = |problem: &str| Error::Invalid(problem.to_owned());
        let Checkpoint { size, root } =
            Checkpoint::open(&self.checkpoint, key).map_err(|cause| wrong(&format!("its checkpoint {cause}")))?;
        let receipt = Receipt::from_leaf(&self.receipt).ok_or_else(|| wrong("its receipt cannot be read"))?;
        let path = InclusionProof::from_bytes(self.path.iter().flat_map(|sibling| sibling.0).collect());
        // The library takes no tree that is too large to index.
        let root = Some(RootHash::<Sha256>::new(root.into(), size)).filter(|_| size <= u64::MAX / 2);
        if root.is_none_or(|root| root.verify_inclusion(&self.receipt, receipt.position, &path).is_err()) {
            return Err(wrong("its receipt is not in the log that was signed"));
        }
        if self.prompt.is_none() && self.answer.is_none() {
            return Err(wrong("it shows neither a prompt nor an answer"));
        }
        for side in Side::BOTH {
            if self.opening(side).is_some_and(|Opening { salt, text }| !receipt.is_opened_by(side, *salt, text)) {
                return Err(wrong(&format!("its {side} is not the one that the receipt commits to")));
            }
        }
        Ok(receipt)
    }
}

/// Gathers the texts of one receipt, and makes its proof.
pub struct Prover<'a> {
    pub(super) store: &'a Store,
    pub(super) custody: Custody,
    pub(super) receipt: Receipt,
    record: TurnRecord,
    /// The sides to be shown, each with its salt and, once found, its text.
    sides: Vec<(Side, Salt, Option<String>)>,
}

impl Store {
    /// Begins the proof of a receipt, which is to show those of `sides` that the receipt has.
    pub fn prover(&self, receipt: Receipt, sides: &[Side]) -> Result<Prover<'_>> {
        let (custody, id) = (self.custody()?, hex::encode(receipt.id));
        let record = self.turn_record(&custody, receipt.position, &receipt.hash).map_err(|_| {
            Error::Invalid(format!("receipt {id} or its salts were changed; see `barbless receipts verify`"))
        })?;
        let record =
            record.ok_or_else(|| Error::Invalid(format!("receipt {id} was forgotten, and cannot be proved")))?;
        let salt = |side| if side == Side::Prompt { record.prompt_salt } else { record.answer_salt };
        let open: Vec<_> = sides.iter().filter_map(|side| Some((*side, salt(*side)?, None))).collect();
        if open.is_empty() {
            return Err(Error::Invalid(format!(
                "receipt {id} has no {} to prove",
                sides.first().unwrap_or(&Side::Prompt)
            )));
        }
        Ok(Prover { store: self, custody, receipt, record, sides: open })
    }
}

impl Prover<'_> {
    /// The agent of the turn, and its id for the session.
    pub fn session(&self) -> (&str, &str) {
        (&self.record.agent, &self.record.session)
    }

    /// The sides whose text is yet to be found.
    pub fn missing(&self) -> Vec<Side> {
        self.sides.iter().filter(|(.., text)| text.is_none()).map(|(side, ..)| *side).collect()
    }

    /// Takes `text` for `side` if it is the very text that was committed to.
    pub(super) fn offer(&mut self, side: Side, text: &str) -> bool {
        let fits = |(own, salt, _): &&mut (Side, Salt, _)| *own == side && self.receipt.is_opened_by(side, *salt, text);
        self.sides.iter_mut().find(fits).map(|(.., found)| *found = Some(text.to_owned())).is_some()
    }

    /// Takes a side's text from a file, less the byte order mark and the line ends that an editor may have added.
    pub fn take_file(&mut self, side: Side, saved: &str) -> Result<()> {
        if !self.missing().contains(&side) {
            return Err(Error::Invalid(format!("the proof has no {side} to show")));
        }
        let bare = saved.trim_start_matches('\u{feff}');
        for text in [saved, bare, &bare.replace("\r\n", "\n")] {
            let unended = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
            if [text, unended, text.trim_end(), &format!("{text}\n")].into_iter().any(|text| self.offer(side, text)) {
                return Ok(());
            }
        }
        Err(Error::Invalid(format!("it is not the {side} of receipt {}", hex::encode(self.receipt.id))))
    }

    /// The proof, under the log's latest checkpoint. It is checked before it is given out.
    pub fn finish(self) -> Result<Proof> {
        if let Some(side) = self.missing().first() {
            return Err(Error::Invalid(format!(
                "the {side} is in neither the kept content nor the session's transcript; pass --{side}-file"
            )));
        }
        let opening = |wanted: Side| {
            let (_, salt, text) = self.sides.iter().find(|(side, ..)| *side == wanted)?;
            Some(Opening { salt: *salt, text: text.clone()? })
        };
        let (connection, position) = (&self.store.connection, self.receipt.position);
        let (key, checkpoint) = (LogKey::new(self.custody.signing_key()), self.store.checkpoint()?.unwrap_or_default());
        let size = Checkpoint::open(&checkpoint, &key).map_err(|_| super::damaged())?.size;
        let previous = position.checked_sub(1).map_or(Ok(Hash::default()), |before| connection.subtree(before, 0))?;
        let proof = Proof {
            format: FORMAT.to_owned(),
            prompt: opening(Side::Prompt),
            answer: opening(Side::Answer),
            receipt: self.receipt.leaf(&previous),
            path: connection.audit_path(position, size)?.into_iter().map(Sibling).collect(),
            checkpoint,
        };
        proof.check(&key).map_err(|_| Error::Invalid("the log was changed; see `barbless receipts verify`".into()))?;
        Ok(proof)
    }
}
