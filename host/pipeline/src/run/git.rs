//! `git.before`: which branches a shell line is about to commit to, merge into or push.

use std::path::{Path, PathBuf};

use barbless_sandbox::wit::{Command, Part, Script, Word};

use crate::sources::place::Place;

/// A branch that `branches` is matched against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Branch {
    Named(String),
    /// It could be any.
    Unknown,
    /// There is none: no repository, or a detached HEAD.
    None,
}

impl From<Option<String>> for Branch {
    fn from(name: Option<String>) -> Self {
        name.map_or(Self::None, Self::Named)
    }
}

/// More than this many different branches in one line count as any branch, which keeps the cost linear.
const MAX_TARGETS: usize = 16;

/// Each branch that the line would change, with its repository; those that a push names come first.
/// `folder_of` gives where a command runs.
pub(crate) fn targets(
    line: &str,
    script: &Script,
    here: &Place,
    folder_of: impl Fn(&Command) -> Option<PathBuf>,
) -> Vec<(Place, Branch)> {
    let (mut found, mut depends) = (Vec::new(), None);
    // The branches that the line has switched to so far.
    let mut switched: Vec<(PathBuf, Branch)> = Vec::new();
    for command in script.commands.iter().filter(|command| !command.remote) {
        let [program, verb, arguments @ ..] = &command.plain[..] else { continue };
        let undoes = verb == "merge" && arguments.iter().any(|word| word == "--abort" || word == "--quit");
        let is_known = matches!(verb.as_str(), "commit" | "push" | "merge" | "checkout" | "switch" | "branch");
        if program != "git" || !is_known || undoes {
            continue;
        }
        let (options, arguments) = command.words.split_at(command.words.len().saturating_sub(arguments.len()));
        let place = folder_of(command).and_then(|folder| repository(folder, options, here));
        let current = match &place {
            Some(place) => switched
                .iter()
                .rfind(|(root, _)| *root == place.root)
                .map_or_else(|| place.branch().into(), |(_, to)| to.clone()),
            None => Branch::Unknown,
        };
        let place = place.unwrap_or_else(|| here.clone());
        let written = match verb.as_str() {
            "checkout" | "switch" | "branch" => {
                switched.extend(switch_target(verb, arguments, &place.cwd).map(|to| (place.root.clone(), to)));
                continue;
            }
            "push" => pushed(arguments, &current, script),
            _ => Vec::new(),
        };
        let left = (!switched.is_empty() && !*depends.get_or_insert_with(|| depends_on_switch(line)))
            .then(|| place.branch().into());
        for target in written.into_iter().chain([current]).chain(left).map(|branch| (place.clone(), branch)) {
            if found.len() == MAX_TARGETS {
                found.push((here.clone(), Branch::Unknown));
                return found;
            }
            if !found.contains(&target) {
                found.push(target);
            }
        }
    }
    found
}

/// Whether nothing but `&&` can stand between the line's first switch and the change after it, as in
/// `git switch -c topic && git commit`. Otherwise the switch may fail, and the change happen on the old branch.
fn depends_on_switch(line: &str) -> bool {
    let first = |text: &str, verbs: [&str; 3]| verbs.iter().filter_map(|verb| text.find(verb)).min();
    let rest = &line[first(line, [" switch", " checkout", " branch"]).unwrap_or(0)..];
    let between = &rest[..first(rest, ["git commit", "git push", "git merge"]).unwrap_or(rest.len())];
    !between.replace("\\\n", "").replace("&&\n", "").contains([';', '|', '\n'])
}

/// The repository that git's own options lead to from `folder`.
fn repository(mut folder: PathBuf, options: &[Word], here: &Place) -> Option<Place> {
    for pair in options.windows(2) {
        if pair[0].text.starts_with("--git-dir") || pair[0].text == "-C" && !pair[1].literal {
            return None;
        }
        if pair[0].text == "-C" {
            folder.push(&pair[1].text);
        }
    }
    Some(if folder == here.cwd { here.clone() } else { Place::of(&folder) })
}

fn switch_target(verb: &str, arguments: &[Word], folder: &Path) -> Option<Branch> {
    let named =
        |word: &Word| if word.literal && word.text != "-" { Branch::Named(word.text.clone()) } else { Branch::Unknown };
    if verb == "branch" {
        let renames = |word: &Word| matches!(word.text.as_str(), "-m" | "-M" | "--move");
        return if let [flag, name] = arguments { renames(flag).then(|| named(name)) } else { None };
    }
    let creates = |word: &Word| {
        matches!(word.text.as_str(), "-b" | "-B" | "-c" | "-C" | "--create" | "--force-create" | "--orphan")
    };
    if let Some(pair) = arguments.windows(2).find(|pair| creates(&pair[0])) {
        return Some(named(&pair[1]));
    }
    let operands: Vec<_> = arguments
        .iter()
        .filter(|word| matches!(word.text.as_str(), "-" | "--") || !word.text.starts_with('-'))
        .collect();
    match operands[..] {
        // `git checkout NAME` restores a file of that name, and stays on its branch.
        [only] if verb == "switch" || only.text != "HEAD" && !folder.join(&only.text).exists() => Some(named(only)),
        _ => None,
    }
}

/// The branches that `git push` with these arguments writes, where it names any.
fn pushed(arguments: &[Word], current: &Branch, script: &Script) -> Vec<Branch> {
    let (mut operands, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        match word.text.as_str() {
            "--all" | "--branches" | "--mirror" => return vec![Branch::Unknown],
            "-o" | "--push-option" | "--repo" | "--receive-pack" | "--exec" => drop(words.next()),
            option if option.starts_with('-') => {}
            _ => operands.push(word),
        }
    }
    let destination = |refspec: &&Word| {
        let name = refspec.text.rsplit(':').next().unwrap_or_default().trim_start_matches('+');
        let literal_end = matches!(refspec.parts.last(), Some(Part::Text(end)) if end.contains(':'));
        match name {
            _ if names_current_branch(refspec, script) => current.clone(),
            _ if !(refspec.literal || literal_end) || name.is_empty() || name.contains('*') => Branch::Unknown,
            "HEAD" | "@" => current.clone(),
            _ => Branch::Named(name.trim_start_matches("refs/").trim_start_matches("heads/").to_owned()),
        }
    };
    operands.iter().skip(1).map(destination).collect()
}

/// Whether a word is `$(git branch --show-current)` or its like.
fn names_current_branch(word: &Word, script: &Script) -> bool {
    let [Part::Output(span)] = &word.parts[..] else { return false };
    let Some([command]) = script.commands.get(span.start as usize..span.end as usize) else { return false };
    let line = command.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    ["git branch --show-current", "git rev-parse --abbrev-ref HEAD", "git symbolic-ref --short HEAD"]
        .contains(&line.as_str())
}
