//! Codex's trust. It runs a hook only if `config.toml` has the hash of its definition under the hook's position.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::document::{Document, Handler};

/// `PreToolUse` as `pre_tool_use`.
fn label(event: &str) -> String {
    let mut label = String::new();
    for letter in event.chars() {
        if letter.is_uppercase() && !label.is_empty() {
            label.push('_');
        }
        label.push(letter.to_ascii_lowercase());
    }
    label
}

/// Where `config.toml` keeps the state of a handler in `file`.
pub(crate) fn keys(file: &str, handler: &Handler) -> Vec<String> {
    let (group, index) = handler.position;
    vec!["hooks".into(), "state".into(), format!("{file}:{}:{group}:{index}", label(handler.event))]
}

/// The hash of a handler's definition, with Codex's defaults filled in.
pub(crate) fn hash(handler: &Handler) -> String {
    let (timeout, event) = (handler.value["timeout"].as_u64(), handler.event);
    let closing = matches!(event, "SessionEnd" | "Interrupt");
    let timeout = if closing { timeout.unwrap_or(1).min(3) } else { timeout.unwrap_or(600) };
    let mut definition = json!({ "async": false, "timeout": timeout });
    for key in ["type", "command", "async", "statusMessage", "onFailure", "additionalContextLimit"] {
        handler.value.get(key).into_iter().for_each(|value| definition[key] = value.clone());
    }
    let mut identity = json!({ "event_name": label(event), "hooks": [definition] });
    if let Some(matcher) = handler.matcher.filter(|_| !matches!(event, "UserPromptSubmit" | "Stop" | "Interrupt")) {
        identity["matcher"] = matcher.into();
    }
    identity.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

/// The states to set or remove when the handlers of `file` change from `before` to `after`. Ours are trusted, unless
/// the user turned them off; every other handler takes its state along, whatever that is.
pub(crate) fn changes(
    file: &str,
    before: &[Handler],
    after: &[Handler],
    config: &Document,
) -> Vec<(Vec<String>, Option<Value>)> {
    let state = |handler: &Handler| config.at(&keys(file, handler)).cloned();
    let mut others = before.iter().filter(|handler| handler.ours.is_none());
    let mut changes = Vec::new();
    for handler in after {
        let new = if handler.ours.is_some() {
            let old = before.iter().filter(|old| old.ours.is_some() && old.event == handler.event).filter_map(state);
            let mut own = old.filter(Value::is_object).max_by_key(|old| old["enabled"] == false).unwrap_or_default();
            own["trusted_hash"] = hash(handler).into();
            Some(own)
        } else {
            others.next().and_then(state)
        };
        changes.push((keys(file, handler), new));
    }
    let vacated =
        before.iter().map(|handler| keys(file, handler)).filter(|old| changes.iter().all(|(new, _)| new != old));
    let mut all: Vec<_> = vacated.map(|keys| (keys, None)).collect();
    all.extend(changes.into_iter().filter(|(keys, state)| config.at(keys) != state.as_ref()));
    all
}
