//! What a write grant never reaches: the files from which git, an agent or barbless take code to run.

use std::fs;
use std::path::{Path, PathBuf};

/// At any depth, since a nested repository or project is one too.
const NAMES: &[&str] = &[
    ".barbless",
    ".claude",
    ".claude.json",
    ".codex",
    ".cursor",
    ".gemini",
    ".git",
    ".githooks",
    ".github",
    ".husky",
    ".mcp.json",
    ".opencode",
    ".vscode",
    "opencode.json",
    "opencode.jsonc",
];

/// Whether any file system would take `name` for a protected one. They ignore letter case, some invisible characters,
/// a stream after `:`, and dots or spaces at the end; and Windows has short names such as `GIT~1`.
fn is_protected(name: &str) -> bool {
    let folded: String = name.to_uppercase().to_lowercase().chars().filter(char::is_ascii).collect();
    let plain = folded.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let short = plain.split_once('~').map(|(start, _)| start).filter(|start| start.len() >= 3);
    let shortens = |name: &&str| short.is_some_and(|start| name.trim_start_matches('.').starts_with(start));
    NAMES.contains(&plain) || NAMES.iter().any(shortens)
}

pub(super) struct Protected {
    root: PathBuf,
    /// The home, and where the project's protected files really are.
    elsewhere: Vec<PathBuf>,
}

impl Protected {
    pub(super) fn new(root: &Path, home: PathBuf) -> Self {
        let inside = |folder: &PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let named: Vec<_> = NAMES.iter().chain(&[".git/hooks"]).map(|name| root.join(name)).collect();
        let links = named.iter().flat_map(inside).chain(named.iter().cloned()).filter(|path| path.is_symlink());
        let targets = links.filter_map(|link| Some(link.parent()?.join(link.read_link().ok()?)));
        let elsewhere = targets.chain(hooks_paths(root)).filter_map(|path| real(&path));
        Self { root: root.to_owned(), elsewhere: elsewhere.chain([home]).collect() }
    }

    /// Says why `path` may not be changed. It lies in the project, and passes through no link.
    pub(super) fn check(&self, path: &Path) -> Result<(), String> {
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if user_home.is_some_and(|home| home.starts_with(&self.root)) {
            return Err("the session's folder holds the user's whole home, and so is no project".into());
        }
        let mut above = path.ancestors().take_while(|above| above.starts_with(&self.root));
        let runs_code = |above: &Path| {
            // Git takes a folder of any name for a repository, by its `HEAD`.
            is_protected(&above.file_name().unwrap_or_default().to_string_lossy()) || above.join("HEAD").is_file()
        };
        let is_head = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("HEAD"));
        let text = lower_case(path);
        if is_head || above.any(runs_code) || self.elsewhere.iter().any(|other| text.starts_with(lower_case(other))) {
            return Err("git, an agent or barbless takes code to run from there".into());
        }
        Ok(())
    }
}

fn lower_case(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// Where a path leads, even if its end does not exist yet.
fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(real(path.parent()?)?.join(path.file_name()?)))
}

/// The folders that the repository's `core.hooksPath` names.
fn hooks_paths(root: &Path) -> Vec<PathBuf> {
    let read =
        |path: PathBuf| if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    // In a worktree, `.git` is a file that names a folder, whose `commondir` names the main one.
    let own = root.join(read(root.join(".git")).strip_prefix("gitdir:").map_or(".git", str::trim));
    let config = read(own.join(read(own.join("commondir")).trim()).join("config"));
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let named = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"));
    named.map(|(_, value)| root.join(value.trim().trim_matches('"'))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_known_in_each_spelling() {
        for name in [".git", ".GIT", ".git.", ".git ", ".git::$INDEX_ALLOCATION", ".g\u{200c}it", "GIT~1", ".barbleſſ"]
        {
            assert!(is_protected(name), "{name}");
        }
        for name in [".gitignore", "git", "a.git", "notes~", "claude"] {
            assert!(!is_protected(name), "{name}");
        }
    }
}
