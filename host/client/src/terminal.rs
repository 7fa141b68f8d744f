//! Whether anybody is there to be asked. A hook's own streams are pipes, so this looks at the agent's.

use barbless_agents::{Agent, EventKind};

/// Whether asking at this event would leave the agent waiting for ever. In doubt, it would.
pub(crate) fn is_headless(agent: &dyn Agent, event: &str) -> bool {
    let may_ask = || agent.event(event).is_none_or(|event| event.kind == EventKind::ToolBefore);
    agent.is_headless().is_some_and(|is_headless| {
        !may_ask() || arguments_on_terminal().is_none_or(|arguments| is_headless(&arguments))
    })
}

/// The parent's arguments, if it reads from and writes to a terminal.
#[cfg(target_os = "linux")]
fn arguments_on_terminal() -> Option<Vec<String>> {
    use std::fs;
    let parent = std::path::PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    for stream in ["fd/0", "fd/1"] {
        let device = fs::read_link(parent.join(stream)).ok()?;
        device.to_str().filter(|name| name.starts_with("/dev/pts/") || name.starts_with("/dev/tty"))?;
    }
    Some(String::from_utf8_lossy(&fs::read(parent.join("cmdline")).ok()?).split('\0').map(str::to_owned).collect())
}

/// Other systems do not tell without starting a process.
#[cfg(not(target_os = "linux"))]
fn arguments_on_terminal() -> Option<Vec<String>> {
    None
}
