//! Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, OpenOptions, Permissions};
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// Whether a process with this id exists.
pub fn is_alive(id: u32) -> bool {
    pid(id).is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Asks a process to end, or with `force` ends it.
pub fn terminate(id: u32, force: bool) -> io::Result<()> {
    let pid = pid(id).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::kill_process(pid, if force { Signal::KILL } else { Signal::TERM })?)
}

/// Listens on `address`, which no other socket can then bind.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    // With the usual 128, a client behind a crowd would wait for its SYN to be sent again.
    // SAFETY: takes no pointers. On a socket that listens, it only sets the length of the queue.
    unsafe { libc::listen(listener.as_raw_fd(), 4096) };
    Ok(listener)
}

/// Waits without sleeping, for about as long as the daemon usually takes. Being woken would add a twentieth to a hook.
pub(crate) fn spin_until_readable(stream: &TcpStream) {
    let deadline = Instant::now() + Duration::from_millis(1);
    let mut socket = libc::pollfd { fd: stream.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live entry.
    while unsafe { libc::poll(&mut socket, 1, 0) } == 0 && Instant::now() < deadline {}
}

/// Options that create a file for its owner alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub(crate) fn make_atomic_private(options: &mut atomic_write_file::OpenOptions) {
    atomic_write_file::unix::OpenOptionsExt::preserve_mode(options, false).mode(0o600);
}

/// Closes a folder to other users.
pub fn make_folder_private(path: &Path) -> io::Result<()> {
    match fs::metadata(path)?.permissions().mode() & 0o077 {
        0 => Ok(()),
        _ => fs::set_permissions(path, Permissions::from_mode(0o700)),
    }
}

/// The environment of a daemon that its owner never started.
pub fn base_environment() -> Vec<(OsString, OsString)> {
    vec![("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into())]
}

/// Cuts a child loose from the caller's terminal and open files. An agent waits for its hook's pipes to close.
pub(crate) fn detach(command: &mut Command) {
    let in_child = || {
        rustix::process::setsid()?;
        for descriptor in 3..1024 {
            // SAFETY: sets a flag on a descriptor, or fails if there is none.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe system calls.
    unsafe { command.pre_exec(in_child) };
}

/// macOS does not tell who owns a TCP socket, so the daemon's proof stands alone.
#[cfg(not(target_os = "linux"))]
pub(crate) fn check_peer(_: &TcpStream, _: &crate::Endpoint) -> Result<(), crate::Failure> {
    Ok(())
}

/// The same for every login: here only the login service turns barbless on again.
#[cfg(not(target_os = "linux"))]
pub(crate) fn login_id() -> Vec<u8> {
    Vec::new()
}
