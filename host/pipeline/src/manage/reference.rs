//! What there is to write a hook with: the events, what each agent can do on them, and the actions.

use std::collections::BTreeMap;

use barbless_agents::handover::Route;
use barbless_agents::{AGENTS, Abilities, Agent, EventKind};
use barbless_sandbox::Manifest;
use serde::Serialize;

use crate::{Pipeline, Target};

/// An event, and what a hook can do on it.
#[derive(Clone, Debug, Serialize)]
pub struct EventPowers {
    /// The event.
    pub event: EventKind,
    /// When it fires.
    pub about: &'static str,
    /// By agent. None if the agent has no such event, and empty if a hook can only observe it.
    pub agents: BTreeMap<&'static str, Option<Vec<&'static str>>>,
}

/// Every event.
pub fn event_powers() -> Vec<EventPowers> {
    let entry = |kind: &EventKind| EventPowers {
        event: *kind,
        about: kind.about(),
        agents: AGENTS.iter().map(|agent| (agent.name(), powers(*agent, *kind))).collect(),
    };
    EventKind::ALL.iter().map(entry).collect()
}

fn powers(agent: &dyn Agent, kind: EventKind) -> Option<Vec<&'static str>> {
    let native = agent.events().iter().find(|native| native.kind == kind.carrier())?;
    let Abilities { refuse, ask, approve, rewrite, context, output, .. } = native.abilities;
    // Some shells hand their output over before the agent reads it.
    let output =
        output || agent.route() != Route::Reply && matches!(kind, EventKind::ToolAfter | EventKind::ToolFailed);
    let all = [
        (refuse, "refuse"),
        (ask, "ask"),
        (approve, "approve"),
        (rewrite, "rewrite"),
        (context, "context"),
        (output, "output"),
    ];
    Some(all.iter().filter(|(can, _)| *can).map(|(_, name)| *name).collect())
}

impl Pipeline {
    /// The actions that a target's hooks can name. Those of a project count once they are allowed.
    pub async fn actions(&self, target: &Target) -> BTreeMap<String, Manifest> {
        let mut loaded = self.owner().await;
        if let Target::Project(root) = target {
            loaded = self.project(&self.project_at(root), &loaded).await;
        }
        let readable = loaded.actions.iter().filter_map(|(name, plugin)| Some((name, plugin.as_ref().ok()?)));
        readable.map(|(name, plugin)| (name.clone(), plugin.manifest.clone())).collect()
    }
}
