//! Gives the pipeline what it needs of the store and the channel.

use std::sync::{Arc, OnceLock};

use barbless_channel::{Endpoint, Home};
use barbless_pipeline::Keeper;
use barbless_store::{Custody, Store};

struct HomeKeeper {
    home: Home,
    custody: OnceLock<Custody>,
}

/// The keeper of a home. It opens the store only when it is asked for something.
pub fn keeper(home: &Home) -> Arc<dyn Keeper> {
    Arc::new(HomeKeeper { home: home.clone(), custody: OnceLock::new() })
}

impl HomeKeeper {
    fn store(&self) -> Result<Store, String> {
        Store::open(self.home.path()).map_err(|error| error.to_string())
    }

    fn custody(&self) -> Result<&Custody, String> {
        if let Some(custody) = self.custody.get() {
            return Ok(custody);
        }
        let custody = self.store()?.custody().map_err(|error| error.to_string())?;
        Ok(self.custody.get_or_init(|| custody))
    }
}

impl Keeper for HomeKeeper {
    fn seal(&self, purpose: &str, plain: &[u8]) -> Result<Vec<u8>, String> {
        Ok(self.custody()?.seal(purpose.as_bytes(), plain))
    }

    fn unseal(&self, purpose: &str, sealed: &[u8]) -> Result<Vec<u8>, String> {
        self.custody()?.unseal(purpose.as_bytes(), sealed).map_err(|error| error.to_string())
    }

    fn command(&self, name: &str) -> Result<Vec<String>, String> {
        self.store()?.command(name).map_err(|error| error.to_string())
    }

    fn gateway_port(&self) -> Option<u16> {
        Some(Endpoint::read(&self.home).ok()??.address.port())
    }
}
