//! A flag for every field of a hook.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::context::Usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Fields")]
pub struct Fields {
    /// The hook's id
    #[arg(long)]
    id: Option<String>,
    /// The events on which it runs; see `hooks events`
    #[arg(long, value_delimiter = ',', alias = "events")]
    event: Vec<String>,
    /// Its action
    #[arg(long = "do", value_name = "ACTION")]
    action: Option<String>,
    /// Whether it is on
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    enabled: Option<bool>,
    /// Whether the agent goes on without waiting for it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    background: Option<bool>,
    /// How long it may take
    #[arg(long, value_name = "SECONDS", value_parser = number)]
    timeout: Option<Value>,
    /// Narrow or fill in what its action asks for
    #[arg(long, value_name = "JSON", value_parser = object)]
    grant: Option<Map<String, Value>>,
    #[command(flatten)]
    when: When,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    with: With,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Conditions (repeat a flag for a list)")]
struct When {
    /// The agent is this one
    #[arg(long, value_name = "AGENT", value_delimiter = ',', alias = "agent")]
    agents: Vec<String>,
    /// The project is in this folder, or has this name
    #[arg(long, value_name = "FOLDER", value_delimiter = ',', alias = "project")]
    projects: Vec<String>,
    /// The branch matches
    #[arg(long, value_name = "GLOB", alias = "branch")]
    branches: Vec<String>,
    /// This machine has this name
    #[arg(long, value_name = "HOST", value_delimiter = ',', alias = "host")]
    hosts: Vec<String>,
    /// The tool's name or its command matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    tool: Option<String>,
    /// A file that the tool names matches
    #[arg(long, value_name = "GLOB", alias = "file")]
    files: Vec<String>,
    /// The prompt, answer, command or notification matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    text: Option<String>,
    /// The line runs a command that begins with these words
    #[arg(long, value_name = "WORDS")]
    runs: Vec<String>,
    /// One of these conditions holds
    #[arg(long, value_name = "JSON", value_parser = object)]
    any: Vec<Map<String, Value>>,
    /// These conditions do not hold
    #[arg(long, value_name = "JSON", value_parser = object)]
    not: Option<Map<String, Value>>,
    /// Any conditions, as in a hook file
    #[arg(long, value_name = "JSON", value_parser = object)]
    when: Option<Map<String, Value>>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits, for each session")]
struct Limit {
    /// At most this many runs
    #[arg(long, value_name = "N")]
    max: Option<u32>,
    /// At least this long between runs
    #[arg(long, value_name = "SECONDS", value_parser = number)]
    every: Option<Value>,
    /// Only within these local hours, such as 09-18
    #[arg(long)]
    hours: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The action's settings")]
struct With {
    /// Any setting, as KEY=VALUE, or several as a JSON object. A value is JSON if it can be
    #[arg(long, value_name = "KEY=VALUE", value_parser = settings)]
    with: Vec<Map<String, Value>>,
    /// For refuse and ask
    #[arg(long)]
    reason: Option<String>,
    /// For context: its text
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// For rewrite
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    find: Option<String>,
    /// For rewrite
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    replace: Option<String>,
    /// For notify and webhook
    #[arg(long)]
    message: Option<String>,
    /// For notify: done, input or error
    #[arg(long)]
    sound: Option<String>,
    /// For webhook
    #[arg(long)]
    url: Option<String>,
    /// For webhook: the secret that holds the URL
    #[arg(long, value_name = "NAME")]
    url_secret: Option<String>,
    /// For run: a shell line
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
    /// For run: a registered command
    #[arg(long, value_name = "NAME")]
    registered: Option<String>,
    /// For barbless: one argument
    #[arg(long, value_name = "ARGUMENT", alias = "arg", allow_hyphen_values = true)]
    args: Vec<String>,
}

fn object(text: &str) -> Result<Map<String, Value>, serde_json::Error> {
    serde_json::from_str(text)
}

fn number(text: &str) -> Result<Value, &'static str> {
    text.parse().map(Value::Number).map_err(|_| "expected a number")
}

fn settings(text: &str) -> Result<Map<String, Value>, String> {
    if text.trim_start().starts_with('{') {
        return object(text).map_err(|error| error.to_string());
    }
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE or a JSON object")?;
    Ok(Map::from_iter([(key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into()))]))
}

/// Sets the value at a path such as `when.tool`.
pub fn set(hook: &mut Map<String, Value>, path: &str, value: Value) {
    match path.split_once('.') {
        None => drop(hook.insert(path.to_owned(), value)),
        Some((key, rest)) => {
            let mut inner = hook.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
            set(&mut inner, rest, value);
            hook.insert(key.to_owned(), inner.into());
        }
    }
}

/// `main,release/*` is two globs, but `*.{c,h}` is one.
fn globs(given: Vec<String>) -> Value {
    let split = |glob: &String| {
        if glob.contains('{') { vec![glob.clone()] } else { glob.split(',').map(str::to_owned).collect() }
    };
    given.iter().flat_map(split).collect()
}

impl Fields {
    /// Sets the fields that were given, and leaves the others.
    pub fn set_in(self, hook: &mut Map<String, Value>) -> Result<()> {
        let Self { id, event, action, enabled, background, timeout, grant, when, limit, with } = self;
        if when.runs.iter().any(|words| words.contains(',')) {
            return Err(Usage("--runs takes one command; repeat the flag for more".into()).into());
        }
        let named = [
            ("id", json!(id)),
            ("event", if let [only] = &event[..] { json!(only) } else { json!(event) }),
            ("when.agents", json!(when.agents)),
            ("when.projects", json!(when.projects)),
            ("when.branches", globs(when.branches)),
            ("when.hosts", json!(when.hosts)),
            ("when.tool", json!(when.tool)),
            ("when.files", globs(when.files)),
            ("when.text", json!(when.text)),
            ("when.runs", json!(when.runs)),
            ("when.any", json!(when.any)),
            ("when.not", json!(when.not)),
            ("do", json!(action)),
            ("with.reason", json!(with.reason)),
            ("with.text", json!(with.context)),
            ("with.find", json!(with.find)),
            ("with.replace", json!(with.replace)),
            ("with.message", json!(with.message)),
            ("with.sound", json!(with.sound)),
            ("with.url", json!(with.url)),
            ("with.url_secret", json!(with.url_secret)),
            ("with.command", json!(with.command)),
            ("with.registered", json!(with.registered)),
            ("with.args", json!(with.args)),
            ("limit.max", json!(limit.max)),
            ("limit.every", json!(limit.every)),
            ("limit.hours", json!(limit.hours)),
            ("enabled", json!(enabled)),
            ("background", json!(background)),
            ("timeout", json!(timeout)),
            ("grant", json!(grant)),
        ];
        for (path, value) in named.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])) {
            set(hook, path, value);
        }
        when.when.into_iter().flatten().for_each(|(key, value)| set(hook, &format!("when.{key}"), value));
        with.with.into_iter().flatten().for_each(|(key, value)| set(hook, &format!("with.{key}"), value));
        Ok(())
    }
}
