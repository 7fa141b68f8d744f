//! The custody key: it encrypts what the home keeps, and keys the references that stand for identifiers.

use std::io::{self, Write};
use std::path::Path;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hkdf::Hkdf;
use hmac::{Hmac, Mac};
use rusqlite::{Connection, OptionalExtension};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::{Error, Result};

const FILE: &str = "custody.key";
const NONCE_BYTES: usize = 24;

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    bytes
}

/// The keys that are derived from the custody key.
pub struct Custody {
    cipher: XChaCha20Poly1305,
    references: Hmac<Sha256>,
}

impl Custody {
    /// A key of the caller's own, for what must open before the store does.
    pub fn from_key(key: &[u8]) -> Self {
        let derive = |purpose: &str| {
            let mut derived = Zeroizing::new([0; 32]);
            Hkdf::<Sha256>::new(None, key).expand(purpose.as_bytes(), &mut *derived).expect("one block fits");
            derived
        };
        Self {
            cipher: XChaCha20Poly1305::new((&*derive("barbless seal v1")).into()),
            references: Hmac::new_from_slice(&*derive("barbless reference v1")).expect("HMAC takes any key"),
        }
    }

    pub(crate) fn open(connection: &Connection, home: &Path) -> Result<Self> {
        let known: Option<Vec<u8>> =
            connection.query_row("SELECT value FROM meta WHERE key = 'custody'", [], |row| row.get(0)).optional()?;
        let unusable = |error: io::Error| Error::Custody(format!("in {FILE} cannot be had: {error}"));
        let path = home.join(FILE);
        if known.is_none() && !path.exists() {
            create(home, &path).map_err(unusable)?;
        }
        let text = Zeroizing::new(std::fs::read_to_string(path).map_err(unusable)?);
        let key = hex::decode(text.trim()).ok().filter(|key| key.len() == 32).map(Zeroizing::new);
        let custody = Self::from_key(&key.ok_or_else(|| Error::Custody(format!("in {FILE} is damaged")))?);

        let fingerprint = custody.reference(&["fingerprint"]);
        match known {
            Some(known) if known != fingerprint => {
                return Err(Error::Custody(format!("in {FILE} is not this store's")));
            }
            Some(_) => {}
            None => drop(connection.execute("INSERT OR IGNORE INTO meta VALUES ('custody', ?)", [fingerprint])?),
        }
        Ok(custody)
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

    /// Encrypts `plain`, so that it opens only for the same `purpose`.
    pub fn seal(&self, purpose: &[u8], plain: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_BYTES>();
        let sealed =
            self.cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: purpose }).expect("it fits in memory");
        [&nonce[..], &sealed].concat()
    }

    /// Decrypts what [`Self::seal`] gave.
    pub fn unseal(&self, purpose: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed
            .split_first_chunk::<NONCE_BYTES>()
            .and_then(|(nonce, msg)| self.cipher.decrypt(nonce.into(), Payload { msg, aad: purpose }).ok());
        opened.ok_or_else(|| Error::Custody("does not open it: it was changed, or is from another home".into()))
    }
}

/// Writes a new key that only the owner can read, unless another process just did.
fn create(home: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(home)?;
    file.write_all(hex::encode(random::<32>()).as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
