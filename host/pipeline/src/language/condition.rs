//! A hook's `when`, compiled.

use std::path::{Path, PathBuf};

use barbless_agents::AGENTS;
use globset::GlobSet;
use regex::{Regex, RegexBuilder};

use super::document::Mistake;
use super::globs;
use super::sieve::Clue;
use super::spec::{List, When};
use crate::run::git::Branch;
use crate::run::subject::Subject;
use crate::sources::place::Place;

const MAX_REGEX_BYTES: usize = 4096;
const MAX_COMPILED_REGEX_BYTES: usize = 2 << 20;

/// Whether a condition holds. Some things cannot be known: what a line runs that does not parse, which branch
/// `git push origin "$B"` writes, or what a text says that was withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// One way of looking at an event.
pub(crate) struct View<'a> {
    pub subject: &'a Subject,
    /// The project that `projects` is about.
    pub project: &'a Place,
    /// The folder that `files` starts from.
    pub root: &'a Path,
    pub branch: &'a Branch,
    /// Whether regexes also see the text with its secrets. For a project's they would be a way to read them.
    pub unmasked: bool,
}

/// The keys of one `when`, cheapest first.
#[derive(Default)]
pub(crate) struct Condition(Vec<(&'static str, Test)>);

enum Test {
    Agents(Vec<String>),
    Hosts(Vec<String>),
    Projects(Vec<PathBuf>),
    Branches(GlobSet),
    Runs(Vec<Vec<String>>),
    Tool(Regex),
    Text(Regex),
    Files(Box<globs::Files>),
    Any(Vec<Condition>),
    Not(Condition),
}

impl Condition {
    pub(crate) fn new(when: &When, user_home: &Path) -> Result<Self, Mistake> {
        let list = |list: &Option<List>, test: &dyn Fn(&[String]) -> Result<Test, String>| {
            list.as_ref().map(|list| test(&list.0))
        };
        let words = |runs: &[String]| runs.iter().map(|run| leading_words(run)).collect::<Result<_, _>>();
        let simple = [
            ("agents", list(&when.agents, &|names| agents(names).map(Test::Agents))),
            ("hosts", list(&when.hosts, &|names| Ok(Test::Hosts(names.to_vec())))),
            ("projects", list(&when.projects, &|names| folders(names, user_home).map(Test::Projects))),
            ("branches", list(&when.branches, &|patterns| globs::branches(patterns).map(Test::Branches))),
            ("runs", list(&when.runs, &|runs| words(runs).map(Test::Runs))),
            ("tool", when.tool.as_ref().map(|pattern| regex(pattern, true).map(Test::Tool))),
            ("text", when.text.as_ref().map(|pattern| regex(pattern, false).map(Test::Text))),
            ("files", list(&when.files, &|patterns| Ok(Test::Files(globs::Files::new(patterns, user_home)?.into())))),
        ];
        let mut tests = Vec::new();
        for (key, test) in simple {
            let test = test.transpose().map_err(|message| Mistake::at(key, format!("`{key}`: {message}")))?;
            tests.extend(test.map(|test| (key, test)));
        }
        if let Some(any) = &when.any {
            if any.is_empty() {
                return Err(Mistake::at("any", "an empty `any` never holds; fill it in or remove the key"));
            }
            let each = any
                .iter()
                .enumerate()
                .map(|(at, when)| Self::new(when, user_home).map_err(|mistake| mistake.under(at)));
            tests.push(("any", Test::Any(each.collect::<Result<_, _>>().map_err(|mistake| mistake.under("any"))?)));
        }
        if let Some(not) = &when.not {
            tests.push(("not", Test::Not(Self::new(not, user_home).map_err(|mistake| mistake.under("not"))?)));
        }
        Ok(Self(tests))
    }

    /// Whether it holds, and if not, the first key that does not.
    pub(crate) fn holds(&self, view: &View) -> (Truth, &'static str) {
        let mut weakest = (Truth::Yes, "");
        for (key, test) in &self.0 {
            match test.holds(view) {
                Truth::No => return (Truth::No, key),
                Truth::Maybe => weakest = (Truth::Maybe, key),
                Truth::Yes => {}
            }
        }
        weakest
    }

    /// What an event must have for it to hold, if one of its keys tells.
    pub(super) fn clue(&self) -> Option<Clue> {
        self.0.iter().find_map(|(_, test)| match test {
            Test::Runs(runs) => Clue::text(runs.iter().map(|words| words[0].clone().into_bytes())),
            Test::Tool(regex) => Clue::regex(regex.as_str(), true),
            Test::Text(regex) => Clue::regex(regex.as_str(), false),
            Test::Files(_) => Some(Clue::File),
            _ => None,
        })
    }

    /// Whether it uses this key, at any depth.
    pub(crate) fn uses(&self, wanted: &str) -> bool {
        self.0.iter().any(|(key, test)| match test {
            Test::Any(conditions) => conditions.iter().any(|condition| condition.uses(wanted)),
            Test::Not(condition) => condition.uses(wanted),
            _ => *key == wanted,
        })
    }
}

impl Test {
    fn holds(&self, view: &View) -> Truth {
        let subject = view.subject;
        let event = &subject.shown;
        match self {
            Self::Agents(names) => names.iter().any(|name| name.eq_ignore_ascii_case(&event.agent)).into(),
            Self::Hosts(names) => {
                let short = event.host.split('.').next().unwrap_or_default();
                names
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(&event.host) || name.eq_ignore_ascii_case(short))
                    .into()
            }
            Self::Projects(folders) => folders.iter().any(|folder| view.project.is_named(folder)).into(),
            Self::Branches(globs) => match view.branch {
                Branch::Named(name) => globs.is_match(name).into(),
                Branch::Unknown => Truth::Maybe,
                Branch::None => Truth::No,
            },
            Self::Runs(runs) => runs.iter().map(|words| subject.runs(words)).max().unwrap_or(Truth::No),
            Self::Tool(regex) => subject.tool_texts(view.unmasked).any(|text| regex.is_match(text)).into(),
            Self::Text(_) if subject.withheld => Truth::Maybe,
            Self::Text(regex) => subject.texts(view.unmasked).any(|text| regex.is_match(text)).into(),
            Self::Files(globs) => subject.names_file(|file| globs.matches(file, view.root)),
            Self::Any(conditions) => {
                conditions.iter().map(|condition| condition.holds(view).0).max().unwrap_or(Truth::No)
            }
            Self::Not(condition) => match condition.holds(view).0 {
                Truth::Maybe => Truth::Maybe,
                truth => (truth == Truth::No).into(),
            },
        }
    }
}

fn regex(pattern: &str, any_case: bool) -> Result<Regex, String> {
    if pattern.len() > MAX_REGEX_BYTES {
        return Err(format!("a regex is at most {MAX_REGEX_BYTES} bytes long"));
    }
    if pattern.contains('\u{8}') {
        return Err(r#"the regex holds a backspace, which is what "\b" means in JSON; write "\\b""#.into());
    }
    let built = RegexBuilder::new(pattern).case_insensitive(any_case).size_limit(MAX_COMPILED_REGEX_BYTES).build();
    built.map_err(|error| {
        let error = error.to_string();
        format!("the regex is not valid: {}", error.rsplit("error: ").next().unwrap_or_default())
    })
}

/// Any name may be an agent's that reports from outside, but one that only resembles a known agent's is a slip.
fn agents(names: &[String]) -> Result<Vec<String>, String> {
    for name in names.iter().map(|name| name.to_lowercase()) {
        let resembles =
            |known: &&str| *known != name && (name.contains(known) || strsim::osa_distance(&name, known) <= 1);
        if let Some(known) = AGENTS.iter().map(|agent| agent.name()).find(resembles) {
            return Err(format!("no agent is called `{name}`; write `{known}`"));
        }
    }
    Ok(names.to_vec())
}

fn folders(names: &[String], user_home: &Path) -> Result<Vec<PathBuf>, String> {
    if names.iter().any(|name| name.contains('*')) {
        return Err("an entry is a folder or its name, not a glob; a folder covers every project in it".into());
    }
    let folder = |name: &String| {
        let path = Path::new(name).strip_prefix("~").map_or_else(|_| name.into(), |rest| user_home.join(rest));
        if path.is_absolute() { path.canonicalize().unwrap_or(path) } else { path }
    };
    Ok(names.iter().map(folder).collect())
}

fn leading_words(run: &str) -> Result<Vec<String>, String> {
    if let Some(word) = run.split_whitespace().find(|word| matches!(*word, "|" | "||" | "&&" | ";" | ">" | ">>")) {
        return Err(format!(
            "an entry is the leading words of one command, so it cannot hold `{word}`; use `text` for that"
        ));
    }
    let mut words: Vec<_> = run.split_whitespace().map(str::to_owned).collect();
    words[0] = words[0].rsplit('/').next().unwrap_or_default().to_owned();
    Ok(words)
}
