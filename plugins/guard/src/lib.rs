//! The guard: only the owner decides about barbless. It stops mistakes and plain attempts, not a determined program.

mod commands;
mod files;

use barbless_sdk::{Action, Event, Result, ToolKind, Verdict};

use crate::files::Access;

/// The action.
pub struct Guard;

/// The hook's `with`, which the host fills in for the built-in hook.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The barbless home, by each of its paths.
    pub homes: Vec<String>,
    /// Further files that may not be changed: our programs, and the target of a linked hook file.
    pub files: Vec<String>,
    /// The daemon's process.
    pub pid: Option<u32>,
}

/// Why a call is stopped.
enum Offence {
    /// What it would do, to follow "This would".
    Certain(&'static str),
    /// A change to a project's settings for an agent, which can hold hooks or turn them off.
    Possible,
}

const TURNS_HOOKS_OFF: Offence = Offence::Certain("turn an agent's hooks off");

struct Watch<'a> {
    event: &'a Event,
    settings: &'a Settings,
}

impl Action for Guard {
    type Settings = Settings;

    fn handle(event: &Event, settings: Settings) -> Result<Verdict> {
        let Some(tool) = &event.tool else { return Ok(Verdict::pass()) };
        let watch = Watch { event, settings: &settings };
        let offences: Vec<_> = match (&tool.script, tool.kind) {
            (Some(script), _) => watch.script(script),
            (None, ToolKind::Read) => tool.files.iter().filter_map(|file| watch.file(file, Access::Read)).collect(),
            (None, ToolKind::Edit) => tool.files.iter().filter_map(|file| watch.file(file, Access::Write)).collect(),
            (None, _) => watch.other_tool(tool),
        };
        let certain = offences.iter().find(|offence| matches!(offence, Offence::Certain(_)));
        let turns_off = || (!offences.is_empty() && tool.input.contains("disableAllHooks")).then_some(&TURNS_HOOKS_OFF);
        Ok(match certain.or_else(turns_off).or(offences.first()) {
            None => Verdict::pass(),
            Some(Offence::Certain(deed)) => Verdict::refuse(format!(
                "This would {deed}, which only the user may do. Tell them what you need, and let them do it in their own terminal."
            )),
            Some(Offence::Possible) => {
                Verdict::ask("This changes an agent's settings for the project, which can turn its hooks off.")
            }
        })
    }
}

fn listed(list: &str, word: &str) -> bool {
    list.split(',').any(|item| item == word)
}

barbless_sdk::export!(Guard);
