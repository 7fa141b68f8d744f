//! Claude Code.

use serde_json::{Map, json};

use crate::handover::Route;
use crate::hook_json::{self, Fields};
use crate::settings::{Handlers, Settings};
use crate::{Abilities, Agent, Decision, Event, EventKind, NativeEvent, Reply, ToolKind, Unreadable, Verdict};

pub(crate) struct Claude;

const EVENTS: &[NativeEvent] = {
    use EventKind::*;
    let before_tool = Abilities { refuse: true, ask: true, approve: true, rewrite: true, ..Abilities::CONTEXT };
    &[
        NativeEvent::new("SessionStart", SessionStart, Abilities::CONTEXT),
        NativeEvent::new("SessionEnd", SessionEnd, Abilities::NONE),
        NativeEvent::new("UserPromptSubmit", Prompt, Abilities { refuse: true, ..Abilities::CONTEXT }),
        NativeEvent::new("PreToolUse", ToolBefore, before_tool),
        NativeEvent::new("PostToolUse", ToolAfter, Abilities { output: true, ..Abilities::CONTEXT }),
        NativeEvent::new("PostToolUseFailure", ToolFailed, Abilities::CONTEXT),
        NativeEvent::new("PermissionRequest", Permission, Abilities { refuse: true, ..Abilities::NOTICE }),
        NativeEvent::new("Notification", Notification, Abilities::NONE),
        NativeEvent::new("Stop", TurnEnd, Abilities { refuse: true, ..Abilities::NONE }),
        NativeEvent::new("StopFailure", AgentError, Abilities::NONE),
        NativeEvent::new("SubagentStart", SubagentStart, Abilities { context: true, ..Abilities::NONE }),
        NativeEvent::new("SubagentStop", SubagentEnd, Abilities::NONE),
        NativeEvent::new("PreCompact", CompactBefore, Abilities::NONE),
    ]
};

const SETTINGS: Settings = Settings {
    title: "Claude Code",
    folder: ".claude",
    variable: "CLAUDE_CONFIG_DIR",
    variable_is_home: false,
    files: &["settings.json", "settings.local.json"],
    managed: &[
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
    ],
    mcp: (".claude.json", "mcpServers"),
    mcp_beside: true,
    trust: None,
    also_mounted: &["Interrupt"],
    brief: None,
    handlers: Handlers::Seconds,
    switches: &[("/disableAllHooks", true), ("/allowManagedHooksOnly", true)],
    reads_comments: false,
    reads_bom: true,
    companions: |_| Vec::new(),
};

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "Bash" | "Monitor" | "PowerShell" => ToolKind::Shell,
        "Read" | "Grep" | "Glob" => ToolKind::Read,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ToolKind::Edit,
        _ => ToolKind::Other,
    }
}

/// At the end of a turn or a session the user sees only what a failed hook wrote to standard error.
fn shows_only_errors(name: &str) -> bool {
    matches!(name, "Stop" | "SessionEnd")
}

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn events(&self) -> &'static [NativeEvent] {
        EVENTS
    }

    fn settings(&self) -> &'static Settings {
        &SETTINGS
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CODE_SESSION_ID", "CLAUDECODE", "CLAUDE_PROJECT_DIR"]
    }

    fn route(&self) -> Route {
        Route::ExitTrap
    }

    fn spoken_fields(&self) -> &'static [&'static str] {
        &["prompt", "last_assistant_message", "delta", "compact_summary", "custom_instructions", "command_args"]
    }

    fn read(&self, name: &str, payload: &str) -> Result<Event, Unreadable> {
        let mut fields = Fields::of(payload)?;
        let mut event = fields.event(self, name, tool_kind)?;
        event.turn = fields.text("prompt_id");
        let Some(tool) = &mut event.tool else { return Ok(event) };

        if tool.name == "PowerShell" {
            // Its lines are read as Bash's, which is good enough to stop one but not to vouch for it.
            (event.abilities.approve, event.abilities.output) = (false, false);
        }
        if matches!(tool.kind, ToolKind::Read | ToolKind::Edit) {
            let paths = ["file_path", "notebook_path", "path"].iter().filter_map(|key| tool.input[key].as_str());
            tool.files = paths.map(str::to_owned).collect();
        }
        let response = fields.take("tool_response");
        tool.background = tool.name == "Monitor"
            || tool.input["run_in_background"] == true
            || response["backgroundTaskId"].is_string();
        tool.output_file = response["persistedOutputPath"].as_str().map(str::to_owned);
        if let Some(error) = fields.text("error") {
            tool.exit_code = error.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
            tool.output = Some(error);
        } else if let (ToolKind::Shell, Some(stdout)) = (tool.kind, response["stdout"].as_str()) {
            let stderr = response["stderr"].as_str().unwrap_or_default();
            tool.output = Some(if stderr.is_empty() { stdout.to_owned() } else { format!("{stdout}\n{stderr}") });
            // A status of 1 that is no error, such as that of a `grep` with no match, comes as words.
            tool.exit_code = Some(response["returnCodeInterpretation"].is_string().into());
            // A replacement would drop the picture, the interruption or the task's id.
            event.abilities.output &=
                !(tool.background || response["isImage"] == true || response["interrupted"] == true);
        } else {
            tool.output = hook_json::response_text(response);
            // Each other tool's output has a shape of its own, and a replacement in any other shape is ignored.
            event.abilities.output = false;
        }
        Ok(event)
    }

    fn reply(&self, event: &Event, verdict: &Verdict) -> Reply {
        if shows_only_errors(&event.native_name) && verdict.decision == Decision::Pass && !verdict.notices.is_empty() {
            return Reply::complaint(&verdict.notices.join(" "));
        }
        let mut specific = Map::new();
        if let (Some(command), Some(tool)) = (&verdict.command, &event.tool) {
            // The new input replaces the old one whole, so the rest of it has to come along.
            let mut input = tool.input.clone();
            input["command"] = command.as_str().into();
            specific.insert("updatedInput".into(), input);
        }
        if let Some(output) = &verdict.output {
            let output = json!({ "stdout": output, "stderr": "", "interrupted": false, "isImage": false });
            specific.insert("updatedToolOutput".into(), output);
        }
        hook_json::reply(event, verdict, specific)
    }

    fn report(&self, name: &str, message: &str) -> Reply {
        if shows_only_errors(name) { Reply::complaint(message) } else { hook_json::system_message(message) }
    }
}
