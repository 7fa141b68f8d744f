//! `hooks list` and `hooks log`.

use anyhow::Result;
use barbless_daemon::desk::Caller;
use barbless_pipeline::{Listed, Listing, Run};
use serde_json::json;

use crate::commands::proposals;
use crate::context::Context;
use crate::output::{self, one_line};

fn events(hook: &Listed) -> String {
    hook.event.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ")
}

/// A hook in full, for a review.
pub fn describe(hook: &Listed) -> String {
    let off = if hook.enabled { "" } else { " (switched off)" };
    let mut lines = vec![format!("{}{off}: on {}, do {}", hook.id, events(hook), hook.action)];
    lines.extend(hook.rest.iter().map(|(key, value)| format!("  {key}: {value}")));
    match &hook.barred {
        Some(reason) => lines.push(format!("  Will not run: {reason}.")),
        None => lines.extend(hook.may.iter().map(|what| format!("  May {what}."))),
    }
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}

pub fn hooks(context: &Context) -> Result<()> {
    context.at_desk(None, async |desk| {
        let Listing { hooks, waiting, mut notices } = desk.list().await;
        if context.home.is_off() {
            notices.push("barbless is off, so none of these runs. `barbless daemon start` turns it on.".into());
        }
        let proposals = desk.pipeline.proposals();
        if context.json {
            let proposals = proposals::as_json(&proposals, desk.caller == Caller::Owner);
            return output::json(
                &json!({ "hooks": hooks, "waiting": waiting, "proposals": proposals, "notices": notices }),
            );
        }

        let row = |hook: &Listed| {
            let state = if !hook.enabled {
                "off"
            } else if hook.barred.is_some() {
                "cannot run"
            } else {
                "on"
            };
            let when = hook.rest.get("when").map(ToString::to_string).unwrap_or_default();
            let when = if when.chars().count() > 60 { when.chars().take(59).chain(['…']).collect() } else { when };
            vec![hook.id.clone(), hook.scope.name().into(), state.into(), events(hook), hook.action.clone(), when]
        };
        if hooks.is_empty() {
            say!("No hooks yet. `barbless hooks templates` has some to start from.");
        } else {
            output::table(&["ID", "SCOPE", "STATE", "EVENT", "DO", "WHEN"], hooks.iter().map(row))?;
        }
        notices.iter().try_for_each(|notice| output::line(&format!("\n{}", one_line(notice))))?;
        if !proposals.is_empty() {
            say!("");
            proposals::table(&proposals)?;
        }
        Ok(())
    })
}

pub fn log(context: &Context, id: Option<String>) -> Result<()> {
    let runs = context.at_desk(None, async |desk| desk.log(id.as_deref()).await)?;
    if context.json {
        return output::json(&runs);
    }
    if runs.is_empty() {
        say!("No hook has run since the daemon started.");
    }
    for run in &runs {
        let heading = format!("{}  {} {}  {}", output::local_time(run.time), run.agent, run.event, run.about);
        say!("{}\n  {}", one_line(&heading), describe_run(run).replace('\n', "\n  "));
    }
    Ok(())
}

/// What a hook answered and printed, and how long it took.
pub fn describe_run(run: &Run) -> String {
    let reason = if run.reason.is_empty() { String::new() } else { format!(": {}", run.reason) };
    let mut lines =
        vec![format!("{} ({:.2} ms): {}{reason}", run.hook, run.microseconds as f64 / 1000.0, run.decision)];
    lines.extend(run.command.iter().map(|command| format!("  command: {command}")));
    lines.extend(run.context.iter().map(|context| format!("  context: {context}")));
    lines.extend(run.printed.lines().map(|line| format!("  | {line}")));
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}
