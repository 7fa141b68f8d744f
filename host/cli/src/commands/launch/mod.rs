//! `barbless launch`: runs an agent that has no hooks, and reports what can be seen of it from outside.

mod commits;
mod files;
mod ports;
mod program;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::Result;
use barbless_agents::EventKind;
use barbless_channel::{Home, random};
use barbless_daemon::Outside;
use clap::builder::NonEmptyStringValueParser;

use self::commits::Commits;
use self::files::Files;
use self::ports::Ports;
use super::emit;
use crate::context::{Context, folder};
use crate::output;

/// The least time between two looks. After a slow look the wait is longer, so that looking takes a twentieth of a core.
const PACE: Duration = Duration::from_millis(400);
/// How long the program's start waits for the first look at its files, and its exit for the last events.
const START_PATIENCE: Duration = Duration::from_millis(500);
const END_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Launch {
    /// What `when.agents` and `{agent}` call it [default: the program's name]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    argv: Vec<OsString>,
}

/// What the watcher hears of the program.
enum News {
    Started(u32),
    /// It has ended; with the cause, if it failed.
    Ended(Option<String>),
}

/// Sends the session's events. It prints nothing, as the terminal is the program's.
struct Reporter {
    home: Home,
    base: Outside,
    /// The first thing that went wrong.
    problem: Option<String>,
}

impl Launch {
    pub fn run(self, context: &Context) -> Result<()> {
        let (cwd, session) = (folder(None).ok(), hex::encode(&random()[..12]));
        let name = Path::new(&self.argv[0]).file_stem().unwrap_or(&self.argv[0]).to_string_lossy().into_owned();
        let agent = self.agent.unwrap_or_else(|| name.clone());
        let mut command = process::Command::new(&self.argv[0]);
        command.args(&self.argv[1..]).env("BARBLESS_HOME", context.home.path());
        command.env(emit::SESSION_VARIABLE, &session).env(emit::AGENT_VARIABLE, &agent);

        let named = cwd.clone().unwrap_or_default().to_string_lossy().into_owned();
        let base = Outside { agent, session, cwd: named, quiet: emit::is_in_hook(), ..Outside::default() };
        let reporter = Reporter { home: context.home.clone(), base, problem: None };
        let ((tell, news), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || match cwd {
            Some(cwd) => watch(reporter, cwd, &news, &answer),
            None => {
                [None, Some("the working folder is gone".into())].into_iter().for_each(|said| drop(answer.send(said)))
            }
        });
        let _ = answers.recv_timeout(START_PATIENCE);

        let ended = program::run(command, |pid| drop(tell.send(News::Started(pid))));
        let failure = match &ended {
            Ok(status) => program::failure(*status).map(|how| format!("{name} {how}")),
            Err(error) => Some(format!("{name} could not be started: {error}")),
        };
        let _ = tell.send(News::Ended(failure));
        let deadline = Instant::now() + END_PATIENCE;
        let next = || answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        if let Some(problem) = std::iter::from_fn(next).flatten().next() {
            output::remark(&format!("barbless: not all of this session was reported: {problem}"));
        }
        match ended {
            Ok(status) => program::exit_as(status),
            Err(error) => {
                output::remark(&format!("barbless: cannot run {}: {error}", self.argv[0].display()));
                // As a shell would.
                process::exit(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
            }
        }
    }
}

/// Watches until the program has ended. It answers once when it has had its first look, and at last with any problem.
fn watch(mut reporter: Reporter, folder: PathBuf, news: &Receiver<News>, answer: &Sender<Option<String>>) {
    let mut commits = Commits::new(&folder);
    let mut ports = Ports::new(&reporter.base.session);
    let mut files = Files::new(folder, reporter.home.path().to_owned());
    reporter.send(EventKind::SessionStart, |_| {});
    let _ = answer.send(None);

    let mut pause = PACE;
    let failure = loop {
        let ended = match news.recv_timeout(pause) {
            Ok(News::Started(pid)) => {
                ports.follow(pid);
                continue;
            }
            Ok(News::Ended(failure)) => Some(failure),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(None),
        };
        let began = Instant::now();
        let (paths, made, opened) = (files.settled(ended.is_some()), commits.made(), ports.opened());
        pause = PACE.max(began.elapsed() * 20);
        if !paths.is_empty() {
            reporter.send(EventKind::FilesChanged, |event| event.paths = paths);
        }
        for (commit, subject) in made {
            reporter.send(EventKind::GitCommit, |event| {
                (event.facts, event.text) = (vec![("commit".into(), commit)], Some(subject))
            });
        }
        for port in opened {
            reporter.send(EventKind::PortOpened, |event| event.facts = vec![("port".into(), port.to_string())]);
        }
        if let Some(failure) = ended {
            break failure;
        }
    };
    if failure.is_some() {
        reporter.send(EventKind::AgentError, |event| event.text = failure);
    }
    reporter.send(EventKind::SessionEnd, |_| {});
    let _ = answer.send(reporter.problem.or_else(|| files.problem()));
}

impl Reporter {
    fn send(&mut self, kind: EventKind, fill: impl FnOnce(&mut Outside)) {
        let mut event = Outside { name: kind.name().to_owned(), ..self.base.clone() };
        fill(&mut event);
        if let Err(error) = emit::send(&self.home, event) {
            self.problem.get_or_insert(format!("{error:#}"));
        }
    }
}
