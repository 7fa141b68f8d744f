//! A hook file as it is written. The doc comments here are what editors show, through the published schema.

use std::borrow::Cow;
use std::fmt;

use barbless_agents::EventKind;
use barbless_sandbox::Narrowing;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The JSON Schema of a hook file.
pub fn schema() -> Value {
    schemars::schema_for!(HookFile).into()
}

/// A barbless hook file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"hooks\": []}")]
pub(crate) struct HookFile {
    /// Where editors find this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The hooks, in the order in which they run.
    pub hooks: Vec<HookSpec>,
}

/// One hook.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a hook, which is an object")]
#[schemars(rename = "Hook")]
pub(crate) struct HookSpec {
    /// Its name in logs and commands. Unique in its file.
    pub id: Option<String>,
    /// The event or events on which it runs. By default, those in its action's manifest.
    #[schemars(schema_with = "events_schema", default)]
    pub event: Option<List>,
    /// What must hold for it to run.
    #[serde(default)]
    pub when: When,
    /// A built-in action, or a dropped-in action's file name without `.wasm`.
    #[serde(rename = "do")]
    pub action: Option<String>,
    /// The action's settings.
    #[serde(default)]
    pub with: Map<String, Value>,
    /// How often, and at what time of day, it may run in one session.
    #[serde(default)]
    pub limit: LimitSpec,
    /// False switches it off.
    pub enabled: Option<bool>,
    /// Whether the agent goes on without waiting for it. Its answer is then only logged.
    pub background: Option<bool>,
    /// Seconds that it may take.
    pub timeout: Option<f64>,
    /// Narrows or fills in what the action asks to be granted.
    #[serde(default)]
    #[schemars(skip_serializing)]
    pub grant: Narrowing,
}

/// Conditions. All must hold.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "conditions, which are an object")]
pub(crate) struct When {
    /// The agent is one of these.
    pub agents: Option<List>,
    /// The project is in one of these folders, or has one of these folder names.
    pub projects: Option<List>,
    /// The branch, or the one that a push would write, matches one of these globs.
    pub branches: Option<List>,
    /// This machine has one of these names.
    pub hosts: Option<List>,
    /// A regex that the tool's name or its command matches, in any letter case.
    pub tool: Option<String>,
    /// A file that the tool names matches one of these globs, from the project's folder.
    pub files: Option<List>,
    /// A regex that the prompt, answer, command or notification matches.
    pub text: Option<String>,
    /// The shell line really runs a command that begins with one of these, such as `git push`.
    pub runs: Option<List>,
    /// At least one of these holds.
    pub any: Option<Vec<When>>,
    /// This does not hold.
    pub not: Option<Box<When>>,
}

/// Limits, each counted within one session.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "limits, which are an object")]
#[schemars(rename = "Limit")]
pub(crate) struct LimitSpec {
    /// At most this many runs.
    pub max: Option<u32>,
    /// At least this many seconds between runs.
    pub every: Option<f64>,
    /// Only within these local hours, such as `09-18` or `22:00-06:00`.
    pub hours: Option<String>,
}

/// A list of strings, or one string alone.
#[derive(Clone)]
pub(crate) struct List(pub Vec<String>);

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or a list of strings")
            }

            fn visit_str<E>(self, one: &str) -> Result<Vec<String>, E> {
                Ok(vec![one.to_owned()])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, many: A) -> Result<Vec<String>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(many))
            }
        }

        let entries: Vec<_> =
            deserializer.deserialize_any(OneOrMany)?.iter().map(|entry| entry.trim().to_owned()).collect();
        if entries.is_empty() || entries.iter().any(String::is_empty) {
            return Err(de::Error::custom("an empty list or entry matches nothing; fill it in or remove the key"));
        }
        Ok(Self(entries))
    }
}

fn one_or_many(one: &Value) -> Schema {
    json_schema!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

fn events_schema(_: &mut SchemaGenerator) -> Schema {
    one_or_many(&serde_json::json!({ "enum": EventKind::ALL }))
}

impl JsonSchema for List {
    fn schema_name() -> Cow<'static, str> {
        "List".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        one_or_many(&serde_json::json!({ "type": "string", "minLength": 1 }))
    }
}
