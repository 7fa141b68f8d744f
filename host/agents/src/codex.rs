//! Codex. It takes a reply that says `ask`, or holds a field it does not know, for a failed hook and runs the tool.

use serde_json::{Map, json};

use crate::handover::{Relay, Route};
use crate::hook_json::{self, Fields};
use crate::settings::{Handlers, Settings};
use crate::{Abilities, Agent, Event, EventKind, NativeEvent, Reply, ToolKind, Unreadable, Verdict};

pub(crate) struct Codex;

const EVENTS: &[NativeEvent] = {
    use EventKind::*;
    &[
        NativeEvent::new("SessionStart", SessionStart, Abilities::CONTEXT),
        NativeEvent::new("SessionEnd", SessionEnd, Abilities::NONE),
        NativeEvent::new("UserPromptSubmit", Prompt, Abilities { refuse: true, ..Abilities::CONTEXT }),
        NativeEvent::new(
            "PreToolUse",
            ToolBefore,
            Abilities { refuse: true, rewrite: true, intercept: true, ..Abilities::CONTEXT },
        ),
        NativeEvent::new("PostToolUse", ToolAfter, Abilities::CONTEXT),
        NativeEvent::new("PermissionRequest", Permission, Abilities { refuse: true, ..Abilities::NOTICE }),
        NativeEvent::new("Stop", TurnEnd, Abilities { refuse: true, ..Abilities::NOTICE }),
        NativeEvent::new("SubagentStart", SubagentStart, Abilities { context: true, ..Abilities::NONE }),
        NativeEvent::new("SubagentStop", SubagentEnd, Abilities::NONE),
        NativeEvent::new("PreCompact", CompactBefore, Abilities::NONE),
    ]
};

const SETTINGS: Settings = Settings {
    title: "Codex",
    folder: ".codex",
    variable: "CODEX_HOME",
    variable_is_home: false,
    files: &["hooks.json", "config.toml"],
    managed: &["/etc/codex/requirements.toml", "/etc/codex/config.toml"],
    mcp: ("config.toml", "mcp_servers"),
    mcp_beside: false,
    trust: Some("config.toml"),
    also_mounted: &["Interrupt"],
    brief: Some(3),
    handlers: Handlers::Seconds,
    switches: &[("/features/hooks", false), ("/allow_managed_hooks_only", true)],
    reads_comments: false,
    reads_bom: false,
    companions: |home| {
        Vec::from_iter(Relay::of(home).map(|relay| (format!("rules/{}", Relay::RULE_FILE), relay.rule())))
    },
};

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "Bash" => ToolKind::Shell,
        "view_image" => ToolKind::Read,
        "apply_patch" => ToolKind::Edit,
        _ => ToolKind::Other,
    }
}

/// The files that a patch adds, changes, deletes or moves to.
fn patched_files(text: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let patch = text.split_once("*** Begin Patch").map_or("", |(_, patch)| patch);
    patch.lines().filter_map(|line| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header))).map(str::trim)
}

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn events(&self) -> &'static [NativeEvent] {
        EVENTS
    }

    fn settings(&self) -> &'static Settings {
        &SETTINGS
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SANDBOX"]
    }

    fn route(&self) -> Route {
        Route::Relay
    }

    fn spoken_fields(&self) -> &'static [&'static str] {
        &["prompt", "last_assistant_message"]
    }

    fn read(&self, name: &str, payload: &str) -> Result<Event, Unreadable> {
        let mut fields = Fields::of(payload)?;
        let mut event = fields.event(self, name, tool_kind)?;
        event.turn = fields.text("turn_id");
        if let Some(tool) = &mut event.tool {
            let input = |key: &str| tool.input[key].as_str();
            tool.files = match tool.kind {
                // Codex also applies a patch that a shell line feeds to `apply_patch`.
                ToolKind::Edit | ToolKind::Shell => {
                    patched_files(input("command").unwrap_or_default()).map(str::to_owned).collect()
                }
                ToolKind::Read => input("path").into_iter().map(str::to_owned).collect(),
                ToolKind::Other => Vec::new(),
            };
            if tool.kind == ToolKind::Edit {
                tool.aliases = &["Edit", "Write"];
            }
            tool.output = hook_json::response_text(fields.take("tool_response"));
        }
        Ok(event)
    }

    fn reply(&self, event: &Event, verdict: &Verdict) -> Reply {
        let mut specific = Map::new();
        if let Some(command) = &verdict.command {
            // A rewrite counts only together with `allow`, which skips neither Codex's rules, its prompt nor its sandbox.
            specific.insert("permissionDecision".into(), "allow".into());
            specific.insert("updatedInput".into(), json!({ "command": command }));
        }
        hook_json::reply(event, verdict, specific)
    }

    fn report(&self, _name: &str, message: &str) -> Reply {
        hook_json::system_message(message)
    }
}
