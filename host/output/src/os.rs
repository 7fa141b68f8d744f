//! Folders that only this user can enter, in a temporary folder that others may share.

use std::path::Path;
use std::{fs, io};

#[cfg(unix)]
pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(unix)]
pub fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::symlink_metadata(folder).is_ok_and(|data| data.is_dir() && data.uid() == user() && data.mode() & 0o077 == 0)
}

/// Each user has a temporary folder of their own here.
#[cfg(not(unix))]
pub fn user() -> u32 {
    0
}

#[cfg(not(unix))]
pub fn is_private(folder: &Path) -> bool {
    fs::symlink_metadata(folder).is_ok_and(|data| data.is_dir())
}

/// Creates a folder, unless it is there. One that someone else could have laid out is an error.
pub fn make_private(folder: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    match builder.create(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ if is_private(folder) => Ok(()),
        _ => Err(io::Error::other(format!("{} is not a private folder of this user", folder.display()))),
    }
}
