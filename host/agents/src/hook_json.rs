//! The part of the hook JSON that the agents have in common.

use serde_json::{Map, Value, json};

use crate::{Agent, Decision, Event, EventKind, Reply, Tool, ToolKind, Unreadable, Verdict};

/// A payload's fields, read leniently: one of an unexpected type counts as absent.
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn of(payload: &str) -> Result<Self, Unreadable> {
        Ok(Self(serde_json::from_str(payload)?))
    }

    pub(crate) fn take(&mut self, name: &str) -> Value {
        self.0.get_mut(name).map(Value::take).unwrap_or_default()
    }

    pub(crate) fn text(&mut self, name: &str) -> Option<String> {
        match self.take(name) {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The event, less what only its own agent knows: the turn's id, and the tool's files and output.
    pub(crate) fn event(
        &mut self,
        agent: &dyn Agent,
        name: &str,
        tool_kind: fn(&str) -> ToolKind,
    ) -> Result<Event, Unreadable> {
        let mut event = agent.bare_event(name);
        event.session = self.text("session_id").unwrap_or_default();
        event.transcript = self.text("transcript_path");
        event.subagent = self.text("agent_id");
        event.cwd = self.text("cwd").unwrap_or_default();
        event.skips_permissions = self.take("permission_mode") == "bypassPermissions";
        event.continued = self.take("stop_hook_active") == true;
        event.interrupted = name == "Interrupt";
        event.text = agent.spoken_fields().iter().chain(&["message"]).find_map(|field| self.text(field));
        event.tool = self.text("tool_name").map(|name| {
            let (kind, input) = (tool_kind(&name), self.take("tool_input"));
            let command = input["command"].as_str().filter(|_| kind == ToolKind::Shell).map(str::to_owned);
            let aliases: &[&str] = if kind == ToolKind::Shell { &["Bash"] } else { &[] };
            Tool { name, aliases, kind, input, command, ..Tool::default() }
        });
        if event.kind == Some(EventKind::ToolBefore) {
            // Guards would see nothing to object to, and the tool would run unjudged.
            let tool = event.tool.as_ref().ok_or_else(|| Unreadable("has no `tool_name`".into()))?;
            if tool.name == "Bash" && tool.command.is_none() {
                return Err(Unreadable("has no text in `tool_input.command`".into()));
            }
        }
        Ok(event)
    }
}

/// A tool's response as text.
pub(crate) fn response_text(response: Value) -> Option<String> {
    match response {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

/// The reply for `verdict`, with the agent's own additions to `hookSpecificOutput`.
pub(crate) fn reply(event: &Event, verdict: &Verdict, mut specific: Map<String, Value>) -> Reply {
    let mut top = Map::new();
    match (&verdict.decision, event.kind) {
        (Decision::Pass, _) => {}
        (decision, Some(EventKind::ToolBefore)) => {
            let word = match decision {
                Decision::Refuse(_) => "deny",
                Decision::Approve(_) => "allow",
                _ => "ask",
            };
            specific.insert("permissionDecision".into(), word.into());
            specific.insert("permissionDecisionReason".into(), decision.reason().into());
        }
        (Decision::Refuse(reason), Some(EventKind::Permission)) => {
            specific.insert("decision".into(), json!({ "behavior": "deny", "message": reason }));
        }
        (Decision::Refuse(reason), _) => {
            top.insert("decision".into(), "block".into());
            top.insert("reason".into(), reason.as_str().into());
        }
        _ => {}
    }
    finish(event, verdict, top, specific)
}

/// The reply with these fields, and with the verdict's context and notices, which every agent takes in one form.
pub(crate) fn finish(
    event: &Event,
    verdict: &Verdict,
    mut top: Map<String, Value>,
    mut specific: Map<String, Value>,
) -> Reply {
    if !verdict.context.is_empty() {
        specific.insert("additionalContext".into(), verdict.context.join("\n\n").into());
    }
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), event.native_name.as_str().into());
        top.insert("hookSpecificOutput".into(), specific.into());
    }
    if !verdict.notices.is_empty() {
        top.insert("systemMessage".into(), verdict.notices.join("\n").into());
    }
    let holds_up = matches!(verdict.decision, Decision::Ask(_) | Decision::Refuse(_));
    Reply {
        stdout: if top.is_empty() { String::new() } else { format!("{}\n", Value::Object(top)) },
        refusal: holds_up.then(|| verdict.decision.reason().to_owned()),
        ..Reply::default()
    }
}

/// A reply that only shows the user a message.
pub(crate) fn system_message(message: &str) -> Reply {
    Reply { stdout: format!("{}\n", json!({ "systemMessage": message })), ..Reply::default() }
}
