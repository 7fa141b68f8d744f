//! One hook, checked and ready to match.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use barbless_agents::EventKind;
use barbless_sandbox::{DEFAULT_TIMEOUT, Grant, Manifest, Mismatch, Plugin, Sandbox};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::condition::Condition;
use super::document::Mistake;
use super::limit::Limit;
use super::spec::HookSpec;
use crate::text::unknown;

/// The time for a hook that may wait for a process or the network.
const OUTSIDE_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest `timeout`, and the time for all the hooks of one event. The client waits longer.
pub(crate) const MAX_TIMEOUT: Duration = Duration::from_secs(540);
const MAX_ID_CHARACTERS: usize = 100;

/// Where a hook is kept. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// In the home's `hooks.json` or `actions/`.
    Owner,
    /// In a project's `.barbless/`.
    Project,
    /// In the daemon's memory, until a session ends.
    Session,
    /// In the binary, on by default.
    BuiltIn,
}

impl Scope {
    /// Its name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Project => "project",
            Self::Session => "session",
            Self::BuiltIn => "built-in",
        }
    }
}

/// The actions that a file's hooks can name. One that could not be read has the reason.
pub(crate) type Actions = BTreeMap<String, Result<Arc<Plugin>, String>>;

/// What hooks are compiled against.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub scope: Scope,
    pub actions: &'a Actions,
    pub user_home: &'a Path,
    /// What the guard's `with` holds unless the hook says otherwise.
    pub guard: &'a Map<String, Value>,
}

pub(crate) struct Hook {
    pub id: String,
    pub scope: Scope,
    /// Its `do`.
    pub action: String,
    /// Its JSON.
    pub written: Value,
    /// Its place in its file. One that runs because no hook names its action has none.
    pub index: Option<usize>,
    pub events: Vec<EventKind>,
    pub condition: Condition,
    pub limit: Limit,
    pub plugin: Result<Arc<Plugin>, String>,
    /// Its `with`.
    pub settings: String,
    pub grant: Arc<Grant>,
    pub timeout: Duration,
    pub enabled: bool,
    pub background: bool,
    /// Whether it could refuse or ask, so that its failure holds a tool up.
    pub guard: bool,
    /// Whether its action sees prompts and answers.
    pub sees_text: bool,
    /// Whether its settings hold `{prompt}`, on whatever event.
    pub quotes_prompt: bool,
    /// Why it never runs, though it is well-formed: a project asked for what only the owner may have.
    pub barred: Option<String>,
}

/// The id of a hook that gives none.
pub(crate) fn default_id(action: &str, index: usize) -> String {
    format!("{}-{}", action.trim(), index + 1)
}

impl Hook {
    /// Compiles a hook. If its action is missing or unreadable, that is in `plugin`, and it is taken for a guard.
    pub(crate) fn new(
        spec: &HookSpec,
        written: Value,
        index: Option<usize>,
        setting: Setting,
    ) -> Result<Self, Mistake> {
        let Setting { scope, actions, user_home, guard } = setting;
        let (action, plugin) = find_action(spec, actions)?;
        let id = spec.id.as_ref().map_or_else(|| default_id(&action, index.unwrap_or(0)), |id| id.trim().to_owned());
        if id.is_empty() || id.chars().count() > MAX_ID_CHARACTERS || id.contains(char::is_control) {
            return Err(Mistake::at("id", format!("an id is 1 to {MAX_ID_CHARACTERS} characters on one line")));
        }
        let manifest = plugin.as_ref().ok().map(|plugin| &plugin.manifest);
        let with = manifest.map_or_else(|| spec.with.clone(), |manifest| manifest.with_defaults(&spec.with));
        let mut grant = Grant::default();
        if let Some(manifest) = manifest {
            check_with(&with, manifest)?;
            grant = Grant::new(&manifest.needs, &spec.grant, &with, scope == Scope::Project).map_err(|message| {
                Mistake::at(if written.get("grant").is_some() { "grant" } else { "with" }, message)
            })?;
        }
        let timeout = match spec.timeout.map(Duration::try_from_secs_f64) {
            None if grant.waits_outside() => OUTSIDE_TIMEOUT,
            None => DEFAULT_TIMEOUT,
            Some(Ok(timeout)) if !timeout.is_zero() && timeout <= MAX_TIMEOUT => timeout,
            Some(_) => {
                let most = MAX_TIMEOUT.as_secs();
                return Err(Mistake::at("timeout", format!("`timeout` is in seconds, above 0 and at most {most}")));
            }
        };
        let refuses = manifest.is_none_or(|manifest| manifest.refuses);
        let background = spec.background.unwrap_or(!refuses && !grant.has_say());
        let wants_shell = scope == Scope::Project && manifest.is_some_and(|manifest| manifest.needs.shell);
        let mut settings = if action == "guard" { guard.clone() } else { Map::new() };
        settings.extend(with);
        let settings = Value::Object(settings).to_string();
        Ok(Self {
            events: events(spec, manifest)?,
            condition: Condition::new(&spec.when, user_home).map_err(|mistake| mistake.under("when"))?,
            limit: Limit::new(&spec.limit).map_err(|mistake| mistake.under("limit"))?,
            enabled: spec.enabled.unwrap_or(true),
            guard: refuses && !background,
            sees_text: grant.may.text || settings.contains("{text}") || settings.contains("{prompt}"),
            quotes_prompt: settings.contains("{prompt}"),
            barred: (wants_shell && grant.may.commands.is_empty()).then(|| {
                "a project cannot pick a native command; it can only name one that the owner registered".to_owned()
            }),
            grant: Arc::new(grant),
            id,
            scope,
            action,
            written,
            index,
            plugin,
            settings,
            timeout,
            background,
        })
    }

    /// Compiles its action if need be, and has it check the settings.
    pub(crate) async fn check(&self, sandbox: &Sandbox) -> Result<(), String> {
        sandbox.check(self.plugin.as_ref()?, &self.settings).await
    }

    /// Whether all that it does is to replace output.
    pub(crate) fn is_filter(&self) -> bool {
        self.grant.only_filters() && !self.guard
    }

    /// Whether it would run at all.
    pub(crate) fn is_active(&self) -> bool {
        self.enabled && self.barred.is_none()
    }
}

fn find_action(spec: &HookSpec, actions: &Actions) -> Result<(String, Result<Arc<Plugin>, String>), Mistake> {
    // `{"id": "judge", "enabled": false}` is about the hook that runs by default under that id.
    let runs_by_default = |id: &&String| {
        spec.event.is_none() && matches!(actions.get(*id), Some(Ok(plugin)) if !plugin.manifest.events.is_empty())
    };
    let name = spec.action.as_ref().or(spec.id.as_ref().filter(runs_by_default));
    let name = name.ok_or_else(|| Mistake::at("do", "the hook has no `do`"))?.trim();
    let found =
        actions.get_key_value(name).or_else(|| actions.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)));
    Ok(match found {
        Some((name, plugin)) => (name.clone(), plugin.clone().map_err(|cause| format!("{name}.wasm: {cause}"))),
        None if matches!(name, "deny" | "block" | "reject") => {
            (name.to_owned(), Err(format!("unknown action `{name}`; write `refuse`")))
        }
        None => (name.to_owned(), Err(unknown("action", name, actions.keys().map(String::as_str)))),
    })
}

fn events(spec: &HookSpec, manifest: Option<&Manifest>) -> Result<Vec<EventKind>, Mistake> {
    let Some(names) = &spec.event else {
        return match manifest {
            Some(manifest) if manifest.events.is_empty() => Err(Mistake::at("event", "the hook has no `event`")),
            Some(manifest) => Ok(manifest.events.clone()),
            None => Ok(vec![EventKind::ToolBefore]),
        };
    };
    let kind = |name: &String| {
        EventKind::named(&name.to_lowercase()).ok_or_else(|| {
            let native = barbless_agents::AGENTS.iter().find_map(|agent| agent.event(name));
            Mistake::at(
                "event",
                match native {
                    Some(native) => format!("`{name}` is an agent's own name for the event; write `{}`", native.kind),
                    None => unknown("event", name, EventKind::ALL.iter().map(|kind| kind.name())),
                },
            )
        })
    };
    let mut kinds = names.0.iter().map(kind).collect::<Result<Vec<_>, _>>()?;
    // A filter has to ask for a tool's output before the tool runs, whichever later event its hook names.
    let asks = |manifest: &Manifest| {
        manifest.needs.output && !manifest.refuses && manifest.events.contains(&EventKind::ToolBefore)
    };
    let after = kinds.iter().any(|kind| matches!(kind, EventKind::ToolAfter | EventKind::ToolFailed));
    if after && manifest.is_some_and(asks) && !kinds.contains(&EventKind::ToolBefore) {
        kinds.push(EventKind::ToolBefore);
    }
    Ok(kinds)
}

/// Checks `with` against the manifest's schema, which takes no code. The action checks what a schema cannot say.
fn check_with(with: &Map<String, Value>, manifest: &Manifest) -> Result<(), Mistake> {
    let known = manifest.with.get("properties").and_then(Value::as_object);
    let open = manifest.with.get("additionalProperties").is_some_and(|more| *more != false);
    let is_known = |key: &&String| open || known.is_some_and(|known| known.contains_key(*key));
    if let Some(key) = with.keys().find(|key| !is_known(key)) {
        let known = known.into_iter().flat_map(|known| known.keys().map(String::as_str));
        return Err(Mistake::at(key, unknown("key", key, known)).under("with"));
    }
    let required = manifest.with.get("required").and_then(Value::as_array).into_iter().flatten();
    match required.filter_map(Value::as_str).find(|key| !with.contains_key(*key)) {
        Some(key) => Err(Mistake::at("with", format!("`{}` needs `{key}` in `with`", manifest.name))),
        None => manifest.check(&Value::Object(with.clone())).map_err(|Mismatch { path, expected }| {
            let name = if path.is_empty() { "with".to_owned() } else { path.join(".") };
            Mistake { message: format!("`{name}`: expected {expected}"), path }.under("with")
        }),
    }
}
