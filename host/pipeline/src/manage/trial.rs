//! Trying hooks, saved or not, on a sample event or a recorded one.

use std::path::Path;
use std::sync::Arc;

use barbless_agents::{AGENTS, Event, EventKind, Tool, ToolKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::run::Layer;
use crate::sources::place::Place;
use crate::text::unknown;
use crate::{Change, Listed, Mode, Outcome, Pipeline, Scope, Step, Target};

/// What a sample event is made from. Whatever is left out is filled in to suit the hook.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    /// The event. By default the hook's first, or what the other fields suggest.
    pub event: Option<String>,
    /// The agent that sends it. By default `claude`.
    pub agent: Option<String>,
    /// The shell line. It is only judged, never run.
    pub command: Option<String>,
    /// The prompt, answer or notification.
    pub text: Option<String>,
    /// The tool's name. By default `Bash`, or `Edit` with `paths`.
    pub tool: Option<String>,
    /// The files that the tool names.
    pub paths: Vec<String>,
}

/// Which hooks a trial runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Candidate {
    /// All that are in force.
    All,
    /// The one in force with this id.
    Saved(String),
    /// One as it would be after this change, which is not made.
    Draft(Target, Change),
}

/// One trial.
pub struct Trial<'a> {
    /// The working folder.
    pub folder: &'a Path,
    /// The session whose own hooks count too.
    pub session: Option<String>,
    /// What is tried.
    pub candidate: Candidate,
    /// What it is tried on, unless there is a recorded event.
    pub sample: Sample,
    /// An event as an agent sent it.
    pub recorded: Option<Event>,
    /// Whether hooks run that can start a process, call out or show a banner.
    pub effects: bool,
}

/// What came of a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    /// The agent.
    pub agent: String,
    /// What it is told: `pass`, `approve`, `ask` or `refuse`.
    pub decision: String,
    /// Why.
    pub reason: String,
    /// The command that it runs instead.
    pub command: Option<String>,
    /// What the model reads.
    pub context: Vec<String>,
    /// What became of each hook.
    pub hooks: Vec<Step>,
    /// What else the user should know.
    pub remarks: Vec<String>,
}

impl Pipeline {
    /// Runs hooks on an event that is not real, and says why each did or did not run.
    pub async fn try_out(self: &Arc<Self>, trial: Trial<'_>) -> Result<Tried, String> {
        let listing = self.list(trial.folder).await;
        let (mut remarks, mut layer) = (listing.notices, None);
        let hook = match &trial.candidate {
            Candidate::All => None,
            Candidate::Saved(id) => {
                let own = self.session_hooks().into_iter().filter(|hook| hook.of == trial.session);
                let found = listing.hooks.into_iter().chain(own).find(|hook| hook.id == *id);
                Some(found.ok_or_else(|| format!("no hook `{id}` is in force here; see `barbless hooks`"))?)
            }
            Candidate::Draft(target, change) => {
                let (hook, own) = self.draft(target, change).await?;
                // The files in force have no part in a draft's trial.
                (layer, remarks) = (Some(own), Vec::new());
                Some(hook)
            }
        };
        let usual = hook.as_ref().and_then(|hook| hook.event.first().copied());
        let mut event = trial.recorded.map_or_else(|| trial.sample.event(usual, &mut remarks), Ok)?;
        event.cwd = trial.folder.to_string_lossy().into_owned();
        event.session = trial.session.unwrap_or(event.session);

        let mut plan = self.plan(event.clone(), false, Mode::Trial { effects: trial.effects }).await;
        if let Some(layer) = layer {
            plan.layers = [layer].into();
        }
        let Outcome { verdict, mut steps } = plan.only(hook.as_ref().map(|hook| hook.id.clone())).run().await;
        if let Some(hook) = hook.filter(|_| steps.is_empty()) {
            let state = if hook.enabled { "it is for other events" } else { "it is switched off" };
            let because = hook.barred.unwrap_or_else(|| state.into());
            steps.push(Step::Skipped { hook: hook.id, scope: hook.scope, because });
        }
        let verdict = verdict.within(&event);
        Ok(Tried {
            agent: event.agent,
            decision: verdict.decision.name().into(),
            reason: verdict.decision.reason().into(),
            command: verdict.command,
            context: verdict.context,
            hooks: steps,
            remarks,
        })
    }

    /// A hook as it would be after a change, and the hooks of its scope.
    async fn draft(&self, target: &Target, change: &Change) -> Result<(Listed, Layer), String> {
        let prepared = self.prepare(target, change).await.map_err(|problem| problem.message)?;
        let hook = prepared.loaded.hooks.hooks.iter().find(|hook| hook.id == prepared.edited.id);
        let hook = self.listed(hook.ok_or("the change leaves no hook to try")?, None);
        if hook.scope == Scope::Project
            && prepared.edited.waits
            && !self.owner().await.actions.contains_key(&hook.action)
        {
            return Err(format!("`{}` is the project's own action, and runs once the project is allowed", hook.action));
        }
        let project = match target {
            Target::Project(root) => {
                let mut place = Place::of(root);
                place.root.clone_from(root);
                Some(place)
            }
            _ => None,
        };
        Ok((hook, Layer { loaded: Arc::new(prepared.loaded), project }))
    }
}

impl Sample {
    /// The event that it describes, which is of the `usual` kind unless it names another.
    pub fn event(&self, usual: Option<EventKind>, remarks: &mut Vec<String>) -> Result<Event, String> {
        let name = self.agent.as_deref().unwrap_or("claude");
        let agent = barbless_agents::agent(name)
            .ok_or_else(|| unknown("agent", name, AGENTS.iter().map(|agent| agent.name())))?;
        let kind = match (&self.event, usual) {
            (Some(name), _) => EventKind::named(name)
                .or(agent.event(name).map(|native| native.kind))
                .ok_or_else(|| unknown("event", name, EventKind::ALL.iter().map(|kind| kind.name())))?,
            (None, Some(usual)) => usual,
            (None, None) if self.text.is_some() => EventKind::Prompt,
            (None, None) => EventKind::ToolBefore,
        };
        let native = agent.events().iter().find(|native| native.kind == kind.carrier());
        if native.is_none() {
            remarks.push(format!("{} itself never sends {kind}.", agent.name()));
        }
        let mut event =
            Event { kind: Some(kind.carrier()), ..agent.bare_event(native.map_or("", |native| native.name)) };
        event.session = "test".into();
        match kind.carrier() {
            EventKind::ToolBefore | EventKind::ToolAfter | EventKind::ToolFailed | EventKind::Permission => {
                event.tool = Some(self.tool(kind));
            }
            _ => event.text = Some(self.text.clone().unwrap_or_else(|| "A sample text.".into())),
        }
        Ok(event)
    }

    fn tool(&self, event: EventKind) -> Tool {
        let name = self.tool.clone().unwrap_or_else(|| if self.paths.is_empty() { "Bash" } else { "Edit" }.into());
        let kind = match name.as_str() {
            _ if self.command.is_some() => ToolKind::Shell,
            "Bash" => ToolKind::Shell,
            "Read" | "Grep" | "Glob" => ToolKind::Read,
            _ if self.paths.is_empty() => ToolKind::Other,
            _ => ToolKind::Edit,
        };
        let sample = if event == EventKind::GitBefore { "git push" } else { "echo hello" };
        let command = (kind == ToolKind::Shell).then(|| self.command.clone().unwrap_or_else(|| sample.into()));
        let input = command
            .as_ref()
            .map_or_else(|| json!({ "file_path": self.paths.first() }), |command| json!({ "command": command }));
        Tool { name, kind, input, command, files: self.paths.clone(), ..Tool::default() }
    }
}
