//! The project's files as they are on disk: where links lead, what globs match, what a search would open.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs;
use std::io::ErrorKind;

use barbless_sdk::Event;
use barbless_sdk::path::{self, below, join};

use crate::secrets::{aims_at_secret, is_secret};
use crate::short;

/// How many names on disk are looked at for one line.
const MAX_LOOKS: usize = 5000;
const MAX_LINKS: usize = 16;
const MAX_PATH: usize = 4096;

/// Why something is not approved.
pub type Doubt = Cow<'static, str>;
pub type Proof<T = ()> = Result<T, Doubt>;

pub struct Project<'a> {
    pub root: &'a str,
    /// A session in a home folder, or above one, has no project to stay inside.
    is_too_wide: bool,
    looks: Cell<usize>,
}

/// A path inside the project, with no link in it.
pub struct Real {
    pub path: String,
    pub exists: bool,
}

/// Which files a program opens under a folder.
#[derive(Default)]
pub struct Search<'a> {
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    pub follows_links: bool,
    /// Patterns, one of which a file's name must match. Empty for all files.
    pub only: Vec<Cow<'a, str>>,
    pub not_files: Vec<&'a str>,
    pub not_folders: Vec<&'a str>,
}

fn outside(path: &str) -> Doubt {
    format!("`{}` is outside the project.", short(path)).into()
}

fn not_a_flag(name: &str) -> Proof {
    if name.starts_with('-') {
        Err(format!("The file `{}` could be taken for a flag.", short(name)).into())
    } else {
        Ok(())
    }
}

pub fn secret(path: &str) -> Doubt {
    format!("`{}` may hold secrets.", short(path)).into()
}

impl<'a> Project<'a> {
    pub fn new(event: &'a Event) -> Self {
        let root = event.project.root.as_str();
        Self {
            root,
            is_too_wide: !root.starts_with('/') || below(&event.user_home, root).is_some(),
            looks: Cell::new(0),
        }
    }

    fn look(&self) -> Proof {
        self.looks.set(self.looks.get() + 1);
        if self.looks.get() > MAX_LOOKS {
            Err("It reaches more than 5,000 files, too many to check.".into())
        } else {
            Ok(())
        }
    }

    /// Follows an absolute path as the system would. Fails if it leaves the project.
    pub fn real(&self, written: &str) -> Proof<Real> {
        if self.is_too_wide {
            return Err("The session is not in a project folder.".into());
        }
        let rest = below(written, self.root)
            .filter(|_| written.len() <= MAX_PATH)
            .ok_or_else(|| outside(&path::normal(written)))?;
        let mut waiting: Vec<String> = path::names(rest).rev().map(Into::into).collect();
        let (mut real, mut links) = (Real { path: self.root.into(), exists: true }, 0);
        while let Some(name) = waiting.pop() {
            let parent = real.path.len();
            if name == ".." {
                real.path.truncate(real.path.rfind('/').unwrap_or(0));
                below(&real.path, self.root).ok_or_else(|| outside(&path::normal(written)))?;
                real.exists = real.exists || fs::symlink_metadata(&real.path).is_ok();
                continue;
            }
            real.path.extend(["/", &name]);
            if !real.exists {
                continue;
            }
            self.look()?;
            match fs::read_link(&real.path).map_err(|error| error.kind()) {
                Err(ErrorKind::InvalidInput) => {}
                Err(ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename) => real.exists = false,
                Ok(target) if target.is_relative() && links < MAX_LINKS => {
                    links += 1;
                    real.path.truncate(parent);
                    waiting
                        .extend(path::names(target.to_str().ok_or_else(|| outside(written))?).rev().map(String::from));
                }
                _ => {
                    return Err(
                        format!("`{}` is a link that may lead out of the project.", self.shown(&real.path)).into()
                    );
                }
            }
        }
        Ok(real)
    }

    fn shown(&self, path: &str) -> String {
        short(below(path, self.root).unwrap_or(path))
    }

    /// Like `real`, and fails if the path is a secret by its own name or by that of its target.
    pub fn readable(&self, written: &str) -> Proof<Real> {
        let real = self.real(written)?;
        for path in [real.path.as_str()].into_iter().chain((written != real.path).then_some(written)) {
            if let Some(inside) = below(path, self.root).filter(|inside| is_secret(inside)) {
                return Err(secret(inside));
            }
        }
        Ok(real)
    }

    fn entries(&self, folder: &str) -> Proof<Vec<(String, fs::FileType)>> {
        let unreadable = || Doubt::from(format!("`{}` cannot be listed.", self.shown(folder)));
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            Err(_) => return Err(unreadable()),
        };
        let named = |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?));
        entries.map(|entry| self.look().and_then(|()| entry.ok().and_then(named).ok_or_else(unreadable))).collect()
    }

    /// The paths that an absolute pattern matches.
    pub fn glob(&self, pattern: &str) -> Proof<Vec<String>> {
        let rest = below(pattern, self.root)
            .filter(|_| pattern.len() <= MAX_PATH)
            .ok_or_else(|| outside(&path::normal(pattern)))?;
        let mut found = vec![self.root.to_owned()];
        let mut names = path::names(rest).peekable();
        while let Some(name) = names.next() {
            if !name.contains(['*', '?', '[']) {
                found.iter_mut().for_each(|path| path.extend(["/", name]));
                continue;
            }
            if names.peek().is_some() && path::shell_matches(name, "..") {
                return Err(outside(pattern));
            }
            let (mut folders, mut next) = (found, Vec::new());
            while let Some(folder) = folders.pop() {
                // In zsh, `**/` is any number of folders.
                let deep = name == "**" && names.peek().is_some();
                next.extend(deep.then(|| folder.clone()));
                for (entry, kind) in self.entries(&self.real(&folder)?.path)? {
                    if entry == name || path::shell_matches(name, &entry) {
                        not_a_flag(&entry)?;
                        if deep && kind.is_dir() { &mut folders } else { &mut next }.push(join(&folder, &entry));
                    }
                }
            }
            found = next;
        }
        Ok(found)
    }

    /// Fails if a search under `start` would open a secret or follow a link out of the project.
    pub fn search(&self, start: &Real, search: &Search) -> Proof {
        if let Some(pattern) = search.only.iter().find(|pattern| aims_at_secret(pattern)) {
            return Err(secret(pattern));
        }
        if start.path.ends_with("/.git") {
            return Err(secret(".git/config"));
        }
        let any = |patterns: &[&str], name: &str| patterns.iter().any(|pattern| path::matches(pattern, name));
        let mut folders = Vec::from_iter(start.exists.then(|| start.path.clone()));
        let mut ignored = None;
        while let Some(folder) = folders.pop() {
            for (name, kind) in self.entries(&folder)? {
                let wanted = search.only.iter().any(|pattern| path::matches(pattern, &name));
                if name == ".git" || search.skips_hidden && name.starts_with('.') && !wanted {
                    continue;
                }
                let path = join(&folder, &name);
                if folder == start.path {
                    not_a_flag(&name)?;
                }
                // The ignore file is only read where it makes a difference.
                let mut is_ignored = || {
                    let rules = || self.ignore_rules();
                    search.skips_ignored
                        && !wanted
                        && ignores(ignored.get_or_insert_with(rules), &name, folder == self.root, kind.is_dir())
                };
                if kind.is_dir() {
                    if !any(&search.not_folders, &name) && !is_ignored() {
                        folders.push(path);
                    }
                } else if kind.is_symlink() {
                    if search.follows_links && !is_ignored() {
                        folders.push(self.readable(&path)?.path);
                    }
                } else if (wanted || search.only.is_empty()) && !any(&search.not_files, &name) {
                    let inside = below(&path, self.root).unwrap_or(&path);
                    if is_secret(inside) && !is_ignored() {
                        return Err(format!("It would read `{}`, which may hold secrets.", short(inside)).into());
                    }
                }
            }
        }
        Ok(())
    }

    /// The project's `.gitignore`. Searches heed it only in a repository, and let their own files overrule it.
    fn ignore_rules(&self) -> String {
        let read = |name| fs::read_to_string(join(self.root, name)).unwrap_or_default();
        let is_repository = fs::symlink_metadata(join(self.root, ".git")).is_ok();
        let overruled = [".ignore", ".rgignore", ".fdignore"].into_iter().any(|name| read(name).contains('!'));
        if is_repository && !overruled { read(".gitignore") } else { String::new() }
    }

    /// Fails unless git, started in `folder`, would use the session's own repository.
    pub fn own_repository(&self, folder: &str) -> Proof {
        let Real { mut path, exists } = self.real(folder)?;
        while path.len() > self.root.len() {
            if !exists || [".git", "HEAD"].iter().any(|mark| fs::symlink_metadata(join(&path, mark)).is_ok()) {
                return Err("It may run in another repository, whose settings can name programs.".into());
            }
            path.truncate(path.rfind('/').unwrap_or(0));
        }
        Ok(())
    }
}

/// Whether the project's `.gitignore` surely ignores a name. Rules with a folder in them are not understood.
fn ignores(rules: &str, name: &str, at_root: bool, is_folder: bool) -> bool {
    let last = rules.lines().map(str::trim_end).rfind(|rule| match rule.strip_prefix('!') {
        Some(rule) => path::matches(path::names(rule).next_back().unwrap_or_default(), name),
        None => {
            let rule = rule.strip_suffix('/').filter(|_| is_folder).unwrap_or(rule);
            path::matches(rule.strip_prefix('/').filter(|_| at_root).unwrap_or(rule), name)
        }
    });
    last.is_some_and(|rule| !rule.starts_with('!'))
}
