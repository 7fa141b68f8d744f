//! Who may use the page.
//!
//! A one-use link becomes a cookie and a key, and a request needs both. Scripts cannot read the cookie, but browsers
//! send it to every port of this address. The key stays in the page's own storage, which no other port can read.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, header};
use barbless_channel::random;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

const LINK_LIFE: Duration = Duration::from_secs(5 * 60);
const VISIT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// How many links, and how many visits, are good at once. The oldest gives way.
const MOST: usize = 32;
const KEY_HEADER: &str = "barbless-page-key";

/// Secrets that lapse.
#[derive(Default)]
struct Passes(Mutex<VecDeque<(String, Instant)>>);

impl Passes {
    fn issue(&self, secret: String, life: Duration) {
        let mut passes = self.0.lock();
        if passes.len() == MOST {
            passes.pop_front();
        }
        passes.push_back((secret, Instant::now() + life));
    }

    /// Whether `given` is one of them. With `spend`, it is so no longer.
    fn accept(&self, given: &str, spend: bool) -> bool {
        let mut passes = self.0.lock();
        passes.retain(|(_, until)| *until > Instant::now());
        let found = passes.iter().position(|(secret, _)| secret.as_bytes().ct_eq(given.as_bytes()).into());
        found.is_some_and(|at| !spend || passes.remove(at).is_some())
    }
}

/// The page's links and visits. They end with the daemon.
pub(crate) struct Access {
    address: SocketAddr,
    links: Passes,
    visits: Passes,
    /// The projects in which the owner opened the page, the latest last.
    pub(super) folders: Mutex<Vec<PathBuf>>,
}

fn secret() -> String {
    hex::encode(random())
}

impl Access {
    pub(crate) fn new(address: SocketAddr) -> Self {
        Self { address, links: Passes::default(), visits: Passes::default(), folders: Mutex::default() }
    }

    /// A new link. Its code is in the fragment, so nothing that only fetches the link can spend it.
    pub(crate) fn link(&self, folder: PathBuf) -> String {
        let code = secret();
        self.links.issue(code.clone(), LINK_LIFE);
        let mut folders = self.folders.lock();
        folders.retain(|old| *old != folder);
        folders.push(folder);
        format!("http://{}/ui/#enter/{code}", self.address)
    }

    /// Spends a link's code, and gives the `Set-Cookie` header and the key.
    pub(super) fn enter(&self, code: &str) -> Option<(String, String)> {
        self.links.accept(code, true).then(|| {
            let (cookie, key) = (secret(), secret());
            self.visits.issue(format!("{cookie} {key}"), VISIT_LIFE);
            (format!("{}{cookie}; Path=/ui/api; HttpOnly; SameSite=Strict", self.cookie_prefix()), key)
        })
    }

    /// The port is in the name, so that the pages of two homes do not overwrite each other's cookie.
    fn cookie_prefix(&self) -> String {
        format!("barbless-{}=", self.address.port())
    }

    /// Whether a request has the cookie and the key of one visit. Another port can plant cookies, so each is tried.
    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(key) = headers.get(KEY_HEADER).and_then(|key| key.to_str().ok()) else { return false };
        let prefix = self.cookie_prefix();
        headers.get_all(header::COOKIE).iter().any(|line| {
            let line = String::from_utf8_lossy(line.as_bytes());
            let mut ours = line.split(';').filter_map(|cookie| cookie.trim().strip_prefix(&prefix));
            ours.any(|cookie| self.visits.accept(&format!("{cookie} {key}"), false))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_lapses_and_the_oldest_gives_way() {
        let passes = Passes::default();
        passes.issue("lapsed".into(), Duration::ZERO);
        assert!(!passes.accept("lapsed", false));
        (0..=MOST).for_each(|number| passes.issue(number.to_string(), VISIT_LIFE));
        assert!(!passes.accept("0", false) && passes.accept("1", true) && !passes.accept("1", true));
    }
}
