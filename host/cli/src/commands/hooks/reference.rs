//! `hooks events` and `hooks templates`.

use anyhow::{Context as _, Result};
use barbless_agents::AGENTS;
use barbless_pipeline::{EventPowers, Template, event_powers};

use crate::context::Context;
use crate::output;

pub fn events(context: &Context) -> Result<()> {
    if context.json {
        return output::json(&event_powers());
    }
    let row = |EventPowers { event, agents, .. }| {
        let cells = AGENTS.iter().map(|agent| match &agents[agent.name()] {
            None => "-".to_owned(),
            Some(powers) if powers.is_empty() => "observe".to_owned(),
            Some(powers) => powers.join(" "),
        });
        std::iter::once(event.name().to_owned()).chain(cells).collect()
    };
    let header: Vec<_> = std::iter::once("EVENT").chain(AGENTS.iter().map(|agent| agent.name())).collect();
    output::table(&header, event_powers().into_iter().map(row))?;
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
