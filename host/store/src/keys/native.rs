//! The macOS keychain and the Windows credential manager.

use std::sync::Arc;
use std::time::Duration;

#[cfg(target_os = "macos")]
use apple_native_keyring_store::keychain::Store;
use keyring_core::{CredentialStore, Entry, Error};
#[cfg(windows)]
use windows_native_keyring_store::Store;

use super::{Refusal, SERVICE};

/// Each try may raise a dialog.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(600);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::NoEntry => Self::missing(),
            Error::NoStorageAccess(_) => Self::locked(),
            error => Self::Failed(format!("failed: {error}")),
        }
    }
}

fn entry(name: &str) -> Result<Entry, Refusal> {
    let store: Arc<CredentialStore> = Store::new().map_err(|_| Refusal::Absent)?;
    Ok(Entry::new_in_store(&store, SERVICE, name)?)
}

pub(super) fn get(name: &str) -> Result<Vec<u8>, Refusal> {
    Ok(entry(name)?.get_secret()?)
}

pub(super) fn set(name: &str, secret: &[u8]) -> Result<(), Refusal> {
    Ok(entry(name)?.set_secret(secret)?)
}

pub(super) fn delete(name: &str) -> Result<(), Refusal> {
    match entry(name)?.delete_credential() {
        Err(Error::NoEntry) => Ok(()),
        deleted => Ok(deleted?),
    }
}
