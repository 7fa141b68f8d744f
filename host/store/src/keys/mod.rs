//! Where the custody key lives: the system's key store, or else a file that only the owner can read.
//!
//! The home records which, beside the key's public half. A key is made only for a home with no such record, so a key
//! store that is locked, slow or gone can never cause a second one.

mod fetch;
#[cfg_attr(any(windows, target_os = "macos"), path = "native.rs")]
#[cfg_attr(not(any(windows, target_os = "macos")), path = "secret_service.rs")]
mod os;

use std::fmt;
use std::path::Path;
use std::time::Duration;

pub use fetch::set_key_patience;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use self::fetch::KeyText;
use crate::custody::{Public, random};
use crate::{Custody, Error, LogKey, Result, Store, files, set_meta};

const SERVICE: &str = "barbless";
const KEY_FILE: &str = "custody.key";
const RECORD_FILE: &str = "custody.json";
const LOCK_FILE: &str = "custody.lock";
/// How long a home's first turn may wait for the key store to take the new key.
const FIRST_DEPOSIT_LIMIT: Duration = Duration::from_secs(1);
/// How long a request to the key store may take when no hook waits for it.
const LEISURE_LIMIT: Duration = Duration::from_secs(20);

/// Why the key store did not do something.
#[derive(Clone, Debug)]
enum Refusal {
    Absent,
    Failed(String),
}

impl Refusal {
    fn locked() -> Self {
        Self::Failed("is locked; unlock it".into())
    }

    fn slow() -> Self {
        Self::Failed("does not answer".into())
    }

    fn missing() -> Self {
        Self::Failed("does not hold it now; unlock or restore the keyring that did".into())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::KeyStore(match refusal {
            Refusal::Absent => "is out of reach from here; use a terminal of your desktop session".into(),
            Refusal::Failed(cause) => cause,
        })
    }
}

/// Where a home's custody key is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeyPlace {
    /// In the system's key store.
    KeyStore,
    /// In a file, as there was no key store.
    File,
    /// In a file, as the key store was locked or slow. The daemon moves it when it can.
    FileForNow,
}

impl KeyPlace {
    /// What a home records, or none if it has no key yet.
    pub fn of(home: &Path) -> Result<Option<Self>> {
        Ok(KeyRecord::read(home)?.map(|record| record.place))
    }
}

impl fmt::Display for KeyPlace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KeyStore => formatter.write_str("the system's key store"),
            Self::File => write!(formatter, "the owner-only file {KEY_FILE}"),
            Self::FileForNow => write!(formatter, "the owner-only file {KEY_FILE}, until the key store is unlocked"),
        }
    }
}

/// What the home records about its key.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct KeyRecord {
    pub place: KeyPlace,
    #[serde(flatten)]
    pub public: Public,
}

impl KeyRecord {
    pub(crate) fn read(home: &Path) -> Result<Option<Self>> {
        files::read(home, RECORD_FILE)?.map(|bytes| Self::parse(&bytes)).transpose()
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|_| {
            Error::Custody(format!("has a damaged record; delete {RECORD_FILE}, and it is restored from the store"))
        })
    }

    fn json(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("it is JSON")
    }

    pub(crate) fn log_key(&self) -> LogKey {
        LogKey::new(self.public.signing)
    }

    /// What the key store calls the key. No two keys share a name, so none can replace another.
    fn name(&self) -> String {
        self.log_key().origin()
    }

    /// Records a new key, or the one that is already in the home's key file.
    fn create(home: &Path) -> Result<Self> {
        if let Some(key) = read_key_file(home)? {
            return Ok(Self { place: KeyPlace::File, public: custody(&key)?.public() });
        }
        let key = new_key();
        let mut record = Self { place: KeyPlace::KeyStore, public: custody(&key)?.public() };
        if let Err(refusal) = fetch::deposit(&record.name(), &key, FIRST_DEPOSIT_LIMIT) {
            record.place = if matches!(refusal, Refusal::Absent) { KeyPlace::File } else { KeyPlace::FileForNow };
            files::write(home, KEY_FILE, &key)?;
        }
        Ok(record)
    }

    fn key(&self, home: &Path) -> Result<KeyText> {
        match self.place {
            KeyPlace::KeyStore => Ok(fetch::key(&self.name())?),
            _ => read_key_file(home)?
                .ok_or_else(|| Error::Custody(format!("is missing; restore {KEY_FILE} from a backup of the home"))),
        }
    }

    fn open(&self, key: &KeyText) -> Result<Custody> {
        let custody = Some(custody(key)?).filter(|custody| custody.public() == self.public);
        custody.ok_or_else(|| Error::Custody(format!("is not the one that {RECORD_FILE} names")))
    }
}

fn new_key() -> KeyText {
    Zeroizing::new(hex::encode(random::<32>()).into_bytes())
}

fn read_key_file(home: &Path) -> Result<Option<KeyText>> {
    Ok(files::read(home, KEY_FILE)?.map(Zeroizing::new))
}

fn custody(text: &KeyText) -> Result<Custody> {
    let key = hex::decode(text.trim_ascii()).ok().filter(|key| key.len() == 32).map(Zeroizing::new);
    Ok(Custody::from_key(&key.ok_or_else(|| Error::Custody("is damaged; restore it from a backup".into()))?))
}

/// Gives a new home a key file, so that it leaves nothing in the key store when it is thrown away.
pub fn create_key_file(home: &Path) -> Result<()> {
    if read_key_file(home)?.is_none() && KeyRecord::read(home)?.is_none() {
        files::write(home, KEY_FILE, &new_key())?;
    }
    Ok(())
}

/// Takes a home's key out of the key store, for good. For a home that is being deleted.
pub fn destroy_key(home: &Path) -> Result<()> {
    let Some(record) = KeyRecord::read(home)?.filter(|record| record.place == KeyPlace::KeyStore) else {
        return Ok(());
    };
    Ok(fetch::within(LEISURE_LIMIT, move || os::delete(&record.name()))?)
}

impl Store {
    /// The home's custody key. It is created if the home never had one, and never replaced.
    pub fn custody(&self) -> Result<Custody> {
        let record = self.key_record()?;
        record.open(&record.key(&self.home)?)
    }

    /// Where the custody key is. It is created if the home never had one.
    pub fn key_place(&self) -> Result<KeyPlace> {
        Ok(self.key_record()?.place)
    }

    /// The public key that checks this home's checkpoints and proofs.
    pub fn log_key(&self) -> Result<LogKey> {
        Ok(self.key_record()?.log_key())
    }

    /// The record is in the home and in the store, so that losing either does not make the home look new.
    pub(crate) fn key_record(&self) -> Result<KeyRecord> {
        let copies = || -> Result<_> {
            let stored = self.meta("custody")?.map(|bytes| KeyRecord::parse(&bytes)).transpose()?;
            match (KeyRecord::read(&self.home)?, stored) {
                (Some(record), Some(stored)) if record.public != stored.public => {
                    Err(Error::Custody(format!("that {RECORD_FILE} names is not this store's")))
                }
                copies => Ok(copies),
            }
        };
        if let (Some(record), Some(_)) = copies()? {
            return Ok(record);
        }
        let lock = files::lock(&self.home, LOCK_FILE)?;
        let (record, stored) = copies()?;
        let record = record.or(stored).map_or_else(|| KeyRecord::create(&self.home), Ok)?;
        files::write(&self.home, RECORD_FILE, &record.json())?;
        // Whoever waits for this lock may be holding the database's.
        drop(lock);
        set_meta(&self.connection, "custody", &record.json()).map(|()| record)
    }

    /// Whether a key was ever made for this home.
    pub fn has_key(&self) -> Result<bool> {
        Ok(self.home.join(RECORD_FILE).exists() || self.meta("custody")?.is_some())
    }

    /// Moves the custody key into the key store, or out of it into the key file. It stays the same key.
    pub fn move_key(&self, to: KeyPlace) -> Result<()> {
        let record = self.key_record()?;
        let key = record.key(&self.home)?;
        record.open(&key)?;
        match to {
            KeyPlace::KeyStore => fetch::deposit(&record.name(), &key, LEISURE_LIMIT)?,
            _ => files::write(&self.home, KEY_FILE, &key)?,
        }
        let moved = KeyRecord { place: to, ..record }.json();
        set_meta(&self.connection, "custody", &moved)?;
        files::write(&self.home, RECORD_FILE, &moved)?;
        match (record.place, to) {
            (_, KeyPlace::KeyStore) => files::remove(&self.home, KEY_FILE),
            (KeyPlace::KeyStore, _) => Ok(fetch::within(LEISURE_LIMIT, move || os::delete(&record.name()))?),
            _ => Ok(()),
        }
    }
}
