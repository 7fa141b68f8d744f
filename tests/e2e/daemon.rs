//! Starting and stopping the daemon, and what it leaves in the home.

use std::net::TcpListener;
use std::{fs, thread};

use serde_json::json;

use crate::support::{AGENTS, World, run};

#[test]
fn it_starts_once_and_removes_its_endpoint_on_stop() {
    let world = World::new();
    fs::remove_dir_all(&world.home).unwrap();
    let endpoint = world.start().endpoint().unwrap();
    assert_eq!(endpoint, json!({ "address": "127.0.0.1", "port": endpoint["port"], "pid": world.daemon_pid() }));
    assert_eq!(world.start().endpoint().unwrap(), endpoint);
    world.barbless(&["daemon", "run"]).fails_with("already runs");

    world.barbless(&["daemon", "stop"]).fails_with("--yes");
    world.barbless_as_agent(&["daemon", "stop", "--yes"]).fails_with("for the owner");
    assert_eq!(world.endpoint().unwrap(), endpoint);
    world.barbless(&["daemon", "stop", "--yes"]).ok();
    assert!(world.endpoint().is_none() && world.daemon_pid().is_none());
}

#[test]
fn a_port_that_is_taken_has_no_fallback() {
    let (world, taken) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    world.barbless(&["daemon", "start", "--port", &port]).fails_with(&format!("cannot listen on loopback port {port}"));
    assert!(world.endpoint().is_none());
}

#[test]
fn a_burst_of_clients_starts_one_daemon_and_all_are_served() {
    let world =
        World::with_hooks(json!([{ "event": "tool.before", "do": "run", "with": { "command": "echo $PPID" } }]));
    let served_by: Vec<_> = thread::scope(|scope| {
        let world = &world;
        let client =
            |number: usize| scope.spawn(move || world.shell("claude", &format!("make {number}")).goes_on().context());
        (0..24).map(client).collect::<Vec<_>>().into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(served_by, vec![world.daemon_pid().unwrap().to_string(); 24]);
}

#[test]
fn a_client_starts_it_in_the_owners_environment_never_its_own() {
    let world = World::with_hooks(
        json!([{ "event": "tool.before", "do": "run", "with": { "command": "echo \"[$OWNERS][$AGENTS]\"" } }]),
    );
    let from_agent = |line: &str| {
        let payload = world.payload("claude", "PreToolUse", json!({ "tool_input": { "command": line } }));
        run(world.client("claude", "PreToolUse").env("AGENTS", "x").env("OWNERS", "x"), payload.to_string()).context()
    };
    assert_eq!(from_agent("make a"), "[][]");
    world.kill_daemon();
    run(world.barbless_command(&["daemon", "start"]).env("OWNERS", "owner-canary"), "").ok();
    world.kill_daemon();
    assert_eq!(from_agent("make b"), "[owner-canary][]");

    world.kill_daemon();
    run(world.barbless_command(&["daemon", "start"]).env("CLAUDECODE", "1").env("AGENTS", "x"), "").ok();
    assert_eq!(from_agent("make c"), "[owner-canary][]");
    assert!(world.files_holding("owner-canary").is_empty());
}

#[test]
fn stop_means_off_and_each_session_hears_it_once() {
    let world = World::with_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "On." } }]));
    world.start().barbless(&["daemon", "stop", "--yes"]).ok();
    for agent in AGENTS {
        world.shell_with(agent, "make", json!({ "session_id": agent })).goes_on().says("barbless is off");
        assert_eq!(world.shell_with(agent, "make", json!({ "session_id": agent })).ok().stdout, "");
    }
    assert!(world.daemon_pid().is_none());
    world.start().kill_daemon();
    world.shell("claude", "make").denied("On.");
}

#[test]
fn no_text_or_folder_of_a_turn_rests_in_the_home() {
    let mut world = World::with_hooks(json!([
        { "event": ["prompt", "tool.before", "tool.after"], "do": "context", "with": { "text": "{text} in {project}" } },
    ]));
    world.project = world.user_home.join("canary-folder");
    fs::create_dir(&world.project).unwrap();
    world.set_project_hooks(json!([{ "event": "turn.end", "when": { "text": "never" }, "do": "refuse" }]));
    run(world.barbless_command(&["daemon", "start"]).env("PWD", &world.project), "").ok();
    world.barbless(&["allow", "--yes"]).ok();
    for agent in AGENTS {
        let send = |fixture, mut fields: serde_json::Value| {
            fields["cwd"] = json!(world.project);
            fields["transcript_path"] = json!(world.project.join("transcript.jsonl"));
            world.send(agent, fixture, fields).ok()
        };
        send("SessionStart", json!({}));
        send("UserPromptSubmit", json!({ "prompt": "canary-prompt" })).says("canary-prompt in canary-folder");
        send("PreToolUse", json!({ "tool_input": { "command": "make canary-command" } })).says("canary-command");
        send(
            "PostToolUse",
            json!({ "tool_input": { "command": "make canary-command" }, "tool_response": "canary-output" }),
        );
        send("Stop", json!({ "last_assistant_message": "canary-answer" }));
        send("SessionEnd", json!({}));
    }
    assert_eq!(world.receipts().len(), 2);
    assert_eq!(world.files_holding("canary"), Vec::<std::path::PathBuf>::new());
    world.barbless(&["daemon", "stop", "--yes"]).ok();
    assert_eq!(world.files_holding("canary"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_damaged_code_cache_is_compiled_again() {
    let world = World::with_hooks(json!([{ "event": "prompt", "do": "context", "with": { "text": "Sound." } }]));
    let cache = world.home.join("cache");
    fs::remove_file(&cache).unwrap();
    world.barbless(&["hooks", "check"]).ok();
    for file in fs::read_dir(&cache).unwrap().flatten() {
        let mut code = fs::read(file.path()).unwrap();
        code[4096..8192].fill(0);
        fs::write(file.path(), code).unwrap();
    }
    assert_eq!(world.send("claude", "UserPromptSubmit", json!({})).context(), "Sound.");
}
