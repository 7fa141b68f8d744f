//! `barbless mcp`, spoken to as an agent would.

use serde_json::{Value, json};

use crate::support::mcp::Client;
use crate::support::server::Server;
use crate::support::{SESSION, World};

fn no_make() -> Value {
    json!({ "id": "no-make", "event": "tool.before", "when": { "runs": ["make"] }, "do": "refuse" })
}

fn allow(world: &World, proposed: Result<Value, String>) {
    world.barbless(&["proposals", "allow", proposed.unwrap()["proposal"].as_str().unwrap(), "--yes"]).ok();
}

#[test]
fn each_change_waits_for_the_owner_who_is_told() {
    let world = World::new();
    world.shell("claude", "make").goes_on();
    // With no variable of an agent's, the caller is still not the owner.
    let mut client = Client::start(&world, None);
    let added = client.call("hooks_add", json!({ "hook": no_make() }));
    world.shell("claude", "make").goes_on().says("An agent proposes to add `no-make` to your hooks");
    world.shell("claude", "make").never_says("proposes");
    world.send("claude", "SessionStart", json!({ "session_id": "next" })).says("proposal waits");
    assert!(world.files_holding("no-make").is_empty());
    allow(&world, added);
    world.shell("claude", "make").denied("no-make");

    let edited = client.call("hooks_edit", json!({ "id": "no-make", "fields": { "with": { "reason": "Use just." } } }));
    world.shell("claude", "make").never_says("Use just.");
    allow(&world, edited);
    let removed = client.call("hooks_remove", json!({ "id": "no-make" }));
    world.shell("claude", "make").denied("Use just.");
    allow(&world, removed);
    world.shell("claude", "make").goes_on();
}

#[test]
fn every_example_in_the_descriptions_is_a_valid_hook() {
    let world = World::new();
    let mut client = Client::start(world.start(), Some(SESSION));
    let tools = client.request("tools/list", json!({}))["tools"].take();
    let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["hooks_list", "hooks_add", "hooks_edit", "hooks_remove", "hooks_test", "hooks_log"]);
    let (description, schema) = (tools[1]["description"].as_str().unwrap(), &tools[1]["inputSchema"]);
    assert!(description.len() < 2048, "Claude Code cuts a description there");
    assert_eq!(schema["$defs"]["When"], barbless_pipeline::schema()["$defs"]["When"]);

    let examples: Vec<_> = description.match_indices("\": {").map(|(at, _)| &description[at + 3..]).collect();
    assert_eq!(examples.len(), 6);
    for example in examples {
        let arguments = serde_json::Deserializer::from_str(example).into_iter().next().unwrap().unwrap();
        client.call("hooks_add", arguments).unwrap();
    }
}

#[test]
fn a_mistake_names_its_cause_and_leaves_no_proposal() {
    let world = World::new();
    let mut client = Client::start(&world, None);
    for (tool, arguments, cause) in [
        ("hooks_add", json!({ "hook": { "event": "Stop", "do": "notify" } }), "write `turn.end`"),
        ("hooks_add", json!({ "hook": no_make(), "scope": "global" }), "scope: unknown variant"),
        ("hooks_add", json!({ "hook": no_make(), "scope": "session" }), "id is not known"),
        ("hooks_remove", json!({ "id": "jugde" }), "the nearest known hook is `judge`"),
        ("hooks_test", json!({ "sample": { "event": "turn.done" } }), "`turn.end`"),
        ("hooks_log", json!({}), "which session"),
    ] {
        let error = client.call(tool, arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    world.barbless(&["proposals"]).says("No proposal waits");
}

#[test]
fn a_test_has_no_effect_and_nothing_shows_an_address_or_another_session() {
    let (world, server) = (World::new(), Server::accepting());
    let (url, touch) = (server.url("/private-path"), json!({ "command": "touch ran" }));
    world.set_hooks(json!([
        { "id": "post", "event": "turn.end", "do": "webhook", "with": { "url": url } },
        { "id": "curl", "event": "turn.end", "do": "run", "with": { "command": format!("touch ran; echo {url}") } },
    ]));
    world.shell("claude", "make own-words");
    world.shell_with("claude", "make other-words", json!({ "session_id": "other" }));
    for (session, id) in [("other", "other-hook"), (SESSION, "own-hook")] {
        world.barbless(&["hooks", "add", id, "--session", session, "--event", "prompt", "--do", "refuse"]).ok();
    }

    let mut client = Client::start(&world, Some(SESSION));
    let answers = [
        ("hooks_test", json!({ "sample": { "event": "turn.end" } })),
        ("hooks_test", json!({ "hook": { "event": "turn.end", "do": "run", "with": touch } })),
        ("hooks_test", json!({ "hook": no_make(), "sample": { "command": "cd x && make" } })),
        ("hooks_test", json!({ "id": "own-hook" })),
        ("hooks_edit", json!({ "id": "post", "fields": { "with": { "message": "Done." } } })),
        ("hooks_list", json!({})),
        ("hooks_log", json!({})),
    ];
    let answers = answers.map(|(tool, arguments)| client.call(tool, arguments).unwrap());
    assert_eq!(answers[1]["hooks"][0]["because"], "it would act outside the sandbox");
    assert_eq!([&answers[2]["decision"], &answers[3]["decision"]], ["refuse", "refuse"]);
    assert!(server.requests().is_empty() && !world.project.join("ran").exists());
    let all = json!(answers).to_string();
    assert!(all.contains("own-words") && all.contains("own-hook"), "{all}");
    assert!(!all.contains("private-path") && !all.contains("other-"), "{all}");
}

#[test]
fn a_proposal_never_passes_to_another_hook_writes_no_mask_and_ends_with_its_session() {
    let unnamed = |program: &str| json!({ "event": "tool.before", "when": { "runs": program }, "do": "refuse" });
    let world = World::with_hooks(json!([unnamed("one"), unnamed("two"), unnamed("three")]));
    let mut client = Client::start(world.start(), Some(SESSION));
    let [first, second] = ["refuse-1", "refuse-2"].map(|id| client.call("hooks_remove", json!({ "id": id })));
    allow(&world, first);
    let second = second.unwrap();
    world.barbless(&["proposals", "allow", second["proposal"].as_str().unwrap(), "--yes"]).fails_with("meanwhile");
    world.shell("claude", "three").denied("Refused.");

    for reason in ["See https://example.com/…", "Not __masked_secret_1__"] {
        let edit = json!({ "id": "refuse-1", "fields": { "with": { "reason": reason } } });
        assert!(client.call("hooks_edit", edit).unwrap_err().contains("the real text"));
    }
    client.call("hooks_edit", json!({ "id": "guard", "fields": { "enabled": false } })).unwrap();
    client.call("hooks_add", json!({ "hook": no_make(), "scope": "session" })).unwrap();
    world.barbless(&["proposals"]).says("switch off `guard`").says("no-make");
    world.send("claude", "SessionEnd", json!({})).ok();
    world.barbless(&["proposals"]).never_says("no-make");
}
