//! Dropped-in actions, their manifests, and `barbless plugin`.

use std::fs;

use serde_json::json;

use crate::support::guest::{self, probe};
use crate::support::{AGENTS, World, run, write};

#[test]
fn a_dropped_in_action_needs_no_hook_file_and_is_replaced_without_a_restart() {
    let world = World::new();
    for agent in AGENTS {
        world.drop_in("mine", probe(json!({}), json!([["refuse", "first"]])));
        world.shell(agent, "make").denied("first");
        world.drop_in("mine", probe(json!({}), json!([["refuse", "second"]])));
        world.shell(agent, "make").denied("second");
    }
}

fn refusing(reason: &str) -> Vec<u8> {
    probe(json!({}), json!([["refuse", reason]]))
}

/// `component` as if it had been built against another version of the WIT.
fn built_for(version: &str, mut component: Vec<u8>) -> Vec<u8> {
    let (old, new) = (b"barbless:plugin/handler@0.1.0", format!("barbless:plugin/handler@{version}"));
    while let Some(at) = component.windows(old.len()).position(|window| window == old) {
        component[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    component
}

#[test]
fn a_guard_stays_in_force_while_its_replacement_is_half_written() {
    let (world, new) = (World::new(), refusing("new"));
    world.drop_in("mine", refusing("old"));
    world.shell("claude", "make").denied("old");
    for length in [0, 8, 4096, new.len() / 2, new.len() - 1] {
        world.drop_in("mine", &new[..length]);
        world.shell_with("claude", "make", json!({ "session_id": length.to_string() })).denied("old").says("last good");
    }
    world.kill_daemon();
    world.shell("claude", "make").denied("old");
    world.drop_in("mine", &new);
    world.shell("claude", "make").denied("new");
    fs::remove_file(world.home.join("actions/mine.wasm")).unwrap();
    world.shell("claude", "make").goes_on();
    world.drop_in("mine", "");
    world.shell("claude", "make").goes_on().says("mine.wasm does not run: it is empty");
}

#[test]
fn a_file_that_cannot_run_gets_a_message_that_says_why() {
    let world = World::new();
    let manifest = |manifest| probe(manifest, json!([]));
    let nested = format!(r#"{{"name": "a", "version": "1", "with": {{"default": {}}}}}"#, "[".repeat(60_000));
    for (file, message) in [
        (b"#!/bin/sh\n".to_vec(), "not a WebAssembly component"),
        (b"\0asm\x01\0\0\0".to_vec(), "a core WebAssembly module"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "exports no barbless handler"),
        (built_for("0.2.0", manifest(json!({ "from_the_future": 1 }))), "built for a newer plugin interface (0.2.0"),
        (built_for("0.1.1", refusing("")), "built for a newer plugin interface (0.1.1"),
        (built_for("0.0.9", refusing("")), "built for an older plugin interface"),
        (manifest(json!({ "needs": { "reed": ["."] } })), "unknown field `reed`"),
        (manifest(json!({ "needs": { "write": ["../other"] } })), "not inside the project"),
        (manifest(json!({ "with": { "$ref": "other.json" } })), "unknown field `$ref`"),
        (barbless_sandbox::with_manifest(&refusing(""), nested.as_bytes()), "its manifest is wrong"),
    ] {
        world.drop_in("odd", file);
        world.barbless(&["plugin", "inspect", "../.barbless/actions/odd.wasm"]).fails_with(message);
        world.shell("claude", "make").goes_on().says(message);
    }
}

#[test]
fn inspect_and_allow_say_what_it_asks_for_and_compile_nothing() {
    let world = World::new();
    fs::remove_file(world.home.join("cache")).unwrap();
    let needs = json!({ "write": ["out"], "env": ["CI"], "data": true, "state": true, "hosts": ["example.com", "*"] });
    world.drop_in_project("mine", probe(json!({ "description": "a\u{1b}[2J\nb", "needs": needs }), json!([])));
    let inspected =
        world.barbless(&["plugin", "inspect", ".barbless/actions/mine.wasm"]).says("whatever a hook's `grant`");
    for shown in [inspected, world.barbless(&["allow", "--dry-run"])] {
        let shown = shown.ok().says("change and delete the project's files under out").says("environment variable CI");
        shown.says("16 MiB").says("until the session ends").says("to example.com").says("a\\u{1b}[2J\\nb");
    }
    let compiled = fs::read_dir(world.home.join("cache")).map_or(0, Iterator::count);
    world.barbless(&["allow", "--yes"]).ok();
    assert_eq!(fs::read_dir(world.home.join("cache")).unwrap().count(), compiled + 1);
}

#[test]
fn compiling_has_a_time_limit() {
    let world = World::new();
    fs::remove_file(world.home.join("cache")).unwrap();
    world.drop_in_project("slow", refusing("it ran"));
    let mut allow = world.barbless_command(&["allow", "--yes"]);
    run(allow.env("BARBLESS_COMPILE_SECONDS", "0"), "").fails_with("compiling it took longer than 0 s");
    assert_eq!(world.barbless(&["allow", "--dry-run", "--json"]).json()["allowed"], false);
}

#[test]
fn settings_are_checked_against_the_schema_before_any_code_runs() {
    let world = World::new();
    let with = json!({ "properties": { "sizes": { "type": "array", "items": { "type": "integer", "minimum": 1 } } } });
    world.drop_in_project("mine", probe(json!({ "with": with }), json!([])));
    for (with, message) in [
        (json!({ "sizes": 3 }), "`sizes`: expected a list"),
        (json!({ "sizes": [2, 0] }), "`sizes.1`: expected at least 1"),
        (json!({ "size": [] }), "the nearest known key is `sizes`"),
    ] {
        world.set_project_hooks(json!([{ "do": "mine", "with": with }]));
        world.barbless(&["allow", "--yes"]).fails_with(message);
    }
}

#[test]
fn a_component_that_was_built_against_this_wit_still_runs() {
    let world = World::new();
    world.drop_in_project("kept", include_bytes!("../components/template-0.1.0.wasm"));
    world.barbless(&["allow", "--yes"]).ok();
    world.shell("claude", "cd x && telnet example.com").denied("Do not use telnet here.");
    world.shell("claude", "make telnet").goes_on();
}

#[test]
fn the_credentials_example_reads_each_agents_edits() {
    let (world, key) = (World::new(), "AKIAIOSFODNN7EXAMPLE");
    world.drop_in("no-credentials", guest::build("no-credentials"));
    let write = |text: &str| json!({ "tool_input": { "file_path": "a.js", "content": text } });
    world.send("claude", "PreToolUse.Write", write(key)).denied("(aws_key) to a.js").never_says(key);
    world.send("claude", "PreToolUse.Write", write("const password = form.password;")).goes_on();
    let patch = |sign: char| {
        let patch = format!("*** Begin Patch\n*** Update File: a.js\n@@\n{sign}id = '{key}'\n*** End Patch\n");
        world.send("codex", "PreToolUse.apply_patch", json!({ "tool_input": { "command": patch } }))
    };
    patch('+').denied("(aws_key) to a.js");
    patch('-').goes_on();
}

#[test]
fn new_overwrites_nothing_and_a_missing_toolchain_is_named() {
    let world = World::new();
    for (language, remedy) in [("rust", "rustup target add"), ("js", "npm install"), ("python", "pip install -r")] {
        world.barbless(&["plugin", "new", language, "--lang", language]).ok();
        world.barbless(&["plugin", "new", language]).fails_with("exists already");
        run(world.barbless_command(&["plugin", "build", language]).env("PATH", &world.project), "").fails_with(remedy);
    }
    world.barbless(&["plugin", "new", "judge"]).fails_with("name of a built-in");
    assert_eq!(world.barbless(&["plugin", "new", "../out"]).code, Some(2));
}

#[test]
fn test_runs_cases_with_no_daemon_and_fails_on_a_wrong_answer() {
    let world = World::new();
    let steps = json!([["recall", "k"], ["read", "{root}/a"], ["remember", "k", "v", "1"], ["report"]]);
    write(&world.project.join("plugin.json"), "\u{feff}// Mine.\r\n{ \"name\": \"probe\", \"version\": \"1\", }");
    write(&world.project.join("probe.wasm"), probe(json!({ "needs": { "state": true, "read": ["."] } }), steps));
    let events = json!([{ "expect": { "reason": "None\nok read: text" } }, { "expect": { "reason": "Some(\"v\")" } }]);
    let good = json!({ "files": { "a": "text" }, "events": events });
    write(&world.project.join("tests.json"), json!([good, good]).to_string());
    world.barbless(&["plugin", "test"]).ok().says("ok     case 2");
    let wrong = json!({ "events": [{ "expect": { "decision": "pass" } }] });
    let misspelt = json!({ "events": [{ "expect": { "decison": "pass" } }] });
    write(&world.project.join("tests.json"), json!([good, wrong, misspelt]).to_string());
    world.barbless(&["plugin", "test"]).fails_with("2 of 3 cases failed").says("expected pass").says("`decison`");
    assert_eq!(world.daemon_pid(), None);
}

#[test]
fn test_asks_the_owner_before_a_plugin_acts_outside() {
    let (world, arguments) = (World::new(), ["plugin", "test", "p.wasm", "--command", "make", "--yes"]);
    write(
        &world.project.join("p.wasm"),
        probe(json!({ "needs": { "write": ["."] } }), json!([["write", "{root}/a", ""]])),
    );
    world.barbless(&arguments[..5]).fails_with("change and delete every file");
    world.barbless_as_agent(&arguments).fails_with("is for the owner");
    assert!(!world.project.join("a").exists());
    world.barbless(&arguments).ok();
    assert!(world.project.join("a").exists());
}

#[test]
fn a_mistake_in_the_hook_that_narrows_a_grant_never_widens_it() {
    let narrowing = r#"{"hooks": [{"do": "mine", "grant": {"approve": false MORE}}]}"#;
    for mistake in [r#", "secret": []"#, r#" "state": false"#, r#", "read": ["docs"]"#] {
        let world = World::new();
        world.drop_in("mine", probe(json!({ "needs": { "approve": true } }), json!([["approve"]])));
        crate::support::write(&world.home.join("hooks.json"), narrowing.replace("MORE", mistake));
        assert_ne!(world.shell("claude", "make").says("granted nothing").decision(), "allow", "{mistake}");
    }
}

#[test]
fn check_names_a_dropped_in_action_that_cannot_run() {
    let world = World::new();
    world.drop_in("junk", "junk");
    world.barbless(&["hooks", "check"]).fails_with("junk.wasm does not run");
}
