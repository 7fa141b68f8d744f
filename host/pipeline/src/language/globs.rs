//! The globs of `files` and `branches`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

fn build(patterns: impl IntoIterator<Item = String>, is_path: bool) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let mut glob = GlobBuilder::new(&pattern);
        glob.literal_separator(is_path).case_insensitive(is_path && cfg!(any(target_os = "macos", windows)));
        set.add(glob.build().map_err(|error| format!("a glob is not valid: {}", error.kind()))?);
    }
    set.build().map_err(|error| error.to_string())
}

fn no_negation(patterns: &[String]) -> Result<(), String> {
    match patterns.iter().any(|pattern| pattern.starts_with('!')) {
        true => Err("a glob has no `!`; put it under `not`".into()),
        false => Ok(()),
    }
}

/// In a branch's name `*` also matches `/`, as it does for git.
pub(crate) fn branches(patterns: &[String]) -> Result<GlobSet, String> {
    no_negation(patterns)?;
    build(patterns.iter().map(|pattern| pattern.trim_start_matches("refs/heads/").to_owned()), false)
}

/// Globs that read like a `.gitignore`'s: one with no `/` matches at any depth, and a folder matches all within it.
pub(crate) struct Files {
    in_project: GlobSet,
    /// Those that match at any depth, for a file outside the project.
    outside: GlobSet,
    absolute: GlobSet,
}

impl Files {
    pub(crate) fn new(patterns: &[String], user_home: &Path) -> Result<Self, String> {
        let (mut in_project, mut outside, mut absolute) = (Vec::new(), Vec::new(), Vec::new());
        no_negation(patterns)?;
        let with_contents = |pattern: String| [format!("{pattern}/**"), pattern];
        for pattern in patterns {
            let pattern = pattern.trim_end_matches('/');
            if let Some(rest) = pattern.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                absolute.extend(with_contents(globset::escape(&user_home.to_string_lossy()) + rest));
            } else if !pattern.contains('/') {
                in_project.extend(with_contents(format!("**/{pattern}")));
                outside.push(format!("**/{pattern}"));
            } else {
                in_project.extend(with_contents(pattern.trim_start_matches("./").trim_start_matches('/').to_owned()));
                if Path::new(pattern).is_absolute() {
                    absolute.extend(with_contents(pattern.to_owned()));
                }
            }
        }
        outside.extend(patterns.iter().filter(|pattern| pattern.starts_with("**/")).cloned());
        Ok(Self {
            in_project: build(in_project, true)?,
            outside: build(outside, true)?,
            absolute: build(absolute, true)?,
        })
    }

    pub(crate) fn matches(&self, file: &Path, root: &Path) -> bool {
        let placed = file
            .strip_prefix(root)
            .map_or_else(|_| self.outside.is_match(file), |inside| self.in_project.is_match(inside));
        placed || self.absolute.is_match(file)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn globs_read_like_a_gitignore() {
        for (pattern, file, matches) in [
            ("*.go", "/w/p/a/b/c.go", true),
            ("*.go", "/elsewhere/c.go", true),
            ("src/*.go", "/w/p/src/c.go", true),
            ("src/*.go", "/w/p/src/a/c.go", false),
            ("src/*.go", "/w/p/lib/src/c.go", false),
            ("./src/**", "/w/p/src/a/c.go", true),
            ("secrets/", "/w/p/a/secrets/key", true),
            ("w", "/w/p/c.go", false),
            ("**/w/**", "/w/p/c.go", false),
            ("**/.ssh/*", "/home/me/.ssh/id", true),
            (".env", "/w/p/.env.example", false),
            ("~/.ssh", "/home/me/.ssh/id", true),
            ("/etc/**", "/etc/hosts", true),
            ("/w/p/src", "/w/p/src/c.go", true),
            ("/Makefile", "/w/p/Makefile", true),
        ] {
            let files = Files::new(&[pattern.into()], Path::new("/home/me")).unwrap();
            assert_eq!(files.matches(Path::new(file), Path::new("/w/p")), matches, "{pattern} on {file}");
        }
    }
}
