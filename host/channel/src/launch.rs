//! Starting a daemon, knowing whether one runs, and remembering that the owner turned it off.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::signing::digest;
use crate::{Code, Connection, Endpoint, Failure, Home, os, write_private};

/// How the line begins that a daemon prints once it serves.
pub const READY: &str = "barbless is listening on";

/// Held by the daemon for as long as it runs. It holds the daemon's process id.
const DAEMON_LOCK: &str = "gateway.lock";
/// Held by whoever is starting a daemon.
pub(crate) const START_LOCK: &str = "start.lock";
/// There while the owner wants barbless off: a file that names the login, and one for each session that was told.
const OFF: &str = "off";
/// What the latest daemon wrote to standard error.
const LOG: &str = "daemon.log";

/// How a daemon is to be started.
#[derive(Clone, Copy, Debug)]
pub enum Launch {
    /// By the owner: in the caller's environment, on this port if one is named.
    Fresh(Option<u16>),
    /// On an agent's behalf: as the owner last started it, with nothing of the caller's environment.
    Revive,
}

impl Home {
    /// Connects to the daemon, first starting it with `program` if none runs. A burst of callers starts one.
    pub fn connect_or_start(&self, program: &Path, launch: Launch) -> Result<Connection, Failure> {
        let failed = |error| Code::GatewayNotRunning.because(format_args!("the daemon did not start ({error})"));
        self.create().map_err(failed)?;
        let lock = self.lock_file(START_LOCK).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if let Some(connection) = Connection::to(self)? {
            return Ok(connection);
        }
        let started = self.spawn_daemon(program, launch);
        drop(lock);
        // One that was started by hand or at login may have won the race, which serves as well.
        Connection::to(self)?
            .ok_or_else(|| failed(started.err().unwrap_or_else(|| io::Error::other("it stopped at once"))))
    }

    pub(crate) fn spawn_daemon(&self, program: &Path, launch: Launch) -> io::Result<()> {
        let log = os::private_file().write(true).create(true).truncate(true).open(self.join(LOG))?;
        let mut command = Command::new(program);
        command.args(["daemon", "run", "--home"]).arg(self.path()).current_dir(self.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        match launch {
            Launch::Fresh(port) => command.args(port.map(|port| format!("--port={port}"))),
            Launch::Revive => command.arg("--revive").env_clear().envs(os::base_environment()),
        };
        os::detach(&mut command);
        let cannot_run = |error: io::Error| io::Error::other(format!("cannot run {}: {error}", program.display()));
        let mut child = command.spawn().map_err(cannot_run)?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().expect("stdout is piped")).read_line(&mut line)?;
        if line.starts_with(READY) {
            return Ok(());
        }
        let status = child.wait()?;
        let log = fs::read_to_string(self.join(LOG)).unwrap_or_default();
        let cause = log.lines().next().map(|line| line.trim_start_matches("barbless: ").to_owned());
        Err(io::Error::other(cause.unwrap_or_else(|| status.to_string())))
    }

    /// Makes this process the home's one daemon for as long as the file is kept. None if another is.
    pub fn claim(&self) -> io::Result<Option<File>> {
        let mut lock = self.lock_file(DAEMON_LOCK)?;
        // A daemon that is on its way out has removed its endpoint, but holds the lock a moment longer.
        let deadline = Instant::now() + Duration::from_secs(3);
        while !try_lock(&lock)? {
            if matches!(Endpoint::read(self), Ok(Some(_))) || Instant::now() > deadline {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        lock.set_len(0)?;
        lock.rewind()?;
        write!(lock, "{}", std::process::id())?;
        Ok(Some(lock))
    }

    /// The process that is the home's daemon, whether or not it answers.
    pub fn daemon_pid(&self) -> Option<u32> {
        self.holder_of(File::open(self.join(DAEMON_LOCK)).ok()?)
    }

    /// Whether this process is for certain no longer the home's daemon, as the home was deleted or replaced.
    pub fn has_lost_claim(&self) -> bool {
        match File::open(self.join(DAEMON_LOCK)) {
            Ok(lock) => self.holder_of(lock) != Some(std::process::id()),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    fn holder_of(&self, mut lock: File) -> Option<u32> {
        // Shared, so that two who look at once do not take each other for the daemon.
        if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        let mut text = String::new();
        let written = lock.read_to_string(&mut text).ok().and_then(|_| text.parse().ok());
        written.or_else(|| Some(Endpoint::read(self).ok()??.pid))
    }

    /// Whether the owner stopped the daemon during this login.
    pub fn is_off(&self) -> bool {
        fs::read(self.join(OFF).join("login")).is_ok_and(|login| login == os::login_id())
    }

    /// Keeps clients from starting a daemon, until [`Self::turn_on`] or the next login.
    pub fn turn_off(&self) -> io::Result<()> {
        fs::create_dir_all(self.join(OFF))?;
        write_private(&self.join(OFF).join("login"), &os::login_id())
    }

    /// Lets clients start a daemon again.
    pub fn turn_on(&self) -> io::Result<()> {
        match fs::remove_dir_all(self.join(OFF)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether `session` has yet to hear that barbless is off. True once.
    pub fn should_say_off(&self, session: &str) -> bool {
        let told = File::create_new(self.join(OFF).join(hex::encode(digest(session.as_bytes()))));
        !told.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
