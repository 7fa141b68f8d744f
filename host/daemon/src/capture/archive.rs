//! Imports Claude Code's transcripts. Which file is read follows from the session's id alone, never from a payload.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use barbless_channel::{ARCHIVED_AGENT, Home, is_plain_id};
use barbless_pipeline::Pipeline;
use barbless_store::{Capture, Store};
use parking_lot::Mutex;
use serde_json::Value;

use crate::Gateway;
use crate::sessions::{claude_folder, transcript_of};

const PAUSE: Duration = Duration::from_secs(60);

/// When each session was last imported, within the pause.
#[derive(Default)]
pub(super) struct Pace(Mutex<HashMap<String, Instant>>);

impl Pace {
    fn admits(&self, session: &str) -> bool {
        let mut recent = self.0.lock();
        recent.retain(|_, since| since.elapsed() < PAUSE);
        !recent.contains_key(session) && recent.insert(session.to_owned(), Instant::now()).is_none()
    }
}

impl Gateway {
    /// Imports a session's transcript in the background. If that cannot be done now, the client's note of it stays.
    pub(super) fn session_ended(self: &Arc<Self>, agent: &str, session: &str, is_archived: bool) {
        if agent != ARCHIVED_AGENT {
            return;
        }
        if !is_archived {
            self.capture.home.clear_import(session);
        } else if is_plain_id(session) && self.capture.archived.admits(session) {
            let (home, pipeline, session) = (self.capture.home.clone(), self.pipeline.clone(), session.to_owned());
            tokio::task::spawn_blocking(move || {
                if let Err(error) = import(&home, &pipeline, &session) {
                    crate::log(format_args!("a transcript was not archived: {error:#}"));
                }
            });
        }
    }
}

/// Archives a session's transcript with its secrets masked, and gives its length, or none if there is none to keep.
pub fn import(home: &Home, pipeline: &Pipeline, session: &str) -> Result<Option<u64>> {
    ensure!(Capture::read(home.path()).settings.archive, "`archive` is off; `barbless capture archive on` turns it on");
    ensure!(is_plain_id(session), "the session's id is not a plain name");
    let is_remote = claude_folder().to_string_lossy().replace('\\', "/").starts_with("//");
    ensure!(!is_remote, "Claude Code's folder is a network or device path");
    let mut length = None;
    if let Some(path) = transcript_of(ARCHIVED_AGENT, session) {
        let lines = BufReader::new(open_plain(&path)?).split(b'\n').map(|line| Ok(redact(pipeline, line?)));
        length = Store::open(home.path())?.archive(ARCHIVED_AGENT, session, lines)?;
    }
    home.clear_import(session);
    Ok(length)
}

/// A line with its end, byte for byte unless it holds a secret.
fn redact(pipeline: &Pipeline, mut line: Vec<u8>) -> Vec<u8> {
    let parsed = serde_json::from_slice::<Value>(&line);
    let is_json = parsed.is_ok();
    let value = parsed.unwrap_or_else(|_| String::from_utf8_lossy(&line).into());
    match pipeline.redact(&value) {
        same if same == value => {}
        Value::String(text) if !is_json => line = text.into(),
        masked => line = masked.to_string().into(),
    }
    line.push(b'\n');
    line
}

/// Opens a file unless it or its folder is a link, and checks that what was opened is what was looked at.
fn open_plain(path: &Path) -> Result<File> {
    let look =
        || -> io::Result<_> { Ok((path.parent().unwrap_or(path).symlink_metadata()?, path.symlink_metadata()?)) };
    let (folder, file) = look().context("the transcript cannot be read")?;
    ensure!(folder.is_dir() && file.is_file(), "the transcript or its folder is a link");
    ensure!(is_sole_name(&file, &file), "the transcript is a hard link");
    let opened = File::open(path).context("the transcript cannot be read")?;
    ensure!(is_sole_name(&file, &opened.metadata()?), "the transcript was swapped for another file");
    Ok(opened)
}

/// Whether `named` is the same file as `opened`, and has no other name.
#[cfg(unix)]
fn is_sole_name(named: &Metadata, opened: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (named.dev(), named.ino(), 1) == (opened.dev(), opened.ino(), opened.nlink())
}

#[cfg(not(unix))]
fn is_sole_name(named: &Metadata, opened: &Metadata) -> bool {
    named.created().ok() == opened.created().ok()
}
