//! Named secrets, and masks.

use serde_json::{Value, json};

use crate::support::{AGENTS, World, run};

const VALUE: &str = "correct-horse-9";

fn token() -> String {
    format!("ghp_{}", "aB3".repeat(12))
}

fn world(hooks: Value) -> World {
    let world = World::with_hooks(hooks);
    run(&mut world.barbless_command(&["secrets", "set", "MINE"]), format!("{VALUE}\r\n")).ok();
    world
}

#[test]
fn they_are_kept_encrypted_and_only_by_the_owner() {
    let world = world(json!([]));
    assert_eq!(world.barbless(&["secrets", "list", "--json"]).json(), json!(["MINE"]));
    assert!(world.files_holding(VALUE).is_empty());
    run(&mut world.barbless_command(&["secrets", "set", "SHORT"]), "rm").fails_with("6 bytes");
    world.barbless_as_agent(&["secrets", "set", "MINE"]).fails_with("for the owner");
    world.barbless_as_agent(&["secrets", "rm", "MINE"]).fails_with("for the owner");
    world.barbless(&["secrets", "rm", "MINE"]).ok();
    world.barbless(&["secrets", "rm", "MINE"]).fails_with("no secret MINE");
}

#[test]
fn no_action_or_log_sees_one() {
    let command = "cat >> seen; env >> seen; cat held";
    let world = world(
        json!([{ "event": ["prompt", "tool.before", "tool.after"], "do": "run", "with": { "command": command } }]),
    );
    std::fs::write(world.project.join("held"), VALUE).unwrap();
    run(world.barbless_command(&["daemon", "start"]).env("MINE", "other").env("ALSO", format!("x{VALUE}")), "").ok();
    let text = format!("make {VALUE} {} max_tokens=4096", token());
    for agent in AGENTS {
        world.send(agent, "UserPromptSubmit", json!({ "prompt": text })).ok().never_says(VALUE);
        world.shell(agent, &text).ok();
        world
            .send(
                agent,
                "PostToolUse",
                json!({ "tool_input": { "command": "make", "password": "plain" }, "tool_response": text }),
            )
            .ok();
    }
    let seen = std::fs::read_to_string(world.project.join("seen")).unwrap()
        + &world.barbless(&["hooks", "log", "--json"]).stdout;
    assert!(seen.contains("make __masked_named_secret_1__ __masked_github_token_2__ max_tokens=4096"), "{seen}");
    assert!(![VALUE, &token(), "\"plain\"", "MINE="].iter().any(|secret| seen.contains(secret)), "{seen}");
}

#[test]
fn a_guard_can_match_the_kind_and_the_owners_also_the_value() {
    for text in ["github_token", "ghp_[A-Za-z0-9]{36}"] {
        let world = world(
            json!([{ "event": "tool.before", "when": { "text": text }, "do": "refuse", "with": { "reason": "{command}" } }]),
        );
        for agent in AGENTS {
            world.shell(agent, &format!("make {}", token())).denied("make __masked_github_token_1__");
        }
    }
    let world = world(json!([]));
    world.set_project_hooks(json!([{ "event": "tool.before", "when": { "text": "correct-h" }, "do": "refuse" }]));
    world.barbless(&["allow", "--yes"]).ok();
    world.shell("claude", &format!("make {VALUE}")).goes_on();
}

#[test]
fn a_rewrite_gives_the_real_values_back_and_asks_if_it_moves_one() {
    let rewriting = |find, replace| {
        world(json!([{ "event": "tool.before", "do": "rewrite", "with": { "find": find, "replace": replace } }]))
    };
    let (line, skipping) = (format!("make KEY={VALUE} {}", token()), json!({ "permission_mode": "bypassPermissions" }));
    let (keeps, copies) = (rewriting("^make", "gmake"), rewriting("KEY=(\\S+)", "KEY=$1 COPY=$1"));
    for agent in AGENTS {
        assert_eq!(keeps.shell_with(agent, &line, skipping.clone()).goes_on().command(), format!("g{line}"));
        copies.shell_with(agent, &line, skipping.clone()).held(agent, "a secret");
    }
}
