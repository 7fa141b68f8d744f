//! Long output on its way to the model.

use std::fs;

use serde_json::{Value, json};

use crate::driver::{Turn, mount, script, shell, turn};
use crate::support::trim::{FAILURE, add_test_run, log, named_file};
use crate::support::{World, write};

/// What the model was told of each call.
fn results(turn: &Turn) -> Vec<String> {
    let request: Value = serde_json::from_str(&turn.conversation).unwrap_or_else(|_| panic!("{:#?}", turn.done));
    let messages = request["messages"].as_array().into_iter().flatten();
    let claude = messages.filter_map(|message| message["content"].as_array()).flatten();
    let claude = claude.filter(|part| part["type"] == "tool_result").map(|part| &part["content"]);
    let codex = request["input"].as_array().into_iter().flatten().filter_map(|item| item.get("output"));
    // Codex's script prints its call's result as JSON.
    let text = |result: &Value| result.to_string().replace("\\\\", "\\").replace("\\n", "\n").replace("\\\"", "\"");
    claude.chain(codex).map(text).collect()
}

#[track_caller]
fn assert_cut(result: &str, status: &str) {
    assert!(result.contains(FAILURE) && result.contains(status) && result.len() < 1500, "{result:.3000}");
    assert!(!named_file(result).exists(), "the file outlasted the session");
}

fn world(agent: &str) -> World {
    let world = World::new();
    add_test_run(&world);
    mount(&world, agent);
    write(&world.project.join("copy-kept"), "cp \"$(find \"$TMPDIR\" -path '*/barbless-*' -name '*.log')\" kept.log");
    world
}

#[test]
fn claude_gets_a_failing_run_trimmed_under_the_users_own_rules() {
    let world = world("claude");
    let calls = ["sh run-tests", "sh copy-kept", "sh run-tests 0", "bash run-tests"].map(|line| shell("claude", line));
    let results = results(&turn(&world, "claude", calls.into(), &["--allowedTools", "Bash(sh:*)"]));
    assert_cut(&results[0], "Exit code 3");
    assert!(fs::read_to_string(world.project.join("kept.log")).unwrap() == log());
    assert_cut(&results[2], "");
    assert!(results[3].contains("approval") && !results[3].contains("case_1"), "{}", results[3]);
}

#[test]
fn codex_gets_a_failing_run_trimmed_in_its_sandbox_under_the_users_own_rules() {
    let world = world("codex");
    let rules = r#"prefix_rule(pattern=["./allowed"], decision="allow")
prefix_rule(pattern=["./forbidden"], decision="forbidden")"#;
    write(&world.user_home.join(".codex/rules/default.rules"), rules);
    for name in ["allowed", "forbidden", "unlisted"] {
        let program = world.project.join(name);
        write(&program, format!("#!/bin/sh\ntouch {name}.ran ../{name}.escaped\n"));
        fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let run = script(&format!("exec_command({})", json!({ "cmd": "sh run-tests", "yield_time_ms": 30_000 })));
    let others = ["sh copy-kept", "./allowed", "./forbidden", "./unlisted"].map(|line| shell("codex", line));
    // The world lies in /tmp, which would otherwise be writable as a whole.
    let arguments = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"];
    let results = results(&turn(&world, "codex", [run].into_iter().chain(others).collect(), &arguments));

    assert_cut(&results[0], "\"exit_code\":3");
    assert!(fs::read_to_string(world.project.join("kept.log")).unwrap() == log());
    let traces = |name| {
        [format!("project/{name}.ran"), format!("{name}.escaped")].map(|file| world.user_home.join(file).exists())
    };
    assert_eq!(["allowed", "forbidden", "unlisted"].map(traces), [[true, true], [false, false], [true, false]]);
}
