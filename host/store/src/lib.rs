//! What a home keeps in `store.db`, and the custody key that guards it. No text is stored in the clear.

mod activity;
mod commands;
mod custody;
mod pairing;
mod receipts;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use activity::*;
pub use custody::Custody;
pub use pairing::{Committed, Half, Turn};
pub use receipts::{Pairing, Receipt, Verified};
use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};
pub use writer::{Writer, Writing, Written};

const FILE: &str = "store.db";
const MIGRATIONS: &[M] = &[M::up(include_str!("migrations/1.sql")), M::up(include_str!("migrations/2.sql"))];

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
        connection.busy_timeout(Duration::from_secs(3))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.set_transaction_behavior(rusqlite::TransactionBehavior::Immediate);
        let migrations = Migrations::from_slice(MIGRATIONS);
        // Another process may be migrating at the same moment; then there is nothing left to do the second time.
        migrations.to_latest(&mut connection).or_else(|_| migrations.to_latest(&mut connection))?;
        Ok(Self { connection, home: home.to_owned() })
    }

    /// Whether the home has a store yet.
    pub fn exists(home: &Path) -> bool {
        home.join(FILE).exists()
    }

    /// The home's custody key. It is created if the home never had one, and never replaced.
    pub fn custody(&self) -> Result<Custody> {
        Custody::open(&self.connection, &self.home)
    }
}
