//! The Secret Service. It is never asked to unlock anything, since a daemon must not raise a password dialog.

use std::collections::HashMap;
use std::time::Duration;

use secret_service::blocking::SecretService;
use secret_service::{EncryptionType, Error};

use super::{Refusal, SERVICE};

pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Locked => Self::locked(),
            error => Self::Failed(format!("failed: {error}")),
        }
    }
}

fn connect() -> Result<SecretService<'static>, Refusal> {
    SecretService::connect(EncryptionType::Dh).map_err(|_| Refusal::Absent)
}

fn attributes(name: &str) -> HashMap<&str, &str> {
    HashMap::from([("service", SERVICE), ("username", name)])
}

pub(super) fn get(name: &str) -> Result<Vec<u8>, Refusal> {
    let service = connect()?;
    let found = service.search_items(attributes(name))?;
    match found.unlocked.first() {
        Some(item) => Ok(item.get_secret()?),
        None if !found.locked.is_empty() => Err(Refusal::locked()),
        None => Err(Refusal::missing()),
    }
}

pub(super) fn set(name: &str, secret: &[u8]) -> Result<(), Refusal> {
    let service = connect()?;
    // Any other collection may be one that is gone at logout.
    let collection = match service.get_default_collection() {
        Err(Error::NoResult) => return Err(Refusal::Absent),
        collection => collection?,
    };
    collection.ensure_unlocked()?;
    collection.create_item("barbless custody key", attributes(name), secret, true, "text/plain")?;
    Ok(())
}

pub(super) fn delete(name: &str) -> Result<(), Refusal> {
    let service = connect()?;
    let found = service.search_items(attributes(name))?;
    found.unlocked.iter().try_for_each(|item| item.delete())?;
    if found.locked.is_empty() { Ok(()) } else { Err(Refusal::locked()) }
}
