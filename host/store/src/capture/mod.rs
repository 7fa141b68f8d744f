//! What is kept only because the owner chose so: the settings, the texts, the count of what was left out, and forgetting.

pub(crate) mod forget;
pub(crate) mod kept;
pub(crate) mod ledger;
mod payloads;
pub(crate) mod settings;
mod transcript;
