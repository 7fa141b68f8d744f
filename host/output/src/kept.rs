//! Where whole outputs are kept: `ROOT/SESSION/NAME.log`, until the session ends or for a day.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use tempfile::NamedTempFile;

use crate::os;

const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// One session's folder. It is made when the first file is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kept {
    root: PathBuf,
    name: String,
}

impl Kept {
    /// The folder for a session. Claude Code asks before it reads any temporary folder but its own for the project, so
    /// a session that has one there uses that.
    pub fn of(session: &str) -> Self {
        let name = folder_name(session);
        match claude_projects().find(|project| project.join(&name).is_dir()) {
            Some(project) => Self::within(&project, session),
            None => Self::within(&env::temp_dir(), session),
        }
    }

    pub(crate) fn within(parent: &Path, session: &str) -> Self {
        Self { root: root_in(parent), name: folder_name(session) }
    }

    /// The session's folder that holds `file`, if it is one. The path may come from any command's output.
    pub fn holding(file: &Path, session: &str) -> Option<Self> {
        let kept = Self::within(file.ancestors().nth(3)?, session);
        (file.is_absolute() && file.parent()? == kept.folder() && file.is_file()).then_some(kept)
    }

    fn folder(&self) -> PathBuf {
        self.root.join(&self.name)
    }

    /// A new file of mode 0600, which goes again unless it is kept.
    pub fn create(&self) -> io::Result<NamedTempFile> {
        sweep(&self.root);
        let make = || os::make_private(&self.root).and_then(|()| os::make_private(&self.folder()));
        // The end of another session may take the empty root away between the two steps.
        make().or_else(|_| make())?;
        tempfile::Builder::new().prefix("").suffix(".log").append(true).tempfile_in(self.folder())
    }

    /// Removes the folder and its files.
    pub fn remove(&self) {
        if os::is_private(&self.root) {
            let _ = fs::remove_dir_all(self.folder());
            // Only if no other session has files.
            let _ = fs::remove_dir(&self.root);
        }
    }

    /// Removes a session's files from every usual place.
    pub fn end_session(session: &str) {
        parents().for_each(|parent| Self::within(&parent, session).remove());
    }

    /// Removes the files that are over a day old from every usual place.
    pub fn sweep() {
        parents().for_each(|parent| sweep(&root_in(&parent)));
    }
}

fn root_in(parent: &Path) -> PathBuf {
    parent.join(format!("barbless-{}", os::user()))
}

/// A session's id is the agent's text, so it never becomes more than one plain name.
fn folder_name(session: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    if session.is_empty() { "shell".into() } else { session.chars().take(64).map(plain).collect() }
}

fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let (own, usual) = (env::temp_dir(), PathBuf::from("/tmp"));
    (own != usual).then_some(own).into_iter().chain([usual])
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn claude_projects() -> impl Iterator<Item = PathBuf> {
    let own = temporary_folders().map(|folder| folder.join(format!("claude-{}", os::user())));
    own.filter(|folder| os::is_private(folder)).flat_map(|folder| entries(&folder)).map(|project| project.path())
}

fn parents() -> impl Iterator<Item = PathBuf> {
    temporary_folders().chain(claude_projects())
}

fn sweep(root: &Path) {
    if !os::is_private(root) {
        return;
    }
    let is_old = |entry: &fs::DirEntry| {
        entry.metadata().and_then(|data| data.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > LIFETIME))
    };
    for session in entries(root).filter(|session| os::is_private(&session.path())) {
        // A new folder may be empty because its first file is about to be made.
        let idle = is_old(&session);
        for file in entries(&session.path()).filter(is_old) {
            let _ = fs::remove_file(file.path());
        }
        if idle {
            let _ = fs::remove_dir(session.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_file_lasts_a_day() {
        let parent = tempfile::tempdir().unwrap();
        let keep = |session| Kept::within(parent.path(), session).create().unwrap().keep().unwrap();
        let ((file, old), (_, new)) = (keep("a"), keep("a"));
        file.set_modified(SystemTime::now() - LIFETIME - Duration::from_secs(60)).unwrap();
        keep("b");
        assert!(!old.exists() && new.exists());
    }

    #[test]
    fn only_a_sessions_own_folder_is_recognised() {
        let parent = tempfile::tempdir().unwrap();
        let kept = Kept::within(parent.path(), "../a");
        let (_, file) = kept.create().unwrap().keep().unwrap();
        assert!(file.starts_with(root_in(parent.path()).join("---a")));
        assert_eq!(Kept::holding(&file, "../a"), Some(kept));
        assert_eq!(Kept::holding(&file, "b"), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_in_the_roots_place_is_not_followed() {
        let (parent, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(elsewhere.path().join("a")).unwrap();
        std::os::unix::fs::symlink(elsewhere.path(), root_in(parent.path())).unwrap();
        let kept = Kept::within(parent.path(), "a");
        assert!(kept.create().is_err());
        kept.remove();
        assert!(elsewhere.path().join("a").exists());
    }
}
