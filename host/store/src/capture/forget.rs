//! Destroys salts and kept content. Receipts stay, so the log still verifies, but nothing opens them any more.

use std::collections::BTreeSet;

use barbless_agents::Outline;
use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior};
use serde::Serialize;

use super::transcript::ARCHIVE_LOCK;
use crate::log::{TurnRecord, id_range};
use crate::{Custody, Error, Receipt, Result, Store, files};

/// What is to be forgotten.
#[derive(Clone, Debug)]
pub enum Scope {
    /// The turn of this receipt, with all its segments.
    Turn(String),
    /// The session with this id, or whose reference begins so.
    Session(String),
    /// All that is older.
    Before(Timestamp),
}

/// How much there is to forget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amounts {
    /// Receipts whose salts go.
    pub receipts: i64,
    /// Prompts with no receipt yet whose salts go.
    pub waiting_prompts: i64,
    /// Kept prompts and answers.
    pub texts: i64,
    /// Frozen pages.
    pub pages: i64,
    /// Archived transcripts. One goes whole if it may hold any of the turns.
    pub transcripts: i64,
    /// Events' payloads.
    pub payloads: i64,
}

/// A plan to forget: for each table, the condition that its rows meet. They hold only numbers and hexadecimal.
#[derive(Clone, Debug)]
pub struct Forgetting {
    receipts: String,
    prompts: String,
    kept: String,
    events: String,
    /// Selects the sessions that are concerned.
    sessions: String,
}

fn blobs(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let literals: Vec<_> = values.into_iter().map(|value| format!("x'{}'", hex::encode(value))).collect();
    format!("({})", literals.join(", "))
}

fn events_of(session: &str) -> String {
    format!("serial IN (SELECT serial FROM timeline WHERE session = CAST(x'{}' AS TEXT))", hex::encode(session))
}

fn sessions_of(receipts: &str, prompts: &str) -> String {
    format!("SELECT session FROM receipts WHERE {receipts} UNION SELECT session FROM prompts WHERE {prompts}")
}

fn commitments(receipt: &Receipt) -> impl Iterator<Item = [u8; 32]> + use<> {
    receipt.prompt_commitment.into_iter().chain(receipt.answer_commitment)
}

impl Store {
    /// Plans to forget, and changes nothing.
    pub fn plan_forgetting(&self, scope: &Scope) -> Result<Forgetting> {
        match scope {
            Scope::Turn(name) => self.plan_turn(self.receipt(name)?),
            Scope::Session(name) => self.plan_session(name),
            Scope::Before(time) => self.plan_before(*time),
        }
    }

    fn plan_before(&self, time: Timestamp) -> Result<Forgetting> {
        // A receipt has the time of its answer, and its prompt may have come before.
        let mut begun = Vec::new();
        let later = self.receipts_where("time >= ?", [time.as_millisecond()])?;
        if !later.is_empty() {
            let custody = self.custody()?;
            let is_begun = |receipt: &&Receipt| self.record_of(&custody, receipt).is_some_and(|turn| turn.began < time);
            begun.extend(later.iter().filter(is_begun).flat_map(commitments));
        }
        let (older, begun) = (format!("time < {}", time.as_millisecond()), blobs(begun));
        let receipts = format!("{older} OR prompt_commitment IN {begun}");
        let prompts = format!("{older} OR commitment IN {begun}");
        let sessions = sessions_of(&receipts, &prompts);
        Ok(Forgetting {
            kept: format!("{prompts} OR kind = 'transcript' AND session IN ({sessions})"),
            events: format!("received < {}", time.as_microsecond()),
            receipts,
            prompts,
            sessions,
        })
    }

    /// One that does not open says nothing of its turn, but must go like any other.
    fn record_of(&self, custody: &Custody, receipt: &Receipt) -> Option<TurnRecord> {
        self.turn_record(custody, receipt.position, &receipt.hash).ok().flatten()
    }

    /// The events with a payload that belong to a turn: by its id, or where either has none, by their time.
    fn payloads_of(&self, custody: &Custody, turn: &TurnRecord, ended: Timestamp) -> Result<Vec<i64>> {
        let own = events_of(&turn.session);
        let mut select = self
            .connection
            .prepare(&format!("SELECT serial, received, sealed FROM events WHERE sealed NOT NULL AND {own}"))?;
        let (during, mut serials) = (turn.began.as_microsecond()..ended.as_microsecond() + 1000, Vec::new());
        for row in select.query_map([], |row| row.try_into())? {
            let (serial, received, sealed): (i64, i64, Vec<u8>) = row?;
            let payload = custody.open_letter(&sealed).and_then(|payload| String::from_utf8(payload).ok());
            let id = payload.and_then(|payload| Outline::of(&payload).ok()?.turn_id());
            if id.as_ref().zip(turn.id.as_ref()).map_or(during.contains(&received), |(id, own)| id == own) {
                serials.push(serial);
            }
        }
        Ok(serials)
    }

    fn plan_turn(&self, named: Receipt) -> Result<Forgetting> {
        let of_session = self.receipts_where("session = ? ORDER BY position", [named.session])?;
        // Segments share their prompt, and prompts that were added to a turn share its answer.
        let (mut digests, mut known): (BTreeSet<_>, _) = (commitments(&named).collect(), 0);
        let mut turn = Vec::new();
        while known < digests.len() {
            known = digests.len();
            turn = of_session.iter().filter(|other| commitments(other).any(|one| digests.contains(&one))).collect();
            digests.extend(turn.iter().flat_map(|receipt| commitments(receipt)));
        }
        let (custody, mut serials) = (self.custody()?, Vec::new());
        for receipt in turn {
            if let Some(record) = self.record_of(&custody, receipt) {
                serials.extend(self.payloads_of(&custody, &record, receipt.time)?.iter().map(i64::to_string));
            }
        }
        let (digests, session) = (blobs(digests), blobs([named.session]));
        Ok(Forgetting {
            receipts: format!("prompt_commitment IN {digests} OR answer_commitment IN {digests}"),
            prompts: format!("commitment IN {digests}"),
            kept: format!("session IN {session} AND (commitment IN {digests} OR kind = 'transcript')"),
            events: format!("serial IN ({})", serials.join(", ")),
            sessions: format!("VALUES {session}"),
        })
    }

    fn plan_session(&self, name: &str) -> Result<Forgetting> {
        let custody = self.custody()?;
        let mut select = self.connection.prepare("SELECT id FROM sessions")?;
        let ids = select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<String>>>()?;
        let references_of = |id: &str| -> Vec<_> {
            barbless_agents::AGENTS.iter().map(|agent| custody.session(agent.name(), id)).collect()
        };
        let known = |range: ([u8; 16], [u8; 16])| -> Result<Vec<[u8; 16]>> {
            let tables = ["receipts", "prompts", "kept"];
            let selects = tables.map(|table| format!("SELECT session FROM {table} WHERE session BETWEEN ?1 AND ?2"));
            let mut select = self.connection.prepare(&selects.join(" UNION "))?;
            Ok(select.query_map(range, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        };
        let mut references = Vec::new();
        for reference in references_of(name) {
            references.extend(known((reference, reference))?);
        }
        let mut id = Some(name).filter(|_| !references.is_empty() || ids.iter().any(|id| id == name));
        if id.is_none() {
            references = id_range(name).map_or(Ok(Vec::new()), known)?;
            let [reference] = references[..] else {
                let found = if references.is_empty() { "no session" } else { "more than one session" };
                return Err(Error::Invalid(format!(
                    "{name:?} names {found}; give the agent's id for it, or its reference from `barbless receipts list`"
                )));
            };
            id = ids.iter().map(String::as_str).find(|id| references_of(id).contains(&reference));
        }
        let own = format!("session IN {}", blobs(references));
        Ok(Forgetting {
            sessions: sessions_of(&own, &own),
            receipts: own.clone(),
            prompts: own.clone(),
            kept: own,
            events: id.map_or("false".into(), events_of),
        })
    }

    /// How much a plan would destroy.
    pub fn measure(&self, plan: &Forgetting) -> Result<Amounts> {
        let count =
            |rows: String| self.connection.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0));
        let kept = |kinds: &str| count(format!("kept WHERE kind IN ({kinds}) AND ({})", plan.kept));
        Ok(Amounts {
            receipts: count(format!("receipts JOIN turns USING (position) WHERE {}", plan.receipts))?,
            waiting_prompts: count(format!("prompts WHERE segments = 0 AND sealed NOT NULL AND ({})", plan.prompts))?,
            texts: kept("'prompt', 'answer'")?,
            pages: kept("'page'")?,
            transcripts: kept("'transcript'")?,
            payloads: count(format!("events WHERE sealed NOT NULL AND ({})", plan.events))?,
        })
    }

    /// Carries a plan out, and leaves no trace in the database or its journal.
    pub fn forget(&self, plan: &Forgetting) -> Result<()> {
        let Forgetting { receipts, prompts, kept, events, sessions } = plan;
        let _no_import = files::lock(&self.home, ARCHIVE_LOCK)?;
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        transaction.execute_batch(&format!(
            "INSERT OR IGNORE INTO forgotten {sessions};
             DELETE FROM turns WHERE position IN (SELECT position FROM receipts WHERE {receipts});
             UPDATE prompts SET sealed = NULL, asked = NULL, answered = NULL WHERE {prompts};
             DELETE FROM kept WHERE {kept};
             UPDATE events SET sealed = NULL WHERE sealed NOT NULL AND ({events});"
        ))?;
        transaction.commit()?;
        self.scrub().map_err(|cause| {
            Error::Invalid(format!("it is deleted, but traces may remain in the files ({cause}); run this again"))
        })
    }

    /// SQLite zeroes what it deletes, but not the copies that it left when it moved rows, nor those in the journal.
    fn scrub(&self) -> Result<()> {
        self.connection.execute_batch("VACUUM")?;
        let busy: bool = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if busy { Err(Error::Invalid("another program is reading the store".into())) } else { Ok(()) }
    }
}
