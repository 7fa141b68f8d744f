//! `plugin inspect`.

use std::path::PathBuf;

use anyhow::Result;
use barbless_sandbox::Manifest;
use serde_json::{Value, json};

use super::build::Source;
use crate::context::Context;
use crate::output::{self, one_line};

#[derive(clap::Args)]
pub struct Inspect {
    /// A component, or the folder of a plugin that has been built
    #[arg(default_value = ".")]
    plugin: PathBuf,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<()> {
        let path = if self.plugin.is_dir() { Source::open(self.plugin)?.component() } else { self.plugin };
        let plugin = super::read_plugin(&path)?;
        let (manifest, may) = (&plugin.manifest, plugin.manifest.needs.describe());
        if context.json {
            let mut report = serde_json::to_value(manifest)?;
            (report["bytes"], report["may"]) = (json!(plugin.wasm().len()), json!(may));
            return output::json(&report);
        }

        let Manifest { name, version, description, events, .. } = manifest;
        let events: Vec<_> = events.iter().map(|event| event.name()).collect();
        let mut lines = vec![format!("{name} {version} ({} KiB): {description}", plugin.wasm().len() >> 10)];
        lines.push(match events.is_empty() {
            true => "It runs only where a hook names it.".into(),
            false => format!("It runs on {}.", events.join(", ")),
        });
        lines.extend(manifest.refuses.then(|| "It may refuse, or ask you.".into()));
        lines.push(if may.is_empty() { "It asks for nothing else." } else { "It asks to:" }.into());
        lines.extend(may.iter().map(|what| format!("  {what}")));
        let settings = settings(manifest);
        lines.extend((!settings.is_empty()).then(|| "Its settings, in a hook's `with`:".into()));
        Ok(lines.iter().chain(&settings).try_for_each(|line| output::line(&one_line(line)))?)
    }
}

fn settings(manifest: &Manifest) -> Vec<String> {
    let required = manifest.with.get("required").and_then(Value::as_array);
    let describe = |(key, schema): (&String, &Value)| {
        let mut facts: Vec<_> = schema["type"].as_str().map(str::to_owned).into_iter().collect();
        facts.extend(schema.get("enum").map(|choices| format!("one of {choices}")));
        facts.extend(schema.get("default").map(|default| format!("by default {default}")));
        facts.extend(required.filter(|required| required.contains(&json!(key))).map(|_| "required".to_owned()));
        format!("  {key} ({}) {}", facts.join(", "), schema["description"].as_str().unwrap_or_default())
    };
    manifest.with.get("properties").and_then(Value::as_object).into_iter().flatten().map(describe).collect()
}
