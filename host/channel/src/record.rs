//! What is kept of each failure: agent, event, session, prompt key, code and time. Never a text or a path.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::{Code, Home, os, write_private};

/// The older records and the newer. When the second is full it becomes the first.
const FILES: [&str; 2] = ["failures.old.jsonl", "failures.jsonl"];
/// What `doctor --ack` last moved aside.
const ACKNOWLEDGED: &str = "failures.acknowledged.jsonl";
/// The time of the latest failure that a prompt has counted.
const TOLD: &str = "failures.told";
/// Each record is padded to this length, so that a file's size says how many it holds.
const RECORD_BYTES: usize = 256;
const RECORDS_PER_FILE: u64 = 250;

/// One failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The agent, if that was known.
    pub agent: String,
    /// The agent's name for the event.
    pub event: String,
    /// The agent's id for the session.
    pub session: String,
    /// The agent's id for the turn.
    pub prompt: String,
    /// The reason code, as it is shown.
    pub code: String,
    /// Microseconds since the Unix epoch.
    pub time: i64,
}

/// Stands ready to record the failure of one event.
#[derive(Clone)]
pub struct Recorder {
    files: [PathBuf; 2],
    /// The start of the record, up to its code.
    head: String,
}

impl Recorder {
    /// For an event with these names and ids. What does not look like one is left out, as it could be any text.
    pub fn new(home: &Home, agent: &str, event: &str, session: &str, prompt: &str) -> Self {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let [agent, event, session, prompt] = [(agent, 8), (event, 28), (session, 48), (prompt, 48)]
            .map(|(id, longest)| if id.len() <= longest && id.bytes().all(plain) { id } else { "" });
        let head = format!(r#"{{"agent":"{agent}","event":"{event}","session":"{session}","prompt":"{prompt}""#);
        Self { files: FILES.map(|name| home.join(name)), head }
    }

    /// Appends the record in one write. It takes no lock and allocates nothing, so a signal handler may call it.
    pub fn record(&self, code: Code) -> io::Result<()> {
        let mut line = [b' '; RECORD_BYTES];
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        write!(&mut line[..RECORD_BYTES - 1], r#"{},"code":"{code}","time":{time}}}"#, self.head)?;
        line[RECORD_BYTES - 1] = b'\n';
        let [older, newer] = &self.files;
        if fs::metadata(newer).is_ok_and(|file| file.len() >= RECORDS_PER_FILE * RECORD_BYTES as u64) {
            // Another client may just have done the same.
            let _ = fs::rename(newer, older);
        }
        os::private_file().append(true).create(true).open(newer)?.write_all(&line)
    }
}

impl Home {
    /// The failures that the owner has not acknowledged, oldest first.
    pub fn failures(&self) -> Vec<Record> {
        let text = self.failure_lines();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn failure_lines(&self) -> String {
        let files = FILES.iter().map(|name| self.join(name)).filter(|file| file.is_file());
        files.filter_map(|file| fs::read_to_string(file).ok()).collect()
    }

    /// Moves the records aside.
    pub fn acknowledge_failures(&self) -> io::Result<()> {
        let lines = self.failure_lines();
        if lines.is_empty() {
            return Ok(());
        }
        write_private(&self.join(ACKNOWLEDGED), lines.as_bytes())?;
        FILES.iter().map(|name| self.join(name)).filter(|file| file.exists()).try_for_each(fs::remove_file)
    }

    /// What a prompt says of the failures since the last one that said so. Said once.
    pub fn tell_failures(&self) -> Option<String> {
        let mut records = self.failures();
        let latest = records.iter().map(|record| record.time).max()?;
        let told = fs::read_to_string(self.join(TOLD)).ok().and_then(|time| time.parse().ok());
        records.retain(|record| Some(record.time) > told);
        let (count, code) = (records.len(), &records.last()?.code);
        // If this fails, they are told again.
        let _ = write_private(&self.join(TOLD), latest.to_string().as_bytes());
        Some(match count {
            1 => format!("barbless: 1 earlier event failed ({code}). Run `barbless doctor`."),
            _ => format!("barbless: {count} earlier events failed (the latest with {code}). Run `barbless doctor`."),
        })
    }
}
