//! Gemini CLI. Its events carry no id of a turn or a call, and with no terminal it waits for ever on an `ask`.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::hook_json::{self, Fields};
use crate::settings::{Handlers, Settings};
use crate::{Abilities, Agent, Decision, Event, EventKind, NativeEvent, Reply, Tool, ToolKind, Unreadable, Verdict};

pub(crate) struct Gemini;

/// Output can only be replaced by an error, which is faithful only where the command did fail.
const AFTER_FAILURE: Abilities = Abilities { output: true, ..Abilities::CONTEXT };

const EVENTS: &[NativeEvent] = {
    use EventKind::*;
    let before_tool = Abilities { refuse: true, ask: true, rewrite: true, ..Abilities::NOTICE };
    &[
        NativeEvent::new("SessionStart", SessionStart, Abilities::CONTEXT),
        NativeEvent::new("SessionEnd", SessionEnd, Abilities::NONE),
        NativeEvent::new("BeforeAgent", Prompt, Abilities { refuse: true, ..Abilities::CONTEXT }),
        NativeEvent::new("BeforeTool", ToolBefore, before_tool),
        NativeEvent::new("AfterTool", ToolAfter, Abilities::CONTEXT),
        NativeEvent::new("AfterTool", ToolFailed, AFTER_FAILURE),
        NativeEvent::new("Notification", Notification, Abilities::NONE),
        NativeEvent::new("AfterAgent", TurnEnd, Abilities { refuse: true, ..Abilities::NOTICE }),
        NativeEvent::new("PreCompress", CompactBefore, Abilities::NONE),
    ]
};

const SETTINGS: Settings = Settings {
    title: "Gemini CLI",
    folder: ".gemini",
    variable: "GEMINI_CLI_HOME",
    variable_is_home: true,
    files: &["settings.json"],
    managed: &["/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json"],
    mcp: ("settings.json", "mcpServers"),
    mcp_beside: false,
    trust: None,
    also_mounted: &[],
    brief: None,
    handlers: Handlers::Named,
    switches: &[("/hooksConfig/enabled", false)],
    reads_comments: true,
    reads_bom: false,
    companions: |_| Vec::new(),
};

/// What a tool's output is wrapped in, so that the model does not take it for instructions.
const UNTRUSTED: (&str, &str) = ("<untrusted_context>\n", "\n</untrusted_context>");

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "run_shell_command" => ToolKind::Shell,
        "read_file" | "read_many_files" | "list_directory" | "glob" | "grep_search" | "search_file_content" => {
            ToolKind::Read
        }
        "write_file" | "replace" => ToolKind::Edit,
        _ => ToolKind::Other,
    }
}

fn aliases(tool: &Tool) -> &'static [&'static str] {
    match tool.name.as_str() {
        "read_file" | "read_many_files" => &["Read"],
        "grep_search" | "search_file_content" => &["Grep"],
        "write_file" => &["Write"],
        "replace" => &["Edit"],
        "web_fetch" => &["WebFetch"],
        "google_web_search" => &["WebSearch"],
        _ => tool.aliases,
    }
}

fn files(input: &Value) -> Vec<String> {
    let single = ["file_path", "dir_path"].iter().map(|key| &input[key]);
    let paths = single.chain(input["include"].as_array().into_iter().flatten());
    paths.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// What a command printed and how it exited, from `Output: …` and the labelled lines that follow it.
fn shell_result(content: &str) -> Option<(&str, Option<i32>)> {
    let wrapped = content.strip_prefix("<untrusted_context").and_then(|rest| rest.split_once(">\n"));
    let inner = wrapped.and_then(|(_, rest)| rest.strip_suffix(UNTRUSTED.1)).unwrap_or(content);
    if ["Command was automatically cancelled", "Command was cancelled"].iter().any(|start| inner.starts_with(start)) {
        return Some((inner, None));
    }
    let (mut output, mut exit_code) = (inner.strip_prefix("Output: ")?, Some(0));
    for label in ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "] {
        let Some((before, value)) =
            output.rsplit_once('\n').and_then(|(before, last)| Some((before, last.strip_prefix(label)?)))
        else {
            continue;
        };
        output = before;
        match label {
            "Signal: " => exit_code = None,
            "Exit Code: " => exit_code = value.parse().ok(),
            _ => {}
        }
    }
    Some((if output == "(empty)" { "" } else { output }, exit_code))
}

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn events(&self) -> &'static [NativeEvent] {
        EVENTS
    }

    fn settings(&self) -> &'static Settings {
        &SETTINGS
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["GEMINI_SESSION_ID", "GEMINI_CLI"]
    }

    fn spoken_fields(&self) -> &'static [&'static str] {
        &["prompt_response", "prompt", "llm_response", "llm_request"]
    }

    fn answer_field(&self) -> &'static str {
        "prompt_response"
    }

    fn is_answer(&self, text: &str) -> bool {
        text != "[no response text]"
    }

    fn prompts_to_continue(&self) -> bool {
        true
    }

    fn tells_of_interruptions(&self) -> bool {
        false
    }

    fn is_headless(&self) -> Option<fn(&[String]) -> bool> {
        Some(|arguments| {
            let in_ci =
                ["CI", "GITHUB_ACTIONS"].iter().any(|name| std::env::var_os(name).is_some_and(|is| is == "true"));
            let gives_prompt = |argument: &String| match argument.split('=').next().unwrap_or_default() {
                long if long.starts_with("--") => long == "--prompt",
                short => short.starts_with('-') && short.contains('p'),
            };
            in_ci || arguments.iter().any(gives_prompt)
        })
    }

    fn read(&self, name: &str, payload: &str) -> Result<Event, Unreadable> {
        let mut fields = Fields::of(payload)?;
        let mut event = fields.event(self, name, tool_kind)?;
        if event.kind == Some(EventKind::CompactBefore) && fields.take("trigger") == "auto" {
            // This comes before each request to the model, whether or not anything is then compressed.
            event.kind = None;
        }
        let Some(tool) = &mut event.tool else { return Ok(event) };
        tool.aliases = aliases(tool);
        tool.background = tool.input["is_background"] == true;
        match (tool.kind, tool.input["dir_path"].as_str()) {
            (ToolKind::Shell, _) if tool.command.is_none() && event.kind == Some(EventKind::ToolBefore) => {
                return Err(Unreadable("has no text in `tool_input.command`".into()));
            }
            (ToolKind::Shell, Some(folder)) => event.cwd = Path::new(&event.cwd).join(folder).to_string_lossy().into(),
            (ToolKind::Read | ToolKind::Edit, _) => tool.files = files(&tool.input),
            _ => {}
        }

        let Value::Object(mut response) = fields.take("tool_response") else { return Ok(event) };
        let mut failed = response.get("error").is_some_and(|error| !error.is_null());
        tool.output = response.remove("llmContent").and_then(hook_json::response_text);
        // Gemini CLI looks for the tag that marks output from the network, and a replacement would lack it.
        let is_marked = tool.output.as_ref().is_some_and(|output| output.starts_with("<untrusted_context "));
        if let Some((output, exit_code)) =
            tool.output.as_deref().filter(|_| tool.kind == ToolKind::Shell).and_then(shell_result)
        {
            (tool.output, tool.exit_code) = (Some(output.to_owned()), exit_code);
            failed |= exit_code != Some(0);
        }
        if failed && event.kind == Some(EventKind::ToolAfter) {
            event.kind = Some(EventKind::ToolFailed);
            event.abilities =
                Abilities { output: !is_marked && tool.exit_code.is_some_and(|code| code != 0), ..AFTER_FAILURE };
        }
        Ok(event)
    }

    fn reply(&self, event: &Event, verdict: &Verdict) -> Reply {
        let (mut top, mut specific, mut notices) = (Map::new(), Map::new(), verdict.notices.clone());
        let exit_code = event.tool.as_ref().and_then(|tool| tool.exit_code).unwrap_or(1);
        let decided = match (&verdict.decision, &verdict.output) {
            (Decision::Refuse(reason), _) => Some(("deny", reason.clone())),
            (Decision::Ask(reason), _) => {
                // Its dialog shows the message, not the reason.
                if !notices.contains(reason) {
                    notices.insert(0, reason.clone());
                }
                Some(("ask", reason.clone()))
            }
            (_, Some(output)) => {
                // A replacement also takes the place of any context.
                let result = format!("{}Output: {output}\nExit Code: {exit_code}{}", UNTRUSTED.0, UNTRUSTED.1);
                Some(("deny", [&[result], &verdict.context[..]].concat().join("\n\n")))
            }
            _ => None,
        };
        if let Some((decision, reason)) = decided {
            top.insert("decision".into(), decision.into());
            top.insert("reason".into(), reason.into());
        }
        if let (Some(command), Some(tool)) = (&verdict.command, &event.tool) {
            let mut input = tool.input.clone();
            input["command"] = json!(command);
            specific.insert("tool_input".into(), input);
        }
        hook_json::finish(event, &Verdict { notices, ..verdict.clone() }, top, specific)
    }

    fn report(&self, _name: &str, message: &str) -> Reply {
        hook_json::system_message(message)
    }
}
