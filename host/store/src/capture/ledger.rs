//! Counts of what was left out on purpose. They hold no text and no folder.

use jiff::Timestamp;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{Custody, Result, Store};

/// Why something was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Omission {
    /// An agent's event came with `BARBLESS_CAPTURE=off`.
    CaptureOff,
    /// So did an event of a program that barbless started.
    Lane,
    /// A URL held a credential, and was not fetched.
    RefusedUrl,
}

impl Omission {
    fn name(self) -> &'static str {
        match self {
            Self::CaptureOff => "capture-off",
            Self::Lane => "lane",
            Self::RefusedUrl => "refused-url",
        }
    }
}

/// Something that is to be counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Omitted {
    /// Why it was left out.
    pub reason: Omission,
    /// The agent, or the lane.
    pub source: String,
    /// The project's folder, of which only a keyed reference is stored.
    pub project: Option<String>,
    /// How many there were.
    pub count: u32,
    /// When.
    pub time: Timestamp,
}

/// A line of the ledger.
#[derive(Clone, Debug, Serialize)]
pub struct Tally {
    /// Why they were left out.
    pub reason: Omission,
    /// The agent, or the lane.
    pub source: String,
    /// The keyed reference to the project.
    pub project: Option<String>,
    /// How many there were.
    pub count: i64,
    /// When the last one was.
    pub last: Timestamp,
}

impl Custody {
    /// Stands for a project's folder in the ledger.
    pub fn project(&self, folder: &str) -> [u8; 16] {
        self.reference(&["project", folder])
    }
}

impl Omitted {
    pub(crate) fn count(&self, connection: &Connection, custody: &Custody) -> Result<()> {
        let project = self.project.as_ref().map_or(Vec::new(), |folder| custody.project(folder).to_vec());
        let mut fold = connection.prepare_cached(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET count = count + excluded.count, last = excluded.last",
        )?;
        fold.execute(params![self.reason.name(), self.source, project, self.count, self.time.as_millisecond()])?;
        Ok(())
    }
}

impl Store {
    /// The ledger, latest first.
    pub fn ledger(&self) -> Result<Vec<Tally>> {
        let mut select = self.connection.prepare("SELECT * FROM ledger ORDER BY last DESC")?;
        let rows = select.query_map([], |row| {
            let (reason, source, project, count, last): (String, _, Vec<u8>, _, _) = row.try_into()?;
            let reason = serde_json::from_value(reason.into()).map_err(|_| FromSqlError::InvalidType)?;
            let project = (!project.is_empty()).then(|| hex::encode(project));
            Ok(Tally { reason, source, project, count, last: Timestamp::from_millisecond(last).unwrap_or_default() })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}
