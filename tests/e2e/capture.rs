//! The capture settings, `content`, `events`, and `BARBLESS_CAPTURE=off`.

use std::fs;

use barbless_store::{Omission, Store};
use serde_json::json;

use crate::support::{CLIENT, World, eventually, run, write};

const TOKEN: &str = concat!("ghp_", "abcdefghijklmnopqrstuvwxyz0123456789");

#[test]
fn content_is_kept_encrypted_and_masked_only_between_on_and_off() {
    let world = World::new();
    world.barbless(&["capture", "content", "on"]).fails_with("--yes").says("owner-only file custody.key");
    world.barbless_as_agent(&["capture", "content", "on", "--yes"]).fails_with("for the owner");
    world.turn("before", "before");
    world.capture("content").turn(&format!("a canary with {TOKEN}"), "a canary's answer");
    world.barbless(&["capture", "content", "off"]).ok();
    world.turn("after", "after");

    assert_eq!(world.kept("prompt"), ["a canary with __masked_github_token_1__"]);
    assert!(world.files_holding("canary").is_empty() && world.kept("event").is_empty());
    world.barbless_as_agent(&["capture", "show", "prompt-1"]).fails_with("for the owner");
    world.barbless(&["capture", "show", "prompt-2"]).fails_with("nothing is kept as");
    world.barbless(&["capture", "export", "out"]).ok().says("2 files");
    assert_eq!(fs::read_to_string(world.project.join("out/answer-2.txt")).unwrap(), "a canary's answer");
    world.barbless(&["capture", "export", "out"]).fails_with("cannot create");
}

#[test]
fn an_edited_file_stays_pending_until_the_owner_confirms() {
    let world = World::new();
    let path = world.home.join("capture.json");
    write(&path, "\u{feff}{\r\n  // mine\r\n  \"content\": true,\r\n}");
    write(
        &world.home.join("capture.confirmed"),
        json!({ "content": { "value": true, "signature": "00".repeat(64) } }).to_string(),
    );
    world.prompt("1", "not kept").ok().says("pending, and not in force: content");
    world.capture("archive").barbless(&["status"]).ok().says("capture   archive").says("pending").says("custody.key");
    world.prompt("2", "not kept").ok().says("pending");
    assert!(world.kept("prompt").is_empty() && fs::read_to_string(&path).unwrap().contains("// mine"));

    world.barbless(&["capture", "confirm", "--yes"]).ok().says("content: false -> true").says("custody.key");
    world.turn("kept", "kept");
    for (edit, told) in [
        ("{}", "content, archive"),
        ("{\"contents\": false}", "unknown field"),
        ("{\"pending_ttl_hours\": -1}", "above 0"),
    ] {
        write(&path, edit);
        world.prompt(edit, "still kept").ok().says(told);
        world.barbless(&["capture", "discard"]).ok();
    }
    world.turn("all is quiet", "kept");
    assert_eq!(world.kept("prompt").len(), 5);
}

#[test]
fn events_keep_redacted_payloads_but_no_prompt() {
    let world = World::with_hooks(
        json!([{ "event": "prompt", "when": { "text": "x" }, "do": "context", "with": { "text": "." } }]),
    );
    world.capture("events");
    world.prompt("1", "a private prompt").ok();
    world.shell("claude", &format!("echo canary {TOKEN}")).ok();
    world.api().deliver("", &json!({ "event": "deploy", "note": "from a script" }));
    eventually("they are stored", || world.kept("event").len() == 3);

    let payloads = world.kept("event").concat();
    assert!(payloads.contains("echo canary __masked_github_token_1__") && payloads.contains("from a script"));
    assert!(!payloads.contains("private prompt") && world.files_holding("canary").is_empty());
}

fn ledger(world: &World) -> Vec<(Omission, String, i64)> {
    let lines = Store::open(&world.home).unwrap().ledger().unwrap();
    lines.into_iter().map(|line| (line.reason, line.source, line.count)).collect()
}

#[test]
fn capture_off_records_nothing_says_so_once_and_leaves_the_guards_on() {
    let refuse = json!({ "event": "tool.before", "when": { "runs": ["git push"] }, "do": "refuse", "with": { "reason": "No." } });
    let world = World::with_hooks(json!([refuse]));
    world.capture("content").capture("events");
    let send = |event: &str, fields| {
        let mut client = world.client("claude", event);
        client.env("BARBLESS_CAPTURE", "OFF").env("BARBLESS_LANE", "hook.forged");
        run(&mut client, world.payload("claude", event, fields).to_string()).ok()
    };
    send("UserPromptSubmit", json!({})).says("BARBLESS_CAPTURE=off").says(world.project.to_str().unwrap());
    send("PreToolUse", json!({ "tool_input": { "command": "git push" } })).denied("No.").never_says("CAPTURE");
    send("Stop", json!({})).never_says("CAPTURE");
    world.stop();

    assert_eq!(ledger(&world), [(Omission::CaptureOff, "claude".into(), 3)]);
    assert_eq!(["receipts", "prompts", "kept", "events"].map(|table| world.count(table)), [0; 4]);
    world.barbless(&["doctor"]).says("events of claude in this project that BARBLESS_CAPTURE=off suppressed: 3");
    assert!(world.files_holding(world.project.to_str().unwrap()).is_empty());
}

#[test]
fn an_agent_that_a_hook_starts_is_counted_in_its_lane_with_no_notice() {
    let world = World::new();
    write(&world.project.join("event"), world.payload("codex", "UserPromptSubmit", json!({})).to_string());
    let command =
        format!("{CLIENT} --agent codex --event UserPromptSubmit --home {} < event > reply", world.home.display());
    world.set_hooks(
        json!([{ "event": "session.start", "do": "run", "with": { "command": format!("{command}; touch done") } }]),
    );
    world.send("claude", "SessionStart", json!({})).ok();
    eventually("it is counted", || world.project.join("done").exists() && !ledger(&world).is_empty());
    assert_eq!(ledger(&world), [(Omission::Lane, "hook".into(), 1)]);
    assert_eq!(fs::read_to_string(world.project.join("reply")).unwrap(), "");
}
