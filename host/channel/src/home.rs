//! The folder that holds one user's hooks, keys and store; how it is found; and where it may lie.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Code, Failure, os};

const DEFAULT: &str = ".barbless";
/// From the user's home folder. No variable moves it, since a repository's settings can set those.
const POINTER: &str = ".config/barbless/home";

/// A barbless home. It need not exist yet.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The home at `given`; or else the one that the pointer file names; or else the default one.
    pub fn locate(given: Option<PathBuf>) -> Result<Self, Failure> {
        let path = given.map_or_else(Self::pointed_at, |given| Ok(Some(given)))?;
        let path = path.or_else(|| Some(std::env::home_dir()?.join(DEFAULT)));
        let path = path.ok_or_else(|| Code::HomeUnresolved.because("this user has no home folder"))?;
        let absolute = std::path::absolute(&path).map_err(|error| Code::HomeUnresolved.because(error))?;
        if !is_local(&path) || !is_local(&absolute) {
            return Err(Code::HomeNotLocal.because("the home is on a network or device path"));
        }
        Ok(Self(absolute))
    }

    /// The file in which `setup` notes the home.
    pub fn pointer_file() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(POINTER))
    }

    /// What the pointer file names, if there is one.
    pub fn pointed_at() -> Result<Option<PathBuf>, Failure> {
        let unresolved =
            |cause: &dyn std::fmt::Display| Code::HomeUnresolved.because(format_args!("~/{POINTER} {cause}"));
        let Some(file) = Self::pointer_file().filter(|file| file.exists()) else { return Ok(None) };
        let text = fs::read_to_string(file).map_err(|error| unresolved(&format_args!("cannot be read: {error}")))?;
        let path = PathBuf::from(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']));
        if path.is_absolute() || !is_local(&path) { Ok(Some(path)) } else { Err(unresolved(&"holds no absolute path")) }
    }

    /// Makes this the home that is found when none is named.
    pub fn write_pointer(&self) -> io::Result<()> {
        let file = Self::pointer_file().ok_or(io::ErrorKind::NotFound)?;
        file.parent().map(fs::create_dir_all).transpose()?;
        write_private(&file, &[self.0.as_os_str().as_encoded_bytes(), b"\n"].concat())
    }

    /// Whether `path` leads to this home. A network path is never opened to find out.
    pub fn is(&self, path: &Path) -> bool {
        self.0 == path || is_local(path) && resolved(&self.0) == resolved(path)
    }

    /// Whether it is the one that `setup` chose.
    pub fn is_chosen(&self) -> bool {
        Self::pointed_at().is_ok_and(|pointed| pointed.is_some_and(|pointed| self.is(&pointed)))
    }

    /// Whether it is `~/.barbless`, by name.
    pub fn is_default(&self) -> bool {
        // Not `home_dir`, which without the variable reads the user database.
        let user = std::env::var_os(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        user.is_some_and(|user| Path::new(&user).join(DEFAULT) == self.0)
    }

    /// Refuses a `BARBLESS_HOME` that names another home. A repository's settings can set it, so it is never followed.
    pub fn check_variable(&self) -> Result<(), Failure> {
        match std::env::var_os("BARBLESS_HOME").filter(|named| !named.is_empty()) {
            Some(named) if !self.is(named.as_ref()) => {
                Err(Code::HomeMismatch.because("BARBLESS_HOME names another home"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a home that a repository could have brought along: one in a git work tree, or under one of the
    /// `working` folders. The default home is the user's own, and costs no system call.
    pub fn check_place(&self, working: &[&Path]) -> Result<(), Failure> {
        if self.is_default() {
            return Ok(());
        }
        let real = resolved(&self.0);
        // A link in a project can be committed, wherever it leads, so the name counts too, unless it backs out again.
        let by_name = if self.0.iter().any(|part| part == "..") { &real } else { &self.0 };
        // From the user's own home folder, the home that they chose in `setup` is no stranger's.
        let chosen = |folder: &Path| {
            std::env::home_dir().is_some_and(|user| resolved(&user).starts_with(folder)) && self.is_chosen()
        };
        let holds = |folder: &&Path| {
            folder.is_absolute()
                && folder.parent().is_some()
                && (real.starts_with(folder) || by_name.starts_with(folder))
                && !chosen(folder)
        };
        let named = by_name.ancestors().skip(1).filter(|above| !real.starts_with(above));
        let cause = match () {
            () if real.ancestors().chain(named).any(|above| above.join(".git").exists()) => "in a git work tree",
            () if working.iter().any(holds) => "under the working folder",
            () => return Ok(()),
        };
        if std::env::home_dir().is_some_and(|user| self.is(&user.join(DEFAULT))) {
            return Ok(());
        }
        Err(Code::HomeInWorktree.because(format_args!("the home lies {cause}, where a project could write to it")))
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

/// By its name alone: on Windows, merely opening a network path sends that server the user's credentials.
fn is_local(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    let is_share = matches!(name, [b'/' | b'\\', b'/' | b'\\', ..] | [b'\\', b'?', b'?', b'\\', ..]);
    let is_url = name.windows(3).any(|window| window == b"://") && !path.is_absolute();
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    !(is_share || is_url || is_device)
}

/// `path` with the links and `..` resolved in as much of it as exists.
pub fn resolved(path: &Path) -> PathBuf {
    let within =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?).components().collect());
    // On Windows that gives a form of path that nothing else uses.
    path.ancestors().filter(|_| cfg!(unix)).find_map(within).unwrap_or_else(|| path.to_owned())
}
