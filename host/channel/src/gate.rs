//! The daemon's end: answers hellos, admits signed requests, and signs replies. It knows no HTTP library.

use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::signing::{Bytes32, RequestFacts, Signer, decode, digest, now, same};
use crate::{Token, header, random};

/// How far a request's time may be from the daemon's, in seconds.
const MAX_SKEW: u64 = 60;
/// Requests on one connection; enough to keep waiting for the slowest hook.
const MAX_REQUESTS: usize = 1024;
/// Hellos that may go unauthenticated before more are shed, and how many are forgiven each second.
const HELLO_BURST: f64 = 128.0;
const HELLOS_PER_SECOND: f64 = 16.0;

/// Why a hello or a request was turned away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// A hello without a nonce.
    #[error("the hello has no nonce")]
    Malformed,
    /// Too many hellos went unauthenticated.
    #[error("too many hellos")]
    Shed,
    /// The signature is missing or wrong, or the body is not the one that was signed.
    #[error("bad signature")]
    Signature,
    /// The server nonce is not the one that this connection was given.
    #[error("unknown server nonce")]
    UnknownChallenge,
    /// The request's time is too far from the daemon's.
    #[error("stale time")]
    Stale,
    /// The request's nonce was seen before.
    #[error("replayed request")]
    Replayed,
}

impl Rejection {
    /// The HTTP status to answer with.
    pub fn status(self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::Shed => 429,
            _ => 401,
        }
    }
}

/// The nonces of one connection. They end with it, so a request is worth nothing on any other.
#[derive(Default)]
pub struct Handshake {
    challenge: Option<Bytes32>,
    seen: Vec<Bytes32>,
}

/// A request whose headers were signed by a holder of the token.
pub struct Admitted {
    digest: Bytes32,
    signature: Bytes32,
}

impl Admitted {
    /// Checks that `body` is the one that was signed.
    pub fn check_body(&self, body: &[u8]) -> Result<(), Rejection> {
        same(&digest(body), &self.digest).then_some(()).ok_or(Rejection::Signature)
    }
}

/// The daemon's end of every connection.
pub struct Gate {
    signer: Signer,
    /// The hellos that no signed request has followed, and when they were last counted.
    unanswered: Mutex<(f64, Instant)>,
}

impl Gate {
    /// The gate of a daemon that bound `address`.
    pub fn new(token: &Token, address: SocketAddr) -> Self {
        Self { signer: Signer::new(token, address), unanswered: Mutex::new((0.0, Instant::now())) }
    }

    /// Answers a hello with the headers of the proof.
    pub fn hello(
        &self,
        handshake: &mut Handshake,
        nonce: Option<&[u8]>,
    ) -> Result<[(&'static str, String); 3], Rejection> {
        let nonce = decode(nonce).ok_or(Rejection::Malformed)?;
        if !self.count_unanswered(1.0) && !same(&self.signer.mark(nonce), &nonce) {
            return Err(Rejection::Shed);
        }
        let challenge = random();
        *handshake = Handshake { challenge: Some(challenge), seen: Vec::new() };
        let proof = self.signer.proof(&nonce, &challenge);
        Ok([
            (header::CHALLENGE, hex::encode(challenge)),
            (header::SIGNATURE, hex::encode(proof)),
            (header::VERSION, crate::VERSION.into()),
        ])
    }

    /// Admits a request by its headers, so that no stranger's body is ever read.
    pub fn admit<'a>(
        &self,
        handshake: &mut Handshake,
        method: &str,
        path: &str,
        header: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<Admitted, Rejection> {
        let bytes = |name| decode(header(name)).ok_or(Rejection::Signature);
        let time = header(header::TIME).and_then(|time| str::from_utf8(time).ok()?.parse().ok());
        let facts = RequestFacts {
            method,
            path,
            digest: bytes(header::DIGEST)?,
            time: time.ok_or(Rejection::Signature)?,
            nonce: bytes(header::NONCE)?,
            challenge: bytes(header::CHALLENGE)?,
        };
        let signature = bytes(header::SIGNATURE)?;
        if !same(&self.signer.request(&facts), &signature) {
            return Err(Rejection::Signature);
        }
        if handshake.challenge != Some(facts.challenge) || handshake.seen.len() == MAX_REQUESTS {
            return Err(Rejection::UnknownChallenge);
        }
        if now().abs_diff(facts.time) > MAX_SKEW {
            return Err(Rejection::Stale);
        }
        if handshake.seen.contains(&facts.nonce) {
            return Err(Rejection::Replayed);
        }
        if handshake.seen.is_empty() {
            self.count_unanswered(-1.0);
        }
        handshake.seen.push(facts.nonce);
        Ok(Admitted { digest: facts.digest, signature })
    }

    /// The value of the signature header for the reply to `request`.
    pub fn sign_reply(&self, request: &Admitted, status: u16, body: &[u8]) -> String {
        hex::encode(self.signer.reply(&request.signature, status, body))
    }

    /// Changes the count, unless that would take it past the burst.
    fn count_unanswered(&self, change: f64) -> bool {
        let mut state = self.unanswered.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let count = (state.0 - now.duration_since(state.1).as_secs_f64() * HELLOS_PER_SECOND).max(0.0);
        let fits = count + change <= HELLO_BURST;
        *state = (if fits { count + change } else { count }, now);
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Home;

    fn greeted() -> (Gate, Handshake) {
        let folder = tempfile::tempdir().unwrap();
        let token = Token::read_or_create(&Home::locate(Some(folder.path().into())).unwrap()).unwrap();
        let (gate, mut handshake) = (Gate::new(&token, "127.0.0.1:4000".parse().unwrap()), Handshake::default());
        gate.hello(&mut handshake, Some(hex::encode(random()).as_bytes())).unwrap();
        (gate, handshake)
    }

    fn facts(handshake: &Handshake) -> RequestFacts<'static> {
        let challenge = handshake.challenge.unwrap();
        RequestFacts { method: "POST", path: "/a", digest: digest(b"body"), time: now(), nonce: random(), challenge }
    }

    fn send(gate: &Gate, to: &mut Handshake, sent: &RequestFacts, signed: &RequestFacts) -> Result<(), Rejection> {
        let headers = sent.headers(&gate.signer.request(signed));
        let find = |name: &str| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_bytes());
        gate.admit(to, sent.method, sent.path, find)?.check_body(b"body")
    }

    #[test]
    fn a_request_counts_once_and_only_on_its_connection() {
        let (gate, mut handshake) = greeted();
        let request = facts(&handshake);
        assert_eq!(send(&gate, &mut handshake, &request, &request), Ok(()));
        assert_eq!(send(&gate, &mut handshake, &request, &request), Err(Rejection::Replayed));
        assert_eq!(send(&gate, &mut Handshake::default(), &request, &request), Err(Rejection::UnknownChallenge));
    }

    #[test]
    fn a_stale_or_future_time_is_refused() {
        let (gate, mut handshake) = greeted();
        for time in [now() - 600, now() + 600] {
            let request = RequestFacts { time, ..facts(&handshake) };
            assert_eq!(send(&gate, &mut handshake, &request, &request), Err(Rejection::Stale));
        }
    }

    #[test]
    fn every_part_of_a_request_is_signed() {
        let (gate, mut handshake) = greeted();
        let signed = facts(&handshake);
        for sent in [
            RequestFacts { method: "PUT", ..signed },
            RequestFacts { path: "/b", ..signed },
            RequestFacts { digest: random(), ..signed },
            RequestFacts { time: signed.time + 1, ..signed },
            RequestFacts { nonce: random(), ..signed },
            RequestFacts { challenge: random(), ..signed },
        ] {
            assert_eq!(send(&gate, &mut handshake, &sent, &signed), Err(Rejection::Signature));
        }
        let other_body = RequestFacts { digest: digest(b"other"), ..signed };
        assert_eq!(send(&gate, &mut handshake, &other_body, &other_body), Err(Rejection::Signature));
    }

    #[test]
    fn the_nonces_of_a_connection_are_bounded() {
        let (gate, mut handshake) = greeted();
        let admitted = (0..MAX_REQUESTS + 5).filter(|_| {
            let request = facts(&handshake);
            send(&gate, &mut handshake, &request, &request).is_ok()
        });
        assert_eq!(admitted.count(), MAX_REQUESTS);
    }

    #[test]
    fn a_flood_is_shed_but_a_marked_hello_is_not() {
        let (gate, mut handshake) = greeted();
        let mut hello = |nonce: Bytes32| gate.hello(&mut handshake, Some(hex::encode(nonce).as_bytes())).err();
        assert!((0..10_000).any(|_| hello(random()) == Some(Rejection::Shed)));
        assert!((0..1000).all(|_| hello(gate.signer.mark(random())).is_none()));
    }
}
