//! The way in for all that needs the custody key. While that is out of reach, an arrival is encrypted to its public
//! half and waits in the inbox. Whoever next has the key enters it, in order and with its own time.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Transaction, TransactionBehavior};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::log::Appender;
use crate::{Custody, Item, Omitted, Result, Store, Turn, Writing, pairing};

/// Something that is to be recorded under the custody key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Arrival {
    /// Half a turn.
    Turn(Turn),
    /// Something to keep that belongs to no turn.
    Item(Timestamp, Item),
    /// Something to count.
    Omitted(Omitted),
}

impl Arrival {
    fn enter(&self, log: &mut Appender) -> Result<()> {
        match self {
            Self::Turn(turn) => turn.record(log),
            Self::Item(time, item) => item.keep(log.connection, log.custody, *time, None),
            Self::Omitted(omitted) => omitted.count(log.connection, log.custody),
        }
    }
}

/// Enters what waits in the inbox, and then does `job`.
fn after_inbox(
    connection: &Connection,
    custody: &Custody,
    job: impl FnOnce(&mut Appender) -> Result<()>,
) -> Result<()> {
    Appender::run(connection, custody, |log| {
        let mut select = connection.prepare_cached("SELECT sealed FROM inbox ORDER BY serial")?;
        let mut any = false;
        for letter in select.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
            any = true;
            // One that was damaged must not hold up the rest.
            let plain = Zeroizing::new(custody.open_letter(&letter?).unwrap_or_default());
            serde_json::from_slice::<Arrival>(&plain).map_or(Ok(()), |arrival| arrival.enter(log))?;
        }
        if any {
            connection.execute("DELETE FROM inbox", [])?;
        }
        job(log)
    })
}

impl Writing {
    /// Records `arrivals`. If they have to wait in the inbox, this gives the reason.
    pub fn enter(&self, arrivals: &[Arrival]) -> Result<Option<String>> {
        let connection = &self.store.connection;
        let cause = match self.custody() {
            Ok(custody) => {
                let enter = |log: &mut Appender| arrivals.iter().try_for_each(|arrival| arrival.enter(log));
                return after_inbox(connection, custody, enter).map(|()| None);
            }
            Err(cause) => cause,
        };
        let public = self.store.key_record()?.public;
        for arrival in arrivals {
            let letter = public.seal(&Zeroizing::new(serde_json::to_vec(arrival).expect("it is JSON")))?;
            connection.prepare_cached("INSERT INTO inbox VALUES (NULL, ?)")?.execute([letter])?;
        }
        Ok(Some(cause.to_string()))
    }
}

impl Store {
    fn with_log(&self, custody: &Custody, job: impl FnOnce(&mut Appender) -> Result<()>) -> Result<()> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        after_inbox(&transaction, custody, job)?;
        Ok(transaction.commit()?)
    }

    /// Records halves of turns in one transaction.
    pub fn record(&self, custody: &Custody, turns: &[Turn]) -> Result<()> {
        self.with_log(custody, |log| turns.iter().try_for_each(|turn| turn.record(log)))
    }

    /// How many arrivals wait for the custody key.
    pub fn inbox_count(&self) -> Result<u64> {
        Ok(self.connection.query_row("SELECT count(*) FROM inbox", [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    /// Enters what waits in the inbox, and closes the prompts that have waited for longer than `ttl`. It says whether
    /// there was anything to do, and needs the key only then.
    pub fn settle(&self, ttl: SignedDuration) -> Result<bool> {
        let now = Timestamp::now();
        let is_due = self.inbox_count()? > 0 || self.has_expired_prompts(now, ttl)?;
        if is_due {
            self.with_log(&self.custody()?, |log| pairing::expire(log, now, ttl))?;
        }
        Ok(is_due)
    }
}
