//! Ends the process with a prepared reply if it is stuck, wherever it is stuck.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use barbless_agents::Reply;

/// Each reply is leaked, so that one which is being printed is never freed.
static REPLY: AtomicPtr<Reply> = AtomicPtr::new(ptr::null_mut());

/// Prints `reply` and exits with its status after `limit`, in place of any earlier order.
pub(crate) fn arm(limit: Duration, reply: Reply) {
    let first = REPLY.swap(Box::into_raw(Box::new(reply)), Ordering::AcqRel).is_null();
    os::set_timer(limit, first);
}

fn reply() -> &'static Reply {
    // SAFETY: a timer is set only after a reply is stored, and no reply is ever freed.
    unsafe { &*REPLY.load(Ordering::Acquire) }
}

/// An alarm signal: a thread would cost a tenth of the whole process's time.
#[cfg(unix)]
mod os {
    use std::time::Duration;

    pub(super) fn set_timer(limit: Duration, first: bool) {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe {
            if first {
                libc::signal(libc::SIGALRM, ring as extern "C" fn(libc::c_int) as libc::sighandler_t);
            }
            libc::alarm(limit.as_secs() as libc::c_uint);
        }
    }

    extern "C" fn ring(_: libc::c_int) {
        let reply = super::reply();
        for (descriptor, text) in [(1, &reply.stdout), (2, &reply.stderr)] {
            // SAFETY: the text is as long as is said. Not blocking keeps a full pipe from holding this up too.
            unsafe {
                libc::fcntl(descriptor, libc::F_SETFL, libc::fcntl(descriptor, libc::F_GETFL) | libc::O_NONBLOCK);
                libc::write(descriptor, text.as_ptr().cast(), text.len());
            }
        }
        // SAFETY: ends the process, running nothing more.
        unsafe { libc::_exit(reply.exit.into()) }
    }
}

#[cfg(not(unix))]
mod os {
    use std::sync::Mutex;
    use std::time::{Duration, Instant};

    static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

    pub(super) fn set_timer(limit: Duration, first: bool) {
        *DEADLINE.lock().unwrap() = Some(Instant::now() + limit);
        if first {
            std::thread::spawn(|| {
                while DEADLINE.lock().unwrap().is_some_and(|deadline| Instant::now() < deadline) {
                    std::thread::sleep(Duration::from_millis(100));
                }
                let reply = super::reply();
                if !reply.stdout.is_empty() {
                    print!("{}", reply.stdout);
                }
                eprint!("{}", reply.stderr);
                std::process::exit(reply.exit.into());
            });
        }
    }
}
