//! The owner's named secrets.

use serde_json::json;

use super::Access;
use crate::bindings::secrets::Host;
use crate::instance::State;

impl Access {
    /// A secret's value, whether or not the guest may read it.
    pub(super) fn secret(&self, name: &str) -> Result<String, String> {
        let value = self.services.secrets().get(name).cloned();
        value.ok_or_else(|| format!("there is no secret {name}; set it with `barbless secrets set {name}`"))
    }
}

impl Host for State {
    async fn get(&mut self, name: String) -> Result<String, String> {
        if !self.access.grant.may.secrets.contains(&name) {
            return Err(self
                .access
                .transcript
                .deny(&format!("reading the secret {name}"), json!({ "secrets": [name] })));
        }
        self.access.secret(&name)
    }
}
