//! Reading, backing up and replacing a file that belongs to someone else.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use atomic_write_file::AtomicWriteFile;
use barbless_channel::{os, write_private};

const MAX_BYTES: usize = 16 << 20;
const MAX_LINKS: usize = 40;
const BACKUP: &str = ".backup-";

/// Its text, or none if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    if fs::metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(None);
    }
    let bytes = barbless_pipeline::read_limited(path, MAX_BYTES).map_err(|cause| anyhow!(cause))?;
    String::from_utf8(bytes).map(Some).map_err(|_| anyhow!("{}: it is not UTF-8 text", path.display()))
}

/// Where `path` leads, even if nothing is there yet.
fn target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}

/// Fails if the file no longer holds `expected`.
pub(crate) fn ensure_unchanged(path: &Path, expected: Option<&str>) -> Result<()> {
    ensure!(
        read(path)?.as_deref() == expected,
        "{} was changed by something else just now, so it is left as it is; run this again",
        path.display()
    );
    Ok(())
}

/// Replaces `old` with `new` all at once, through any link and with the same mode. None stands for no file.
pub(crate) fn replace(path: &Path, old: Option<&str>, new: Option<&str>) -> Result<()> {
    let (target, cannot) = (target(path), || format!("cannot write {}", path.display()));
    let Some(new) = new else {
        ensure_unchanged(path, old)?;
        return fs::remove_file(target).with_context(cannot);
    };
    if old.is_none() {
        target.parent().map(fs::create_dir_all).transpose().with_context(cannot)?;
        ensure_unchanged(path, None)?;
        return write_private(&target, new.as_bytes()).with_context(cannot);
    }
    let mut file = AtomicWriteFile::open(target).with_context(cannot)?;
    file.write_all(new.as_bytes()).and_then(|()| file.sync_all()).with_context(cannot)?;
    // As late as can be: no agent takes a lock on its settings.
    ensure_unchanged(path, old)?;
    file.commit().with_context(cannot)
}

/// Keeps `text` in `<file>.backup-<timestamp>`, with the file's mode.
pub(crate) fn back_up(path: &Path, text: &str) -> Result<PathBuf> {
    let mut backup = path.as_os_str().to_owned();
    backup.push(format!("{BACKUP}{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%6fZ")));
    let write = || {
        let mut file = os::private_file().write(true).create_new(true).open(&backup)?;
        file.write_all(text.as_bytes())?;
        file.set_permissions(fs::metadata(path)?.permissions())?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot back up {}", path.display()))?;
    Ok(backup.into())
}

/// The texts of a file's backups, the newest first.
pub(crate) fn backups(path: &Path) -> impl Iterator<Item = String> {
    let prefix = format!("{}{BACKUP}", path.file_name().unwrap_or_default().to_string_lossy());
    let beside = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let named = beside.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    let mut backups: Vec<_> = named.map(|entry| entry.path()).collect();
    backups.sort();
    backups.into_iter().rev().filter_map(|backup| read(&backup).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_since_the_file_was_read_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, "theirs").unwrap();
        for (old, new) in [(Some("read"), Some("ours")), (None, Some("ours")), (Some("read"), None)] {
            assert!(replace(&path, old, new).unwrap_err().to_string().contains("changed by something else"));
            assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
