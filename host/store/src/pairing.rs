//! Matches each answer with its prompt: by the agent's id for the turn, or else first in, first out.

use barbless_channel::Commitment;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use crate::log::{Appender, Draft, Hash, Salt, TurnRecord};
use crate::{Item, Pairing, Result, Store};

/// What happened in a turn.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Half {
    /// The user sent a prompt.
    Prompt(Commitment),
    /// The user sent a prompt to an agent that does not tell of interruptions, so any earlier one is over.
    NextPrompt(Commitment),
    /// The user sent a prompt that a hook refused, so no answer will come.
    RefusedPrompt(Commitment),
    /// The agent stopped.
    Answer {
        /// What it said last, if anything.
        answer: Option<Commitment>,
        /// Whether it had stopped before in this turn, and was made to go on.
        continued: bool,
    },
    /// An agent that was made to go on stopped again, having sent the reason for that as a [`Self::NextPrompt`].
    Retried(Option<Commitment>),
    /// The user cut the turn short.
    Interrupted,
    /// The session ended. A prompt with no id that still waits would take the first answer after a resumption.
    Ended,
}

/// One half of a turn, and whose it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// The same for each delivery of the same text, where commitments differ.
    pub echo: Option<String>,
    /// How long a prompt waits for its answer.
    pub pending_ttl: SignedDuration,
    /// What the capture settings keep of it.
    pub kept: Vec<Item>,
}

type Reference = [u8; 16];

/// A row of `prompts`.
struct Waiting {
    serial: i64,
    session: Reference,
    turn: Option<Reference>,
    segments: u32,
    digest: Hash,
    asked: Option<Reference>,
    answered: Option<Reference>,
    sealed: Option<Vec<u8>>,
}

impl Waiting {
    /// Its receipt if no answer came.
    fn draft(&self, log: &Appender, time: Timestamp) -> Draft {
        // A prompt whose salt was forgotten or damaged still has its receipt, and must hold up no other.
        let record = self.sealed.as_ref().and_then(|sealed| log.custody.unseal_json(&self.digest, sealed).ok());
        let (session, prompt) = (self.session, Some(self.digest));
        Draft { time, session, pairing: Pairing::Unpaired, segment: 0, prompt, answer: None, record }
    }

    /// Stops waiting for answers to it. If it had none, it gets a receipt of its own.
    fn close(&self, log: &mut Appender, time: Timestamp) -> Result<()> {
        log.connection.prepare_cached("DELETE FROM prompts WHERE serial = ?")?.execute([self.serial])?;
        if self.segments == 0 { log.append(self.draft(log, time)) } else { Ok(()) }
    }
}

fn select(log: &Appender, condition: &str, params: impl Params) -> Result<Vec<Waiting>> {
    let columns = "serial, session, turn, segments, commitment, asked, answered, sealed";
    let mut select = log.connection.prepare_cached(&format!("SELECT {columns} FROM prompts WHERE {condition}"))?;
    let rows = select.query_map(params, |row| {
        let (serial, session, turn, segments, digest, asked, answered, sealed) = row.try_into()?;
        Ok(Waiting { serial, session, turn, segments, digest, asked, answered, sealed })
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

fn oldest_alive(now: Timestamp, ttl: SignedDuration) -> i64 {
    now.checked_sub(ttl).unwrap_or(Timestamp::MIN).as_millisecond()
}

/// Closes the prompts that have waited for longer than `ttl`.
pub(crate) fn expire(log: &mut Appender, now: Timestamp, ttl: SignedDuration) -> Result<()> {
    let expired = select(log, "time < ? ORDER BY time, serial", [oldest_alive(now, ttl)])?;
    expired.iter().try_for_each(|prompt| prompt.close(log, now))
}

impl Store {
    pub(crate) fn has_expired_prompts(&self, now: Timestamp, ttl: SignedDuration) -> Result<bool> {
        Ok(self.connection.prepare_cached("SELECT 1 FROM prompts WHERE time < ?")?.exists([oldest_alive(now, ttl)])?)
    }
}

/// A half of a turn, beside the prompts that wait in its session.
struct Matching<'a> {
    turn: &'a Turn,
    session: Reference,
    id: Option<Reference>,
    /// Only within one turn's id does the same text mean the same event.
    echo: Option<Reference>,
    waiting: Vec<Waiting>,
}

impl Turn {
    pub(crate) fn record(&self, log: &mut Appender) -> Result<()> {
        expire(log, self.time, self.pending_ttl)?;
        let session = log.custody.session(&self.agent, &self.session);
        let id = self.id.as_deref().filter(|id| !id.is_empty());
        let keyed = |what: &str| id.map(|id| log.custody.reference(&["turn", &self.agent, &self.session, id, what]));
        let (id, echo) = (keyed(""), self.echo.as_deref().and_then(keyed));
        let waiting = select(log, "session = ? ORDER BY serial", [session])?;
        let matching = Matching { turn: self, session, id, echo, waiting };
        if matching.is_repeat() {
            return Ok(());
        }
        let committed = match self.half {
            Half::Prompt(prompt) => matching.wait(log, prompt).map(|()| Some(prompt))?,
            Half::NextPrompt(prompt) => {
                // The last answered turn stays, since this may turn out to be no more than the reason to continue it.
                if matching.waiting.iter().any(|prompt| prompt.segments == 0) {
                    matching.waiting.iter().try_for_each(|over| over.close(log, self.time))?;
                }
                matching.wait(log, prompt).map(|()| Some(prompt))?
            }
            Half::RefusedPrompt(prompt) => matching.unpaired(log, Some(prompt), None).map(|()| Some(prompt))?,
            Half::Answer { answer, continued } => matching.answer(log, answer, continued).map(|()| answer)?,
            Half::Retried(answer) => matching.retry(log, answer).map(|()| answer)?,
            Half::Interrupted => {
                matching.own(false).iter().try_for_each(|prompt| prompt.close(log, self.time)).map(|()| None)?
            }
            Half::Ended => {
                let mut without_id = matching.waiting.iter().filter(|prompt| prompt.turn.is_none());
                without_id.try_for_each(|prompt| prompt.close(log, self.time)).map(|()| None)?
            }
        };
        let owner = committed.map(|committed| (session, committed.digest));
        self.kept.iter().try_for_each(|item| item.keep(log.connection, log.custody, self.time, owner))
    }

    fn turn_record(&self, prompt: Option<Commitment>, answer: Option<Commitment>) -> TurnRecord {
        let salt = |side: Option<Commitment>| side.map(|side| Salt(side.salt));
        let (agent, session) = (self.agent.clone(), self.session.clone());
        let id = self.id.clone().filter(|id| !id.is_empty());
        TurnRecord { agent, session, id, began: self.time, prompt_salt: salt(prompt), answer_salt: salt(answer) }
    }
}

impl Matching<'_> {
    fn is_repeat(&self) -> bool {
        let seen = |prompt: &Waiting| match self.turn.half {
            Half::Prompt(_) | Half::NextPrompt(_) => prompt.asked,
            // An agent that is made to go on, or prompted again, may well say the same again.
            Half::Answer { continued: false, .. } if self.own(false).is_empty() => prompt.answered,
            _ => None,
        };
        self.echo.is_some() && self.waiting.iter().any(|prompt| seen(prompt) == self.echo)
    }

    fn has_id_of(&self, prompt: &Waiting) -> bool {
        self.id.is_some() && prompt.turn == self.id
    }

    /// The answered or the unanswered prompts that this belongs to: all with its id, since a user may add to a turn
    /// that is under way. With no id on one side or the other, only the order is left to go by.
    fn own(&self, answered: bool) -> Vec<&Waiting> {
        let mut candidates = self.waiting.iter().filter(|prompt| (prompt.segments > 0) == answered);
        if self.waiting.iter().any(|prompt| self.has_id_of(prompt)) {
            return candidates.filter(|prompt| self.has_id_of(prompt)).collect();
        }
        candidates.find(|prompt| self.id.is_none() || prompt.turn.is_none()).into_iter().collect()
    }

    fn wait(&self, log: &Appender, prompt: Commitment) -> Result<()> {
        let sealed = log.custody.seal_json(&prompt.digest, &self.turn.turn_record(Some(prompt), None));
        let mut insert =
            log.connection.prepare_cached("INSERT INTO prompts VALUES (NULL, ?, ?, ?, 0, ?, ?, NULL, ?)")?;
        let time = self.turn.time.as_millisecond();
        insert.execute(params![self.session, self.id, time, prompt.digest, self.echo, sealed])?;
        Ok(())
    }

    fn answer(&self, log: &mut Appender, answer: Option<Commitment>, continued: bool) -> Result<()> {
        let (fresh, latest) = (self.own(false), self.own(true).pop());
        let prompts = match latest {
            Some(prompt) if self.has_id_of(prompt) && fresh.is_empty() => vec![prompt],
            Some(prompt) if !self.has_id_of(prompt) && continued => vec![prompt],
            _ => fresh,
        };
        let Some(first) = prompts.first() else {
            return if answer.is_some() { self.unpaired(log, None, answer) } else { Ok(()) };
        };
        // Only the latest turn of a session can be continued.
        let is_over = |other: &&Waiting| other.segments > 0 && other.serial != first.serial && !self.has_id_of(other);
        self.waiting.iter().filter(is_over).try_for_each(|other| other.close(log, self.turn.time))?;
        for prompt in prompts {
            let update = "UPDATE prompts SET segments = segments + 1, time = ?, answered = ? WHERE serial = ?";
            let changes = params![self.turn.time.as_millisecond(), self.echo, prompt.serial];
            log.connection.prepare_cached(update)?.execute(changes)?;
            let (asked, own) = (prompt.draft(log, self.turn.time), self.turn.turn_record(None, answer));
            let answer_salt = own.answer_salt;
            log.append(Draft {
                pairing: if self.has_id_of(prompt) { Pairing::Id } else { Pairing::Fifo },
                segment: prompt.segments,
                answer: answer.map(|answer| answer.digest),
                record: Some(TurnRecord { answer_salt, ..asked.record.unwrap_or(own) }),
                ..asked
            })?;
        }
        Ok(())
    }

    fn retry(&self, log: &mut Appender, answer: Option<Commitment>) -> Result<()> {
        if !self.own(true).is_empty() {
            // A hook wrote it, so no receipt may show it as the user's prompt.
            for reason in self.own(false) {
                log.connection.execute("DELETE FROM prompts WHERE serial = ?", [reason.serial])?;
                let owner = (self.session, reason.digest);
                log.connection.execute("DELETE FROM kept WHERE session = ? AND commitment = ?", owner)?;
            }
        }
        self.answer(log, answer, true)
    }

    fn unpaired(&self, log: &mut Appender, prompt: Option<Commitment>, answer: Option<Commitment>) -> Result<()> {
        log.append(Draft {
            time: self.turn.time,
            session: self.session,
            pairing: Pairing::Unpaired,
            segment: 0,
            prompt: prompt.map(|prompt| prompt.digest),
            answer: answer.map(|answer| answer.digest),
            record: Some(self.turn.turn_record(prompt, answer)),
        })
    }
}
