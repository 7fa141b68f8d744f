//! Checkpoints and the key that checks them, as C2SP's signed notes.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use sha2::{Digest, Sha256};

use super::tree::Hash;
use crate::custody::is_signed;
use crate::{Custody, Error, Result};

/// Marks a key as one of Ed25519.
const ALGORITHM: u8 = 1;

/// The public key of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogKey([u8; 32]);

impl LogKey {
    pub(crate) fn new(key: [u8; 32]) -> Self {
        Self(key)
    }

    /// The name of the log and of its key.
    pub fn origin(&self) -> String {
        format!("barbless/{}", hex::encode(&Sha256::digest(self.0)[..16]))
    }

    fn id(&self) -> Vec<u8> {
        Sha256::digest([self.origin().as_bytes(), b"\n", &[ALGORITHM], &self.0].concat())[..4].to_vec()
    }
}

impl fmt::Display for LogKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64.encode([&[ALGORITHM], &self.0[..]].concat());
        write!(formatter, "{}+{}+{key}", self.origin(), hex::encode(self.id()))
    }
}

impl FromStr for LogKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let read = || Some(Self(BASE64.decode(text.splitn(3, '+').nth(2)?).ok()?.get(1..)?.try_into().ok()?));
        read().filter(|key| key.to_string() == text).ok_or_else(|| {
            Error::Invalid("the key is not one that `barbless receipts key` prints, or a part of it is missing".into())
        })
    }
}

/// How long a log was at one time, and the hash of all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    pub size: u64,
    pub root: Hash,
}

impl Checkpoint {
    pub(super) fn sign(&self, custody: &Custody) -> String {
        let key = LogKey(custody.signing_key());
        let body = format!("{}\n{}\n{}\n", key.origin(), self.size, BASE64.encode(self.root));
        let signature = BASE64.encode([&key.id()[..], &custody.sign(&body)].concat());
        format!("{body}\n\u{2014} {} {signature}\n", key.origin())
    }

    /// Reads a note that `key` signed, also one that came by way of an editor or a mail. An error completes the
    /// sentence "the checkpoint …".
    pub(super) fn open(note: &str, key: &LogKey) -> std::result::Result<Self, &'static str> {
        let lines: Vec<_> = note.trim_start_matches('\u{feff}').trim().lines().map(str::trim).collect();
        let unreadable = "is not one that `barbless receipts checkpoint` prints";
        let [origin, size, root, "", signatures @ ..] = &lines[..] else { return Err(unreadable) };
        if *origin != key.origin() {
            return Err("is of a log with another key");
        }
        let (body, start) = (format!("{origin}\n{size}\n{root}\n"), format!("\u{2014} {origin} "));
        let mut own = signatures.iter().filter_map(|line| BASE64.decode(line.strip_prefix(&start)?).ok());
        if !own.any(|bytes| bytes.strip_prefix(&key.id()[..]).is_some_and(|rest| is_signed(&key.0, &body, rest))) {
            return Err("has no valid signature");
        }
        let read = || Some(Self { size: size.parse().ok()?, root: BASE64.decode(root).ok()?.try_into().ok()? });
        read().ok_or(unreadable)
    }
}
