//! Where an agent keeps its settings, and how a hook is written there.

use std::path::Path;

/// What the installer and the doctor need to know of an agent.
pub struct Settings {
    /// What people call the agent.
    pub title: &'static str,
    /// Its folder, in the user's home and in a project.
    pub folder: &'static str,
    /// The variable that moves the user's folder.
    pub variable: &'static str,
    /// Whether that variable stands for the user's home, rather than for the folder itself.
    pub variable_is_home: bool,
    /// The files in the folder that can hold hooks. The first is where the user's are mounted.
    pub files: &'static [&'static str],
    /// The files in which an administrator can turn hooks off.
    pub managed: &'static [&'static str],
    /// The file that lists MCP servers, from the user's folder; and the key that they are under.
    pub mcp: (&'static str, &'static str),
    /// Whether that file lies beside the user's folder unless the variable is set.
    pub mcp_beside: bool,
    /// The file in the user's folder that has to trust each hook, if one does.
    pub trust: Option<&'static str>,
    /// The events that no hook can name, but that the daemon has to hear of.
    pub also_mounted: &'static [&'static str],
    /// The seconds that the agent allows at most for an event that ends a session or a turn, if it has such a limit.
    pub brief: Option<u32>,
    /// How a handler is written.
    pub handlers: Handlers,
    /// The settings that turn hooks off: a JSON pointer, and the value that does it.
    pub switches: &'static [(&'static str, bool)],
    /// Whether it reads a JSON file that has comments.
    pub reads_comments: bool,
    /// Whether it reads a JSON file that begins with a byte order mark.
    pub reads_bom: bool,
    /// The files of our own that a mount for this home puts in the user's folder, with their texts.
    pub companions: fn(home: &Path) -> Vec<(String, String)>,
}

/// The two ways in which agents describe a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handlers {
    /// A timeout in seconds; `async` and `onFailure` are honoured.
    Seconds,
    /// A timeout in milliseconds, and a name by which the user can switch it off.
    Named,
}
