//! An event as hooks see it: masked, with its shell line parsed and its files resolved.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use barbless_agents::{Event, EventKind, ToolKind};
use barbless_output::Output;
use barbless_sandbox::wit;

use super::git::{self, Branch};
use crate::Pipeline;
use crate::language::condition::Truth;
use crate::language::hook::Hook;
use crate::mask::Masks;
use crate::secrets::Known;
use crate::sources::place::{Place, normalized, resolved};

#[derive(Clone)]
pub(crate) struct Subject {
    /// As the agent sent it, but for the latest command.
    pub event: Event,
    /// What actions are told. Its tool's input and output are filled in only once an action runs.
    pub shown: wit::Event,
    /// The masked prompt, answer or notification, which not every action is shown.
    pub text: Option<String>,
    /// Whether the client kept the text back.
    pub withheld: bool,
    pub place: Place,
    pub branch: Branch,
    /// What `git.before` fires for.
    pub git: Vec<(Place, Branch)>,
    /// The tool's whole output, as the last hook left it. Made when a hook first could read it.
    pub output: Option<Output>,
    pub masks: Masks,
    pub secrets: Arc<Known>,
    real_files: OnceLock<Vec<PathBuf>>,
    /// A line that does not parse, less its quotes.
    unquoted: OnceLock<String>,
    has_details: bool,
}

impl Subject {
    pub(crate) fn new(pipeline: &Pipeline, event: Event, withheld: bool, place: Place) -> Self {
        let (secrets, mut masks) = (pipeline.secrets.current(), Masks::default());
        let tool = event.tool.as_ref().map(|tool| wit::Tool {
            name: tool.name.clone(),
            kind: match tool.kind {
                ToolKind::Shell => wit::ToolKind::Shell,
                ToolKind::Read => wit::ToolKind::Read,
                ToolKind::Edit => wit::ToolKind::Edit,
                ToolKind::Other => wit::ToolKind::Other,
            },
            input: String::new(),
            command: tool.command.as_ref().map(|command| masks.command(&secrets.masker, command)),
            script: None,
            files: Vec::new(),
            output: None,
            exit_code: tool.exit_code,
        });
        let shown = wit::Event {
            name: String::new(),
            agent: event.agent.clone(),
            session: event.session.clone(),
            subagent: event.subagent.clone(),
            hook: String::new(),
            host: pipeline.host.clone(),
            user_home: pipeline.user_home.to_string_lossy().into_owned(),
            cwd: place.cwd.to_string_lossy().into_owned(),
            project: wit::Project { root: String::new(), name: String::new(), branch: None },
            skips_permissions: event.skips_permissions,
            text: None,
            tool,
            facts: event.facts.iter().map(|(name, value)| (name.clone(), masks.text(&secrets.masker, value))).collect(),
        };
        Self {
            text: event.text.as_ref().map(|text| masks.text(&secrets.masker, text)),
            branch: place.branch().into(),
            git: Vec::new(),
            output: None,
            real_files: OnceLock::new(),
            unquoted: OnceLock::new(),
            has_details: false,
            event,
            shown,
            withheld,
            place,
            masks,
            secrets,
        }
    }

    /// The masked shell line.
    pub(crate) fn command(&self) -> Option<&str> {
        self.shown.tool.as_ref()?.command.as_deref()
    }

    pub(crate) fn mask(&mut self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.masks.text(&self.secrets.masker, text) }
    }

    /// Takes a masked line for the tool's command.
    pub(crate) async fn rewrite(&mut self, pipeline: &Pipeline, masked: &str) {
        let (Some(tool), Some(shown)) = (&mut self.event.tool, &mut self.shown.tool) else { return };
        let command = self.masks.restore(masked);
        shown.command = Some(self.masks.command(&self.secrets.masker, &command));
        tool.input["command"] = command.as_str().into();
        tool.command = Some(command);
        self.has_details = false;
        self.parse(pipeline).await;
    }

    /// Parses the shell line, if there is one, and works out the files and branches that the tool is about.
    pub(crate) async fn parse(&mut self, pipeline: &Pipeline) {
        let script = match self.command() {
            Some(line) => Some(pipeline.sandbox.parse(line).await),
            None => None,
        };
        let (Some(tool), Some(shown)) = (&self.event.tool, &mut self.shown.tool) else { return };
        let from = |folder: &Path, path: &str| match Path::new(path).strip_prefix("~") {
            Ok(rest) => pipeline.user_home.join(rest),
            Err(_) => folder.join(path),
        };
        let cwd = &self.place.cwd;
        let folder_of = |command: &wit::Command| command.folder.as_ref().map(|folder| from(cwd, folder));

        let named = tool.files.iter().map(|file| from(cwd, &self.masks.text(&self.secrets.masker, file)));
        let commands = script.iter().flat_map(|script| &script.commands).filter(|command| !command.remote);
        let redirected = commands.flat_map(|command| {
            let folder = folder_of(command).unwrap_or_else(|| cwd.clone());
            command.redirects.iter().map(move |redirect| from(&folder, &redirect.target.text))
        });
        let files = named.chain(redirected).filter(|file| file != Path::new("/dev/null"));
        shown.files = files.map(|file| normalized(&file).to_string_lossy().into_owned()).collect();
        (self.real_files, self.unquoted) = Default::default();

        self.git.clear();
        if let (Some(script), Some(EventKind::ToolBefore)) = (&script, self.event.kind) {
            self.git = git::targets(shown.command.as_deref().unwrap_or_default(), script, &self.place, folder_of);
        }
        shown.script = script;
        let may_run = |verb: &&str| self.runs(&["git".into(), verb.to_string()]) == Truth::Maybe;
        if self.has_problem() && ["commit", "push", "merge"].iter().any(may_run) {
            self.git.push((self.place.clone(), Branch::Unknown));
        }
    }

    /// Fills in what only actions read, and what may be large.
    pub(crate) fn add_details(&mut self) {
        let (Some(tool), Some(shown), false) = (&self.event.tool, &mut self.shown.tool, self.has_details) else {
            return;
        };
        let mut input = self.masks.json(&self.secrets.masker, &tool.input);
        if let Some(command) = &shown.command {
            input["command"] = command.as_str().into();
        }
        shown.input = input.to_string();
        shown.output = tool.output.as_ref().map(|output| self.masks.text(&self.secrets.masker, output));
        self.has_details = true;
    }

    pub(crate) fn whole_output(&mut self) -> Option<Output> {
        let (tool, session) = (self.event.tool.as_ref()?, &self.event.session);
        if self.output.is_none() {
            let file = tool.output_file.as_ref().map(|file| Output::file(file.into(), session));
            self.output = file.or_else(|| Some(Output::text(tool.output.as_ref()?, session)));
        }
        self.output.clone()
    }

    /// The time that a hook gets beyond its own, for reading long output: a second for each 5 MB.
    pub(crate) fn reading_time(&mut self, hook: &Hook) -> Duration {
        let output = hook.grant.may.output.then(|| self.whole_output()).flatten();
        Duration::from_secs(output.map_or(0, |output| output.size() / 5_000_000))
    }

    /// The tool's files, and where each really leads.
    pub(crate) fn real_files(&self) -> &[PathBuf] {
        self.real_files.get_or_init(|| {
            let files = self.shown.tool.iter().flat_map(|tool| &tool.files).map(PathBuf::from);
            let mut files: Vec<_> = files.flat_map(|file| [resolved(&file), file]).collect();
            files.dedup();
            files
        })
    }

    /// What `text` is matched against.
    pub(crate) fn texts(&self, unmasked: bool) -> impl Iterator<Item = &str> {
        let masked = self.text.as_deref().or(self.command());
        let real = self.event.text.as_deref().or(self.event.command());
        masked.into_iter().chain(real.filter(|_| unmasked && !self.masks.is_empty()))
    }

    /// What `tool` is matched against.
    pub(crate) fn tool_texts(&self, unmasked: bool) -> impl Iterator<Item = &str> {
        self.event.tool.iter().flat_map(move |tool| {
            let aliases = tool.aliases.iter().copied().filter(|alias| *alias != tool.name);
            std::iter::once(tool.name.as_str()).chain(aliases).chain(self.texts(unmasked))
        })
    }

    fn script(&self) -> Option<&wit::Script> {
        self.shown.tool.as_ref()?.script.as_ref()
    }

    /// The name of each program that the line runs.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &str> {
        self.script()
            .into_iter()
            .flat_map(|script| &script.commands)
            .filter_map(|command| Some(command.plain.first()?.as_str()))
    }

    /// Whether the line may run more than its script shows.
    pub(crate) fn has_problem(&self) -> bool {
        self.script().is_some_and(|script| script.problem.is_some())
    }

    /// Whether the line runs a command that begins with `words`.
    pub(crate) fn runs(&self, words: &[String]) -> Truth {
        let Some(script) = self.script() else { return Truth::No };
        if script.commands.iter().any(|command| begins_with(command, words)) {
            return Truth::Yes;
        }
        let Some(line) = self.command().filter(|_| self.has_problem()) else { return Truth::No };
        let unquoted = self.unquoted.get_or_init(|| line.replace(['\'', '"', '\\'], ""));
        let shows = |word: &String| line.contains(word.as_str()) || unquoted.contains(word.as_str());
        if words.iter().all(shows) { Truth::Maybe } else { Truth::No }
    }

    /// Whether a file that the tool is about is one that `matches`.
    pub(crate) fn names_file(&self, matches: impl Fn(&Path) -> bool) -> Truth {
        if self.real_files().iter().any(|file| matches(file)) {
            return Truth::Yes;
        }
        let may_redirect = self.has_problem() && self.command().is_some_and(|line| line.contains(['<', '>']));
        if may_redirect { Truth::Maybe } else { Truth::No }
    }
}

/// Whether a command's words begin with `wanted`. Options may stand anywhere, and short ones in any grouping.
fn begins_with(command: &wit::Command, wanted: &[String]) -> bool {
    if command.plain.first() != wanted.first() {
        return false;
    }
    let is_option = |word: &&String| word.starts_with('-');
    let letters = |word: &str| {
        word.strip_prefix('-').filter(|rest| rest.bytes().all(|byte| byte.is_ascii_alphabetic())).map(str::to_owned)
    };
    let given = || command.words.iter().map(|word| word.text.as_str());
    let has_option = |option: &String| {
        given()
            .any(|word| word.strip_prefix(option.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('=')))
            || letters(option).is_some_and(|wanted| {
                let grouped: String = given().filter_map(letters).collect();
                !wanted.is_empty() && wanted.chars().all(|letter| grouped.contains(letter))
            })
    };
    // What may be an option's value or a variable, as in `make -C web V=1 deploy`, does not stand in the way.
    let may_skip = |at: usize| at > 0 && (command.plain[at - 1].starts_with('-') || command.plain[at].contains('='));
    let mut operands = command.plain.iter().enumerate().filter(|(_, word)| !is_option(word));
    let in_order = wanted.iter().filter(|word| !is_option(word)).all(|wanted| {
        operands.find(|(at, word)| *word == wanted || !may_skip(*at)).is_some_and(|(_, word)| word == wanted)
    });
    let as_written = given().skip(1).take(wanted.len() - 1).eq(wanted[1..].iter().map(String::as_str));
    as_written || in_order && wanted.iter().filter(is_option).all(has_option)
}
