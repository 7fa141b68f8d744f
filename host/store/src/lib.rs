//! What a home keeps in `store.db`, and the custody key that guards it. No text is stored in the clear.

mod activity;
mod capture;
mod commands;
mod custody;
mod files;
mod grants;
mod inbox;
mod keys;
mod log;
mod pairing;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use activity::*;
pub use capture::forget::{Amounts, Forgetting, Scope};
pub use capture::kept::{About, Item, Kept, Kind};
pub use capture::ledger::{Omission, Omitted, Tally};
pub use capture::settings::{Capture, Edit, Settings, Switch};
pub use custody::Custody;
pub use grants::{Permit, Registered};
pub use inbox::Arrival;
pub use keys::{KeyPlace, create_key_file, destroy_key, set_key_patience};
pub use log::{LogKey, Pairing, Proof, Prover, Receipt, Verified};
pub use pairing::{Half, Turn};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
pub use writer::{Writer, Writing, Written};

const FILE: &str = "store.db";
const BUSY_LIMIT: Duration = Duration::from_secs(3);
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
];

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// SQLite failed.
    #[error("{FILE}: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// The schema could not be brought up to date.
    #[error("{FILE} is damaged, or from a newer barbless: {0}")]
    Migration(#[from] rusqlite_migration::Error),
    /// The custody key cannot be had, or does not open what it should.
    #[error("the custody key {0}")]
    Custody(String),
    /// The key store cannot be used just now.
    #[error("the key store for the custody key {0}")]
    KeyStore(String),
    /// A file of the home's cannot be read or written.
    #[error("{0}: {1}")]
    File(&'static str, std::io::Error),
    /// What was to be read in or written out could not be.
    #[error("the data could not be read or written")]
    Io(#[from] std::io::Error),
    /// What was asked for or stored is wrong.
    #[error("{0}")]
    Invalid(String),
}

/// A result of the store's.
pub type Result<T> = std::result::Result<T, Error>;

/// An open `store.db`. Any number may be open at once, in any processes.
pub struct Store {
    connection: Connection,
    home: PathBuf,
}

impl Store {
    /// Opens the store of an existing home, and creates or migrates it as needed.
    pub fn open(home: &Path) -> Result<Self> {
        let mut connection = Connection::open(home.join(FILE))?;
        connection.busy_timeout(BUSY_LIMIT)?;
        // When two create the store at once, SQLite fails one of them here without waiting.
        let use_wal = || connection.execute_batch("PRAGMA journal_mode = WAL");
        let is_busy = |error: rusqlite::Error| error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy);
        if use_wal().is_err() {
            barbless_channel::wait_until(BUSY_LIMIT, || !use_wal().is_err_and(is_busy));
            use_wal()?;
        }
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let migrations = Migrations::from_slice(MIGRATIONS);
        // Another process may be migrating at the same moment; then there is nothing left to do the second time.
        migrations.to_latest(&mut connection).or_else(|_| migrations.to_latest(&mut connection))?;
        Ok(Self { connection, home: home.to_owned() })
    }

    /// Whether the home has a store yet, or shows that it had one.
    pub fn exists(home: &Path) -> bool {
        home.join(FILE).exists() || home.join(log::ANCHOR_FILE).exists()
    }

    fn meta(&self, key: &str) -> Result<Option<Vec<u8>>> {
        meta(&self.connection, key)
    }

    /// Until this is dropped, all that is read is of one moment.
    fn snapshot(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.connection, TransactionBehavior::Deferred)?)
    }
}

fn meta(connection: &Connection, key: &str) -> Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached("SELECT value FROM meta WHERE key = ?")?;
    Ok(select.query_row([key], |row| row.get(0)).optional()?)
}

fn set_meta(connection: &Connection, key: &str, value: &[u8]) -> Result<()> {
    let set = "INSERT INTO meta VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
    connection.prepare_cached(set)?.execute((key, value))?;
    Ok(())
}
