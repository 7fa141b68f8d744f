//! The folder that holds one user's hooks, keys and store.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Code, Failure, os};

/// A barbless home. It need not exist yet.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home at `given`, or else the default one.
    pub fn locate(given: Option<PathBuf>) -> Result<Self, Failure> {
        let path = given.or_else(|| Some(std::env::home_dir()?.join(".barbless")));
        let path = path.ok_or_else(|| Code::HomeUnresolved.because("this user has no home folder; pass --home"))?;
        std::path::absolute(path).map(Self).map_err(|error| Code::HomeUnresolved.because(error))
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A file or folder in it.
    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Creates it if need be, and closes it to other users.
    pub fn create(&self) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        os::make_folder_private(&self.0)
    }

    /// Opens one of its lock files, not yet locked.
    pub fn lock_file(&self, name: &str) -> io::Result<File> {
        os::private_file().read(true).write(true).create(true).truncate(false).open(self.join(name))
    }
}

/// Replaces a file all at once, with one that only its owner can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = AtomicWriteFile::options();
    os::make_atomic_private(&mut options);
    let mut file = options.open(path)?;
    file.write_all(bytes)?;
    file.commit()
}
