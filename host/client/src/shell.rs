//! Sets up the session's shell to hand its output over. Only the hook process is told where to write that.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use barbless_agents::handover::{Route, exit_trap};
use barbless_agents::{Agent, EventKind};
use barbless_channel::Home;

/// If this fails, output that no reply can replace is left whole.
pub(crate) fn prepare(agent: &dyn Agent, event: &str, home: &Home) -> Option<()> {
    let starts = agent.event(event)?.kind == EventKind::SessionStart;
    if !(cfg!(unix) && starts && agent.route() == Route::ExitTrap) {
        return None;
    }
    // Claude Code's own file for this hook, not one that a repository's settings name.
    let file = PathBuf::from(std::env::var_os("CLAUDE_ENV_FILE")?);
    file.ancestors().nth(2).filter(|folder| folder.ends_with("session-env"))?;
    let line = exit_trap(&std::env::current_exe().ok()?.canonicalize().ok()?.with_file_name("barbless"), home.path())?;
    if fs::read_to_string(&file).is_ok_and(|text| text.contains(&line)) {
        return None;
    }
    OpenOptions::new().create(true).append(true).open(file).ok()?.write_all(line.as_bytes()).ok()
}
