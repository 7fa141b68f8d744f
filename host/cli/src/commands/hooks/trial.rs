//! `hooks test`.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use barbless_agents::{Agent, Event, EventKind, Outline, Tool, ToolKind, read_payload};
use barbless_pipeline::{Listed, Mode, Outcome, Step};
use serde_json::json;

use super::list::describe_run;
use crate::context::{Context, Usage, folder};
use crate::output::{self, one_line};
use crate::owner;

#[derive(clap::Args)]
pub struct Trial {
    /// Only this hook
    id: Option<String>,
    /// An event as the agent sends it, or - for standard input
    #[arg(long, conflicts_with_all = ["command", "text", "tool", "path"])]
    file: Option<PathBuf>,
    /// The event [default: the hook's first, or what the other flags suggest]
    #[arg(long)]
    event: Option<String>,
    /// The agent that sends it
    #[arg(long, default_value = "claude")]
    agent: String,
    /// The shell line. It is not run
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// The prompt, answer or notification
    #[arg(long, alias = "prompt", allow_hyphen_values = true)]
    text: Option<String>,
    /// The tool's name [default: Bash, or Edit with --path]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A file that the tool names
    #[arg(long, value_name = "FILE")]
    path: Vec<String>,
    /// The working folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
}

impl Trial {
    pub fn run(self, context: &Context) -> Result<()> {
        let agent =
            barbless_agents::agent(&self.agent).ok_or_else(|| Usage(format!("there is no agent {}", self.agent)))?;
        let mut recorded =
            self.file.as_deref().map(|file| read_event(agent, file, self.event.as_deref())).transpose()?;
        let recorded_cwd = recorded.as_ref().map(|event| PathBuf::from(&event.cwd)).filter(|cwd| cwd.is_dir());
        let cwd = folder(self.cwd.clone().or(recorded_cwd))?;

        context.with_pipeline(async |pipeline| {
            let listing = pipeline.list(&cwd).await;
            listing.notices.iter().for_each(|notice| output::remark(notice));
            let hook = self.id.as_ref().map(|id| find(&listing.hooks, id)).transpose()?;
            let mut event = recorded.take().map_or_else(|| self.sample(agent, hook), Ok)?;
            event.cwd = cwd.to_string_lossy().into_owned();

            let mode = Mode::Trial { effects: owner::agent_variable().is_none() };
            let Outcome { verdict, mut steps } = pipeline.plan(event.clone(), false, mode).await.only(self.id.clone()).run().await;
            if let Some(hook) = hook.filter(|_| steps.is_empty()) {
                let because = hook.barred.clone().unwrap_or_else(|| if hook.enabled { "it is for other events" } else { "it is switched off" }.into());
                steps.push(Step::Skipped { hook: hook.id.clone(), scope: hook.scope, because });
            }
            let verdict = verdict.within(&event);
            if context.json {
                let (decision, reason) = (verdict.decision.name(), verdict.decision.reason());
                return output::json(&json!({
                    "decision": decision, "reason": reason, "command": verdict.command, "context": verdict.context, "hooks": steps
                }));
            }
            for step in &steps {
                match step {
                    Step::Ran(run) => say!("{}", describe_run(run)),
                    Step::Skipped { hook, because, .. } if because.contains(' ') => say!("{hook} did not run: {}", one_line(because)),
                    Step::Skipped { hook, because, .. } => say!("{hook} did not run: {because} does not hold"),
                }
            }
            if steps.is_empty() {
                say!("No hook is for this event.");
            }
            say!("\n{} is told: {}", agent.name(), format!("{} {}", verdict.decision.name(), verdict.decision.reason()).trim_end());
            verdict.command.iter().try_for_each(|command| output::line(&format!("It runs instead: {command}")))?;
            Ok(())
        })
    }

    fn sample(&self, agent: &dyn Agent, hook: Option<&Listed>) -> Result<Event> {
        let kind = match (&self.event, hook) {
            (Some(name), _) => EventKind::named(name).or(agent.event(name).map(|native| native.kind)),
            (None, Some(hook)) => hook.event.first().copied(),
            (None, None) if self.text.is_some() => Some(EventKind::Prompt),
            (None, None) => Some(EventKind::ToolBefore),
        };
        let kind = kind.ok_or_else(|| Usage("there is no such event; see `barbless hooks events`".into()))?;
        let native = agent.events().iter().find(|native| native.kind == kind.carrier());
        if native.is_none() {
            output::remark(&format!("{} itself never sends {kind}.", agent.name()));
        }
        let mut event =
            Event { kind: Some(kind.carrier()), ..agent.bare_event(native.map_or("", |native| native.name)) };
        event.session = "test".into();
        match kind.carrier() {
            EventKind::ToolBefore | EventKind::ToolAfter | EventKind::ToolFailed | EventKind::Permission => {
                event.tool = Some(self.sample_tool(kind));
            }
            _ => event.text = Some(self.text.clone().unwrap_or_else(|| "A sample text.".into())),
        }
        Ok(event)
    }

    fn sample_tool(&self, event: EventKind) -> Tool {
        let name = self.tool.clone().unwrap_or_else(|| if self.path.is_empty() { "Bash" } else { "Edit" }.into());
        let kind = match name.as_str() {
            _ if self.command.is_some() => ToolKind::Shell,
            "Bash" => ToolKind::Shell,
            "Read" | "Grep" | "Glob" => ToolKind::Read,
            _ if self.path.is_empty() => ToolKind::Other,
            _ => ToolKind::Edit,
        };
        let sample = if event == EventKind::GitBefore { "git push" } else { "echo hello" };
        let command = (kind == ToolKind::Shell).then(|| self.command.clone().unwrap_or_else(|| sample.into()));
        let input = command
            .as_ref()
            .map_or_else(|| json!({ "file_path": self.path.first() }), |command| json!({ "command": command }));
        Tool { name, kind, input, command, files: self.path.clone(), ..Tool::default() }
    }
}

fn find<'a>(hooks: &'a [Listed], id: &str) -> Result<&'a Listed> {
    match hooks.iter().find(|hook| hook.id == id) {
        Some(hook) => Ok(hook),
        None if Path::new(id).is_file() => bail!(Usage(format!("to test on a recorded event, pass --file {id}"))),
        None => bail!("no hook `{id}` is in force here; see `barbless hooks`"),
    }
}

fn read_event(agent: &dyn Agent, file: &Path, name: Option<&str>) -> Result<Event> {
    let read = || -> Result<Event> {
        let payload = match file.to_str() {
            Some("-") => read_payload(io::stdin().lock())?,
            _ => read_payload(BufReader::new(std::fs::File::open(file)?))?,
        };
        let name = Outline::of(&payload)?.text("hook_event_name").or(name.map(str::to_owned));
        Ok(agent.read(
            &name.context("it has no `hook_event_name`; pass the agent's name for the event as --event")?,
            &payload,
        )?)
    };
    read().with_context(|| file.display().to_string())
}
