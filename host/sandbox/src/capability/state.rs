//! What an action keeps for itself between calls: values for the session, and a data folder.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use crate::bindings::state::Host;
use crate::instance::State;

const MAX_KEYS: usize = 1024;
const MAX_BYTES: usize = 64 << 10;

/// One action's values in one session.
pub type Values = Arc<Mutex<HashMap<String, String>>>;

/// What is private to an action. It gets each part only if that was granted.
#[derive(Clone, Default)]
pub struct Private {
    /// Its values in this session.
    pub values: Option<Values>,
    /// Its data folder, which need not exist yet.
    pub data: Option<PathBuf>,
}

impl State {
    fn values(&self) -> Result<&Values, String> {
        let values = self.values.as_ref().filter(|_| self.access.grant.may.state);
        values.ok_or_else(|| self.access.transcript.deny("keeping state", json!({ "state": true })))
    }
}

impl Host for State {
    async fn get(&mut self, key: String) -> Result<Option<String>, String> {
        Ok(self.values()?.lock().get(&key).cloned())
    }

    async fn set(&mut self, key: String, value: String) -> Result<(), String> {
        let mut values = self.values()?.lock();
        let others = values.iter().filter(|(other, _)| **other != key).map(|(key, value)| key.len() + value.len());
        let (count, bytes) =
            others.fold((1, key.len() + value.len()), |(count, bytes), more| (count + 1, bytes + more));
        if count > MAX_KEYS || bytes > MAX_BYTES {
            return Err(format!("the state is full: it holds at most {MAX_KEYS} keys and {} KiB", MAX_BYTES >> 10));
        }
        values.insert(key, value);
        Ok(())
    }

    async fn remove(&mut self, key: String) -> Result<(), String> {
        self.values()?.lock().remove(&key);
        Ok(())
    }
}
