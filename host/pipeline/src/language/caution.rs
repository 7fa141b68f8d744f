//! Parts of a valid hook that can have no effect, which its author most likely did not mean.

use barbless_agents::{AGENTS, Abilities, EventKind};

use super::hook::Hook;

const PLACEHOLDERS: &[&str] =
    &["agent", "project", "branch", "event", "prompt", "command", "paths", "commit", "port", "text", "host"];

impl Hook {
    pub(crate) fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        let needs: Option<fn(Abilities) -> bool> = match self.action.as_str() {
            "refuse" => Some(|can| can.refuse),
            "ask" => Some(|can| can.ask),
            "context" => Some(|can| can.context),
            "rewrite" => Some(|can| can.rewrite),
            _ => None,
        };
        if let Some(needs) = needs {
            let natives = || AGENTS.iter().flat_map(|agent| agent.events());
            let idle = self
                .events
                .iter()
                .filter(|kind| !natives().any(|native| native.kind == kind.carrier() && needs(native.abilities)));
            cautions.extend(idle.map(|kind| format!("no agent honours `{}` on {kind}", self.action)));
            cautions.extend(self.background.then(|| "in the background its answer is only logged".to_owned()));
        }

        use EventKind::{Permission, ToolAfter, ToolBefore, ToolFailed};
        if !self.events.iter().any(|kind| matches!(kind.carrier(), ToolBefore | ToolAfter | ToolFailed | Permission)) {
            let idle = ["runs", "tool"].into_iter().filter(|key| self.condition.uses(key));
            cautions.extend(idle.map(|key| format!("`{key}` never holds on an event that has no tool")));
        }
        if self.written["when"]["runs"].to_string().contains('*') {
            cautions.push("`runs` takes a command's leading words as they are; `*` is not a glob there".into());
        }

        for (name, _) in self.settings.split('{').filter_map(|rest| rest.split_once('}')) {
            let is_near = |known: &&&str| !PLACEHOLDERS.contains(&name) && strsim::osa_distance(name, known) == 1;
            let meant = PLACEHOLDERS.iter().find(is_near);
            cautions.extend(meant.map(|meant| format!("{{{name}}} is no placeholder, but {{{meant}}} is")));
        }
        cautions.iter().map(|caution| format!("`{}`: {caution}", self.id)).collect()
    }
}
