//! Which files changed, by comparing walks of the folder. A walk skips what git ignores, and needs no watch on each folder.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use ignore::WalkBuilder;

const MAX_FILES: usize = 200_000;
/// Changes are reported once a look finds no more, or after this long if they keep coming.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MAX_PATHS: usize = 1000;

type Snapshot = HashMap<PathBuf, (u64, Option<SystemTime>)>;

pub(super) struct Files {
    walk: WalkBuilder,
    /// Git does not ignore what it tracks, whatever its patterns say.
    tracked: Vec<PathBuf>,
    /// None once there are too many.
    known: Option<Snapshot>,
    changed: BTreeSet<PathBuf>,
    /// When the first of `changed` was seen.
    since: Option<Instant>,
}

impl Files {
    /// Takes the first look at `folder`. barbless's own `home` is left out, as each event changes it.
    pub(super) fn new(folder: PathBuf, home: PathBuf) -> Self {
        let began = SystemTime::now();
        let home = home.canonicalize().unwrap_or(home);
        let (mut walk, tracked) = (WalkBuilder::new(&folder), tracked_but_ignored(&folder));
        walk.hidden(false).ignore(false).same_file_system(true);
        walk.require_git(false).filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != home);
        let mut files = Self { walk, tracked, known: None, changed: BTreeSet::new(), since: None };
        files.known = files.look();
        // In a large folder the program starts before the first look is over.
        let during = began..SystemTime::now();
        let early =
            files.known.iter().flatten().filter(|(_, (_, time))| time.is_some_and(|time| during.contains(&time)));
        files.changed.extend(early.map(|(path, _)| path.clone()));
        files
    }

    fn look(&self) -> Option<Snapshot> {
        let files = self.walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        let stamped = files.map(ignore::DirEntry::into_path).chain(self.tracked.clone()).filter_map(|path| {
            let file = path.symlink_metadata().ok()?;
            Some((path, (file.len(), file.modified().ok())))
        });
        Some(stamped.take(MAX_FILES + 1).collect::<Snapshot>()).filter(|files| files.len() <= MAX_FILES)
    }

    /// Takes a look, and gives the files that were changed, made or removed, once that has settled or this is the `last`.
    pub(super) fn settled(&mut self, last: bool) -> Vec<String> {
        let Some(before) = self.known.take() else { return Vec::new() };
        self.known = self.look();
        let mut is_quiet = true;
        if let Some(now) = &self.known {
            let touched = now.iter().filter(|(path, stamp)| before.get(*path) != Some(stamp)).map(|(path, _)| path);
            // A file that is still there has only become ignored.
            let removed = before.keys().filter(|path| !now.contains_key(*path) && path.symlink_metadata().is_err());
            self.changed.extend(touched.chain(removed).cloned().inspect(|_| is_quiet = false));
        }
        if !(is_quiet || last || self.since.get_or_insert_with(Instant::now).elapsed() > LONGEST_WAIT) {
            return Vec::new();
        }
        self.since = None;
        let changed = std::mem::take(&mut self.changed).into_iter().take(MAX_PATHS);
        changed.map(|path| path.to_string_lossy().into_owned()).collect()
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.known.is_none().then(|| format!("the folder has over {MAX_FILES} files, so they were not watched"))
    }
}

fn tracked_but_ignored(folder: &Path) -> Vec<PathBuf> {
    // A repository's configuration can name a monitor, which git would run.
    let list = ["-c", "core.fsmonitor=false", "ls-files", "--cached", "--ignored", "--exclude-standard", "-z"];
    let listed = Command::new("git").args(list).current_dir(folder).output().map(|git| git.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).split_terminator('\0').map(|name| folder.join(name)).collect()
}
