//! The order of hooks, how their answers add up, and what a failure does.

use serde_json::{Value, json};

use crate::support::{AGENTS, SESSION, World, eventually};

fn context(text: &str) -> Value {
    json!({ "id": text, "event": "tool.before", "do": "context", "with": { "text": text } })
}

fn rewrite(find: &str, replace: &str) -> Value {
    json!({ "event": "tool.before", "do": "rewrite", "with": { "find": find, "replace": replace } })
}

#[test]
fn contexts_add_up_by_scope_and_a_sessions_hooks_end_with_it() {
    for agent in AGENTS {
        let world = World::with_hooks(json!([context("one"), context("two")]));
        world.set_project_hooks(json!([context("three")]));
        world.start().barbless(&["allow", "--yes"]).ok();
        let add =
            ["hooks", "add", "--session", SESSION, "--event", "tool.before", "--do", "context", "--context", "four"];
        world.barbless(&add).ok();
        assert_eq!(world.shell(agent, "make").context(), "one\n\ntwo\n\nthree\n\nfour");
        assert_eq!(world.shell_with(agent, "make", json!({ "session_id": "other" })).context(), "one\n\ntwo\n\nthree");
        world.barbless(&["hooks"]).says("session");
        world.send(agent, "SessionEnd", json!({})).ok();
        assert_eq!(world.shell(agent, "make").context(), "one\n\ntwo\n\nthree");
    }
}

#[test]
fn refuse_beats_ask_and_stops_the_rest() {
    let world = World::with_hooks(json!([
        { "event": "tool.before", "do": "ask", "with": { "reason": "Asked." } },
        { "event": "tool.before", "when": { "runs": ["make"] }, "do": "refuse", "with": { "reason": "Refused." } },
        context("later"),
    ]));
    for agent in AGENTS {
        world.shell(agent, "make").denied("Refused.").never_says("later");
        // The judge approves this one.
        world.shell(agent, "ls").held(agent, "Asked.").says("later");
    }
}

#[test]
fn placeholders_are_filled_in_one_pass() {
    let text = "{agent} {project} {branch} {event} [{prompt}] [{command}] [{paths}] [{commit}{port}] [{text}] {nope}";
    let world = World::with_hooks(json!([{ "event": "tool.before", "do": "context", "with": { "text": text } }]));
    world.init_git("main");
    for agent in AGENTS {
        world.send(agent, "UserPromptSubmit", json!({ "prompt": "Say {host}" })).ok();
        let expected = format!(
            "{agent} project main tool.before [Say {{host}}] [make {{agent}} >a] [a] [] [make {{agent}} >a] {{nope}}"
        );
        assert_eq!(world.shell(agent, "make {agent} >a").context(), expected);
    }
}

#[test]
fn a_rewrite_keeps_other_inputs_and_is_asked_about_unless_permissions_are_skipped() {
    let world = World::with_hooks(json!([rewrite("^npm", "pnpm"), rewrite("^pnpm (\\w+)", "pnpm run $1")]));
    let input = json!({ "command": "npm test", "timeout": 5, "run_in_background": true });
    let asked = world.send("claude", "PreToolUse", json!({ "tool_input": input })).held("claude", "pnpm run test");
    let expected = json!({ "command": "pnpm run test", "timeout": 5, "run_in_background": true });
    assert_eq!(asked.json()["hookSpecificOutput"]["updatedInput"], expected);

    let skipping = world.shell_with("claude", "npm test", json!({ "permission_mode": "bypassPermissions" }));
    assert_eq!((skipping.decision(), skipping.command()), ("".into(), "pnpm run test".into()));
    let codex = world.shell("codex", "npm test");
    assert_eq!((codex.decision(), codex.command()), ("allow".into(), "pnpm run test".into()));
    assert_eq!(world.shell("codex", "make").ok().stdout, "");
}

#[test]
fn earlier_guards_see_the_final_command() {
    let guards = [
        json!({ "event": "tool.before", "when": { "runs": ["make dist"] }, "do": "refuse", "with": { "reason": "Seen." } }),
        json!({ "event": "tool.before", "do": "run", "with": { "command": "if grep -q dist; then echo Seen. >&2; exit 2; fi" } }),
    ];
    for guard in guards {
        let world = World::with_hooks(json!([guard, rewrite("all", "dist")]));
        for agent in AGENTS {
            assert_eq!(world.shell(agent, "make all").denied("Seen.").command(), "");
        }
    }
    let asking = json!({ "event": "tool.before", "when": { "runs": ["make dist"] }, "do": "ask" });
    World::with_hooks(json!([asking, rewrite("all", "dist")]))
        .shell("codex", "make all")
        .denied("run instead: make dist");
}

#[test]
fn a_refusal_where_nothing_can_be_refused_is_only_logged() {
    let world = World::with_hooks(
        json!([{ "id": "no", "event": ["session.start", "tool.after", "session.end"], "do": "refuse" }]),
    );
    for agent in AGENTS {
        for event in ["SessionStart", "PostToolUse", "SessionEnd"] {
            assert_eq!(world.send(agent, event, json!({})).ok().stdout, "");
        }
    }
    eventually("all are logged", || world.runs("no").len() == 6);
    assert!(world.runs("no").iter().all(|run| run["printed"].as_str().unwrap().contains("only logged")));
}

#[test]
fn a_permission_request_can_be_refused_but_is_never_approved() {
    let world = World::with_hooks(json!([{ "event": "permission", "when": { "runs": ["make"] }, "do": "refuse" }]));
    for agent in AGENTS {
        let request = |line| world.shell_with(agent, line, json!({ "hook_event_name": "PermissionRequest" })).ok();
        assert_eq!(request("make").json()["hookSpecificOutput"]["decision"]["behavior"], "deny");
        assert_eq!(request("ls").stdout, "");
    }
}

#[test]
fn a_guard_that_fails_holds_the_tool_up_and_other_failures_are_only_told() {
    let world = World::with_hooks(json!([
        { "id": "broken", "event": ["tool.before", "prompt", "turn.end"], "do": "run", "with": { "command": "echo Oops >&2; exit 7" } },
    ]));
    for agent in AGENTS {
        world.shell(agent, "ls").held(agent, "`broken` failed: its command exited with status 7: Oops");
        let prompt = world.send(agent, "UserPromptSubmit", json!({})).ok().says("`broken` failed");
        assert!(prompt.json()["decision"].is_null());
    }
    world.send("claude", "Stop", json!({})).fails_with("`broken` failed");
    world.send("codex", "Stop", json!({})).ok().says("`broken` failed");
}

#[test]
fn nobody_waits_for_a_hook_in_the_background() {
    let waits = "while [ ! -e go ]; do sleep 0.02; done; exit 2";
    let world = World::with_hooks(json!([
        { "id": "late", "event": "tool.before", "background": true, "do": "run", "with": { "command": waits } },
        { "id": "last", "event": "session.end", "do": "run", "with": { "command": waits } },
    ]));
    for agent in AGENTS {
        world.shell(agent, "make").goes_on();
        world.send(agent, "SessionEnd", json!({})).ok();
    }
    assert!(world.runs("late").is_empty() && world.runs("last").is_empty());
    std::fs::write(world.project.join("go"), "").unwrap();
    eventually("all have run", || world.runs("late").len() == 2 && world.runs("last").len() == 2);
}
