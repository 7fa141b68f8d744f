//! Native processes. One that outlasts its call is killed, with all that it started.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::bindings::process::{Finished, Host, Program};
use crate::instance::State;
use crate::{Services, wit};

/// How much of each output stream is kept.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// How long to keep reading after the process has ended, since what it left running may hold its pipes open.
const DRAIN_TIME: Duration = Duration::from_millis(50);
/// Set to a value of its own in each process, and inherited by all that it starts.
const RUN_VARIABLE: &str = "BARBLESS_HOOK_RUN";

/// The lane of the programs that hooks start, and a random word that only they are given.
static LANE: LazyLock<String> = LazyLock::new(|| format!("hook.{:016x}", RandomState::new().hash_one(())));

/// The lane that a value of `BARBLESS_LANE` names, if this process gave that value out.
pub fn lane_of(mark: &str) -> Option<&str> {
    mark.split_once('.').filter(|_| mark == *LANE).map(|(lane, _)| lane)
}

/// The event for which a process runs.
#[derive(Default)]
pub(crate) struct Origin {
    folder: String,
    variables: Vec<(&'static str, String)>,
}

impl Origin {
    pub(crate) fn of(event: &wit::Event) -> Self {
        let variables = vec![
            ("BARBLESS_HOOK_EVENT", event.name.clone()),
            ("BARBLESS_HOOK_NAME", event.hook.clone()),
            ("BARBLESS_HOOK_SESSION", event.session.clone()),
            ("BARBLESS_HOOK_AGENT", event.agent.clone()),
            // An agent that a hook starts does not take a turn of the user's.
            ("BARBLESS_CAPTURE", "off".into()),
            ("BARBLESS_LANE", LANE.clone()),
        ];
        Self { folder: event.cwd.clone(), variables }
    }
}

impl Host for State {
    async fn run(
        &mut self,
        program: Program,
        stdin: String,
        values: Vec<(String, String)>,
    ) -> Result<Finished, String> {
        let (access, origin) = (&self.access, &self.origin);
        let barbless = std::env::current_exe().map_err(|error| error.to_string())?;
        let argv = match program {
            Program::Shell(_) | Program::Barbless(_) if !access.grant.may.shell => {
                return Err(access.transcript.deny("running a program", json!({ "shell": true })));
            }
            Program::Registered(name) if !access.grant.may.commands.contains(&name) => {
                return Err(access.transcript.deny(&format!("running {name}"), json!({ "commands": [name] })));
            }
            Program::Shell(line) => vec![os::SHELL.to_owned(), "-c".to_owned(), line],
            Program::Barbless(arguments) => [vec![barbless.to_string_lossy().into_owned()], arguments].concat(),
            Program::Registered(name) => access.services.command(&name)?,
        };
        let mut command = prepare(&argv, Path::new(&origin.folder), &*access.services)?;
        for (name, value) in values {
            if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err(format!("{name:?} cannot be part of a variable's name"));
            }
            command.env(format!("BARBLESS_VALUE_{name}"), value.replace('\0', ""));
        }
        command.envs(origin.variables.iter().cloned());
        command.env("BARBLESS_BIN", barbless).env("BARBLESS_HOME", access.services.home());
        finish(command, stdin)
            .await
            .map_err(|error| format!("{} cannot be run in the session's folder: {error}", argv[0]))
    }
}

/// A process in `folder`, with no named secret in its environment.
fn prepare(argv: &[String], folder: &Path, services: &dyn Services) -> Result<Command, String> {
    let (program, arguments) = argv.split_first().ok_or("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder);
    let secrets = services.secrets();
    for (name, value) in std::env::vars_os() {
        let (text, value) = (name.to_string_lossy(), value.to_string_lossy());
        if secrets.iter().any(|(secret, held)| *secret == text || value.contains(held)) {
            command.env_remove(&name);
        }
    }
    Ok(command)
}

/// Runs a process that the owner approved, as a hook's would run. Gives its exit status, output and error output.
pub async fn run_process(
    argv: &[String],
    folder: &Path,
    services: &dyn Services,
    input: String,
) -> Result<(Option<i32>, String, String), String> {
    if !folder.is_dir() {
        return Err(format!("the folder {} is gone", folder.display()));
    }
    let mut command = prepare(argv, folder, services)?;
    // It is not the owner, and this tells the command line so.
    command.env("BARBLESS_HOOK_NAME", "api").env("BARBLESS_HOME", services.home());
    let done = finish(command, input).await.map_err(|error| format!("{} cannot be run: {error}", argv[0]))?;
    Ok((done.exit_code, done.stdout, done.stderr))
}

async fn finish(mut command: Command, input: String) -> std::io::Result<Finished> {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let run = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
    os::lead_group(&mut command);
    command.env(RUN_VARIABLE, &run).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let mut family = Family { leader: child.id(), run };

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        if let Some(mut pipe) = pipes.0 {
            // A program need not read its input.
            let _ = pipe.write_all(input.as_bytes()).await;
        }
    };
    let mut talk = Box::pin(async { tokio::join!(feed, drain(pipes.1, &mut stdout), drain(pipes.2, &mut stderr)) });
    let status = tokio::select! {
        _ = &mut talk => child.wait().await?,
        status = child.wait() => {
            let _ = tokio::time::timeout(DRAIN_TIME, &mut talk).await;
            status?
        }
    };
    drop(talk);
    family.leader = None;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Finished { exit_code: status.code(), stdout: text(&stdout), stderr: text(&stderr) })
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) {
    if let Some(mut pipe) = pipe {
        let _ = (&mut pipe).take(MAX_OUTPUT_BYTES).read_to_end(kept).await;
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
}

/// A process and all that it started, killed if this is dropped while it still runs.
struct Family {
    leader: Option<u32>,
    run: String,
}

impl Drop for Family {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            os::kill_family(leader, &format!("{RUN_VARIABLE}={}", self.run));
        }
    }
}

#[cfg(unix)]
mod os {
    use std::fs;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    pub(super) const SHELL: &str = "/bin/sh";

    pub(super) fn lead_group(command: &mut tokio::process::Command) {
        command.process_group(0);
    }

    pub(super) fn kill_family(leader: u32, mark: &str) {
        let _ = Pid::from_raw(leader as i32).map(|group| kill_process_group(group, Signal::KILL));
        // Where there is a procfs, those that left the group are known by the variable that they inherited.
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else {
                continue;
            };
            let environment = fs::read(entry.path().join("environ")).unwrap_or_default();
            if environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes()) {
                let _ = kill_process(pid, Signal::KILL);
            }
        }
    }
}

#[cfg(windows)]
mod os {
    /// Git for Windows has one, and the agents need that too.
    pub(super) const SHELL: &str = "sh";

    pub(super) fn lead_group(_: &mut tokio::process::Command) {}

    pub(super) fn kill_family(leader: u32, _: &str) {
        let _ = std::process::Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
    }
}
