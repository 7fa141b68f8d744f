//! How far the export of events has got.

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use crate::{Result, Store};

/// How far the export of events has got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exported {
    /// The id of the last event that was dealt with.
    pub after: i64,
    /// How many the collector took.
    pub sent: u64,
    /// How many it rejected, or were too far behind.
    pub dropped: u64,
    /// Why the latest request failed, if it did.
    pub problem: Option<String>,
}

impl Store {
    /// How far the export has got.
    pub fn exported(&self) -> Result<Exported> {
        let json = self.connection.query_row("SELECT value FROM meta WHERE key = 'exported'", [], |row| row.get(0));
        Ok(json.optional()?.and_then(|json: Vec<u8>| serde_json::from_slice(&json).ok()).unwrap_or_default())
    }

    /// Notes how far the export has got.
    pub fn set_exported(&self, exported: &Exported) -> Result<()> {
        let json = serde_json::to_vec(exported).expect("it is JSON");
        self.connection.execute("INSERT OR REPLACE INTO meta VALUES ('exported', ?)", [json])?;
        Ok(())
    }
}
