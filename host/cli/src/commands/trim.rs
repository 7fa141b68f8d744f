//! `barbless trim`, and the two hidden commands through which an agent's shell does the same.

use std::io;

use anyhow::Result;
use barbless_agents::{Event, Tool, ToolKind};
use barbless_output::{Kept, Output};

use crate::context::Context;
use crate::output;

/// The agents that hand output over, and the variable in which each names its session.
const CLAUDE: (&str, &str) = ("claude", "CLAUDE_CODE_SESSION_ID");
const CODEX: (&str, &str) = ("codex", "CODEX_SESSION_ID");

#[derive(clap::Args)]
pub struct Trim {
    /// The shell line that printed the input. What was asked for as data is not cut
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    command: Option<String>,
    /// How it exited
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: Option<i32>,
}

impl Trim {
    pub fn run(self, context: &Context) -> Result<()> {
        // Only the cache of compiled code needs the home, so one that is read-only will do.
        let _ = context.home.create();
        let caller = [CLAUDE, CODEX].into_iter().map(Caller::of).find(|caller| !caller.session.is_empty());
        let caller = Caller { command: self.command, loud: true, ..caller.unwrap_or_else(|| Caller::of(CLAUDE)) };
        let (kept, filter) = (Kept::of(&caller.session), &mut |output, status| caller.filter(context, output, status));
        Ok(Output::filter(io::stdin().lock(), &mut io::stdout().lock(), kept, self.exit_code, filter)?)
    }
}

#[cfg(unix)]
#[derive(clap::Args)]
pub struct ShellExit {
    #[arg(long)]
    status: i32,
    line: String,
}

#[cfg(unix)]
impl ShellExit {
    pub fn run(self, context: &Context) -> Result<()> {
        let Some(command) = barbless_agents::handover::evaluated(&self.line) else { return Ok(()) };
        let caller = Caller::of(CLAUDE);
        if context.home.is_off() || barbless_daemon::background_mark(&context.home, &caller.session, &command).exists()
        {
            return Ok(());
        }
        let caller = Caller { command: Some(command), ..caller };
        let filter = &mut |output, status| caller.filter(context, output, status);
        Ok(barbless_output::in_place::rewrite(&caller.session, Some(self.status), filter)?)
    }
}

#[cfg(unix)]
#[derive(clap::Args)]
pub struct Relay {
    shell: std::ffi::OsString,
    flag: String,
    line: String,
}

#[cfg(unix)]
impl Relay {
    pub fn run(self, context: &Context) -> Result<()> {
        use anyhow::Context as _;
        let prefix = barbless_agents::handover::Relay::of(context.home.path()).map(|relay| relay.prefix());
        let command =
            prefix.and_then(|prefix| self.line.strip_prefix(&prefix)).context("the line lacks the relay's prefix")?;
        let shell = || {
            let mut shell = std::process::Command::new(&self.shell);
            shell.args([&self.flag, command]);
            shell
        };
        let caller = Caller { command: Some(command.to_owned()), ..Caller::of(CODEX) };
        let filter = &mut |output, status| caller.filter(context, output, status);
        std::process::exit(barbless_output::relay::run(shell, Kept::of(&caller.session), filter)?.into())
    }
}

/// Whose output it is.
struct Caller {
    agent: &'static str,
    session: String,
    command: Option<String>,
    /// Whether a person reads standard error. An agent would take it for the command's.
    loud: bool,
}

impl Caller {
    fn of((agent, variable): (&'static str, &str)) -> Self {
        Self { agent, session: std::env::var(variable).unwrap_or_default(), command: None, loud: false }
    }

    /// What the hooks make of the output. Whatever goes wrong, it is left whole.
    fn filter(&self, context: &Context, output: Output, exit_code: Option<i32>) -> Option<String> {
        let input = serde_json::json!({ "command": self.command });
        let tool = Tool {
            name: "Bash".into(),
            kind: ToolKind::Shell,
            input,
            command: self.command.clone(),
            exit_code,
            ..Tool::default()
        };
        let event = Event {
            agent: self.agent.into(),
            session: self.session.clone(),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
            tool: Some(tool),
            ..Event::default()
        };
        let run = || context.with_pipeline(async |pipeline| Ok(pipeline.filter(event, output).await));
        let (text, problems) = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).ok()? {
            Ok(verdict) => (verdict.output, verdict.notices),
            Err(error) => (None, vec![format!("barbless: {error:#}")]),
        };
        problems.iter().filter(|_| self.loud).for_each(|problem| output::remark(problem));
        text
    }
}
