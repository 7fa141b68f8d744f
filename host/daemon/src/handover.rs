//! The daemon's part in trimming: it opens the way for a command's output, and afterwards counts and cleans up.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use barbless_agents::handover::{Relay, Route};
use barbless_agents::{Agent, Decision, Event, EventKind, Verdict};
use barbless_channel::{Home, write_private};
use barbless_output::{Kept, Saving};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const SAVED: &str = "saved.json";
const BACKGROUND: &str = "background";
/// Agents that are killed send no end. Past this many sessions all are forgotten, and their files age out.
const MAX_SESSIONS: usize = 4096;

/// What trimming has spared the agents of one home.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    /// How many outputs were cut.
    pub outputs: u64,
    /// By how many bytes.
    pub bytes: u64,
}

impl Saved {
    /// The totals so far.
    pub fn read(home: &Home) -> Self {
        fs::read(home.join(SAVED)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }
}

/// The file whose presence tells a command's shell that the agent reads its output as it comes.
pub fn background_mark(home: &Home, session: &str, command: &str) -> PathBuf {
    let digest = Sha256::new().chain_update(session).chain_update([0]).chain_update(command.trim()).finalize();
    home.join(BACKGROUND).join(hex::encode(&digest[..16]))
}

#[derive(Default)]
struct Session {
    marks: HashSet<PathBuf>,
    folders: HashSet<Kept>,
    counted: HashSet<Saving>,
}

pub(crate) struct Handover {
    home: Home,
    relay: Option<Relay>,
    sessions: Mutex<HashMap<String, Session>>,
}

impl Handover {
    /// Without its script, Codex's commands are left as they are.
    pub(crate) fn new(home: &Home) -> Self {
        let _ = fs::remove_dir_all(home.join(BACKGROUND));
        let relay = Relay::of(home.path()).filter(|relay| {
            let script = std::env::current_exe().ok().and_then(|program| relay.script(&program));
            script.is_some_and(|script| write_private(&relay.path, script.as_bytes()).is_ok())
        });
        Self { home: home.clone(), relay, sessions: Mutex::default() }
    }

    /// Takes our prefix off the command, so that hooks see the user's own.
    pub(crate) fn unwrap(&self, agent: &dyn Agent, event: &mut Event) {
        if let (Route::Relay, Some(relay), Some(tool)) = (agent.route(), &self.relay, &mut event.tool)
            && let Some(command) = tool.command.as_ref().and_then(|line| line.strip_prefix(&relay.prefix()))
        {
            tool.input["command"] = command.into();
            tool.command = Some(command.to_owned());
        }
    }

    /// Acts on an event that the hooks have answered, and gives by how many bytes its output was newly trimmed.
    pub(crate) fn conclude(&self, agent: &dyn Agent, event: &Event, verdict: &mut Verdict) -> u64 {
        if event.kind == Some(EventKind::SessionEnd) {
            self.end(&event.session);
            return 0;
        }
        let (Some(tool), Some(command)) = (&event.tool, verdict.command.as_deref().or(event.command())) else {
            return 0;
        };
        let mut trimmed = 0;
        if let Some(output) = verdict.output.as_ref().or(tool.output.as_ref()) {
            Saving::all_in(output).for_each(|saving| self.count(&event.session, saving, &mut trimmed));
        }
        match agent.route() {
            Route::ExitTrap => self.mark(event, command, tool.background),
            Route::Relay if verdict.intercept && verdict.decision == Decision::Pass => {
                let relay = self.relay.as_ref().filter(|relay| is_allowed(relay, event) && relay.path.is_file());
                verdict.command = relay.map(|relay| relay.prefix() + command).or(verdict.command.take());
            }
            Route::Relay | Route::Reply => {}
        }
        trimmed
    }

    fn with_session(&self, id: &str, job: impl FnOnce(&mut Session)) {
        let mut sessions = self.sessions.lock();
        if sessions.len() >= MAX_SESSIONS {
            sessions.clear();
        }
        job(sessions.entry(id.to_owned()).or_default());
    }

    fn mark(&self, event: &Event, command: &str, background: bool) {
        let mark = || background_mark(&self.home, &event.session, command);
        if background {
            let _ = fs::create_dir(self.home.join(BACKGROUND));
            let _ = fs::write(mark(), []);
            self.with_session(&event.session, |session| _ = session.marks.insert(mark()));
        } else if event.kind == Some(EventKind::ToolBefore)
            && self.sessions.lock().get_mut(&event.session).is_some_and(|session| session.marks.remove(&mark()))
        {
            let _ = fs::remove_file(mark());
        }
    }

    fn count(&self, id: &str, saving: Saving, trimmed: &mut u64) {
        let Some(folder) = Kept::holding(&saving.file, id) else { return };
        self.with_session(id, |session| {
            session.folders.insert(folder);
            let (Saved { outputs, bytes }, more) = (Saved::read(&self.home), saving.bytes);
            if session.counted.insert(saving) {
                *trimmed = trimmed.saturating_add(more);
                let saved = Saved { outputs: outputs + 1, bytes: bytes.saturating_add(more) };
                // Only a figure is at stake.
                let _ = write_private(&self.home.join(SAVED), &serde_json::to_vec(&saved).expect("it is JSON"));
            }
        });
    }

    fn end(&self, id: &str) {
        let session = self.sessions.lock().remove(id).unwrap_or_default();
        session.marks.iter().for_each(|mark| drop(fs::remove_file(mark)));
        session.folders.iter().for_each(Kept::remove);
        Kept::end_session(id);
    }
}

/// Whether Codex's rules, the user's or the project's, allow the prefix, and so come to the same with it as without.
fn is_allowed(relay: &Relay, event: &Event) -> bool {
    let transcript = event.transcript.iter().flat_map(|path| Path::new(path).ancestors());
    let own = transcript.filter(|folder| folder.ends_with("sessions")).find_map(Path::parent).map(Path::to_owned);
    let own = own.or_else(|| Some(std::env::home_dir()?.join(".codex")));
    let mut folders = own.into_iter().chain(Path::new(&event.cwd).ancestors().map(|folder| folder.join(".codex")));
    folders.any(|folder| {
        fs::read_to_string(folder.join("rules").join(Relay::RULE_FILE)).is_ok_and(|rule| rule == relay.rule())
    })
}
