//! Refuses a write that would put a credential into a file.
//!
//! The host masks each secret before any action sees it, and the mask names its kind: `__masked_aws_key_1__`. So this
//! needs no patterns of its own, and never holds the secret.

use barbless_sdk::shell::RedirectKind;
use barbless_sdk::{Action, Event, Result, Tool, ToolKind, Verdict, path};
use serde_json::Value;

/// The host guesses these from a word such as `password` before them, as ordinary code is full of.
const GUESSES: &[&str] = &["secret", "secret_value", "password", "authorization"];

struct NoCredentials;

#[derive(serde::Deserialize)]
struct Settings {
    except: Vec<String>,
}

impl Action for NoCredentials {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let Some(tool) = &event.tool else { return Ok(Verdict::pass()) };
        let (files, text) = match tool.kind {
            ToolKind::Edit => (event.paths(), added_by_edit(tool)?),
            ToolKind::Shell => (written_by_line(event), tool.command.clone().unwrap_or_default()),
            _ => return Ok(Verdict::pass()),
        };
        let excepted = |file: &&str| {
            let name = path::names(file).next_back().unwrap_or_default();
            file.starts_with("/dev/") || settings.except.iter().any(|glob| path::matches(glob, name))
        };
        Ok(match (files.into_iter().find(|file| !excepted(file)), credential(&text)) {
            (Some(file), Some(kind)) => Verdict::refuse(format!(
                "This would write a credential ({kind}) to {file}. Read it from the environment instead."
            )),
            _ => Verdict::pass(),
        })
    }
}

/// The text that a file tool adds. Taking a credential out of a file is welcome.
fn added_by_edit(tool: &Tool) -> Result<String> {
    let mut added = String::new();
    let mut values = vec![serde_json::from_str(&tool.input)?];
    while let Some(value) = values.pop() {
        match value {
            Value::String(patch) if patch.trim_start().starts_with("*** Begin Patch") => {
                added.extend(patch.split_inclusive('\n').filter(|line| line.starts_with('+')));
            }
            Value::String(text) => added.extend([&text, "\n"]),
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => {
                values.extend(fields.into_iter().filter(|(key, _)| key != "old_string").map(|(_, value)| value));
            }
            _ => {}
        }
    }
    Ok(added)
}

/// The files that a shell line fills with text of its own, through `echo`, `printf`, a here-document or `tee`.
fn written_by_line(event: &Event) -> Vec<&str> {
    let mut files = Vec::new();
    for command in event.commands() {
        let program = command.plain.first().map_or("", String::as_str);
        if matches!(program, "" | "echo" | "printf" | "cat" | "tee") {
            let written = command.redirects.iter().filter(|redirect| redirect.kind != RedirectKind::Read);
            files.extend(written.map(|redirect| redirect.target.text.as_str()));
        }
        if program == "tee" {
            files.extend(command.plain[1..].iter().map(String::as_str).filter(|word| !word.starts_with('-')));
        }
    }
    files
}

/// The kind of the first masked credential in `text`.
fn credential(text: &str) -> Option<&str> {
    let masks = text.split("__masked_").skip(1).filter_map(|rest| rest.split_once("__"));
    masks.filter_map(|(mask, _)| Some(mask.rsplit_once('_')?.0)).find(|kind| !GUESSES.contains(kind))
}

barbless_sdk::export!(NoCredentials);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_is_no_credential() {
        assert_eq!(credential("token = __masked_secret_value_1__"), None);
        assert_eq!(credential("__masked_secret_1__ __masked_aws_key_12__"), Some("aws_key"));
    }
}
