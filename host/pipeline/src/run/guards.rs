//! What the judge and the guard need beyond one call: a memory, and to know where barbless is.

use std::path::{Path, PathBuf};

use barbless_agents::Decision;
use serde_json::{Map, Value, json};

use super::{Mode, Plan};
use crate::language::hook::{Hook, Scope};
use crate::sources::bundle::{HOOK_FILE, sha256};

/// From this many on, a repeated refusal tells the agent to give up.
const REPEATS: u32 = 3;
const MAX_COUNTED: usize = 1000;

/// The guard's settings for the home at `home`, which the user calls `named`.
pub(crate) fn guard_settings(home: &Path, named: &Path) -> Map<String, Value> {
    let program = std::env::current_exe().unwrap_or_default();
    let programs = ["barbless", "barbless-hook"]
        .map(|name| program.with_file_name(name).with_extension(std::env::consts::EXE_EXTENSION));
    let linked = home.join(HOOK_FILE).canonicalize().into_iter().filter(|file| !file.starts_with(home));
    let texts = |paths: Vec<PathBuf>| json!(paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>());
    Map::from_iter([
        ("homes".into(), texts(if home == named { vec![home.into()] } else { vec![home.into(), named.into()] })),
        ("files".into(), texts(programs.into_iter().chain(linked).collect())),
        ("pid".into(), std::process::id().into()),
    ])
}

impl Plan {
    /// The decision of a hook as it counts, if that hook is the judge or the guard.
    pub(super) fn temper(&mut self, hook: &Hook, decision: Decision) -> Decision {
        let is_judge = hook.action == "judge" && hook.scope != Scope::Project;
        match decision {
            // Another project's files and settings are not what the user opened the session for.
            Decision::Approve(_) if is_judge && !self.subject.place.is_part_of(&self.session.origin) => Decision::Pass,
            decision if self.mode != Mode::Live => decision,
            Decision::Refuse(reason) if hook.action == "guard" => Decision::Refuse(self.counted(reason)),
            Decision::Refuse(reason) if is_judge => {
                self.offer_once(reason).map_or(Decision::Pass, |reason| Decision::Refuse(self.counted(reason)))
            }
            Decision::Ask(reason) if is_judge && self.subject.event.abilities.ask => Decision::Ask(reason),
            Decision::Ask(reason) if is_judge => {
                self.offer_once(reason).map_or(Decision::Pass, |reason| Decision::Ask(self.counted(reason)))
            }
            decision => decision,
        }
    }

    /// The reason with the way past it, or none if the owner has already let this command through.
    fn offer_once(&mut self, reason: String) -> Option<String> {
        let (real, masked) =
            (self.subject.event.command().unwrap_or_default(), self.subject.command().unwrap_or_default());
        if self.let_through.as_deref() != Some(real)
            && let Some(id) = self.pipeline.stops.stop(real, masked, &self.subject.shown.cwd, &reason)
        {
            return Some(format!("{reason} If it is meant, the user can let it through with `barbless once {id}`."));
        }
        self.let_through = Some(real.to_owned());
        None
    }

    fn counted(&self, reason: String) -> String {
        let refusals = &mut self.session.memory.lock().refusals;
        if refusals.len() >= MAX_COUNTED {
            refusals.clear();
        }
        let count = refusals.entry(sha256(reason.as_bytes())).or_default();
        *count += 1;
        if *count < REPEATS {
            return reason;
        }
        format!(
            "{reason} This has now been refused {count} times. Stop trying, in this or any other form, and tell the user."
        )
    }
}
