//! What is derived from the custody key: it encrypts what the home keeps, keys the references that stand for
//! identifiers, and signs.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use ed25519_compact::{KeyPair, Seed, Signature, x25519};
use hkdf::Hkdf;
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::{Error, Result};

const NONCE_BYTES: usize = 24;
const INBOX: &[u8] = b"inbox";

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    bytes
}

fn derive(key: &[u8], purpose: &str) -> Zeroizing<[u8; 32]> {
    let mut derived = Zeroizing::new([0; 32]);
    Hkdf::<Sha256>::new(None, key).expand(purpose.as_bytes(), &mut *derived).expect("one block fits");
    derived
}

fn cipher(key: &[u8]) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&*derive(key, "barbless seal v1")).into())
}

fn seal(cipher: &XChaCha20Poly1305, purpose: &[u8], plain: &[u8]) -> Vec<u8> {
    let nonce = random::<NONCE_BYTES>();
    let sealed = cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: purpose }).expect("it fits in memory");
    [&nonce[..], &sealed].concat()
}

fn unseal(cipher: &XChaCha20Poly1305, purpose: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
    cipher.decrypt(nonce.into(), Payload { msg, aad: purpose }).ok()
}

/// The keys that are derived from the custody key.
#[derive(Clone)]
pub struct Custody {
    cipher: XChaCha20Poly1305,
    references: Hmac<Sha256>,
    signing: KeyPair,
    inbox: x25519::SecretKey,
}

impl Custody {
    /// A key of the caller's own, for what must open before the store does.
    pub fn from_key(key: &[u8]) -> Self {
        Self {
            cipher: cipher(key),
            references: Hmac::new_from_slice(&*derive(key, "barbless reference v1")).expect("HMAC takes any key"),
            signing: KeyPair::from_seed(Seed::new(*derive(key, "barbless signing v1"))),
            inbox: x25519::SecretKey::new(*derive(key, "barbless inbox v1")),
        }
    }

    /// Stands for `parts` without telling them, the same way each time.
    pub fn reference(&self, parts: &[&str]) -> [u8; 16] {
        let mut mac = self.references.clone();
        for part in parts {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part.as_bytes());
        }
        *mac.finalize().into_bytes().first_chunk().expect("a digest is longer")
    }

    /// Stands for an agent's session.
    pub fn session(&self, agent: &str, id: &str) -> [u8; 16] {
        self.reference(&["session", agent, id])
    }

    /// Encrypts `plain`, so that it opens only for the same `purpose`.
    pub fn seal(&self, purpose: &[u8], plain: &[u8]) -> Vec<u8> {
        seal(&self.cipher, purpose, plain)
    }

    /// Decrypts what [`Self::seal`] gave.
    pub fn unseal(&self, purpose: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        unseal(&self.cipher, purpose, sealed)
            .ok_or_else(|| Error::Custody("does not open it: it was changed, or is from another home".into()))
    }

    pub(crate) fn seal_json(&self, purpose: &[u8], value: &impl Serialize) -> Vec<u8> {
        self.seal(purpose, &Zeroizing::new(serde_json::to_vec(value).expect("it is JSON")))
    }

    pub(crate) fn unseal_json<T: serde::de::DeserializeOwned>(&self, purpose: &[u8], sealed: &[u8]) -> Result<T> {
        serde_json::from_slice(&Zeroizing::new(self.unseal(purpose, sealed)?))
            .map_err(|_| Error::Invalid("a record is from a newer barbless".into()))
    }

    pub(crate) fn sign(&self, message: &str) -> [u8; 64] {
        *self.signing.sk.sign(message, None)
    }

    pub(crate) fn signing_key(&self) -> [u8; 32] {
        *self.signing.pk
    }

    pub(crate) fn public(&self) -> Public {
        Public { signing: self.signing_key(), inbox: *self.inbox.recover_public_key().expect("it is derived") }
    }

    /// Decrypts what [`Public::seal`] gave.
    pub(crate) fn open_letter(&self, letter: &[u8]) -> Option<Vec<u8>> {
        let (sender, sealed) = letter.split_first_chunk()?;
        let shared = x25519::PublicKey::new(*sender).dh(&self.inbox).ok()?;
        unseal(&cipher(&[&shared[..], sender].concat()), INBOX, sealed)
    }
}

/// What can be known of a custody key without having it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Public {
    #[serde(with = "hex")]
    pub signing: [u8; 32],
    #[serde(with = "hex")]
    inbox: [u8; 32],
}

impl Public {
    /// Encrypts `plain` so that only the custody key opens it, under a key that is used once.
    pub(crate) fn seal(&self, plain: &[u8]) -> Result<Vec<u8>> {
        let once = x25519::SecretKey::new(random());
        let sender = once.recover_public_key().expect("it is random");
        let shared = x25519::PublicKey::new(self.inbox).dh(&once);
        let shared = shared.map_err(|_| Error::Custody("has a damaged public half".into()))?;
        Ok([&sender[..], &seal(&cipher(&[&shared[..], &sender[..]].concat()), INBOX, plain)].concat())
    }
}

/// Whether `signature` is that of `key` on `message`.
pub(crate) fn is_signed(key: &[u8; 32], message: &str, signature: &[u8]) -> bool {
    let key = ed25519_compact::PublicKey::new(*key);
    Signature::from_slice(signature).and_then(|signature| key.verify(message, &signature)).is_ok()
}
