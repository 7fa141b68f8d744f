//! The state of sessions, and their trees and tokens from transcripts.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::{AGENTS, SESSION, World, write};

const PATH: &str = "/api/sessions/session-1";

/// `working`, `waiting`, `permission`, `completed` or `unknown`.
fn state(of: &Value) -> String {
    if of["needs_permission"] == true && of["state"] == "waiting" {
        "permission"
    } else {
        of["state"].as_str().unwrap()
    }
    .into()
}

/// Delivers a new firing of an event, and gives the session as it is then.
fn fire(api: &Api, name: &str, mut fields: Value) -> Value {
    (fields["hook_event_name"], fields["session_id"]) = (name.into(), SESSION.into());
    assert!(api.deliver(&format!("x-delivery-id: {}\r\n", hex::encode(barbless_channel::random())), &fields));
    api.json(PATH)
}

fn append(path: &Path, text: impl std::fmt::Display) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(text.to_string().as_bytes()).unwrap();
}

fn transcript(world: &World) -> PathBuf {
    world.user_home.join(".claude/projects/-shop/session-1.jsonl")
}

/// One line of a message of Claude Code's, which makes the tool call `call`.
fn message(id: &str, output: u64, call: &str) -> String {
    let usage = json!({ "input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 20 });
    let message = json!({ "id": id, "usage": usage, "content": [{ "type": "tool_use", "id": call, "input": {} }] });
    format!("{}\n", json!({ "type": "assistant", "cwd": "/srv/shop", "gitBranch": "topic", "message": message }))
}

/// Writes a subagent's transcript, at `name` under `subagents`.
fn subagent(world: &World, name: &str, spawned_by: &str, lines: &str) {
    let path = transcript(world).with_extension("").join("subagents").join(name);
    write(&path.with_extension("meta.json"), json!({ "agentType": "Explore", "toolUseId": spawned_by }).to_string());
    write(&path.with_extension("jsonl"), lines);
}

#[test]
fn a_turn_through_the_client_works_waits_and_completes() {
    for agent in AGENTS {
        let world = World::new();
        world.init_git("topic");
        let api = world.api();
        let steps = [
            ("SessionStart", "working"),
            ("UserPromptSubmit", "working"),
            ("Stop", "waiting"),
            ("PreToolUse", "working"),
            ("SessionEnd", "completed"),
            ("Stop", "completed"),
            ("SessionStart", "working"),
        ];
        for (event, expected) in steps {
            world.send(agent, event, json!({})).ok();
            assert_eq!(state(&api.json(PATH)), expected, "{agent} {event}");
        }
        assert_eq!(
            api.timeline(SESSION, "state"),
            json!(["working", null, "waiting", "working", "completed", null, "working"])
        );
        let listed = &api.json("/api/sessions")[0];
        assert_eq!(json!([listed["agent"], listed["project"], listed["branch"]]), json!([agent, "project", "topic"]));
    }
}

#[test]
fn a_session_that_is_over_keeps_the_branch_that_it_ended_on() {
    let world = World::new();
    world.init_git("topic");
    let api = world.api();
    world.send("claude", "SessionEnd", json!({})).ok();
    assert_eq!(api.json(PATH)["branch"], "topic");
    world.git(&["checkout", "-qb", "later"]);
    assert_eq!(api.json(PATH)["branch"], "topic");
}

#[test]
fn a_turn_that_a_hook_keeps_going_is_still_working() {
    let world = World::with_hooks(json!([{ "event": "turn.end", "do": "refuse", "with": { "reason": "Go on." } }]));
    world.send("claude", "Stop", json!({})).says("Go on.");
    assert_eq!(state(&world.api().json(PATH)), "working");
}

#[test]
fn it_shows_whether_a_session_waits_for_permission() {
    let world = World::new();
    let api = world.api();
    let (none, reminder, of_a) =
        (json!({}), json!({ "notification_type": "permission_prompt" }), json!({ "agent_id": "a" }));
    for (event, fields, expected) in [
        ("Something new", &none, "unknown"),
        ("PermissionRequest", &none, "permission"),
        ("SessionStart", &json!({ "source": "compact" }), "permission"),
        ("PostToolUse", &of_a, "permission"),
        ("PostToolUse", &none, "working"),
        ("Notification", &reminder, "permission"),
        ("Interrupt", &none, "waiting"),
        ("UserPromptSubmit", &none, "working"),
        ("PermissionRequest", &of_a, "permission"),
        ("Notification", &reminder, "permission"),
        ("PostToolUse", &json!({ "agent_id": "b" }), "permission"),
        ("PostToolUse", &of_a, "working"),
        ("PermissionRequest", &of_a, "permission"),
        ("Interrupt", &none, "waiting"),
        ("SubagentStop", &of_a, "waiting"),
        ("SubagentStop", &none, "waiting"),
    ] {
        assert_eq!(state(&fire(&api, event, fields.clone())), expected, "{event} {fields}");
    }
    api.deliver("", &json!({ "hook_event_name": "SessionEnd" }));
    assert_eq!(api.json("/api/sessions").as_array().unwrap().iter().map(state).collect::<Vec<_>>(), ["waiting"]);
}

#[test]
fn ten_silent_minutes_make_a_session_unknown_but_never_completed() {
    let world = World::new();
    let api = world.api();
    let store = rusqlite::Connection::open(world.home.join("store.db")).unwrap();
    let after_minutes = |minutes: i64| {
        store.execute("UPDATE sessions SET seen = seen - ? * 60000000", [minutes]).unwrap();
        state(&api.json(PATH))
    };
    fire(&api, "UserPromptSubmit", json!({}));
    assert_eq!([after_minutes(5), after_minutes(5)], ["working", "unknown"]);
    assert_eq!(state(&fire(&api, "Something new", json!({}))), "unknown");
    assert_eq!(state(&fire(&api, "PostToolUse", json!({}))), "working");
    fire(&api, "SessionEnd", json!({}));
    assert_eq!(after_minutes(1000), "completed");
}

#[test]
fn a_duplicate_applies_its_state_again_with_no_second_transition() {
    let world = World::new();
    let api = world.api();
    let stop = json!({ "hook_event_name": "Stop", "session_id": SESSION });
    assert!(api.deliver("", &stop) && !api.deliver("", &stop));
    assert_eq!(api.timeline(SESSION, "state"), json!(["waiting"]));
    fire(&api, "UserPromptSubmit", json!({}));
    assert!(!api.deliver("", &stop));
    assert_eq!(state(&api.json(PATH)), "waiting");
    assert_eq!(api.timeline(SESSION, "state"), json!(["waiting", "working"]));
}

#[test]
fn a_subagents_early_end_is_applied_when_it_appears_but_not_over_a_later_verdict() {
    let world = World::new();
    let api = world.api();
    append(&transcript(&world), message("m", 1, "call"));
    let tell = |event: &str, id: &str| fire(&api, event, json!({ "agent_id": id }));
    tell("SubagentStop", "a1");
    tell("SubagentStop", "a2");
    tell("PreToolUse", "a2");
    assert_eq!(tell("SubagentStart", "a1")["tree"], json!([]), "hooks make no tree");

    ["agent-a1", "agent-a2"].iter().for_each(|name| subagent(&world, name, "call", ""));
    let states = |session: Value| session["tree"].as_array().unwrap().iter().map(state).collect::<Vec<_>>();
    assert_eq!(states(api.json(PATH)), ["completed", "working"]);
    assert_eq!(states(tell("SubagentStart", "a1")), ["working", "working"], "it is resumed");
    assert_eq!(states(fire(&api, "SubagentStop", json!({}))), ["working", "working"], "it names neither");
    assert_eq!(states(tell("SubagentStop", "a2")), ["working", "completed"]);
    assert_eq!(states(fire(&api, "SessionEnd", json!({}))), ["unknown", "completed"]);
}

#[test]
fn the_tree_follows_the_spawning_calls_and_leaves_an_orphan_alone() {
    let world = World::new();
    append(&transcript(&world), message("m1", 1, "first") + &message("m1", 9, "second"));
    subagent(&world, "agent-a1", "first", &message("m2", 2, "deeper"));
    // A fork repeats its parent's messages.
    subagent(&world, "agent-a2", "second", &(message("m1", 9, "second") + &message("m3", 3, "other")));
    subagent(&world, "agent-a3", "nobody's", &message("m4", 4, "own"));
    subagent(&world, "workflows/w/agent-a4", "deeper", &message("m5", 5, "last"));
    subagent(&world, "agent-a5", "to-6", &message("m6", 0, "to-5"));
    subagent(&world, "agent-a6", "to-5", &message("m7", 0, "to-6"));

    let api = world.api();
    assert_eq!(api.timeline(SESSION, "id"), json!([]), "its transcript makes it known");
    let session = fire(&api, "Stop", json!({}));
    let row = |node: &Value| json!([node["id"], node["parent"], node["depth"], node["tokens"]["output"]]);
    assert_eq!(
        session["tree"].as_array().unwrap().iter().map(row).collect::<Value>(),
        json!([
            ["a1", SESSION, 0, 2],
            ["a4", "a1", 1, 5],
            ["a2", SESSION, 0, 3],
            ["a3", null, 0, 4],
            ["a5", null, 0, 0],
            ["a6", "a5", 1, 0]
        ])
    );
    assert_eq!(
        session["tokens"],
        json!({ "input": 700, "output": 23, "cache_read": 210, "cache_write": 140, "total": 1073 })
    );

    world.kill_daemon();
    let table = world.barbless(&["sessions"]).ok().says(SESSION).says("waiting").says("shop").says("1073");
    assert_eq!(table.stdout.lines().count(), 2);
    world.barbless(&["sessions", "sess"]).ok().says("\n  a4 ").says("a3 (parent unknown)").says("turn.end");
    assert_eq!(world.barbless(&["sessions", SESSION, "--json"]).json()["tree"], session["tree"]);
    world.barbless(&["sessions", "other"]).fails_with("no session has that id");
    assert!(world.files_holding("/srv/shop").is_empty() && world.daemon_pid().is_none());
}

#[test]
fn only_what_was_appended_is_read_and_a_torn_line_waits() {
    let world = World::new();
    let (api, path) = (world.api(), transcript(&world));
    let output = || api.json(PATH)["tokens"]["output"].clone();
    assert!(fire(&api, "SessionEnd", json!({}))["tokens"].is_null());
    append(&path, format!("\u{feff}{}not json, \"usage\"\n", message("m1", 5, "c")));
    let session = fire(&api, "SessionEnd", json!({}));
    assert_eq!(
        json!([session["tokens"]["output"], session["folder"], session["branch"]]),
        json!([5, "/srv/shop", "topic"])
    );

    let line = message("m2", 7, "c");
    append(&path, &line[..line.len() / 2]);
    assert_eq!(output(), 5);
    // Were the start read again, its message would be gone.
    OpenOptions::new().write(true).open(&path).unwrap().write_all(b"########").unwrap();
    append(&path, line[line.len() / 2..].to_owned() + &message("m1", 2, "c"));
    assert_eq!(output(), 12);
    write(&path, message("m3", 1, "c"));
    assert_eq!(output(), 1, "a rewritten file is read afresh");
}

#[test]
fn the_tokens_of_codex_and_gemini_are_read_too() {
    let world = World::new();
    let api = world.api();
    let rollout = |thread: &str| {
        world.user_home.join(format!(".codex/sessions/2027/01/03/rollout-2027-01-03T04-00-29-{thread}.jsonl"))
    };
    let record = |id: &str| {
        let usage = json!({ "input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 10, "reasoning_output_tokens": 4 });
        format!("{}\n", json!({ "type": "token_usage_record", "payload": { "response_id": id, "usage": usage } }))
    };
    let spawned =
        json!({ "cwd": "/srv/shop", "source": { "subagent": { "thread_spawn": { "parent_thread_id": SESSION } } } });
    append(&rollout(SESSION), record("r1") + &record("r2"));
    append(&rollout("child"), format!("{}\n{}", json!({ "type": "session_meta", "payload": spawned }), record("r3")));
    let codex = fire(&api, "SubagentStart", json!({ "agent": "codex", "agent_id": "child" }));
    assert_eq!(
        codex["tokens"],
        json!({ "input": 210, "output": 30, "cache_read": 90, "cache_write": 0, "total": 330 })
    );
    assert_eq!(codex["tree"][0]["parent"], SESSION);

    let chats = world.user_home.join(".gemini/tmp/shop/chats");
    let line = |id: &str| {
        format!(
            "{}\n",
            json!({ "id": id, "type": "gemini", "tokens": { "input": 100, "output": 10, "cached": 30, "thoughts": 5 } })
        )
    };
    write(&chats.with_file_name(".project_root"), "/srv/shop");
    append(
        &chats.join("session-2027-01-02T00-00-12345678.jsonl"),
        "{\"sessionId\":\"12345678-another\"}\n".to_owned() + &line("x"),
    );
    append(
        &chats.join("session-2027-01-03T00-00-12345678.jsonl"),
        "{\"sessionId\":\"12345678-g\"}\n".to_owned() + &line("a").repeat(3),
    );
    append(&chats.join("12345678-g/child.jsonl"), line("b"));
    let gemini = api.json("/api/sessions/12345678-g");
    assert_eq!(
        gemini["tokens"],
        json!({ "input": 140, "output": 30, "cache_read": 60, "cache_write": 0, "total": 230 })
    );
    assert_eq!(
        json!([gemini["agent"], gemini["project"], gemini["tree"][0]["parent"]]),
        json!(["gemini", "shop", "12345678-g"])
    );
}

#[test]
fn only_an_agents_own_hook_says_which_file_to_read() {
    let world = World::new();
    let (api, elsewhere) = (world.api(), world.user_home.join("other-account/t.jsonl"));
    append(&elsewhere, message("m", 1, "c"));
    std::fs::create_dir_all(transcript(&world).parent().unwrap()).unwrap();
    api.get("/api/sessions/..%2F..%2F..%2Fother-account%2Ft").has_status(404);
    assert!(fire(&api, "Stop", json!({ "transcript_path": elsewhere }))["tokens"].is_null());
    world.send("claude", "Stop", json!({ "transcript_path": elsewhere })).ok();
    assert_eq!(api.json(PATH)["tokens"]["total"], 151);
}

#[test]
fn a_senders_names_cannot_steer_the_terminal() {
    let world = World::new();
    assert_eq!(world.barbless(&["sessions", "--json"]).ok().json(), json!([]));
    fire(&world.api(), "a\u{1b}[2J", json!({ "cwd": "/srv/b\u{1b}[2J\nc", "agent": "d\u{202e}" }));
    for arguments in [&["sessions"][..], &["sessions", SESSION]] {
        world.barbless(arguments).ok().says("\\nc").never_says("\u{1b}").never_says("\u{202e}");
    }
}

#[test]
fn however_a_transcript_is_cut_up_each_message_counts_once_at_its_greatest() {
    let world = World::new();
    let (api, case) = (world.api(), std::cell::Cell::new(0));
    let config = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(lines in prop::collection::vec((0..5usize, 0..1000u64), 1..12), piece in 150..900usize)| {
        let id = format!("case-{}", case.replace(case.get() + 1));
        let text: String = lines.iter().map(|(of, output)| message(&of.to_string(), *output, "call")).collect();
        let mut shown = Value::Null;
        for piece in text.as_bytes().chunks(piece) {
            append(&transcript(&world).with_file_name(format!("{id}.jsonl")), str::from_utf8(piece).unwrap());
            shown = api.json(&format!("/api/sessions/{id}"));
        }
        let greatest = |message| lines.iter().filter(|(of, _)| *of == message).map(|(_, output)| 150 + output).max();
        prop_assert_eq!(&shown["tokens"]["total"], &json!((0..5).filter_map(greatest).sum::<u64>()));
    });
}
