//! Prompts, answers, pages and transcripts, encrypted in chunks.

use std::io::{self, Write};

use barbless_channel::Side;
use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::log::Hash;
use crate::{Custody, Error, Result, Store};

/// What a kept thing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// What the user wrote.
    Prompt,
    /// What the agent answered.
    Answer,
    /// A page that a prompt linked to.
    Page,
    /// A session's transcript.
    Transcript,
    /// An event's payload.
    Event,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Prompt, Self::Answer, Self::Page, Self::Transcript, Self::Event];

    /// Its name, with which the id of such a thing begins.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Answer => "answer",
            Self::Page => "page",
            Self::Transcript => "transcript",
            Self::Event => "event",
        }
    }
}

impl From<Side> for Kind {
    fn from(side: Side) -> Self {
        if side == Side::Prompt { Self::Prompt } else { Self::Answer }
    }
}

/// Something that is to be kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    /// What it is.
    pub kind: Kind,
    /// A page's URL, or else the agent and its session.
    pub source: String,
    /// All of it.
    #[serde(with = "hex")]
    pub body: Vec<u8>,
}

/// What is known of a kept thing once it is whole. It is encrypted, and says how long the thing must be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    /// What it is.
    pub kind: Kind,
    /// A page's URL, or else the agent and its session.
    pub source: String,
    /// Its length.
    pub bytes: u64,
    /// Its digest.
    #[serde(with = "hex")]
    pub sha256: Hash,
}

impl About {
    pub(crate) fn of(kind: Kind, source: String, body: &[u8]) -> Self {
        Self { kind, source, bytes: body.len() as u64, sha256: Sha256::digest(body).into() }
    }
}

/// Something that is kept.
#[derive(Clone, Debug, Serialize)]
pub struct Kept {
    /// Its kind and its number, such as `prompt-7`.
    pub id: String,
    #[serde(skip)]
    pub(crate) serial: i64,
    /// When it was kept.
    pub time: Timestamp,
    /// What it is.
    #[serde(flatten)]
    pub about: About,
    /// The commitment of the prompt or answer that it is, or that linked to it.
    pub commitment: Option<String>,
}

impl Kept {
    pub(crate) fn new(serial: i64, time: i64, about: About, commitment: Option<Hash>) -> Self {
        let (id, time) = (format!("{}-{serial}", about.kind.name()), Timestamp::from_millisecond(time));
        Self { id, serial, time: time.unwrap_or_default(), about, commitment: commitment.map(hex::encode) }
    }
}

fn purpose(serial: i64, part: impl std::fmt::Display) -> Vec<u8> {
    format!("kept {serial} {part}").into_bytes()
}

/// A thing that is being kept. Nothing lists it until it is finished.
pub(super) struct Keeping<'a> {
    connection: &'a Connection,
    custody: &'a Custody,
    pub serial: i64,
    chunks: i64,
}

impl<'a> Keeping<'a> {
    pub(super) fn begin(
        connection: &'a Connection,
        custody: &'a Custody,
        kind: Kind,
        time: Timestamp,
        (session, commitment): (Option<[u8; 16]>, Option<Hash>),
    ) -> Result<Self> {
        let mut insert = connection.prepare_cached("INSERT INTO kept VALUES (NULL, ?, ?, ?, ?, NULL)")?;
        let serial = insert.insert(params![kind.name(), time.as_millisecond(), session, commitment])?;
        Ok(Self { connection, custody, serial, chunks: 0 })
    }

    pub(super) fn add(&mut self, chunk: &[u8]) -> Result<()> {
        let sealed = self.custody.seal(&purpose(self.serial, self.chunks), chunk);
        let mut insert = self.connection.prepare_cached("INSERT INTO chunks VALUES (?, ?, ?)")?;
        insert.execute(params![self.serial, self.chunks, sealed])?;
        self.chunks += 1;
        Ok(())
    }

    pub(super) fn finish(self, about: &About) -> Result<()> {
        let sealed = self.custody.seal_json(&purpose(self.serial, "about"), about);
        let mut update = self.connection.prepare_cached("UPDATE kept SET about = ? WHERE serial = ?")?;
        update.execute(params![sealed, self.serial])?;
        Ok(())
    }
}

impl Item {
    /// `owner` is the session and the commitment that it belongs to.
    pub(crate) fn keep(
        &self,
        connection: &Connection,
        custody: &Custody,
        time: Timestamp,
        owner: Option<([u8; 16], Hash)>,
    ) -> Result<()> {
        let mut keeping = Keeping::begin(connection, custody, self.kind, time, owner.unzip())?;
        keeping.add(&self.body)?;
        keeping.finish(&About::of(self.kind, self.source.clone(), &self.body))
    }
}

impl Store {
    /// All that is kept, oldest first.
    pub fn kept(&self) -> Result<Vec<Kept>> {
        if !self.has_key()? {
            return Ok(Vec::new());
        }
        let custody = self.custody()?;
        let mut kept = self.kept_where(&custody, "true", [])?;
        self.each_payload(&custody, (0, i64::MAX), |event, _| {
            kept.push(event);
            Ok(())
        })?;
        kept.sort_by_key(|kept| kept.time);
        Ok(kept)
    }

    /// Writes out the kept thing with this id.
    pub fn read_kept(&self, custody: &Custody, id: &str, out: &mut dyn Write) -> Result<()> {
        let unknown = || Error::Invalid(format!("nothing is kept as {id:?}; see `barbless capture list`"));
        let (kind, serial) = id.split_once('-').ok_or_else(unknown)?;
        let serial: i64 = serial.parse().map_err(|_| unknown())?;
        if kind == Kind::Event.name() {
            let mut written = Err(unknown());
            self.each_payload(custody, (serial, serial), |_, payload| {
                written = Ok(());
                Ok(out.write_all(payload)?)
            })?;
            return written;
        }
        let kept = self.kept_where(custody, "serial = ? AND kind = ?", (serial, kind))?.pop().ok_or_else(unknown)?;
        self.read_chunks(custody, &kept, |chunk| out.write_all(chunk))
    }

    pub(crate) fn kept_where(&self, custody: &Custody, condition: &str, params: impl Params) -> Result<Vec<Kept>> {
        let select = format!("SELECT serial, time, about, commitment FROM kept WHERE about NOT NULL AND {condition}");
        let mut select = self.connection.prepare_cached(&select)?;
        let rows = select.query_and_then(params, |row| {
            let (serial, time, about, commitment): (_, _, Vec<u8>, _) = row.try_into()?;
            Ok(Kept::new(serial, time, custody.unseal_json(&purpose(serial, "about"), &about)?, commitment))
        })?;
        rows.collect()
    }

    pub(crate) fn read_chunks(
        &self,
        custody: &Custody,
        kept: &Kept,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let mut select = self.connection.prepare_cached("SELECT sealed FROM chunks WHERE kept = ? ORDER BY number")?;
        let mut bytes = 0;
        for (number, sealed) in select.query_map([kept.serial], |row| row.get::<_, Vec<u8>>(0))?.enumerate() {
            let chunk = custody.unseal(&purpose(kept.serial, number), &sealed?)?;
            bytes += chunk.len() as u64;
            each(&chunk)?;
        }
        if bytes == kept.about.bytes {
            Ok(())
        } else {
            Err(Error::Invalid(format!("a part of {} is missing", kept.id)))
        }
    }
}
