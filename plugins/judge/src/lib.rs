//! The judge: approves shell lines that only read, and refuses or asks about those that destroy.
//!
//! Each command of the parsed line is judged twice over. `stop` looks for harm and `approve` for proof that there is
//! none. The line gets the gravest result of its commands. What is known of programs is in `tables/`.
//!
//! If the event has the fact `explain`, it prints a line for each command: verdict, command and reason, between tabs.

mod approve;
mod call;
mod project;
mod secrets;
mod stop;
mod tables;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use barbless_sdk::shell::{Command, Script};
use barbless_sdk::{Action, Event, Result, Verdict};

use crate::call::Call;
use crate::project::Project;
use crate::tables::Effect;

/// The action.
pub struct Judge;

/// The hook's `with`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Leading words of more commands to approve.
    pub approve: Vec<String>,
    /// Leading words of more commands to refuse.
    pub refuse: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Approve,
    Pass,
    Ask,
    Refuse,
}

/// What was found about one command.
struct Finding {
    level: Level,
    reason: Cow<'static, str>,
}

impl Level {
    fn because(self, reason: impl Into<Cow<'static, str>>) -> Finding {
        Finding { level: self, reason: reason.into() }
    }
}

/// The first of the gravest findings.
fn gravest(findings: impl IntoIterator<Item = Finding>) -> Option<Finding> {
    findings.into_iter().reduce(|first, next| if next.level > first.level { next } else { first })
}

/// One line being judged.
struct Line<'a> {
    event: &'a Event,
    commands: &'a [Command],
    settings: &'a Settings,
    project: Project<'a>,
    /// The folder of the latest command whose folder exists.
    last_real_folder: RefCell<String>,
    /// Whether every `cd` leads to the project's root.
    stays_in_root: OnceCell<bool>,
}

impl Line<'_> {
    /// For a build or a test, the entry of `approve` that would cover it.
    fn entry(&self, command: &Command) -> Option<String> {
        let own = |command: &Command| {
            let call = Call::new(0, command).filter(|call| call.options.is_empty())?;
            let mut checks = tables::effects(call.name).iter().filter(|rule| rule.effect == Effect::Check);
            let words = &command.words[..=checks.find_map(|rule| call.fits(rule.pattern))?];
            let plain = words.iter().all(|word| word.literal && !word.text.starts_with('-'));
            plain.then(|| words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "))
        };
        command.wrapper.and_then(|wrapper| own(&self.commands[wrapper as usize])).or_else(|| own(command))
    }

    /// Whether the command at `index` is known to run another.
    fn wraps(&self, index: usize) -> bool {
        self.commands[index + 1..].iter().any(|command| command.wrapper == Some(index as u32))
    }
}

impl Action for Judge {
    type Settings = Settings;

    fn check(settings: Settings) -> Result<()> {
        if settings.approve.iter().chain(&settings.refuse).any(|words| words.trim().is_empty()) {
            return Err("an entry of `approve` or `refuse` is empty: give a command's leading words".into());
        }
        Ok(())
    }

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let Some(script) = event.tool.as_ref().and_then(|tool| tool.script.as_ref()) else {
            return Ok(Verdict::pass());
        };
        let line = Line {
            event,
            commands: &script.commands,
            settings: &settings,
            project: Project::new(event),
            last_real_folder: event.cwd.clone().into(),
            stays_in_root: OnceCell::new(),
        };
        let explains = event.fact("explain").is_some();
        let mut findings = line.stops();
        let mut hopeless = script.problem.is_some() || findings.iter().any(Option::is_some);
        for (index, finding) in findings.iter_mut().enumerate() {
            if finding.is_none() && (explains || !hopeless) {
                hopeless |= finding.insert(line.approval(index)).level != Level::Approve;
            }
        }
        let parts = script.commands.iter().map(Some).zip(findings).chain([(None, problem(event, script))]);
        let parts = parts.filter_map(|(command, finding)| Some((command, finding?))).inspect(|(command, finding)| {
            if explains {
                let level = ["approve", "pass", "ask", "refuse"][finding.level as usize];
                let entry = command.and_then(|command| line.entry(command)).map(|entry| format!("\t{}", short(&entry)));
                let part = command.map_or("(the whole line)".into(), shown);
                println!("{level}\t{part}\t{}{}", finding.reason, entry.unwrap_or_default());
            }
        });
        let worst = parts.reduce(|first, next| if next.1.level > first.1.level { next } else { first });
        let Some((command, Finding { level, reason })) = worst else { return Ok(Verdict::pass()) };
        let said = || command.map_or(reason.to_string(), |command| format!("`{}`: {reason}", shown(command)));
        Ok(match level {
            Level::Approve if settings.approve.is_empty() => {
                Verdict::approve("Every part only reads inside the project.")
            }
            Level::Approve => {
                Verdict::approve("Every part only reads inside the project, or is listed under `approve`.")
            }
            Level::Pass => Verdict::pass(),
            Level::Ask => Verdict::ask(said()),
            Level::Refuse => Verdict::refuse(said()),
        })
    }
}

/// A line that was not wholly parsed is never approved, and is asked about if it looks dangerous.
fn problem(event: &Event, script: &Script) -> Option<Finding> {
    let problem = script.problem.as_ref()?;
    Some(match stop::dangerous_word(event.command().unwrap_or_default()) {
        Some(word) => {
            Level::Ask.because(format!("The line cannot be checked, as {problem}, and it has the word `{word}`."))
        }
        None => Level::Pass.because(format!("The line cannot be checked, as {problem}.")),
    })
}

/// A command on one short line.
fn shown(command: &Command) -> String {
    let assignments = command.assignments.iter().map(|(name, value)| format!("{name}={}", value.text));
    let redirects =
        command.redirects.iter().map(|file| format!("{} {}", ["<", ">", ">>"][file.kind as usize], file.target.text));
    let words: Vec<_> =
        assignments.chain(command.words.iter().map(|word| word.text.clone())).chain(redirects).collect();
    short(&words.join(" "))
}

fn short(text: &str) -> String {
    let mut letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let mut text: String = letters.by_ref().take(100).collect();
    text.extend(letters.next().map(|_| '…'));
    text
}

/// The entry of `list` that gives the leading words of `words`.
fn leading<'a, 'b>(list: &'a [String], words: impl Iterator<Item = &'b str> + Clone) -> Option<&'a String> {
    list.iter().find(|entry| {
        let mut words = words.clone();
        entry.split_whitespace().all(|word| words.next() == Some(word))
    })
}

barbless_sdk::export!(Judge);
