//! Matches each answer with its prompt: by the agent's id for the turn, or else first in, first out.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Params, params};

use crate::receipts::Draft;
use crate::{Custody, Error, Pairing, Result};

/// How long a prompt waits for its answer.
const PENDING_TTL: SignedDuration = SignedDuration::from_hours(24);

/// The commitment to a text, and the salt that opens it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Committed {
    /// The commitment.
    pub digest: [u8; 32],
    /// Its salt.
    pub salt: [u8; 32],
}

/// What happened in a turn.
#[derive(Clone, Copy, Debug)]
pub enum Half {
    /// The user sent a prompt.
    Prompt(Committed),
    /// The user sent a prompt that a hook refused, so no answer will come.
    RefusedPrompt(Committed),
    /// The agent stopped.
    Answer {
        /// What it said last, if anything.
        answer: Option<Committed>,
        /// Whether it had stopped before in this turn, and was made to go on.
        continued: bool,
    },
    /// The user cut the turn short.
    Interrupted,
}

/// One half of a turn, and whose it is.
#[derive(Clone, Debug)]
pub struct Turn {
    /// The agent.
    pub agent: String,
    /// Its id for the session.
    pub session: String,
    /// Its id for the turn, if it has one.
    pub id: Option<String>,
    /// When the daemon learnt of it.
    pub time: Timestamp,
    /// What happened.
    pub half: Half,
}

/// A row of `prompts`.
struct Waiting {
    serial: i64,
    session: [u8; 16],
    turn: Option<[u8; 16]>,
    segments: u32,
    digest: [u8; 32],
    sealed_salt: Vec<u8>,
}

/// The tables, during one transaction and at one time.
struct Ledger<'a> {
    connection: &'a Connection,
    custody: &'a Custody,
    time: Timestamp,
}

impl Turn {
    pub(crate) fn record(&self, connection: &Connection, custody: &Custody) -> Result<()> {
        let ledger = Ledger { connection, custody, time: self.time };
        for expired in ledger.select("time < ? ORDER BY time, serial", [(self.time - PENDING_TTL).as_millisecond()])? {
            ledger.close(&expired)?;
        }
        let session = custody.reference(&["session", &self.agent, &self.session]);
        let turn = self.id.as_ref().map(|id| custody.reference(&["turn", &self.agent, &self.session, id]));
        let waiting = ledger.select("session = ? ORDER BY serial", [session])?;
        // With no id on one side or the other, only the order is left to go by.
        let own = |unanswered: bool| {
            let candidates = || waiting.iter().filter(move |prompt| (prompt.segments == 0) == unanswered);
            let by_id = candidates().find(|prompt| turn.is_some() && prompt.turn == turn);
            let by_order = || candidates().find(|prompt| turn.is_none() || prompt.turn.is_none());
            by_id.map(|prompt| (prompt, Pairing::Id)).or_else(|| by_order().map(|prompt| (prompt, Pairing::Fifo)))
        };

        match self.half {
            Half::Prompt(prompt) => {
                let sealed_salt = custody.seal(&prompt.digest, &prompt.salt);
                let mut insert = connection.prepare_cached("INSERT INTO prompts VALUES (NULL, ?, ?, ?, 0, ?, ?)")?;
                insert.execute(params![session, turn, self.time.as_millisecond(), prompt.digest, sealed_salt])?;
                Ok(())
            }
            Half::RefusedPrompt(prompt) => ledger.unpaired(session, Some(prompt), None),
            Half::Interrupted => own(true).map_or(Ok(()), |(prompt, _)| ledger.close(prompt)),
            Half::Answer { answer, continued } => {
                let answered = || own(false).filter(|(_, pairing)| continued || *pairing == Pairing::Id);
                let found = if continued { answered().or_else(|| own(true)) } else { own(true).or_else(answered) };
                let Some((prompt, pairing)) = found else {
                    return if answer.is_some() { ledger.unpaired(session, None, answer) } else { Ok(()) };
                };
                // Only the latest turn of a session can be continued.
                let mut older = waiting.iter().filter(|other| other.segments > 0 && other.serial != prompt.serial);
                older.try_for_each(|other| ledger.close(other))?;
                let mut update =
                    connection.prepare_cached("UPDATE prompts SET segments = segments + 1 WHERE serial = ?")?;
                update.execute([prompt.serial])?;
                let (segment, prompt) = (prompt.segments, Some(ledger.open(prompt)?));
                Draft { time: self.time, session, pairing, segment, prompt, answer }.append(connection, custody)
            }
        }
    }
}

impl Ledger<'_> {
    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Waiting>> {
        let columns = "serial, session, turn, segments, commitment, sealed_salt";
        let mut select = self.connection.prepare_cached(&format!("SELECT {columns} FROM prompts WHERE {condition}"))?;
        let rows = select.query_map(params, |row| {
            let (serial, session, turn, segments, digest, sealed_salt) = row.try_into()?;
            Ok(Waiting { serial, session, turn, segments, digest, sealed_salt })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn open(&self, prompt: &Waiting) -> Result<Committed> {
        let salt = self.custody.unseal(&prompt.digest, &prompt.sealed_salt)?.try_into();
        Ok(Committed { digest: prompt.digest, salt: salt.map_err(|_| Error::Invalid("a salt is damaged".into()))? })
    }

    /// Stops waiting for answers to a prompt. One that had none gets a receipt of its own.
    fn close(&self, prompt: &Waiting) -> Result<()> {
        self.connection.prepare_cached("DELETE FROM prompts WHERE serial = ?")?.execute([prompt.serial])?;
        if prompt.segments > 0 {
            return Ok(());
        }
        self.unpaired(prompt.session, Some(self.open(prompt)?), None)
    }

    fn unpaired(&self, session: [u8; 16], prompt: Option<Committed>, answer: Option<Committed>) -> Result<()> {
        let draft = Draft { time: self.time, session, pairing: Pairing::Unpaired, segment: 0, prompt, answer };
        draft.append(self.connection, self.custody)
    }
}
