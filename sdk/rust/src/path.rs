//! The files that a command's words name. Everything here works on text, and follows no link.

use crate::Event;
use crate::shell::{Command, Part, Word};

impl Event {
    /// The absolute form of a folder as the parser writes it.
    pub fn folder(&self, folder: &str) -> String {
        match folder.strip_prefix('~') {
            Some(rest) => normal(&[&self.user_home, rest].concat()),
            None => normal(&join(&self.cwd, folder)),
        }
    }

    /// The text of `word` with `~` and its kin filled in, unless only the running shell knows it.
    /// If the word has a glob, the text is a pattern for [`matches`].
    pub fn text_of(&self, word: &Word) -> Option<String> {
        let glob = has_glob(word);
        let plain = |text: &str| if glob { text.replace('*', "[*]").replace('?', "[?]") } else { text.to_owned() };
        let part = |part: &Part| match part {
            Part::Text(text) => Some(plain(text)),
            Part::Glob(pattern) => Some(pattern.clone()),
            Part::Folder(folder) => Some(self.folder(folder)),
            _ => None,
        };
        if word.literal { Some(word.text.clone()) } else { word.parts.iter().map(part).collect() }
    }

    /// The absolute path, with no `.` or `..`, that `text` names where `command` runs.
    pub fn path(&self, command: &Command, text: &str) -> Option<String> {
        let base = if text.starts_with('/') { String::new() } else { self.folder(command.folder.as_deref()?) };
        Some(normal(&join(&base, text)))
    }
}

/// Whether the shell matches `word` against file names.
pub fn has_glob(word: &Word) -> bool {
    word.parts.iter().any(|part| matches!(part, Part::Glob(_)))
}

/// `path` as seen from the folder `base`.
pub fn join(base: &str, path: &str) -> String {
    if path.starts_with('/') { path.into() } else { [base, "/", path].concat() }
}

/// The names in a path.
pub fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// An absolute path without its `.`, `..` and doubled slashes.
pub fn normal(path: &str) -> String {
    let mut normal = String::with_capacity(path.len());
    for name in names(path) {
        if name == ".." {
            normal.truncate(normal.rfind('/').unwrap_or(0));
        } else {
            normal.extend(["/", name]);
        }
    }
    if normal.is_empty() { "/".into() } else { normal }
}

/// What is left of `path` below `folder`: empty for the folder itself, none if it lies elsewhere.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether the absolute `pattern` can name `path` or a folder above it. As in the shell, `*` skips hidden names.
pub fn covers(pattern: &str, path: &str) -> bool {
    let mut path = names(path);
    names(pattern).all(|pattern| path.next().is_some_and(|name| pattern == name || shell_matches(pattern, name)))
}

/// Like [`matches`], but a leading dot must be written out.
pub fn shell_matches(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name)
}

/// Whether `name` matches a pattern of `*`, `?` and `[…]`. A named class such as `[[:alpha:]]` matches anything.
pub fn matches(mut pattern: &str, mut name: &str) -> bool {
    let mut star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, star) = (rest, Some((rest, name)));
            continue;
        }
        let mut letters = name.chars();
        let Some(letter) = letters.next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, letter) {
            (pattern, name) = (rest, letters.as_str());
            continue;
        }
        let Some((rest, from)) = star else { return false };
        name = &from[from.chars().next().map_or(0, char::len_utf8)..];
        (pattern, star) = (rest, Some((rest, name)));
    }
}

/// The pattern after its first element, if that matches `letter`.
fn match_one(pattern: &str, letter: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    let rest = rest.as_str();
    let set = rest.strip_prefix(['!', '^']).unwrap_or(rest);
    let end = (first == '[').then(|| set.char_indices().skip(1).take(256).find(|(_, letter)| *letter == ']')).flatten();
    let Some((end, _)) = end else { return (first == '?' || first == letter).then_some(rest) };
    if set[..end].contains("[:") {
        return Some(set[end + 1..].split_once(']').map_or("", |(_, rest)| rest));
    }
    let members: Vec<char> = set[..end].chars().collect();
    let in_range = members.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&letter));
    ((members.contains(&letter) || in_range) == (set.len() == rest.len())).then(|| &set[end + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_the_shell() {
        for pattern in [".env", ".e?v", ".*", ".[a-f]n*", ".[!x]nv", ".[[:alpha:]]nv", ".*n*v*"] {
            assert!(shell_matches(pattern, ".env"), "{pattern}");
        }
        for pattern in ["*", ".en", ".env?", ".[!e]nv", ".[env", ".*x"] {
            assert!(!shell_matches(pattern, ".env"), "{pattern}");
        }
    }

    #[test]
    fn paths_compare_by_whole_names() {
        assert_eq!(normal("/a/./b//../../../c/"), "/c");
        assert_eq!([below("/a/b", "/a"), below("/a", "/a"), below("/ab", "/a")], [Some("b"), Some(""), None]);
        assert!(
            covers("/h*/user", "/home/user/project") && covers("/", "/home") && !covers("/home/user/x", "/home/user")
        );
    }
}
