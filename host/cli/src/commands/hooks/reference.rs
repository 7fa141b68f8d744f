//! `hooks events` and `hooks templates`.

use anyhow::{Context as _, Result};
use barbless_agents::handover::Route;
use barbless_agents::{AGENTS, Abilities, Agent, EventKind};
use barbless_pipeline::Template;
use serde_json::{Map, json};

use crate::context::Context;
use crate::output;

/// What a hook can do on this agent's event; none if the agent has no such event.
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

pub fn events(context: &Context) -> Result<()> {
    if context.json {
        let entry = |kind: &EventKind| {
            let agents: Map<_, _> =
                AGENTS.iter().map(|agent| (agent.name().to_owned(), json!(powers(*agent, *kind)))).collect();
            json!({ "event": kind, "about": kind.about(), "agents": agents })
        };
        return output::json(&EventKind::ALL.iter().map(entry).collect::<Vec<_>>());
    }
    let row = |kind: &EventKind| {
        let cells = AGENTS.iter().map(|agent| match powers(*agent, *kind) {
            None => "-".to_owned(),
            Some(powers) if powers.is_empty() => "observe".to_owned(),
            Some(powers) => powers.join(" "),
        });
        std::iter::once(kind.name().to_owned()).chain(cells).collect()
    };
    let header: Vec<_> = std::iter::once("EVENT").chain(AGENTS.iter().map(|agent| agent.name())).collect();
    output::table(&header, EventKind::ALL.iter().map(row))?;
    say!(
        "\n\"-\": the agent has no such event. \"observe\": hooks run in the background, and their answers are only logged."
    );
    say!("An agent that cannot ask is refused instead. Only one that can approve skips its prompts.");
    say!("\nTrim leaves the output of these commands alone, as no route to it is safe:");
    for agent in AGENTS {
        say!("  {}: {}", agent.name(), agent.route().left_alone());
    }
    Ok(())
}

pub fn template(name: &str) -> Result<Template> {
    let found = barbless_pipeline::templates().into_iter().find(|template| template.name == name);
    found.with_context(|| format!("there is no template {name}; see `barbless hooks templates`"))
}

pub fn templates(context: &Context, name: Option<String>) -> Result<()> {
    if let Some(name) = name {
        return output::json(&template(&name)?.hook);
    }
    let templates = barbless_pipeline::templates();
    if context.json {
        return output::json(&templates);
    }
    output::table(
        &["TEMPLATE", "WHAT IT DOES"],
        templates.into_iter().map(|template| vec![template.name, template.about]),
    )?;
    say!("\nAdd one with `barbless hooks add --template NAME`. Other flags change its fields.");
    Ok(())
}
