//! Merges handlers into `{"hooks":{EVENT:[{"matcher":…,"hooks":[HANDLER]}]}}`, the shape that every agent uses.

use serde_json::{Value, json};

use crate::json::Json;
use crate::json::Step::{Index, Key};

/// Puts each wanted handler in the place of those whose command is one of `old`.
///
/// Codex trusts a hook by its position. So a handler takes the place of an old one where it can, and otherwise comes
/// after every other.
pub fn merge_hooks(text: &str, old: &[String], wanted: &[(String, Value)]) -> Result<String, String> {
    let mut json = Json(text.to_owned());
    let hooks = json.get(&[Key("hooks")])?;
    for (event, handler) in wanted {
        let path = |group, index| [Key("hooks"), Key(event), Index(group), Key("hooks"), Index(index)];
        match kept(&hooks[event], old) {
            Some((group, index)) => json.set(&path(group, index), handler)?,
            None => json.set(&path(list(&hooks[event]).len(), 0)[..3], &json!({ "hooks": [handler] }))?,
        }
    }
    for (event, groups) in hooks.as_object().into_iter().flatten() {
        let kept = kept(groups, old).filter(|_| wanted.iter().any(|(wanted, _)| wanted == event));
        for (group, index) in positions(groups, old).into_iter().rev().filter(|position| Some(*position) != kept) {
            let path = [Key("hooks"), Key(event), Index(group), Key("hooks"), Index(index)];
            json.remove(&path)?;
            if json.blank(&path[..4])?.is_some() && !json.has_comment(&path[..3])? {
                json.remove(&path[..3])?;
                json.prune(&path[..2])?;
            }
        }
    }
    Ok(json.0)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The group and index of each old handler of one event.
fn positions(groups: &Value, old: &[String]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    for (group, handlers) in list(groups).iter().map(|group| list(&group["hooks"])).enumerate() {
        let is_old = |index: &usize| old.iter().any(|command| handlers[*index]["command"] == **command);
        found.extend((0..handlers.len()).filter(is_old).map(|index| (group, index)));
    }
    found
}

/// The first old handler whose group matches everything.
fn kept(groups: &Value, old: &[String]) -> Option<(usize, usize)> {
    let matches_all = |group: &Value| matches!(group["matcher"].as_str(), None | Some("" | "*"));
    positions(groups, old).into_iter().find(|(group, _)| matches_all(&groups[group]))
}
