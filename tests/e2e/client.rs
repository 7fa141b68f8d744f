//! `barbless-hook` on bad input, and with an agent or a daemon that does not play along.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{AGENTS, CLIENT, Done, World, run, signal};

fn refusing() -> World {
    World::with_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "Never." } }]))
}

#[test]
fn a_bad_flag_never_exits_with_2() {
    let world = World::new();
    for flags in
        [&[][..], &["--nope"], &["--agent"], &["--agent", "nobody", "--event", "PreToolUse"], &["--agent", "claude"]]
    {
        run(world.command(CLIENT).args(flags), "{}").fails_with("USAGE");
    }
    for agent in AGENTS {
        run(world.client(agent, "PreToolUse").arg("--nope"), "{}").held(agent, "USAGE");
    }
}

#[test]
fn an_unreadable_event_holds_a_tool_up_and_nothing_else() {
    let world = World::new();
    let huge = format!(r#"{{"a":"{}"}}"#, "x".repeat(16 << 20));
    for payload in ["", "[]", "null", "{", r#"{"a":1}x"#, "\u{0}\u{1}", &huge] {
        for agent in AGENTS {
            run(&mut world.client(agent, "PreToolUse"), payload).held(agent, "EVENT_UNREADABLE");
            let after = run(&mut world.client(agent, "PostToolUse"), payload).ok().says("EVENT_UNREADABLE");
            assert_eq!(after.json().as_object().unwrap().keys().collect::<Vec<_>>(), ["systemMessage"]);
        }
        let stop = run(&mut world.client("claude", "Stop"), payload).fails_with("EVENT_UNREADABLE");
        assert_eq!(stop.stderr.lines().count(), 1);
    }
    assert!(world.endpoint().is_none());
}

#[test]
fn a_tool_call_that_guards_cannot_see_into_is_unreadable() {
    let world = World::new();
    let deep = format!(r#"{{"tool_name":"x","tool_input":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for payload in ["{}", r#"{"tool_name":"Bash","tool_input":{"command":["a"]}}"#, &deep] {
        run(&mut world.client("codex", "PreToolUse"), payload).held("codex", "EVENT_UNREADABLE");
    }
}

#[test]
fn a_prompt_event_needs_a_prompt() {
    let world = World::new();
    for agent in AGENTS {
        assert_eq!(world.send(agent, "UserPromptSubmit", json!({ "prompt": "" })).ok().stdout, "");
    }
    for agent in AGENTS {
        world.send(agent, "UserPromptSubmit", json!({ "prompt": null })).ok().says("PROMPT_MISSING");
    }
}

#[test]
fn unknown_events_and_fields_and_odd_text_are_fine() {
    let world = refusing();
    for agent in AGENTS {
        assert_eq!(
            run(&mut world.client(agent, "Novelty"), r#"{"hook_event_name":"Novelty","cwd":7}"#).ok().stdout,
            ""
        );
        world.shell_with(agent, "make", json!({ "novel": [{}] })).denied("Never.");
        let odd = b"\xef\xbb\xbf{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"echo \\ud83d \xff\"}}\r\n";
        run(&mut world.client(agent, "PreToolUse"), *odd).denied("Never.");
    }
}

#[test]
fn codex_is_told_only_what_it_understands() {
    let world = World::with_hooks(json!([
        { "event": "tool.before", "do": "context", "with": { "text": "Hello." } },
        { "event": "tool.before", "when": { "runs": ["make"] }, "do": "ask" },
    ]));
    let reply = world.shell("codex", "make").held("codex", "confirmation").json();
    let keys = |object: &serde_json::Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(&reply), ["hookSpecificOutput"]);
    assert_eq!(
        keys(&reply["hookSpecificOutput"]),
        ["permissionDecision", "permissionDecisionReason", "additionalContext", "hookEventName"]
    );
    // An approval on its own is a failed hook to Codex.
    assert_eq!(world.shell("codex", "ls").decision(), "");
}

#[test]
fn a_refusal_holds_when_the_agent_has_closed_standard_output() {
    let world = refusing();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = world.client("codex", "PreToolUse");
    let mut child = command.stdin(Stdio::piped()).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(world.payload("codex", "PreToolUse", json!({})).to_string().as_bytes())
        .unwrap();
    assert_eq!(Done::from(child.wait_with_output().unwrap()).says("Never.").code, Some(2));
}

#[test]
fn an_agent_that_never_finishes_the_event_times_out() {
    let world = World::new();
    let mut child = world.client("claude", "PreToolUse").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    Done::from(child.wait_with_output().unwrap()).held("claude", "TIMEOUT");
}

#[test]
fn a_daemon_that_hangs_times_out() {
    let world = World::new();
    signal(world.start().daemon_pid().unwrap(), libc::SIGSTOP);
    world.shell("codex", "make").held("codex", "TIMEOUT");
}

#[test]
fn a_daemon_that_hangs_or_dies_in_the_middle_of_an_event_holds_the_tool_up() {
    for (signal, code) in [("STOP", "TIMEOUT"), ("KILL", "GATEWAY_UNREACHABLE")] {
        let world = World::new();
        let pid = world.start().daemon_pid().unwrap();
        world.set_hooks(
            json!([{ "event": "tool.before", "do": "run", "with": { "command": format!("kill -{signal} {pid}; sleep 2") } }]),
        );
        world.shell("claude", "make").held("claude", code);
    }
}

#[test]
fn a_hook_may_take_longer_than_a_round_trip() {
    let world = World::with_hooks(
        json!([{ "event": "tool.before", "do": "run", "with": { "command": "sleep 6; echo Slow." } }]),
    );
    assert_eq!(world.shell("claude", "make").goes_on().context(), "Slow.");
}
