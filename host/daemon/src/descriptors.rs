//! The daemon's file descriptors, of which connections may take half.

const MAX_CONNECTIONS: usize = 4096;

/// How many connections may be open at once.
pub(crate) fn connection_limit() -> usize {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return (limit as usize / 2).clamp(1, MAX_CONNECTIONS);
    }
    MAX_CONNECTIONS
}

/// Whether a few files can be opened. If not, a guard's hook file or its branch would read as missing.
pub(crate) fn are_spare() -> bool {
    #[cfg(unix)]
    return [(); 3].map(|()| rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 0)).iter().all(Result::is_ok);
    #[cfg(not(unix))]
    true
}
