//! Only the owner decides: telling the owner from an agent, and asking on the terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use barbless_agents::AGENTS;
use barbless_daemon::desk::Caller;

use crate::context::Context;

/// What our own hooks set, the session's id first; and what several agents set.
const OTHER_VARIABLES: &[&str] = &["BARBLESS_HOOK_SESSION", "BARBLESS_HOOK_EVENT", "BARBLESS_HOOK_NAME", "AI_AGENT"];

fn variables() -> impl Iterator<Item = &'static [&'static str]> {
    AGENTS.iter().map(|agent| agent.session_variables()).chain([OTHER_VARIABLES, &[crate::commands::SESSION_VARIABLE]])
}

/// The variable that shows that this runs in an agent's session, if it does.
pub fn agent_variable() -> Option<&'static str> {
    variables().flatten().copied().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// The id of the agent's session that this runs in.
pub fn agent_session() -> Option<String> {
    variables().find_map(|names| std::env::var(names[0]).ok().filter(|id| !id.is_empty()))
}

/// Who runs this command.
pub fn caller() -> Caller {
    agent_variable().map_or(Caller::Owner, |_| Caller::Agent(agent_session()))
}

/// Refuses an owner's command within an agent's session.
pub fn require(command: &str) -> Result<()> {
    match agent_variable() {
        Some(name) => bail!(
            "`barbless {command}` is for the owner, and this is an agent's session ({name} is set). \
             Ask the user to run it in a terminal of their own"
        ),
        None => Ok(()),
    }
}

/// Goes on only if the owner says yes, on the terminal or by `--yes`.
pub fn confirm(context: &Context, question: &str) -> Result<()> {
    if context.yes {
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "nothing was done, as there is no terminal to ask on; pass --yes to confirm");
    write!(io::stderr(), "{} [y/N] ", crate::output::one_line(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was done");
    Ok(())
}
