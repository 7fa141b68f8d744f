//! The token, and everything that is computed from it. Each end calls the same function for each signature.

use std::net::SocketAddr;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io};

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{Code, Failure, Home, write_private};

/// The names of the channel's HTTP headers. All values but the time and the version are 32 bytes in hex.
pub mod header {
    /// The client's fresh nonce.
    pub const NONCE: &str = "barbless-nonce";
    /// The daemon's nonce for this connection.
    pub const CHALLENGE: &str = "barbless-challenge";
    /// The daemon's version, in the reply to a hello.
    pub const VERSION: &str = "barbless-version";
    /// Seconds since the Unix epoch.
    pub const TIME: &str = "barbless-time";
    /// The SHA-256 of the request's body.
    pub const DIGEST: &str = "barbless-digest";
    /// The HMAC of a hello's reply, a request or a reply.
    pub const SIGNATURE: &str = "barbless-signature";
}

pub(crate) type Bytes32 = [u8; 32];

const FILE: &str = "gateway.token";

/// 32 bytes from the operating system's generator.
pub fn random() -> Bytes32 {
    let mut bytes = [0; 32];
    crate::os::fill_random(&mut bytes).expect("the operating system has a random generator");
    bytes
}

pub(crate) fn digest(bytes: &[u8]) -> Bytes32 {
    Sha256::digest(bytes).into()
}

pub(crate) fn decode(value: Option<&[u8]>) -> Option<Bytes32> {
    let mut bytes = [0; 32];
    hex::decode_to_slice(value?, &mut bytes).ok().map(|()| bytes)
}

pub(crate) fn same(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

/// The secret that the owner's programs share.
pub struct Token(String);

impl Token {
    /// The home's token.
    pub fn read(home: &Home) -> Result<Self, Failure> {
        match fs::read_to_string(home.join(FILE)) {
            Ok(text) if text.trim().len() >= 32 => Ok(Self(text.trim().to_owned())),
            Ok(_) => Err(Code::TokenUnreadable.because(format_args!("{FILE} holds no token"))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Code::TokenMissing.because(format_args!("the home has no {FILE}")))
            }
            Err(error) => Err(Code::TokenUnreadable.because(format_args!("{FILE}: {error}"))),
        }
    }

    /// The home's token, or a new one in place of one that is missing or damaged. For the daemon, under its lock.
    pub fn read_or_create(home: &Home) -> io::Result<Self> {
        Self::read(home).or_else(|_| {
            let token = hex::encode(random());
            write_private(&home.join(FILE), token.as_bytes()).map(|()| Self(token))
        })
    }

    /// Whether `text` is the token, compared in constant time.
    pub fn is(&self, text: &[u8]) -> bool {
        same(self.0.as_bytes(), text)
    }

    /// A key for one purpose.
    pub fn derive(&self, purpose: &str) -> Bytes32 {
        let mut key = [0; 32];
        Hkdf::<Sha256>::new(None, self.0.as_bytes()).expand(purpose.as_bytes(), &mut key).expect("one block fits");
        key
    }
}

/// What a request's signature covers, beside the address.
pub(crate) struct RequestFacts<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub digest: Bytes32,
    pub time: u64,
    pub nonce: Bytes32,
    pub challenge: Bytes32,
}

impl RequestFacts<'_> {
    pub(crate) fn headers(&self, signature: &Bytes32) -> [(&'static str, String); 5] {
        [
            (header::TIME, self.time.to_string()),
            (header::NONCE, hex::encode(self.nonce)),
            (header::CHALLENGE, hex::encode(self.challenge)),
            (header::DIGEST, hex::encode(self.digest)),
            (header::SIGNATURE, hex::encode(signature)),
        ]
    }
}

/// Signs for one address: the one that the daemon bound, or the one that the client dialled. A relay makes them differ.
#[derive(Clone)]
pub(crate) struct Signer {
    mac: Hmac<Sha256>,
    address: String,
}

impl Signer {
    pub(crate) fn new(token: &Token, address: SocketAddr) -> Self {
        let mac = Hmac::new_from_slice(&token.derive("barbless channel v1")).expect("HMAC takes any key");
        Self { mac, address: address.to_string() }
    }

    fn sign(&self, label: &str, parts: &[&[u8]]) -> Bytes32 {
        let mut mac = self.mac.clone();
        for part in [label.as_bytes(), self.address.as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        mac.finalize().into_bytes().into()
    }

    pub(crate) fn proof(&self, nonce: &Bytes32, challenge: &Bytes32) -> Bytes32 {
        self.sign("proof", &[nonce, challenge])
    }

    pub(crate) fn request(&self, facts: &RequestFacts) -> Bytes32 {
        let RequestFacts { method, path, digest, time, nonce, challenge } = facts;
        self.sign("request", &[method.as_bytes(), path.as_bytes(), digest, &time.to_be_bytes(), nonce, challenge])
    }

    /// Covers the request's signature, and so everything that it covers.
    pub(crate) fn reply(&self, request: &Bytes32, status: u16, body: &[u8]) -> Bytes32 {
        self.sign("reply", &[request, &status.to_be_bytes(), &digest(body)])
    }

    /// `nonce` with its second half derived from its first. To anyone without the token it is as random as before;
    /// the daemon can tell it from a flood, and that is all it is good for.
    pub(crate) fn mark(&self, mut nonce: Bytes32) -> Bytes32 {
        let mark = self.sign("mark", &[&nonce[..16]]);
        nonce[16..].copy_from_slice(&mark[..16]);
        nonce
    }
}
