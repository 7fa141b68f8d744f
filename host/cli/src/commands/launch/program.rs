//! Runs the program as if nothing stood between it and its caller: the same terminal, signals and exit status.

pub(super) use os::{exit_as, failure, run};

#[cfg(unix)]
mod os {
    use std::io;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{self, Command, ExitStatus};
    use std::sync::atomic::{AtomicI32, Ordering};

    use libc::{SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH, c_int};

    const PASSED_ON: [c_int; 10] =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT];

    /// The program's process, until it has ended.
    static PROGRAM: AtomicI32 = AtomicI32::new(0);
    /// A signal that came while the program was being started.
    static EARLY: AtomicI32 = AtomicI32::new(0);

    extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: the kernel hands a valid `info` to a handler that was installed with SA_SIGINFO.
        let sender = unsafe { (*info).si_pid() };
        match PROGRAM.load(Ordering::SeqCst) {
            0 => EARLY.store(signal, Ordering::SeqCst),
            // The terminal signals the whole group, so the program has this already. A hang-up goes to the leader alone.
            _ if sender == 0 && signal != SIGHUP => {}
            // SAFETY: takes no pointers, and may be called from a handler.
            program if program > 0 && sender != program => drop(unsafe { libc::kill(program, signal) }),
            _ => {}
        }
    }

    /// Handles a signal, unless the caller had it ignored, which the program then inherits.
    fn handle(signal: c_int) {
        // SAFETY: all zeroes are a valid `sigaction`, both pointers are to locals, and the handler is safe to run at any time.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = pass_on as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }

    /// Has a signal do to this process what it does by default.
    fn suffer(signal: c_int) {
        // SAFETY: neither takes a pointer.
        unsafe {
            let before = libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
            libc::signal(signal, before);
        }
    }

    pub fn run(mut command: Command, started: impl FnOnce(u32)) -> io::Result<ExitStatus> {
        PASSED_ON.into_iter().for_each(handle);
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` may be called between fork and exec. It passes on the one signal that no handler can.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        let pid = command.spawn()?.id();
        PROGRAM.store(pid as i32, Ordering::SeqCst);
        // SAFETY: takes no pointers. Signal 0 does nothing.
        unsafe { libc::kill(pid as i32, EARLY.load(Ordering::SeqCst)) };
        started(pid);
        loop {
            let mut status = 0;
            // SAFETY: the pointer is to a local.
            if unsafe { libc::waitpid(pid as i32, &mut status, libc::WUNTRACED) } < 0 {
                match io::Error::last_os_error() {
                    error if error.kind() == io::ErrorKind::Interrupted => continue,
                    error => return Err(error),
                }
            }
            if !libc::WIFSTOPPED(status) {
                PROGRAM.store(-1, Ordering::SeqCst);
                return Ok(ExitStatus::from_raw(status));
            }
            // The shell sees only this process, so it has to stop too.
            suffer(libc::WSTOPSIG(status));
            PASSED_ON.into_iter().for_each(handle);
        }
    }

    /// How the program failed, if it did. Being told to end is no failure.
    pub fn failure(status: ExitStatus) -> Option<String> {
        let told = [SIGHUP, SIGINT, SIGTERM, libc::SIGPIPE];
        match (status.code(), status.signal()) {
            (Some(code), _) if code != 0 && !told.contains(&(code - 128)) => Some(format!("exited with status {code}")),
            (_, Some(signal)) if !told.contains(&signal) => Some(format!("was killed by signal {signal}")),
            _ => None,
        }
    }

    pub fn exit_as(status: ExitStatus) -> ! {
        if let Some(signal) = status.signal() {
            // SAFETY: the pointer is to a local. A core of this process would overwrite the program's.
            unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
            suffer(signal);
        }
        process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
    }
}

#[cfg(not(unix))]
mod os {
    use std::io;
    use std::process::{self, Command, ExitStatus};

    pub fn run(mut command: Command, started: impl FnOnce(u32)) -> io::Result<ExitStatus> {
        // The console sends Ctrl-C to both processes, and the program alone decides what it means.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _kept = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
        let mut child = command.spawn()?;
        started(child.id());
        child.wait()
    }

    pub fn failure(status: ExitStatus) -> Option<String> {
        status.code().filter(|code| *code != 0).map(|code| format!("exited with status {code}"))
    }

    pub fn exit_as(status: ExitStatus) -> ! {
        process::exit(status.code().unwrap_or(1))
    }
}
