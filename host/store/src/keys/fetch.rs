//! Asks the key store on a thread of its own, so that nobody waits for it longer than they choose to.

use std::collections::BTreeMap;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use zeroize::Zeroizing;

use super::{Refusal, os};

/// After this long, a request that has no answer yet is not waited for any more, and another is made.
const ABANDON_AFTER: Duration = Duration::from_secs(600);

/// A key as it is stored: in hexadecimal, since some key stores hold only text.
pub(super) type KeyText = Zeroizing<Vec<u8>>;

/// This process's dealings with the key store about one key.
struct Asking {
    first: Instant,
    next: Instant,
    answer: Option<Result<KeyText, Refusal>>,
}

static ASKING: Mutex<BTreeMap<String, Asking>> = Mutex::new(BTreeMap::new());
static ANSWERED: Condvar = Condvar::new();
static PATIENCE: OnceLock<Duration> = OnceLock::new();

/// Sets how long this process waits for the key store, once and in all. Without this it is ten seconds.
pub fn set_key_patience(patience: Duration) {
    let _ = PATIENCE.set(patience);
}

/// The key called `name`. Once had it is remembered; a refusal is asked about again in the background.
pub(super) fn key(name: &str) -> Result<KeyText, Refusal> {
    let (mut all, now) = (ASKING.lock(), Instant::now());
    let asking = all.entry(name.to_owned()).or_insert(Asking { first: now, next: now, answer: None });
    if !matches!(asking.answer, Some(Ok(_))) && now >= asking.next {
        asking.next = now + ABANDON_AFTER;
        let name = name.to_owned();
        std::thread::spawn(move || {
            let answer = os::get(&name).map(Zeroizing::new);
            if let Some(asking) = ASKING.lock().get_mut(&name).filter(|asking| !matches!(asking.answer, Some(Ok(_)))) {
                (asking.answer, asking.next) = (Some(answer), Instant::now() + os::RETRY_AFTER);
            }
            ANSWERED.notify_all();
        });
    }
    let deadline = asking.first + *PATIENCE.get().unwrap_or(&Duration::from_secs(10));
    ANSWERED.wait_while_until(&mut all, |all| all[name].answer.is_none(), deadline);
    all[name].answer.clone().unwrap_or_else(|| Err(Refusal::slow()))
}

/// Puts a key into the key store, and succeeds only if it could be read back within `limit`.
pub(super) fn deposit(name: &str, key: &KeyText, limit: Duration) -> Result<(), Refusal> {
    let (own_name, own_key) = (name.to_owned(), key.clone());
    within(limit, move || {
        os::set(&own_name, &own_key)?;
        if Zeroizing::new(os::get(&own_name)?) == own_key { Ok(()) } else { Err(Refusal::missing()) }
    })?;
    let now = Instant::now();
    ASKING.lock().insert(name.to_owned(), Asking { first: now, next: now, answer: Some(Ok(key.clone())) });
    Ok(())
}

pub(super) fn within(
    limit: Duration,
    job: impl FnOnce() -> Result<(), Refusal> + Send + 'static,
) -> Result<(), Refusal> {
    let (done, result) = mpsc::channel();
    std::thread::spawn(move || done.send(job()));
    result.recv_timeout(limit).unwrap_or_else(|_| Err(Refusal::slow()))
}
