//! The small files that the store keeps beside its database. Errors name the file, but not the home's path.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::{Error, Result};

fn unless_missing<T>(name: &'static str, done: io::Result<T>) -> Result<Option<T>> {
    match done {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        done => done.map(Some).map_err(|error| Error::File(name, error)),
    }
}

pub(crate) fn read(home: &Path, name: &'static str) -> Result<Option<Vec<u8>>> {
    unless_missing(name, fs::read(home.join(name)))
}

/// Replaces it all at once, through a link if it is one.
pub(crate) fn write(home: &Path, name: &'static str, bytes: &[u8]) -> Result<()> {
    let path = home.join(name).canonicalize().unwrap_or_else(|_| home.join(name));
    barbless_channel::write_private(&path, bytes).map_err(|error| Error::File(name, error))
}

pub(crate) fn remove(home: &Path, name: &'static str) -> Result<()> {
    unless_missing(name, fs::remove_file(home.join(name))).map(drop)
}

/// Has the disk hold what was written to it.
pub(crate) fn sync(home: &Path, name: &'static str) -> Result<()> {
    unless_missing(name, File::options().write(true).open(home.join(name)).and_then(|file| file.sync_all())).map(drop)
}

/// Waits for a lock, which is held until the file is dropped.
pub(crate) fn lock(home: &Path, name: &'static str) -> Result<File> {
    let file = barbless_channel::os::private_file().write(true).create(true).truncate(false).open(home.join(name));
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::File(name, error))
}
