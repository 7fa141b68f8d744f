//! `barbless hooks` and `barbless proposals`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{AGENTS, World, write};

/// Splits at `|`, so that an argument can hold spaces.
fn words(line: &str) -> Vec<&str> {
    line.split('|').collect()
}

fn written(world: &World) -> Value {
    serde_json::from_slice::<Value>(&fs::read(world.home.join("hooks.json")).unwrap()).unwrap()["hooks"].take()
}

#[test]
fn add_has_a_flag_for_every_field_and_edit_changes_only_those_given() {
    let world = World::new();
    let add = r#"hooks|add|mine|--event|prompt,turn.end|--do|ask|--reason|Why?|--agents|codex|--projects|p|--branches|a,b/*|--hosts|h|--tool|t|--files|*.{c,h}|--text|x|--runs|git push|--any|{"tool":"u"}|--not|{"text":"y"}|--max|2|--every|1.5|--hours|09-18|--timeout|3|--background|--enabled|false|--grant|{"text":false}"#;
    world.barbless(&words(add)).ok();
    let mut expected = json!({
        "id": "mine", "event": ["prompt", "turn.end"], "do": "ask", "with": { "reason": "Why?" },
        "when": {
            "agents": ["codex"], "projects": ["p"], "branches": ["a", "b/*"], "hosts": ["h"], "tool": "t", "files": ["*.{c,h}"],
            "text": "x", "runs": ["git push"], "any": [{ "tool": "u" }], "not": { "text": "y" },
        },
        "limit": { "max": 2, "every": 1.5, "hours": "09-18" },
        "timeout": 3, "background": true, "enabled": false, "grant": { "text": false },
    });
    assert_eq!(written(&world), json!([expected]));

    world.barbless(&words("hooks|edit|mine|--max|3|--unset|when.tool|--not|{\"tool\":\"v\"}")).ok();
    expected["limit"]["max"] = 3.into();
    expected["when"]["not"] = json!({ "tool": "v" });
    expected["when"].as_object_mut().unwrap().remove("tool");
    assert_eq!(written(&world), json!([expected]));
}

#[test]
fn changes_keep_comments_and_a_link_and_a_wrong_one_is_not_written() {
    let world = World::new();
    let real = world.user_home.join("dotfiles/hooks.json");
    write(
        &real,
        "// Mine.\n{ \"hooks\": [\n  // Keep.\n  { \"id\": \"old\", \"event\": \"prompt\", \"do\": \"ask\" },\n] }\n",
    );
    std::os::unix::fs::symlink(&real, world.home.join("hooks.json")).unwrap();
    world.barbless(&words("hooks|add|new|--event|tool.before|--do|refuse")).ok();
    world.shell("claude", "make").denied("new");
    world.barbless(&["hooks", "off", "new"]).ok();
    world.shell("claude", "make").goes_on();
    world.barbless(&["hooks", "on", "new"]).ok();
    world.shell("claude", "make").denied("new");

    let before = fs::read_to_string(&real).unwrap();
    world.barbless(&words("hooks|edit|new|--text|(")).fails_with("regex");
    world.barbless(&words("hooks|add|old|--event|prompt|--do|ask")).fails_with("already");
    world.barbless(&words("hooks|rm|nwe")).fails_with("`new`");
    assert_eq!(world.barbless(&["hooks", "add", "--nope"]).code, Some(2));
    assert_eq!(fs::read_to_string(&real).unwrap(), before);

    world.barbless(&["hooks", "rm", "new"]).ok();
    let after = fs::read_to_string(&real).unwrap();
    assert!(after.starts_with("// Mine.") && after.contains("// Keep.") && !after.contains("new"), "{after}");
}

#[test]
fn a_built_in_hook_can_be_switched_off_but_not_removed() {
    let world = World::new();
    assert_eq!(world.shell("claude", "ls").decision(), "allow");
    world.barbless(&["hooks", "rm", "judge"]).fails_with("hooks off judge");
    world.barbless(&["hooks", "off", "judge"]).ok();
    assert_eq!(world.shell("claude", "ls").decision(), "");
}

#[test]
fn every_template_is_valid_and_the_guards_among_them_guard() {
    let world = World::new();
    world.init_git("main");
    let templates = world.barbless(&["hooks", "templates", "--json"]).json();
    assert!(templates.as_array().unwrap().len() >= 12);
    for template in templates.as_array().unwrap() {
        world.barbless(&["hooks", "add", "--template", template["name"].as_str().unwrap()]).ok();
    }
    for agent in AGENTS {
        world.shell(agent, "git commit -m x").denied("protect-main");
        world.shell(agent, "grep KEY .env.local").denied("keep-env-unread");
        world.shell(agent, "cat .env.example").goes_on();
        world.shell(agent, "sudo make").denied("no-sudo");
        world.shell(agent, "cargo publish").held(agent, "ask-before-publish");
        assert_eq!(world.shell(agent, "npm ci && npm test; echo npm x").command(), "pnpm ci && pnpm test; echo npm x");
        let prompt = json!({ "prompt": format!("Use AKIA{}", "B3".repeat(8)) });
        world.send(agent, "UserPromptSubmit", prompt).says("no-secrets-in-prompts");
    }
    world
        .send("claude", "PreToolUse.Read", json!({ "tool_input": { "file_path": "sub/.env" } }))
        .denied("keep-env-unread");
    world
        .send("claude", "PreToolUse.Edit", json!({ "tool_input": { "file_path": "Cargo.lock" } }))
        .denied("keep-lockfiles");
}

#[test]
fn test_says_which_condition_failed_with_no_daemon() {
    let world = World::with_hooks(json!([
        { "id": "push", "event": "tool.before", "when": { "agents": ["claude"], "runs": ["git push"] }, "do": "refuse" },
    ]));
    world.barbless(&words("hooks|test|push|--command|git pull")).ok().says("when.runs does not hold");
    world.barbless(&words("hooks|test|push|--command|git push|--agent|codex")).ok().says("when.agents does not hold");
    assert_eq!(world.barbless(&words("hooks|test|--command|git push|--json")).json()["decision"], "refuse");
    let payload = world.payload("claude", "PreToolUse", json!({ "tool_input": { "command": "git push" } }));
    write(&world.project.join("event.json"), payload.to_string());
    world.barbless(&words("hooks|test|--file|event.json")).ok().says("claude is told: refuse");
    assert!(world.endpoint().is_none());
}

#[test]
fn an_agents_test_starts_no_process() {
    let world =
        World::with_hooks(json!([{ "id": "t", "event": "turn.end", "do": "run", "with": { "command": "touch ran" } }]));
    world.barbless_as_agent(&["hooks", "test", "t"]).ok().says("outside the sandbox");
    assert!(!world.project.join("ran").exists());
    world.barbless(&["hooks", "test", "t"]).ok();
    assert!(world.project.join("ran").exists());
}

#[test]
fn the_log_keeps_the_latest_200_runs_and_shows_their_text_as_text() {
    let hook =
        |number| json!({ "id": format!("h{number}"), "event": "prompt", "do": "context", "with": { "text": "x" } });
    let last = json!({ "id": "last", "event": "prompt", "do": "run", "with": { "command": r"printf '\033[2Jwiped'" } });
    let world = World::with_hooks((0..210).map(hook).chain([last]).collect());
    world.send("claude", "UserPromptSubmit", json!({})).ok();
    let runs = world.barbless(&["hooks", "log", "--json"]).json();
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["hook"]), (200, &json!("h11")));
    assert!(runs[199]["microseconds"].as_u64().unwrap() > 0);
    world.barbless(&["hooks", "log"]).says(r"\u{1b}[2Jwiped").never_says("\x1b");
}

#[test]
fn events_says_what_each_agent_can_do() {
    let events = World::new().barbless(&["hooks", "events", "--json"]).json();
    let before = events.as_array().unwrap().iter().find(|event| event["event"] == "tool.before").unwrap();
    assert_eq!(before["agents"]["claude"], json!(["refuse", "ask", "approve", "rewrite", "context"]));
    assert_eq!(before["agents"]["codex"], json!(["refuse", "rewrite", "context"]));
}

#[test]
fn an_agents_change_is_a_proposal_until_the_owner_allows_it() {
    let world = World::new();
    let propose = |line| world.barbless_as_agent(&words(line)).ok().json()["proposal"].as_str().unwrap().to_owned();
    let (add, off) =
        (propose("hooks|add|no|--event|tool.before|--do|refuse|--yes|--json"), propose("hooks|off|judge|--json"));
    assert_eq!(world.shell("claude", "ls").decision(), "allow");
    assert_eq!(world.barbless(&["hooks", "list", "--json"]).json()["proposals"].as_array().unwrap().len(), 2);

    world.barbless_as_agent(&["proposals", "allow", &add, "--yes"]).fails_with("for the owner");
    world.barbless(&["proposals", "allow", &add]).fails_with("--yes").says("\"do\": \"refuse\"");
    world.barbless(&["proposals", "allow", &add, "--yes"]).ok();
    world.barbless(&["proposals", "reject", &off]).ok();
    world.shell("claude", "ls").denied("`no`");
    assert_eq!(world.barbless(&["proposals", "--json"]).json(), json!([]));
}

#[test]
fn the_published_schema_is_current() {
    let published: Value = serde_json::from_str(include_str!("../../docs/hooks.schema.json")).unwrap();
    assert!(
        World::new().barbless(&["hooks", "schema"]).json() == published,
        "run `barbless hooks schema > docs/hooks.schema.json`"
    );
}
