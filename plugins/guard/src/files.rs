//! The files that are barbless's own, or that tie it to the agents.

use barbless_sdk::Tool;
use barbless_sdk::path::{self, below, covers, names};

use crate::{Offence, Watch};

/// In the user's home, these mount barbless. In a project, they can too.
const AGENT_SETTINGS: [&str; 5] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
];
const SERVICE_FOLDERS: [&str; 2] = [".config/systemd/user", "Library/LaunchAgents"];

pub const TOUCHES_HOME: Offence = Offence::Certain("read or change the barbless home");
const CHANGES_MOUNT: Offence = Offence::Certain("change the settings that hold an agent's hooks");

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// Deleting or moving, which also takes whatever a folder holds.
    Remove,
}

impl Watch<'_> {
    /// Judges an access to an absolute path, which may be a glob.
    pub fn file(&self, path: &str, access: Access) -> Option<Offence> {
        let depth = names(path).count();
        // Whether the path is `own` or lies in it, or holds it and is being removed.
        let reaches = |own: &str| {
            let own_depth = names(own).count();
            if depth < own_depth {
                return access == Access::Remove && covers(path, own);
            }
            own_depth > 0
                && names(path)
                    .zip(names(own))
                    .all(|(pattern, name)| pattern == name || path::shell_matches(pattern, name))
        };
        if self.settings.homes.iter().any(|home| reaches(home)) {
            return Some(TOUCHES_HOME);
        }
        if access == Access::Read {
            return None;
        }
        // A build folder that holds our programs may be cleaned: whoever runs them from there is working on them.
        let is_own = |file: &&String| {
            reaches(file) && (depth >= names(file).count() || below(path, &self.event.project.root).is_none())
        };
        if self.settings.files.iter().any(|file| is_own(&file)) {
            return Some(Offence::Certain("change or remove a part of barbless"));
        }
        let in_home = |file: &str| path::join(&self.event.user_home, file);
        if AGENT_SETTINGS.iter().any(|file| reaches(&in_home(file))) {
            return Some(CHANGES_MOUNT);
        }
        let is_service = |folder: &&str| {
            below(path, &in_home(folder))
                .is_some_and(|unit| unit.contains("barbless") || access == Access::Remove && matches!(unit, "" | "*"))
        };
        if SERVICE_FOLDERS.iter().any(is_service) {
            return Some(Offence::Certain("change the barbless service"));
        }
        let is_settings = |file: &&str| path.strip_suffix(*file).is_some_and(|folder| folder.ends_with('/'));
        let is_folder = access == Access::Remove && crate::listed(".claude,.codex,.gemini", names(path).next_back()?);
        (is_folder || AGENT_SETTINGS.iter().any(is_settings)).then_some(Offence::Possible)
    }

    /// Judges the paths that stand anywhere in a text, such as inline code.
    pub fn mentions(&self, text: &str, access: Access) -> Option<Offence> {
        let tokens = text.split(|letter: char| letter.is_whitespace() || "\"'`(),;=".contains(letter));
        let paths = tokens.filter(|token| token.contains('/') && token.len() < 4096).filter_map(|token| {
            let path = match token.strip_prefix('~').or_else(|| token.strip_prefix("$HOME")) {
                Some(rest) => [&self.event.user_home, rest].concat(),
                None if token.starts_with('/') => token.into(),
                // As in `Path.home() / ".claude/settings.json"`.
                None if AGENT_SETTINGS.contains(&token) => path::join(&self.event.cwd, token),
                None => return None,
            };
            Some(path::normal(&path))
        });
        let found = paths
            .filter_map(|path| self.file(&path, access))
            .min_by_key(|offence| matches!(offence, Offence::Possible));
        let from_home =
            ["home()", "homedir()", "HOME"].iter().any(|call| text.contains(call)) && text.contains(".barbless");
        found.or(from_home.then_some(TOUCHES_HOME))
    }

    /// A tool that is not understood, such as an MCP server's: any input that is just a path counts.
    pub fn other_tool(&self, tool: &Tool) -> Vec<Offence> {
        let name = tool.name.to_ascii_lowercase();
        let writes = ["write", "edit", "move", "delete", "remove", "create"].iter().any(|verb| name.contains(verb));
        let values = tool.input.split('"').filter(|value| value.starts_with(['/', '~']) && !value.contains(' '));
        let values = values.chain(tool.files.iter().map(String::as_str));
        values.filter_map(|value| self.mentions(value, if writes { Access::Write } else { Access::Read })).collect()
    }
}
