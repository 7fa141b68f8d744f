//! Ends the process with a prepared reply if it is stuck, wherever it is stuck.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use barbless_agents::Reply;
use barbless_channel::{Code, Recorder};

/// What to print, and what records the timeout.
type Order = (Reply, Option<&'static Recorder>);

/// Each order is leaked, so that one which is being carried out is never freed.
static ORDER: AtomicPtr<Order> = AtomicPtr::new(ptr::null_mut());

/// Prints `reply`, records a timeout and exits with the reply's status after `limit`, in place of any earlier order.
pub(crate) fn arm(limit: Duration, reply: Reply, recorder: Option<&'static Recorder>) {
    let first = ORDER.swap(Box::into_raw(Box::new((reply, recorder))), Ordering::AcqRel).is_null();
    os::set_timer(limit, first);
}

fn order() -> &'static Order {
    // SAFETY: a timer is set only after an order is stored, and no order is ever freed.
    unsafe { &*ORDER.load(Ordering::Acquire) }
}

fn reply() -> &'static Reply {
    &order().0
}

fn record() {
    // With no record the user still hears of it.
    let _ = order().1.map(|recorder| recorder.record(Code::Timeout));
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
        // SAFETY: the handler only exits. A disk that hangs must not hold up the reply, so the alarm rings once more.
        unsafe {
            let mut alarm = std::mem::zeroed();
            libc::sigemptyset(&mut alarm);
            libc::sigaddset(&mut alarm, libc::SIGALRM);
            libc::signal(libc::SIGALRM, leave as extern "C" fn(libc::c_int) as libc::sighandler_t);
            libc::sigprocmask(libc::SIG_UNBLOCK, &alarm, std::ptr::null_mut());
            libc::alarm(1);
        }
        super::record();
        leave(0);
    }

    extern "C" fn leave(_: libc::c_int) {
        // SAFETY: ends the process, running nothing more.
        unsafe { libc::_exit(super::reply().exit.into()) }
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
                std::thread::spawn(super::record);
                std::thread::sleep(Duration::from_millis(200));
                std::process::exit(reply.exit.into());
            });
        }
    }
}
