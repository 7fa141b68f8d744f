//! `hooks test`.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use barbless_agents::{Agent, Event, EventKind, Outline, read_payload};
use barbless_pipeline::{Candidate, Sample, Step};

use super::list::describe_run;
use crate::context::{Context, Usage};
use crate::output::{self, one_line};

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
        let is_event = |name: &str| EventKind::named(name).is_some() || agent.event(name).is_some();
        ensure!(
            self.file.is_some() || self.event.as_deref().is_none_or(is_event),
            Usage("there is no such event; see `barbless hooks events`".into())
        );
        let recorded = self.file.as_deref().map(|file| read_event(agent, file, self.event.as_deref())).transpose()?;
        let recorded_cwd = recorded.as_ref().map(|event| PathBuf::from(&event.cwd)).filter(|cwd| cwd.is_dir());
        let Self { id, event, command, text, tool, path: paths, cwd, .. } = self;
        let sample = Sample { event, agent: Some(self.agent), command, text, tool, paths };

        let candidate = id.clone().map_or(Candidate::All, Candidate::Saved);
        let tried = context.at_desk(cwd.or(recorded_cwd), async |desk| desk.try_out(candidate, sample, recorded).await);
        let tried = tried.map_err(|error| match id.filter(|id| Path::new(id).is_file()) {
            Some(file) => Usage(format!("to test on a recorded event, pass --file {file}")).into(),
            None => error,
        })?;
        tried.remarks.iter().for_each(|remark| output::remark(remark));
        if context.json {
            return output::json(&tried);
        }
        for step in &tried.hooks {
            match step {
                Step::Ran(run) => say!("{}", describe_run(run)),
                Step::Skipped { hook, because, .. } if because.contains(' ') => {
                    say!("{hook} did not run: {}", one_line(because));
                }
                Step::Skipped { hook, because, .. } => say!("{hook} did not run: {because} does not hold"),
            }
        }
        if tried.hooks.is_empty() {
            say!("No hook is for this event.");
        }
        say!("\n{} is told: {}", tried.agent, format!("{} {}", tried.decision, tried.reason).trim_end());
        Ok(tried.command.iter().try_for_each(|command| output::line(&format!("It runs instead: {command}")))?)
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
