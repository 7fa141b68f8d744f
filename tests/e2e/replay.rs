//! `barbless replay`, on transcripts in the agents' formats.

use serde_json::{Value, json};

use crate::support::{World, run, write};

fn claude(world: &World, id: usize, line: &str, source: Option<&str>) -> String {
    let call = json!({ "type": "tool_use", "id": id.to_string(), "name": "Bash", "input": { "command": line } });
    let result = json!({ "type": "tool_result", "tool_use_id": id.to_string(), "content": "0123456789" });
    let call = json!({ "cwd": world.project, "message": { "content": [call] } });
    format!("{call}\n{}\n", json!({ "message": { "content": [result] }, "permissionDecision": { "source": source } }))
}

#[test]
fn past_commands_are_counted_once_and_nothing_runs() {
    let world = World::with_hooks(
        json!([{ "event": ["tool.before", "tool.after"], "do": "run", "with": { "command": "touch ran" } }]),
    );
    let lines = [
        ("git log | head", Some("user_temporary")),
        ("ls", Some("config")),
        ("pwd", None),
        ("cargo test -q | tail", Some("user_temporary")),
        ("cargo test", Some("user_temporary")),
        ("cargo build && touch ran", Some("user_temporary")),
        ("git reset --hard", Some("user_reject")),
    ];
    let transcript: String =
        lines.iter().enumerate().map(|(id, (line, source))| claude(&world, id, line, *source)).collect();
    write(&world.user_home.join(".claude/projects/a/first.jsonl"), format!("{transcript}{{\"cut off"));
    write(
        &world.user_home.join(".claude/projects/a/resumed.jsonl"),
        format!("\u{feff}{}", transcript.replace('\n', "\r\n")),
    );
    let arguments = json!({ "command": ["bash", "-lc", "git stash drop"] }).to_string();
    let codex = [
        json!({ "type": "session_meta", "payload": { "cwd": world.project } }),
        json!({ "payload": { "type": "function_call", "name": "shell", "call_id": "a", "arguments": arguments } }),
    ];
    write(&world.user_home.join(".codex/sessions/1/rollout.jsonl"), codex.map(|entry| entry.to_string()).join("\n"));

    let report = world.barbless(&["replay", "--json"]).ok().json();
    let counts = json!({
        "transcripts": 3, "unreadable_lines": 1, "commands": 8, "approved": 3, "prompts_saved": 1, "prompts_perhaps_saved": 1,
        "asked": 1, "refused": 1, "output_bytes": 60, "worth_approving": [{ "words": "cargo test", "count": 2 }],
    });
    let same_keys: Value = counts.as_object().unwrap().keys().map(|key| (key.clone(), report[key].clone())).collect();
    assert_eq!(same_keys, counts);
    world.barbless(&["replay"]).ok().says("git reset --hard").says("cargo test").says("not JSON");
    assert!(
        !world.project.join("ran").exists()
            && world.endpoint().is_none()
            && world.files_holding("cargo test").is_empty()
    );
}

#[test]
fn having_no_transcripts_is_an_error_that_says_where_it_looked() {
    let world = World::new();
    world.barbless(&["replay"]).fails_with(".codex/sessions");
    world.barbless(&["replay", "missing.jsonl"]).fails_with("missing.jsonl");
    world.barbless(&["replay", "."]).fails_with("no transcript");
}

#[test]
fn trimmed_output_is_counted_and_no_file_is_kept() {
    let world = World::new();
    let log: String = (0..3000).map(|number| format!("test case_{number} ... ok\\n")).collect();
    let passed = claude(&world, 1, "cargo test", None).replace("0123456789\"", &format!("{log}\""));
    let failed = claude(&world, 2, "cargo test", None)
        .replace("0123456789\"", &format!("Exit code 1\\n{log}\",\"is_error\":true"));
    write(&world.user_home.join("past.jsonl"), passed + &failed);

    let mut replay = world.barbless_command(&["replay", "--json", "../past.jsonl"]);
    let report = run(replay.env("TMPDIR", &world.project), "").ok().json();
    assert_eq!(report["outputs_trimmed"], 2, "{report}");
    assert!(report["bytes_saved"].as_u64().unwrap() > report["output_bytes"].as_u64().unwrap() * 9 / 10, "{report}");
    assert_eq!(std::fs::read_dir(&world.project).unwrap().count(), 0);
}
