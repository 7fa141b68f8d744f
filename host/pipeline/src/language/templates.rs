//! Hooks that people often want, ready to add.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A hook to start from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Template {
    /// Its name, and the id of a hook made from it.
    pub name: String,
    /// What it does, and what it needs.
    pub about: String,
    /// The hook, less its id.
    pub hook: Map<String, Value>,
}

/// Every template.
pub fn templates() -> Vec<Template> {
    serde_json::from_str(include_str!("templates.json")).expect("the templates are valid")
}
