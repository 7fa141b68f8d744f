//! `barbless judge`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use barbless_agents::{Agent, Event, EventKind, Tool, ToolKind};
use barbless_pipeline::{Mode, Outcome, Pipeline, Step};
use serde::Serialize;
use serde_json::json;

use crate::context::{Context, folder};
use crate::output;

#[derive(clap::Args)]
pub struct Judge {
    /// The working folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The shell line, best as one quoted word. It is not run
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

/// What the judge found about one command of a line.
#[derive(Serialize)]
pub struct Part {
    pub decision: String,
    command: String,
    reason: String,
    /// For a build or a test, the entry of `approve` that would cover it.
    #[serde(skip)]
    pub entry: Option<String>,
}

/// The event of `kind` that `agent` would send about a shell line.
pub fn shell_event(agent: &dyn Agent, kind: EventKind, line: &str, cwd: &str) -> Option<Event> {
    let native = agent.events().iter().find(|native| native.kind == kind)?;
    let tool = Tool {
        name: "Bash".into(),
        kind: ToolKind::Shell,
        input: json!({ "command": line }),
        command: Some(line.into()),
        ..Tool::default()
    };
    Some(Event { cwd: cwd.into(), tool: Some(tool), ..agent.bare_event(native.name) })
}

/// What the hooks would make of an event, and the judge of each part of its line. Nothing acts outside the sandbox.
pub async fn try_out(pipeline: &Arc<Pipeline>, mut event: Event) -> (Outcome, Vec<Part>) {
    event.facts.push(("explain".into(), String::new()));
    let outcome = pipeline.plan(event, false, Mode::Trial { effects: false }).await.run().await;
    let printed = outcome.steps.iter().rev().find_map(|step| match step {
        Step::Ran(run) if run.action == "judge" => Some(run.printed.as_str()),
        _ => None,
    });
    let part = |line: &str| {
        let mut fields = line.split('\t').map(String::from);
        Some(Part { decision: fields.next()?, command: fields.next()?, reason: fields.next()?, entry: fields.next() })
    };
    let parts = printed.unwrap_or_default().lines().filter_map(part).collect();
    (outcome, parts)
}

impl Judge {
    pub fn run(self, context: &Context) -> Result<()> {
        let cwd = folder(self.cwd)?;
        // Several words have lost their quotes to the user's shell.
        let quote = |word: &String| {
            let was_quoted =
                self.command.len() > 1 && (word.is_empty() || word.contains([' ', '\t', '\n', '\'', '"', '\\']));
            if was_quoted { format!("'{}'", word.replace('\'', r"'\''")) } else { word.clone() }
        };
        let line = self.command.iter().map(quote).collect::<Vec<_>>().join(" ");
        // Claude Code honours all four decisions.
        let event = barbless_agents::agent("claude")
            .and_then(|agent| shell_event(agent, EventKind::ToolBefore, &line, &cwd.to_string_lossy()));
        let event = event.expect("Claude Code has an event before a tool");
        let (Outcome { verdict, .. }, parts) =
            context.with_pipeline(async |pipeline| Ok(try_out(&pipeline, event).await))?;
        verdict.notices.iter().for_each(|notice| output::remark(notice));

        let (decision, doubt) = (verdict.decision.name(), parts.iter().find(|part| part.decision == "pass"));
        let reason = match (verdict.decision.reason(), doubt) {
            ("", Some(part)) => format!("`{}`: {} The agent's own permission flow decides.", part.command, part.reason),
            ("", None) => "No hook has an opinion. The agent's own permission flow decides.".into(),
            (reason, _) => reason.into(),
        };
        if context.json {
            return output::json(&json!({ "decision": decision, "reason": reason, "parts": parts }));
        }
        say!("{decision}: {reason}");
        if !parts.is_empty() {
            say!("");
            output::table(
                &["PART", "VERDICT", "WHY"],
                parts.into_iter().map(|part| vec![part.command, part.decision, part.reason]),
            )?;
        }
        Ok(())
    }
}
