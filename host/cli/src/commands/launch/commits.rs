//! Which commits were made, from the reflog, so that a checkout, a reset or a pull is not taken for one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use barbless_pipeline::Place;

/// Where git keeps the reflog of HEAD, in its two formats.
const LOGS: [&str; 2] = ["logs/HEAD", "reftable/tables.list"];

pub(super) struct Commits {
    folder: PathBuf,
    stamps: [Option<(u64, SystemTime)>; 2],
    seen: HashSet<String>,
}

/// Whether an entry of the reflog is of a commit that was made here.
fn made_a_commit(entry: &str) -> bool {
    let (action, outcome) = entry.split_once(": ").unwrap_or((entry, ""));
    match action.split(' ').next() {
        Some("commit" | "revert" | "am") => true,
        Some("cherry-pick") => outcome != "fast-forward",
        Some("merge" | "pull") => outcome.starts_with("Merge made"),
        _ => false,
    }
}

impl Commits {
    pub(super) fn new(folder: &Path) -> Self {
        let mut commits = Self { folder: folder.to_owned(), stamps: [None; 2], seen: HashSet::new() };
        commits.made();
        commits
    }

    /// The hash and the subject of each commit since the last look, oldest first.
    pub(super) fn made(&mut self) -> Vec<(String, String)> {
        // The program may be the one that makes the repository.
        let place = Place::of(&self.folder);
        let Some(git_dir) = place.git_dir() else { return Vec::new() };
        let stamp = |log| git_dir.join(log).metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)));
        let stamps = LOGS.map(stamp);
        if stamps == self.stamps {
            return Vec::new();
        }
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(git_dir).stdin(Stdio::null());
        git.args(["log", "--walk-reflogs", "--no-show-signature", "-n1000", "--format=%H%x00%gs%x00%s", "HEAD", "--"]);
        // Git writes the log before it moves a new branch, so a failure is tried again.
        let Some(output) = git.output().ok().filter(|output| output.status.success()) else { return Vec::new() };
        self.stamps = stamps;
        let mut made = Vec::new();
        for line in String::from_utf8_lossy(&output.stdout).lines().rev() {
            if let [hash, entry, subject] = line.splitn(3, '\0').collect::<Vec<_>>()[..]
                && made_a_commit(entry)
                && self.seen.insert(hash.to_owned())
            {
                made.push((hash.to_owned(), subject.to_owned()));
            }
        }
        made
    }
}
