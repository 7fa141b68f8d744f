//! Grants: the owner's leave for one request over HTTP to register or run commands, once and soon.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::custody::random;
use crate::{Custody, Result, Store};

/// A row of the registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registered {
    /// Its name.
    pub name: String,
    /// Its program and arguments.
    pub argv: Vec<String>,
}

/// Exactly what the owner approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Permit {
    /// Registering this command.
    Register(Registered),
    /// Running commands.
    Run {
        /// The rows as they were shown, in order.
        rows: Vec<Registered>,
        /// Where they run.
        folder: PathBuf,
    },
}

fn id(custody: &Custody, grant: &str) -> [u8; 16] {
    custody.reference(&["grant", grant])
}

/// Binds the permit to its grant and its time, so that neither can be swapped in the table.
fn purpose(id: &[u8], expires: i64) -> Vec<u8> {
    [b"grant ", id, &expires.to_be_bytes()].concat()
}

impl Store {
    /// Makes a grant, and gives its secret text and when it expires. Only a keyed hash of the text is kept.
    pub fn grant(&self, permit: &Permit, lasts: SignedDuration) -> Result<(String, Timestamp)> {
        let (custody, now, grant) = (self.custody()?, Timestamp::now(), hex::encode(random::<32>()));
        let (id, expires) = (id(&custody, &grant), (now + lasts).as_millisecond());
        let plain = serde_json::to_vec(permit).map_err(|error| crate::Error::Invalid(error.to_string()))?;
        self.connection.execute("DELETE FROM grants WHERE expires < ?", [now.as_millisecond()])?;
        let sealed = custody.seal(&purpose(&id, expires), &plain);
        self.connection.execute("INSERT INTO grants VALUES (?, ?, ?)", params![id, expires, sealed])?;
        Ok((grant, now + lasts))
    }

    /// Uses a grant up, and gives what it permits. None if it is unknown, used, expired or tampered with.
    pub fn redeem(&self, grant: &str) -> Result<Option<Permit>> {
        let custody = self.custody()?;
        let id = id(&custody, grant);
        // Of two that race, only one can delete the row. It is gone for good before anything is run.
        self.connection.execute_batch("PRAGMA synchronous = FULL")?;
        let transaction = self.connection.unchecked_transaction()?;
        let delete = "DELETE FROM grants WHERE id = ? RETURNING expires, sealed";
        let row = transaction.query_row(delete, [id], |row| <(i64, Vec<u8>)>::try_from(row)).optional()?;
        transaction.commit()?;
        let live = row.filter(|(expires, _)| *expires >= Timestamp::now().as_millisecond());
        let plain = live.and_then(|(expires, sealed)| custody.unseal(&purpose(&id, expires), &sealed).ok());
        Ok(plain.and_then(|plain| serde_json::from_slice(&plain).ok()))
    }
}
