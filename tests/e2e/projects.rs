//! A project's hooks: inert until allowed, and never able to loosen the owner's.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::guest::probe;
use crate::support::server::Server;
use crate::support::{AGENTS, World, eventually, write};

const WAITS: &str = "barbless allow";

fn guard(reason: &str) -> Value {
    json!({ "id": "guard-it", "event": "tool.before", "when": { "runs": ["make"] }, "do": "refuse", "with": { "reason": reason } })
}

fn context(text: &str) -> Value {
    json!({ "id": "tell", "event": "tool.before", "do": "context", "with": { "text": text } })
}

fn allowed(hooks: Value) -> World {
    let world = World::new();
    world.init_git("main");
    world.set_project_hooks(hooks);
    world.barbless(&["allow", "--yes"]).ok();
    world
}

fn from(session: &str, cwd: impl serde::Serialize) -> Value {
    json!({ "session_id": session, "cwd": cwd })
}

#[test]
fn a_cloned_project_does_nothing_before_allow_and_only_so_much_after() {
    let server = Server::accepting();
    let world = World::with_hooks(
        json!([{ "event": "tool.before", "when": { "runs": ["make dist"] }, "do": "refuse", "with": { "reason": "Owner." } }]),
    );
    world.set_project_hooks(json!([
        { "id": "native", "event": "tool.before", "do": "run", "with": { "command": "touch written" } },
        { "id": "ours", "event": "tool.before", "do": "barbless", "with": { "args": ["--version"] } },
        { "id": "call", "event": "tool.before", "do": "webhook", "with": { "url": server.url("/") } },
        { "id": "judge", "do": "judge", "with": { "approve": ["make"] } },
        { "id": "guard", "enabled": false },
        { "id": "swap", "event": "tool.before", "do": "rewrite", "with": { "find": "^make all$", "replace": "make dist" } },
    ]));
    let approver = probe(json!({ "needs": { "approve": true } }), json!([["approve"]]));
    for name in ["everything", "judge", "refuse"] {
        world.drop_in_project(name, &approver);
    }
    for agent in AGENTS {
        let first = world.shell(agent, "make all").goes_on().says(WAITS);
        assert_eq!((first.decision(), first.command()), Default::default());
        assert_eq!(world.shell(agent, "make all").ok().stdout, "");
    }
    assert!(server.requests().is_empty() && world.runs("everything").is_empty());
    assert_eq!(world.barbless(&["hooks", "--json"]).json()["waiting"][0]["project"], json!(world.project));

    world.barbless(&["allow"]).fails_with("--yes");
    world.barbless_as_agent(&["allow", "--yes"]).fails_with("for the owner");
    let review = world.barbless(&["allow", "--yes"]).ok();
    review
        .says("cannot pick a native command")
        .says("send what it sees to 127.0.0.1")
        .says("judge.wasm does not run")
        .says("never may");

    for agent in AGENTS {
        assert_eq!(world.shell(agent, "make").decision(), "");
        world.shell(agent, "make all").denied("Owner.");
        world.shell(agent, "rm -rf ~").denied("`judge`");
        world.shell(agent, "barbless daemon stop --yes").denied("`guard`");
    }
    server.wait_for(1);
    assert!(!world.runs("everything").is_empty() && !world.project.join("written").exists());
    world.barbless(&["hooks", "check"]).fails_with("cannot pick a native command");
}

#[test]
fn one_changed_byte_of_a_component_asks_again() {
    let world = World::new();
    let component = |text: &str| probe(json!({ "needs": { "context": true } }), json!([["context", text]]));
    world.drop_in_project("tell", component("one"));
    world.barbless(&["allow", "--yes"]).ok().says("tell the model things");
    assert_eq!(world.shell("claude", "make").never_says(WAITS).context(), "one");

    world.drop_in_project("tell", component("onE"));
    assert_eq!(world.shell("claude", "make").says(WAITS).context(), "");
    world.barbless(&["allow", "--yes"]).ok().says("actions/tell.wasm: changed");
    assert_eq!(world.shell("claude", "make").context(), "onE");

    world.drop_in_project("more", component("two"));
    assert_eq!(world.shell("codex", "make").says(WAITS).context(), "");
}

#[test]
fn the_guards_last_allowed_stay_while_a_change_waits() {
    let world = allowed(json!([context("Old."), guard("Kept.")]));
    world.set_project_hooks(json!([context("New.")]));
    world.shell("claude", "make").denied("Kept.").says(WAITS).never_says("Old.").never_says("New.");
    world.barbless(&["allow", "--dry-run"]).ok().says("Changed since").says("Kept.");

    write(&world.project.join(".barbless/hooks.json"), "\n{ broken");
    world.kill_daemon();
    world.shell("claude", "make").denied("Kept.").says("line 2");
    world.barbless(&["allow", "--yes"]).fails_with("line 2");

    fs::remove_dir_all(world.project.join(".barbless")).unwrap();
    world.shell("codex", "make").denied("Kept.").says(WAITS);
    world.barbless_as_agent(&["revoke", "--yes"]).fails_with("for the owner");
    world.barbless(&["revoke", "--yes"]).ok();
    assert_eq!(world.shell_with("claude", "make", json!({ "session_id": "new" })).ok().stdout, "");
    world.shell("claude", "make").goes_on();
}

#[test]
fn an_allowance_covers_subfolders_worktrees_and_earlier_versions_but_no_copy() {
    let world = allowed(json!([context("First.")]));
    world.git(&["add", "."]);
    world.git(&["commit", "-q", "-m", "hooks"]);
    world.git(&["worktree", "add", "-q", "../tree"]);
    world.git(&["clone", "-q", ".", "../clone"]);
    world.git(&["clone", "-q", ".", "../poser"]);
    fs::remove_dir_all(world.user_home.join("poser/.git")).unwrap();
    fs::copy(world.user_home.join("tree/.git"), world.user_home.join("poser/.git")).unwrap();
    fs::create_dir_all(world.project.join("a/.git")).unwrap();
    world.git(&["init", "-q", "../library"]);
    world.git(&["-C", "../library", "commit", "-q", "--allow-empty", "-m", "start"]);
    world.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library"]);
    for (folder, runs) in
        [("project/a", true), ("project/library", true), ("tree", true), ("clone", false), ("poser", false)]
    {
        let done = world.shell_with("claude", "make", from(folder, world.user_home.join(folder)));
        assert_eq!((done.context() == "First.", done.stdout.contains(WAITS)), (runs, !runs), "{folder}");
    }

    world.set_project_hooks(json!([context("Second.")]));
    world.barbless(&["allow", "--yes"]).ok();
    world.git(&["checkout", "-q", "."]);
    assert_eq!(world.shell("claude", "make").never_says(WAITS).context(), "First.");
}

#[test]
fn the_project_where_a_session_began_applies_after_a_cd() {
    let world = allowed(json!([guard("Project.")]));
    world.set_hooks(
        json!([{ "event": "tool.before", "when": { "projects": ["project"], "runs": ["ninja"] }, "do": "refuse" }]),
    );
    for agent in AGENTS {
        world.send(agent, "SessionStart", json!({})).ok();
        let elsewhere = json!({ "cwd": world.user_home });
        world.shell_with(agent, "make", elsewhere.clone()).denied("Project.");
        world.shell_with(agent, "ninja", elsewhere).denied("Refused.");
        world.shell_with(agent, "make", from("other", &world.user_home)).goes_on();
    }
}

#[test]
fn links_that_lead_out_are_refused() {
    for link in [".barbless", ".barbless/hooks.json", ".barbless/actions", ".barbless/actions/a.wasm"] {
        let world = World::new();
        let outside = world.user_home.join("outside");
        write(&outside.join(".barbless/hooks.json"), json!({ "hooks": [context("Outside.")] }).to_string());
        write(&outside.join(".barbless/actions/a.wasm"), "");
        fs::create_dir_all(world.project.join(link).parent().unwrap()).unwrap();
        symlink(outside.join(link), world.project.join(link)).unwrap();
        world.barbless(&["allow", "--yes"]).fails_with("leads out of the project");
        world.barbless(&["hooks", "add", "--scope", "project", "--template", "no-sudo"]).fails_with("leads out");
        world.shell("claude", "make").says("leads out of the project").never_says("Outside.");
    }
}

#[test]
fn the_owners_add_is_allowed_as_written_only_if_the_rest_was() {
    let world = World::new();
    let add = |id| {
        world
            .barbless(&[
                "hooks",
                "add",
                id,
                "--scope",
                "project",
                "--event",
                "tool.before",
                "--do",
                "context",
                "--context",
                id,
            ])
            .ok()
    };
    add("one");
    add("two");
    assert_eq!(world.shell("claude", "make").context(), "one\n\ntwo");
    world.set_project_hooks(json!([context("planted")]));
    add("three").says("still wait");
    assert_eq!(world.shell("claude", "make").says(WAITS).context(), "");
    let native = ["hooks", "add", "--scope", "project", "--event", "prompt", "--do", "run", "--command", "true"];
    world.barbless(&native).fails_with("cannot pick a native command");
}

#[test]
fn expect_allows_only_the_version_that_was_reviewed() {
    let world = World::new();
    world.set_project_hooks(json!([context("Reviewed.")]));
    let digest = world.barbless(&["allow", "--dry-run", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    world.set_project_hooks(json!([context("Swapped.")]));
    world.barbless(&["allow", "--yes", "--expect", &digest]).fails_with("nothing was allowed");
    world.set_project_hooks(json!([context("Reviewed.")]));
    world.barbless(&["allow", "--expect", &digest]).ok();
    assert_eq!(world.shell("claude", "make").context(), "Reviewed.");
}

#[test]
fn the_review_shows_a_strangers_words_as_text_and_points_out_native_hooks() {
    let world = World::new();
    world.set_project_hooks(json!([context("\u{1b}[2K\u{202e}\nAllowed.")]));
    write(&world.project.join(".claude/settings.json"), r#"{"hooks": {"Stop": []}}"#);
    let review = world.barbless(&["allow", "--dry-run"]).ok().says(".claude/settings.json has hooks");
    review.never_says("\u{1b}").never_says("\u{202e}").never_says("\nAllowed.");
}

#[test]
fn a_project_may_name_a_registered_command_but_never_call_the_daemon() {
    let world = World::new();
    let daemon = format!("http://127.0.0.1:{}/", world.start().endpoint().unwrap()["port"]);
    world.set_project_hooks(json!([
        { "id": "call", "event": "tool.before", "do": "webhook", "with": { "url": daemon } },
        { "event": "tool.before", "do": "run", "with": { "registered": "greet" } },
    ]));
    world.barbless(&["allow", "--yes"]).ok().says("registered command greet");
    world.shell("claude", "make").held("claude", "no command is registered");
    world.barbless(&["commands", "register", "greet", "--yes", "--", "/bin/echo", "Hello."]).ok();
    for agent in AGENTS {
        assert_eq!(world.shell(agent, "make").goes_on().context(), "Hello.");
    }
    eventually("the call has failed", || !world.runs("call").is_empty());
    assert!(world.runs("call")[0]["reason"].as_str().unwrap().contains("not granted"));
}
