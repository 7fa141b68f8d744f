//! An agent's payload, as every event of every agent: no tool gets past unseen, and a refusal is always worded.
#![no_main]

use barbless_agents::{AGENTS, Agent, Decision, Event, EventKind, Outline, ToolKind, Verdict, read_payload};
use serde_json::{Map, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let payload = read_payload(bytes);
    if let Ok(sent) = serde_json::from_slice::<Map<_, _>>(bytes) {
        assert_eq!(fields(payload.as_ref().unwrap()), Some(sent), "valid JSON was changed");
    }
    let Ok(payload) = payload else { return };
    let Some(all) = fields(&payload) else { return };
    for agent in AGENTS {
        let (outline, spoken) = (Outline::of(&payload).unwrap(), agent.spoken_fields());
        assert_eq!(outline.text("cwd").as_deref(), all.get("cwd").and_then(Value::as_str));
        let mut unspoken = all.clone();
        unspoken.retain(|name, _| !spoken.contains(&name.as_str()));
        assert_eq!(fields(outline.without(spoken).as_ref().unwrap_or(&payload)), Some(unspoken));

        for native in agent.events() {
            match agent.read(native.name, &payload) {
                Ok(event) if native.kind == EventKind::ToolBefore => before_tool(*agent, &event, &all),
                Ok(_) => {}
                Err(error) => assert_eq!(native.kind, EventKind::ToolBefore, "{error}"),
            }
        }
    }
});

fn fields(payload: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(payload).ok()
}

fn before_tool(agent: &dyn Agent, event: &Event, sent: &Map<String, Value>) {
    let tool = event.tool.as_ref().unwrap();
    if tool.kind == ToolKind::Shell {
        assert_eq!(event.command(), sent.get("tool_input").and_then(|input| input["command"].as_str()));
    }
    let reason = format!("No {}.", tool.input);
    for decision in [Decision::Refuse(reason.clone()), Decision::Ask(reason.clone())] {
        let reply = agent.reply(event, &Verdict { decision, ..Verdict::default() }.within(event));
        assert!(fields(&reply.stdout).is_some() && reply.refusal.unwrap().contains(&reason));
    }
    if tool.command.is_some() {
        let reply =
            agent.reply(event, &Verdict { command: Some("rewritten".into()), ..Verdict::default() }.within(event));
        assert!(fields(&reply.stdout).is_some() && reply.stdout.contains("rewritten"));
    }
}
