//! The receipt log's state and the capture settings, as the page shows them.

use barbless_store::{Capture, Result, Store, Switch};
use serde_json::{Value, json};

/// It needs no custody key, and makes none.
pub(super) fn custody(store: &Store, capture: &Capture) -> Result<Value> {
    let (mut key, mut key_place) = (None, None);
    if store.has_key()? {
        (key, key_place) = (Some(store.log_key()?.to_string()), Some(store.key_place()?.to_string()));
    }
    let switches = Switch::ALL.map(|it| json!({ "name": it, "about": it.about(), "on": capture.settings.is_on(it) }));
    let count = store.receipt_count()?;
    Ok(json!({ "count": count, "key": key, "key_place": key_place, "switches": switches, "notice": capture.notice() }))
}
