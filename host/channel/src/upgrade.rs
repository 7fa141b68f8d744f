//! Ending a daemon, and replacing one that an upgrade has left behind.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use crate::launch::START_LOCK;
use crate::{Connection, Endpoint, Failure, Home, Launch, endpoint, os, write_private};

/// Names the daemon that the latest replacement started. If that is old too, so is the program, and another is no use.
const REPLACEMENT: &str = "replacement";
/// Longer than a daemon waits for its requests and hooks when it stops.
const STOP_LIMIT: Duration = Duration::from_secs(6);

/// Waits at most for `limit` until something holds, and says whether it does.
pub fn wait_until(limit: Duration, holds: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Whether version `theirs` comes before ours.
pub(crate) fn is_older(theirs: &[u8]) -> bool {
    fn numbers(version: &[u8]) -> impl Iterator<Item = Option<u32>> {
        version.split(|byte| b".-+".contains(byte)).take(3).map(|part| str::from_utf8(part).ok()?.parse().ok())
    }
    numbers(theirs).lt(numbers(crate::VERSION.as_bytes()))
}

impl Home {
    /// Ends the daemon, even one that hangs, and says whether one ran.
    pub fn stop_daemon(&self) -> io::Result<bool> {
        let Some(pid) = self.daemon_pid() else { return Ok(false) };
        let ends = |force| (os::terminate(pid, force), wait_until(STOP_LIMIT, || self.daemon_pid() != Some(pid)));
        if let (_, false) = ends(false)
            && let (signalled, false) = ends(true)
        {
            signalled?;
            return Err(io::Error::other(format!("process {pid} does not stop")));
        }
        Ok(true)
    }

    /// Whether `program` was installed after the daemon started, as when one build of a version replaces another.
    pub fn daemon_predates(&self, program: &Path) -> bool {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let times = modified(&self.join(endpoint::FILE)).zip(modified(program));
        times.is_some_and(|(started, installed)| started < installed && installed <= SystemTime::now())
    }

    /// Connects to a daemon of `program`, first ending one that is older. A burst of callers replaces it once.
    pub fn connect_to_current(&self, program: &Path, launch: Launch) -> Result<Connection, Failure> {
        // Without the lock, the start below reports why.
        let lock = self.lock_file(START_LOCK).and_then(|lock| lock.lock().map(|()| lock));
        let mark = || format!("{} {:?}", crate::VERSION, self.daemon_pid()).into_bytes();
        let Some(connection) = Connection::to(self)? else {
            drop(lock);
            return self.connect_or_start(program, launch);
        };
        let tried = || fs::read(self.join(REPLACEMENT)).is_ok_and(|written| written == mark());
        if !(connection.is_outdated() && !tried() || self.daemon_predates(program)) || !program.is_file() {
            return Ok(connection);
        }
        // It waits for its open connections before it ends.
        drop(connection);
        if self.stop_daemon().is_ok() && self.spawn_daemon(program, launch).is_ok() {
            let _ = write_private(&self.join(REPLACEMENT), &mark());
        }
        drop(lock);
        self.connect_or_start(program, launch)
    }

    /// Whether the daemon at `endpoint` has bowed out, rather than crashed: that leaves its endpoint behind.
    pub fn has_left(&self, endpoint: &Endpoint) -> bool {
        !self.join(endpoint::FILE).exists()
            || Endpoint::read(self).is_ok_and(|now| now.is_some_and(|now| now != *endpoint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_earlier_version_is_older() {
        assert!(is_older(b"0.0.99") && is_older(b""));
        assert!(!is_older(crate::VERSION.as_bytes()) && !is_older(b"999.0.0-rc.1"));
    }
}
