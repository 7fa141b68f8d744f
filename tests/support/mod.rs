//! What every suite stands on: a scratch world with the real binaries, and a loopback server.
#![allow(dead_code, reason = "each suite uses its own part")]

pub mod api;
pub mod guest;
pub mod mcp;
pub mod server;
pub mod toolchain;
pub mod trim;
mod turns;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

pub const BARBLESS: &str = env!("CARGO_BIN_EXE_barbless");
pub const CLIENT: &str = env!("CARGO_BIN_EXE_barbless-hook");
pub const AGENTS: [&str; 2] = ["claude", "codex"];

/// A user's home folder with a barbless home and a project in it. Its daemon ends with it.
pub struct World {
    pub user_home: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user_home = folder.path().canonicalize().unwrap();
        let (home, project) = (user_home.join(".barbless"), user_home.join("project"));
        fs::create_dir_all(&home).unwrap();
        fs::create_dir_all(&project).unwrap();
        fs::create_dir_all(user_home.join("tmp")).unwrap();
        // All worlds share one code cache, or each test would compile the built-ins again.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        fs::create_dir_all(&cache).unwrap();
        std::os::unix::fs::symlink(cache, home.join("cache")).unwrap();
        Self { user_home, home, project, _folder: folder }
    }

    /// A world with these hooks of the owner's.
    pub fn with_hooks(hooks: Value) -> Self {
        let world = Self::new();
        world.set_hooks(hooks);
        world
    }

    pub fn set_hooks(&self, hooks: Value) {
        write(&self.home.join("hooks.json"), serde_json::to_string_pretty(&json!({ "hooks": hooks })).unwrap());
    }

    pub fn set_project_hooks(&self, hooks: Value) {
        write(&self.project.join(".barbless/hooks.json"), json!({ "hooks": hooks }).to_string());
    }

    /// Any program, in the project, with nothing of the real environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.user_home).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", self.user_home.display()));
        command.env("TMPDIR", self.user_home.join("tmp")).current_dir(&self.project);
        command
    }

    pub fn barbless_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(BARBLESS);
        command.arg("--home").arg(&self.home).args(arguments);
        command
    }

    pub fn barbless(&self, arguments: &[&str]) -> Done {
        run(&mut self.barbless_command(arguments), "")
    }

    /// Runs `barbless` as an agent's shell tool would.
    pub fn barbless_as_agent(&self, arguments: &[&str]) -> Done {
        run(self.barbless_command(arguments).env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", SESSION), "")
    }

    pub fn start(&self) -> &Self {
        self.barbless(&["daemon", "start"]).ok();
        self
    }

    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        run(self.command("git").args(identity).args(arguments), "").ok();
    }

    /// Makes the project a repository with one commit, on `branch`.
    pub fn init_git(&self, branch: &str) {
        self.git(&["init", "-q", "-b", branch]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    }

    pub fn client(&self, agent: &str, event: &str) -> Command {
        let mut command = self.command(CLIENT);
        command.args(["--agent", agent, "--event", event, "--home"]).arg(&self.home);
        command
    }

    /// A recorded payload, moved into this world, with `fields` set in it. `fixture` is the event's name and any variant.
    pub fn payload(&self, agent: &str, fixture: &str, fields: Value) -> Value {
        let path = format!("{}/../../tests/payloads/{agent}/{fixture}.json", env!("CARGO_MANIFEST_DIR"));
        let recorded = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
        let mut payload: Value =
            serde_json::from_str(&recorded.replace("/home/user", self.user_home.to_str().unwrap())).unwrap();
        payload["session_id"] = SESSION.into();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload
    }

    /// Sends a recorded event through the client.
    pub fn send(&self, agent: &str, fixture: &str, fields: Value) -> Done {
        let event = fixture.split('.').next().unwrap();
        run(&mut self.client(agent, event), self.payload(agent, fixture, fields).to_string())
    }

    /// Sends the event before a shell line. The line is never run.
    pub fn shell(&self, agent: &str, line: &str) -> Done {
        self.shell_with(agent, line, json!({}))
    }

    pub fn shell_with(&self, agent: &str, line: &str, mut fields: Value) -> Done {
        fields["tool_input"] = json!({ "command": line });
        self.send(agent, "PreToolUse", fields)
    }

    pub fn endpoint(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.home.join("gateway.endpoint")).ok()?).ok()
    }

    pub fn daemon_pid(&self) -> Option<u32> {
        barbless_channel::Home::locate(Some(self.home.clone())).unwrap().daemon_pid()
    }

    /// Ends the daemon as a crash would.
    pub fn kill_daemon(&self) {
        if let Some(pid) = self.daemon_pid() {
            signal(pid, libc::SIGKILL);
            eventually("the daemon ends", || self.daemon_pid().is_none());
        }
    }

    pub fn receipts(&self) -> Vec<Value> {
        self.barbless(&["receipts", "list", "--json"]).ok().json().as_array().unwrap().clone()
    }

    /// The logged runs of one hook.
    pub fn runs(&self, id: &str) -> Vec<Value> {
        self.barbless(&["hooks", "log", id, "--json"]).ok().json().as_array().unwrap().clone()
    }

    /// The files under the home that hold `text`, in their names or their bytes.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|window| window == text.as_bytes());
        let (mut found, mut folders) = (Vec::new(), vec![self.home.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().flatten() {
                if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                }
                if holds(entry.file_name().as_encoded_bytes()) || holds(&fs::read(entry.path()).unwrap_or_default()) {
                    found.push(entry.path());
                }
            }
        }
        found
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill_daemon();
    }
}

/// The session of every event that names no other.
pub const SESSION: &str = "session-1";

/// A process that has ended.
#[derive(Debug)]
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Done {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Asserts exit status 1, and `text` on standard error.
    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        assert!(self.code == Some(1) && self.stderr.contains(text), "expected a failure with {text:?}: {self:#?}");
        self
    }

    /// Asserts that `text` is on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "did not expect {text:?}: {self:#?}");
        self
    }

    /// Standard output as JSON, or `null` if there is none.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.stdout.is_empty() { Value::Null } else { serde_json::from_str(&self.stdout).expect(&self.stdout) }
    }

    /// A field of the reply's `hookSpecificOutput` as text, or nothing.
    fn specific(&self, pointer: &str) -> String {
        let reply = self.json();
        reply["hookSpecificOutput"].pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    }

    /// `deny`, `ask`, `allow`, or nothing.
    pub fn decision(&self) -> String {
        self.specific("/permissionDecision")
    }

    pub fn context(&self) -> String {
        self.specific("/additionalContext")
    }

    pub fn command(&self) -> String {
        self.specific("/updatedInput/command")
    }

    /// Asserts that the tool is refused, for a reason that holds `text`.
    #[track_caller]
    pub fn denied(self, text: &str) -> Self {
        assert!(
            self.decision() == "deny" && self.specific("/permissionDecisionReason").contains(text),
            "{text:?}: {self:#?}"
        );
        self.ok()
    }

    /// Asserts that the tool waits for the user: asked about by Claude Code, refused by Codex.
    #[track_caller]
    pub fn held(self, agent: &str, text: &str) -> Self {
        assert_eq!(self.decision(), if agent == "codex" { "deny" } else { "ask" }, "{self:#?}");
        assert!(self.specific("/permissionDecisionReason").contains(text), "{text:?}: {self:#?}");
        self.ok()
    }

    /// Asserts that the tool is neither refused nor asked about.
    #[track_caller]
    pub fn goes_on(self) -> Self {
        assert!(!matches!(self.decision().as_str(), "deny" | "ask"), "{self:#?}");
        self.ok()
    }
}

/// Runs a program to its end with `input`, which it need not read.
pub fn run(command: &mut Command, input: impl Into<Vec<u8>>) -> Done {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
    thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap().into()
}

/// Writes a file, and the folders above it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

pub fn signal(pid: u32, signal: i32) {
    // SAFETY: takes no pointers.
    unsafe { libc::kill(pid as i32, signal) };
}

/// Waits until something holds.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
