//! Which agents there are, where their files lie, and which of those were mounted.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use barbless_agents::{AGENTS, Agent};
use barbless_channel::{Home, resolved, write_private};
use serde::{Deserialize, Serialize};

/// Lists the files that were mounted, so that `uninstall` finds them all.
const RECORD: &str = "mounts.json";

pub(crate) fn user_home() -> Result<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute()).context("this user has no home folder")
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

/// The file that a shell would run for `name`.
pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let suffixes: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).filter(|folder| folder.is_absolute()).collect();
    let files = folders.iter().flat_map(|folder| suffixes.iter().map(move |end| folder.join(format!("{name}{end}"))));
    files.into_iter().find(|file| file.is_file())
}

/// The agent's folder for this user, spelled as the agent spells it: Codex's trust is by path.
pub(crate) fn user_folder(agent: &dyn Agent) -> Result<PathBuf> {
    let settings = agent.settings();
    Ok(match variable(settings.variable) {
        Some(home) if settings.variable_is_home => home.join(settings.folder),
        Some(folder) => resolved(&folder),
        None => user_home()?.join(settings.folder),
    })
}

/// The agents that are on the PATH, or have a folder for this user.
pub fn found_agents() -> Vec<&'static dyn Agent> {
    let is_here =
        |agent: &&dyn Agent| on_path(agent.name()).is_some() || user_folder(*agent).is_ok_and(|folder| folder.is_dir());
    AGENTS.iter().copied().filter(is_here).collect()
}

/// One settings file of one agent, with the user's files that go with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    agent: String,
    /// The settings file.
    pub file: PathBuf,
    /// The agent's folder for this user.
    pub(crate) folder: PathBuf,
    /// The file that lists the user's MCP servers.
    pub(crate) mcp: PathBuf,
}

impl Mount {
    /// In `file`, or else in the user's settings.
    pub fn new(agent: &dyn Agent, file: Option<&Path>) -> Result<Self> {
        let (settings, folder) = (agent.settings(), user_folder(agent)?);
        let beside = settings.mcp_beside && variable(settings.variable).is_none();
        let mcp = if beside { user_home()? } else { folder.clone() }.join(settings.mcp.0);
        let own = folder.join(settings.files[0]);
        let file = match file.map(std::path::absolute).transpose().context("--out names no file")? {
            Some(file) if resolved(&file) != resolved(&own) => {
                // The agent goes by the names of the file and its folder, even if those are links.
                let above = file
                    .ancestors()
                    .nth(2)
                    .filter(|_| file.parent().is_some_and(|parent| parent.file_name().is_some()));
                above
                    .and_then(|above| Some(resolved(above).join(file.strip_prefix(above).ok()?)))
                    .unwrap_or_else(|| file.clone())
            }
            _ => own,
        };
        Ok(Self { agent: agent.name().to_owned(), file, folder, mcp })
    }

    /// Whose settings these are.
    pub fn agent(&self) -> &'static dyn Agent {
        barbless_agents::agent(&self.agent).expect("only known agents are mounted or read back")
    }

    /// Whether the file holds the user's own settings.
    pub fn is_users(&self) -> bool {
        self.file == self.folder.join(self.agent().settings().files[0])
    }

    pub(crate) fn in_project(&self) -> bool {
        !self.is_users() && self.file.parent().is_some_and(|folder| folder.ends_with(self.agent().settings().folder))
    }

    /// The command that mounts it.
    pub fn command(&self) -> String {
        let out = format!(" --out {}", crate::command::quote(&self.file.to_string_lossy()));
        format!("barbless mount {}{}", self.agent, if self.is_users() { "" } else { &out })
    }

    fn recorded(home: &Home) -> Vec<Self> {
        let read =
            std::fs::read(home.join(RECORD)).ok().and_then(|json| serde_json::from_slice::<Vec<Self>>(&json).ok());
        read.into_iter().flatten().filter(|mount| barbless_agents::agent(&mount.agent).is_some()).collect()
    }

    /// The user's settings for every agent, and every other file that was mounted for this home.
    pub fn known(home: &Home) -> Vec<Self> {
        let mut known: Vec<_> = AGENTS.iter().filter_map(|agent| Self::new(*agent, None).ok()).collect();
        let others: Vec<_> = Self::recorded(home).into_iter().filter(|mount| !known.contains(mount)).collect();
        known.extend(others);
        known
    }

    /// Notes that it is mounted, or no longer is.
    pub fn record(&self, home: &Home, mounted: bool) -> Result<()> {
        let (before, file) = (Self::recorded(home), home.join(RECORD));
        if before.contains(self) == mounted {
            return Ok(());
        }
        let after: Vec<_> = before.iter().filter(|mount| *mount != self).chain(mounted.then_some(self)).collect();
        write_private(&file, &serde_json::to_vec_pretty(&after)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }
}
