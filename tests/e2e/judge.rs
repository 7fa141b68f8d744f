//! The judge and the guard as built-in hooks, `barbless judge` and `barbless once`. No command is ever run.

use serde_json::json;

use crate::support::{AGENTS, CLIENT, Done, World, write};

fn once_id(done: &Done) -> String {
    done.stdout.split("barbless once ").nth(1).unwrap_or_else(|| panic!("{done:#?}")).split('`').next().unwrap().into()
}

#[test]
fn the_judge_is_on_by_default() {
    let world = World::new();
    world.init_git("main");
    for agent in AGENTS {
        assert_eq!(
            world.shell(agent, "git status && ls | wc -l").ok().decision(),
            if agent == "claude" { "allow" } else { "" }
        );
        assert_eq!(world.shell(agent, "cargo test").ok().stdout, "");
        world.shell(agent, "sudo rm -rf ..").denied("a home folder");
        world.shell(agent, "ls ~/.barbless").denied("the barbless home");
        world.shell(agent, "git push --force").denied("the history of main");
        world
            .shell_with(agent, "git push -f origin topic", json!({ "permission_mode": "bypassPermissions" }))
            .held(agent, "topic");
    }
    assert!(world.files_holding("origin topic").is_empty());
}

#[test]
fn the_sandboxed_judge_sees_links_globs_and_other_repositories() {
    let world = World::new();
    world.init_git("main");
    for file in ["src/lib.rs", "config/server.key", "vendor/lib/.git/HEAD", "../other/.git/HEAD", "../other/notes.txt"]
    {
        write(&world.project.join(file), "");
    }
    for (target, link) in
        [("../other/notes.txt", "out"), ("/etc", "etc"), ("config/server.key", "key"), ("src/lib.rs", "lib")]
    {
        std::os::unix::fs::symlink(target, world.project.join(link)).unwrap();
    }
    for line in ["cat lib src/*.rs missing/a.txt src/lib.rs/x", "grep -r x src", "git -C src log"] {
        assert_eq!(world.shell("claude", line).decision(), "allow", "{line}");
    }
    for line in ["cat out", "cat etc/hosts", "cat key", "cat config/*", "rg x", "git -C vendor/lib log"] {
        assert_eq!(world.shell("claude", line).decision(), "", "{line}");
    }
    for folder in ["vendor/lib", "../other"] {
        assert_eq!(
            world.shell_with("claude", "git log", json!({ "cwd": world.project.join(folder) })).decision(),
            "",
            "{folder}"
        );
    }
}

#[test]
fn the_owner_can_replace_the_judge_and_a_project_cannot() {
    let world =
        World::with_hooks(json!([{ "do": "judge", "with": { "approve": ["cargo test"], "refuse": ["npm publish"] } }]));
    assert_eq!(world.shell("claude", "cargo test | tail").decision(), "allow");
    world.shell("claude", "npm publish").denied("npm publish");
    assert_eq!(world.runs("judge-1").len(), 2);
    assert!(world.runs("judge").is_empty());

    world.set_hooks(json!([{ "id": "judge", "enabled": false }]));
    assert_eq!(world.shell("claude", "git reset --hard").ok().stdout, "");

    world.set_hooks(json!([]));
    for hook in [
        json!({ "id": "judge", "do": "judge", "with": { "approve": ["make"] } }),
        json!({ "id": "judge", "enabled": false }),
    ] {
        world.set_project_hooks(json!([hook]));
        world.barbless(&["allow", "--yes"]);
        assert_eq!(world.shell("claude", "make").decision(), "");
        world.shell("claude", "git reset --hard").denied("uncommitted work");
    }
}

#[test]
fn the_third_refusal_tells_the_agent_to_stop() {
    let world = World::new();
    for line in ["git reset --hard", "barbless allow"] {
        world.shell("claude", line).denied("").never_says("Stop trying");
        world.shell("claude", line).denied("").never_says("Stop trying");
        world.shell_with("claude", line, json!({ "session_id": "other" })).denied("").never_says("Stop trying");
        world.shell("claude", line).denied("3 times. Stop trying");
    }
}

#[test]
fn once_lets_exactly_that_command_through_once() {
    let world = World::new();
    for (agent, line) in [("claude", "git reset --hard"), ("codex", "git stash drop")] {
        let id = once_id(&world.shell(agent, line).denied(""));
        world.barbless_as_agent(&["once", &id, "--yes"]).fails_with("is for the owner");
        world.shell(agent, &format!("barbless once {id} --yes")).denied("only the user");
        world.barbless(&["once", &id]).fails_with("--yes").says(line);
        world.shell(agent, line).denied(&id);

        world.barbless(&["once", &id, "--yes"]).ok().says(line);
        world.shell(agent, &format!("{line} -q")).denied("");
        world.shell_with(agent, line, json!({ "cwd": world.user_home })).denied("");
        assert_eq!(world.shell(agent, line).ok().stdout, "");
        world.shell(agent, line).denied(&id);
    }
    world.barbless(&["once", "ffff", "--yes"]).fails_with("no command with the id ffff");
}

#[test]
fn the_guard_knows_where_barbless_is() {
    let world = World::new();
    let dotfile = world.user_home.join("dotfiles/hooks.json");
    write(&dotfile, r#"{"hooks":[]}"#);
    std::os::unix::fs::symlink(&dotfile, world.home.join("hooks.json")).unwrap();
    let pid = world.start().daemon_pid().unwrap();
    for agent in AGENTS {
        for line in [
            "cat ~/.barbless/gateway.token",
            "echo > ~/dotfiles/hooks.json",
            &format!("rm '{CLIENT}'"),
            &format!("kill {pid}"),
        ] {
            world.shell(agent, line).denied("only the user").never_says("barbless once");
        }
    }
    let file = |name: &str| json!({ "tool_input": { "file_path": world.user_home.join(name) } });
    world.send("claude", "PreToolUse.Read", file(".barbless/gateway.token")).denied("the barbless home");
    world.send("claude", "PreToolUse.Write", file(".claude/settings.json")).denied("an agent's hooks");
    world.send("claude", "PreToolUse.Write", file("project/notes.md")).goes_on();
    let patch = "*** Begin Patch\n*** Delete File: ../.codex/hooks.json\n*** End Patch";
    world.shell_with("codex", patch, json!({ "tool_name": "apply_patch" })).denied("an agent's hooks");
    world.shell("codex", &format!("apply_patch <<'E'\n{patch}\nE")).denied("an agent's hooks");
}

#[test]
fn the_command_explains_part_by_part_with_no_daemon() {
    let world = World::new();
    let judged = world.barbless(&["judge", "--json", "--", "ls && make && git reset --hard"]).ok().json();
    assert_eq!(judged["decision"], "refuse");
    let parts: Vec<_> = judged["parts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| (part["command"].as_str().unwrap(), part["decision"].as_str().unwrap()))
        .collect();
    assert_eq!(parts, [("ls", "approve"), ("make", "pass"), ("git reset --hard", "refuse")]);

    world.barbless(&["judge", "--", "cat", ".env"]).ok().says("pass: ").says("may hold secrets");
    world.barbless(&["judge", "--", "bash", "-c", "ls; git clean -fdx"]).ok().says("refuse: ");
    world.barbless(&["judge", "--cwd", "/nonexistent", "--", "ls"]).fails_with("not a folder");
    assert!(world.endpoint().is_none());
}
