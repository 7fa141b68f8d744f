//! The project that a folder is in, and its branch, read from git's own files.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::bundle::read_limited;
use super::disk::Watch;

pub(crate) const PROJECT_FOLDER: &str = ".barbless";

/// A working folder, and the repository or plain folder that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The working folder, with links resolved.
    pub cwd: PathBuf,
    /// The top of the work tree; outside a repository, the project's folder or else the working folder.
    pub root: PathBuf,
    /// The root of the main checkout, which its worktrees share.
    pub(crate) main_root: PathBuf,
    git_dir: Option<PathBuf>,
}

/// `path` with its `.` and `..` worked out by their names alone.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            part => normal.push(part),
        }
    }
    normal
}

/// `path` with the links resolved in as much of it as exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    normalized(real.as_deref().unwrap_or(path))
}

fn first_line(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_limited(path, 1 << 20).ok()?).lines().next()?.to_owned())
}

impl Place {
    /// The place of an absolute folder, which need not exist.
    pub fn of(folder: &Path) -> Self {
        let cwd = resolved(folder);
        let repository = cwd.ancestors().find_map(|root| Some((root.to_owned(), git_dirs(root)?)));
        match repository {
            Some((root, (git_dir, main_root))) => Self { cwd, root, main_root, git_dir: Some(git_dir) },
            None => Self { root: cwd.clone(), main_root: cwd.clone(), cwd, git_dir: None },
        }
    }

    /// Where git keeps this work tree's own files, if it is one.
    pub fn git_dir(&self) -> Option<&Path> {
        self.git_dir.as_deref()
    }

    pub(crate) fn is_repository(&self) -> bool {
        self.git_dir.is_some()
    }

    /// Whether its git folder lies elsewhere though it is no worktree, as a submodule's does.
    pub(crate) fn is_submodule(&self) -> bool {
        self.main_root == self.root && self.git_dir.as_ref().is_some_and(|git_dir| !git_dir.starts_with(&self.root))
    }

    /// Outside a repository, takes `root` for the project's folder.
    pub(crate) fn settle_in(&mut self, root: &Path) {
        if !self.is_repository() && self.cwd.starts_with(root) {
            (self.root, self.main_root) = (root.to_owned(), root.to_owned());
        }
    }

    /// The folders that may hold a `.barbless`: from the working folder up, as far as the repository goes.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| !self.is_repository() || folder.starts_with(&self.root))
    }

    /// Whether this is the project of `origin`, or one of its worktrees.
    pub(crate) fn is_part_of(&self, origin: &Self) -> bool {
        self.main_root == origin.main_root
    }

    /// The project's name.
    pub fn name(&self) -> String {
        self.main_root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether an entry of `projects` means this project: a folder that holds it, or its last names.
    pub(crate) fn is_named(&self, entry: &Path) -> bool {
        if entry.is_absolute() {
            return self.cwd.starts_with(entry) || self.main_root.starts_with(entry);
        }
        self.main_root.ends_with(entry) || self.root.ends_with(entry)
    }

    /// The checked-out branch.
    pub fn branch(&self) -> Option<String> {
        let git_dir = self.git_dir.as_ref()?;
        match first_line(&git_dir.join("HEAD"))?.strip_prefix("ref: refs/heads/")? {
            ".invalid" => reftable_branch(git_dir),
            name => Some(name.to_owned()),
        }
    }
}

/// The git folder of the work tree at `root`, and the root of its main checkout.
fn git_dirs(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let dot_git = root.join(".git");
    if fs::metadata(&dot_git).ok()?.is_dir() {
        // Git passes over a `.git` that is no repository, so making one must not hide the project around it.
        return dot_git.join("HEAD").exists().then(|| (dot_git, root.to_owned()));
    }
    let git_dir = root.join(first_line(&dot_git)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
    let follow = |name: &str| git_dir.join(first_line(&git_dir.join(name))?).canonicalize().ok();
    // Anyone can write a `.git` file. It makes a worktree only if the repository lists it, and points back.
    let common = follow("commondir").filter(|common| {
        git_dir.parent() == Some(&common.join("worktrees")) && follow("gitdir").as_ref() == Some(&dot_git)
    });
    let main_root = match &common {
        Some(common) if common.ends_with(".git") => common.parent()?,
        Some(bare) => bare,
        None => root,
    };
    Some((git_dir, main_root.to_owned()))
}

/// A reftable repository keeps HEAD in a binary format, so git is asked, once for each change to its references.
fn reftable_branch(git_dir: &Path) -> Option<String> {
    type Known = HashMap<PathBuf, (Watch, Option<String>)>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    if let Some((_, branch)) = KNOWN.lock().get(git_dir).filter(|(watch, _)| watch.is_current()) {
        return branch.clone();
    }
    let mut watch = Watch::default();
    watch.add(&git_dir.join("reftable/tables.list"));
    let mut git = Command::new("git");
    git.arg("--git-dir").arg(git_dir).args(["symbolic-ref", "HEAD"]).stdin(Stdio::null());
    let head = String::from_utf8(git.output().ok()?.stdout).ok()?;
    let branch = head.trim_end().strip_prefix("refs/heads/").map(str::to_owned);
    KNOWN.lock().insert(git_dir.to_owned(), (watch, branch.clone()));
    branch
}
