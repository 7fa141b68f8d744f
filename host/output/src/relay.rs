//! Runs a shell in the place of the agent's own, holds its output back for a filter, and ends as it ended.
//!
//! Something that turns out to be a server, or to wait for an answer, must still be heard. So the first few lines go
//! through nearly at once, and nothing is held for long once the command has gone quiet.

use std::io::{self, PipeReader, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::output::Held;
use crate::{Filter, Kept};

/// While a command has printed no more than this, it is held only for [`BRIEFLY`].
const FEW_BYTES: u64 = 1500;
const BRIEFLY: Duration = Duration::from_millis(500);
/// Later output is held until this long a silence, and never for longer than [`AT_MOST`].
const SILENCE: Duration = Duration::from_secs(5);
const AT_MOST: Duration = Duration::from_secs(60);

type Signals = SignalDelivery<UnixStream, SignalOnly>;

/// Runs `shell`, and gives the status to exit with. If a signal ended it, the same signal ends this process.
pub fn run(mut shell: impl FnMut() -> Command, kept: Kept, filter: Filter) -> io::Result<u8> {
    let Ok((mut child, pipe, signals)) = start(shell()) else {
        // The command must run all the same.
        return Err(shell().exec());
    };
    let status = match carry(&mut child, pipe, signals, Held::new(kept), filter) {
        Ok(status) => status,
        // Nobody reads any more. The pipe is closed, so the command learns that as it would have.
        Err(_) => child.wait()?,
    };
    if let Some(signal) = status.signal() {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(code(status) as u8)
}

fn code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

fn start(mut shell: Command) -> io::Result<(Child, PipeReader, Signals)> {
    let (wake, waker) = UnixStream::pair()?;
    let signals = Signals::with_pipe(wake, waker, SignalOnly, [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let (pipe, writer) = io::pipe()?;
    Ok((shell.stdout(writer.try_clone()?).stderr(writer).spawn()?, pipe, signals))
}

fn carry(
    child: &mut Child,
    mut pipe: PipeReader,
    mut signals: Signals,
    mut held: Held,
    filter: Filter,
) -> io::Result<ExitStatus> {
    let (mut out, mut buffer) = (io::stdout().lock(), vec![0; 64 << 10]);
    let (mut first, mut last, mut open) = (Instant::now(), Instant::now(), true);
    loop {
        if let Some(status) = child.try_wait()? {
            // Only what is there now: something that the command left running may never close the pipe.
            let mut rest = Vec::new();
            (&pipe).take(rustix::io::ioctl_fionread(&pipe)?).read_to_end(&mut rest)?;
            held.add(&rest, &mut out)?;
            held.release(&mut out, Some(code(status)), filter)?;
            return Ok(status);
        }
        let due = match held.sizes() {
            (0, _) => None,
            (_, ..=FEW_BYTES) => Some(first + BRIEFLY),
            _ => Some((last + SILENCE).min(first + AT_MOST)),
        };
        let left = due.map(|due| due.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            held.release(&mut out, None, filter)?;
            continue;
        }
        let mut ready = [PollFd::new(signals.get_read(), PollFlags::IN), PollFd::new(&pipe, PollFlags::IN)];
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        match poll(&mut ready[..1 + usize::from(open)], timeout.as_ref()) {
            Err(rustix::io::Errno::INTR) => continue,
            polled => polled?,
        };
        let [signalled, readable] = ready.map(|ready| !ready.revents().is_empty());
        if readable {
            let length = pipe.read(&mut buffer)?;
            (open, last) = (length > 0, Instant::now());
            if held.sizes().0 == 0 {
                first = last;
            }
            held.add(&buffer[..length], &mut out)?;
        }
        // An interrupt goes to the whole process group, so the command has had it already.
        for signal in signalled.then(|| signals.pending()).into_iter().flatten() {
            if let (SIGHUP | SIGTERM, Some(signal)) = (signal, Signal::from_named_raw(signal)) {
                kill_process(Pid::from_child(child), signal)?;
            }
        }
    }
}
