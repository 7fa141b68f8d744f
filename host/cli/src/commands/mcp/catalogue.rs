//! The tools as a model sees them. A hook's schema is the hook file's own, with the events and actions spelled out.

use std::collections::BTreeMap;

use barbless_pipeline::{Manifest, event_powers};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::arguments;

pub const INSTRUCTIONS: &str = "barbless runs hooks around this agent. Use these tools when the user wants something \
    to happen, or never to happen, at some point of a session: \"ping me when you finish\", \"never push to main\", \
    \"format files after each edit\". You only propose: a change has no effect until the user allows it.";

const ADD: &str = r#"Propose a hook: something that happens, or is stopped, whenever an event occurs. It has no effect until the user allows it, so tell them that it waits. Try a guard with hooks_test first.

- "Ping me when you finish": {"scope":"session","hook":{"id":"ping-when-done","event":"turn.end","do":"notify","with":{"message":"{agent} finished in {project}"}}}
- "Always tell me when you need me": {"hook":{"id":"ping-when-waiting","event":["permission","notification"],"do":"notify","limit":{"every":15}}}
- "Never push to main": {"hook":{"id":"no-push-to-main","event":"git.before","when":{"runs":["git push"],"branches":["main"]},"do":"refuse","with":{"reason":"Open a pull request instead."}}}
- "Ask me before editing migrations in this repository": {"scope":"project","hook":{"id":"ask-migrations","event":"tool.before","when":{"tool":"^(Edit|Write)$","files":["migrations/**"]},"do":"ask"}}
- "Run gofmt after each edit": {"hook":{"id":"gofmt","event":"tool.after","when":{"tool":"^(Edit|Write)$","files":["*.go"]},"do":"run","with":{"command":"gofmt -w {paths}"}}}
- "Post to Slack when done": {"hook":{"id":"slack","event":"turn.end","do":"webhook","with":{"url_secret":"CHAT_WEBHOOK"}}}. Do not ask for the address: the user stores it with `barbless secrets set CHAT_WEBHOOK`.

To match a command use `when.runs`, not a regex. Texts take {agent} {project} {branch} {event} {command} {paths} {host}."#;

/// One tool.
pub struct Described {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Map<String, Value>,
    pub reads_only: bool,
}

fn described<Arguments: JsonSchema>(name: &'static str, reads_only: bool, description: &'static str) -> Described {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = Value::from(settings.into_generator().into_root_schema_for::<Arguments>());
    let mut schema = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    schema.retain(|key, _| key != "title" && key != "$schema");
    schema.entry("properties").or_insert(json!({}));
    Described { name, description, schema, reads_only }
}

pub fn tools(actions: &BTreeMap<String, Manifest>) -> Vec<Described> {
    let mut add = described::<arguments::Add>("hooks_add", false, ADD);
    let mut definitions = barbless_pipeline::schema()["$defs"].take();
    let hook = definitions.as_object_mut().and_then(|all| all.shift_remove("Hook")).unwrap_or_default();
    add.schema["properties"]["hook"] = spelled_out(hook, actions);
    add.schema.insert("$defs".into(), definitions);

    let list = "List the hooks in force here, in the order in which they run, and what waits for the user. \
        Secrets and web addresses are hidden.";
    let edit = "Propose a change to a hook, or to switch it on or off. It has no effect until the user allows it. \
        To let a command run without a prompt, propose its leading words in `with.approve` of the hook `judge`, \
        along with the entries that are there.";
    let remove = "Propose to remove a hook. It stays in force until the user allows that.";
    let test = "Try hooks on a sample event, and learn what the agent would be told and which condition failed. \
        With neither `id` nor `hook`, all that are in force are tried. Nothing is run, sent or shown: a hook that \
        would do so is only matched.";
    let log = "Show this session's latest runs of hooks: what each decided and why, and what it printed. \
        Use it to learn why a command was stopped, or why a hook failed.";
    vec![
        described::<arguments::List>("hooks_list", true, list),
        add,
        described::<arguments::Edit>("hooks_edit", false, edit),
        described::<arguments::Remove>("hooks_remove", false, remove),
        described::<arguments::Test>("hooks_test", true, test),
        described::<arguments::Log>("hooks_log", true, log),
    ]
}

/// A hook's schema, with a line on each event, action and setting.
fn spelled_out(mut hook: Value, actions: &BTreeMap<String, Manifest>) -> Value {
    let events = event_powers().into_iter().map(|powers| format!("{}: {}", powers.event, powers.about));
    let about_actions = actions.iter().map(|(name, manifest)| format!("{name}: {}", manifest.description));
    let settings = actions.iter().flat_map(|(action, manifest)| {
        let properties = manifest.with.get("properties").and_then(Value::as_object).into_iter().flatten();
        properties.map(move |(key, schema)| {
            let kind = schema.get("enum").or(schema.get("type")).map(|kind| kind.to_string().replace('"', ""));
            let about = schema["description"].as_str().unwrap_or_default();
            format!("For {action}, `{key}` ({}): {about}", kind.unwrap_or_default())
        })
    });
    let lines: [(_, Vec<_>); 3] =
        [("event", events.collect()), ("do", about_actions.collect()), ("with", settings.collect())];
    for (key, lines) in lines {
        let description = &mut hook["properties"][key]["description"];
        *description = format!("{}\n{}", description.as_str().unwrap_or_default(), lines.join("\n")).into();
    }
    hook
}
