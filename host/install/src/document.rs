//! A settings file as it was read. No message here quotes a value from one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use barbless_pipeline::SYNTAX;
use jsonc_parser::CollectOptions;
use serde_json::{Value, json};

use crate::command::ClientLine;

/// Keys of `hooks` that are not events: Gemini CLI's older switches, and Codex's trust.
const NOT_EVENTS: &[&str] = &["enabled", "disabled", "notifications", "state"];

pub(crate) struct Document {
    pub path: PathBuf,
    pub value: Value,
}

/// One handler under `hooks`.
pub(crate) struct Handler<'a> {
    pub event: &'a str,
    /// Its group's index, and its own in that.
    pub position: (usize, usize),
    pub matcher: Option<&'a str>,
    pub value: &'a Value,
    /// Its command line, if it is ours.
    pub ours: Option<ClientLine>,
}

pub(crate) fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

impl Document {
    /// A text with nothing in it counts as an empty object.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self> {
        let value = if is_toml(path) { toml(text) } else { jsonc(text) };
        Ok(Self { path: path.to_owned(), value: value.with_context(|| path.display().to_string())? })
    }

    /// Every handler, in order; or why `hooks` has the wrong shape.
    pub(crate) fn handlers(&self) -> Result<Vec<Handler<'_>>> {
        let wrong = |place: String, shape: &str| anyhow!("{}: `{place}` is not {shape}", self.path.display());
        let Some(hooks) = self.value.get("hooks") else { return Ok(Vec::new()) };
        let events = hooks.as_object().ok_or_else(|| wrong("hooks".into(), "an object"))?;
        let mut found = Vec::new();
        for (event, groups) in events.iter().filter(|(key, _)| !NOT_EVENTS.contains(&key.as_str())) {
            let groups = groups.as_array().ok_or_else(|| wrong(format!("hooks.{event}"), "a list"))?;
            for (group_index, group) in groups.iter().enumerate() {
                let place = || format!("hooks.{event}[{group_index}]");
                let handlers =
                    group["hooks"].as_array().ok_or_else(|| wrong(place(), "an object with a `hooks` list"))?;
                for (index, value) in handlers.iter().enumerate() {
                    ensure!(value.is_object(), wrong(format!("{}.hooks[{index}]", place()), "an object"));
                    let ours = value["command"].as_str().and_then(ClientLine::parse);
                    found.push(Handler {
                        event,
                        position: (group_index, index),
                        matcher: group["matcher"].as_str(),
                        value,
                        ours,
                    });
                }
            }
        }
        Ok(found)
    }

    /// Whether any handler is ours.
    pub(crate) fn holds_ours(&self) -> bool {
        self.handlers().is_ok_and(|handlers| handlers.iter().any(|handler| handler.ours.is_some()))
    }

    /// What is at `path`, if anything is.
    pub(crate) fn at(&self, path: &[String]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, key| value.get(key))
    }
}

impl Handler<'_> {
    pub(crate) fn command(&self) -> &str {
        self.value["command"].as_str().unwrap_or_default()
    }
}

fn jsonc(text: &str) -> Result<Value> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX);
    match parsed.map_err(|error| anyhow!("it is not JSON: {error}"))?.value.map(Value::from) {
        None => Ok(json!({})),
        Some(object @ Value::Object(_)) => Ok(object),
        Some(_) => bail!("it is not a JSON object"),
    }
}

fn toml(text: &str) -> Result<Value> {
    toml_edit::de::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("it is not TOML: {} on line {}", error.message(), before.matches('\n').count() + 1)
    })
}
