//! Each condition and limit, through the client in both dialects.

use serde_json::{Value, json};

use crate::support::{AGENTS, World, eventually, run, write};

/// A world whose one hook refuses with "Matched".
fn refusing(event: &str, when: Value) -> World {
    World::with_hooks(
        json!([{ "id": "it", "event": event, "when": when, "do": "refuse", "with": { "reason": "Matched {branch}" } }]),
    )
}

#[track_caller]
fn assert_matches(world: &World, matching: &[&str], others: &[&str]) {
    for agent in AGENTS {
        for line in matching {
            assert!(world.shell(agent, line).ok().stdout.contains("Matched"), "{agent}: {line}");
        }
        for line in others {
            assert!(!world.shell(agent, line).ok().stdout.contains("Matched"), "{agent}: {line}");
        }
    }
}

#[test]
fn agents() {
    for agent in AGENTS {
        let world = refusing("tool.before", json!({ "agents": [agent.to_uppercase()] }));
        assert_eq!(
            AGENTS.map(|sender| world.shell(sender, "make").decision() == "deny"),
            AGENTS.map(|sender| sender == agent)
        );
    }
}

#[test]
fn hosts() {
    let world = World::new();
    let host = run(world.command("uname").arg("-n"), "").stdout;
    assert_matches(&refusing("tool.before", json!({ "hosts": ["elsewhere", host.trim()] })), &["make"], &[]);
    assert_matches(&refusing("tool.before", json!({ "hosts": ["elsewhere"] })), &[], &["make"]);
}

#[test]
fn projects_by_name_or_folder_and_from_a_worktree() {
    let world = World::new();
    world.init_git("main");
    world.git(&["worktree", "add", "-q", "../tree"]);
    for folder in ["project/sub", "project2"] {
        std::fs::create_dir(world.user_home.join(folder)).unwrap();
    }
    for entry in ["project", "~/project", world.project.to_str().unwrap()] {
        world.set_hooks(json!([{ "event": "tool.before", "when": { "projects": [entry] }, "do": "refuse" }]));
        for (folder, matches) in [("project/sub", true), ("tree", true), ("project2", false)] {
            for agent in AGENTS {
                let fields = json!({ "cwd": world.user_home.join(folder), "session_id": format!("{entry}{folder}") });
                assert_eq!(
                    world.shell_with(agent, "make", fields).decision() == "deny",
                    matches,
                    "{entry} in {folder}"
                );
            }
        }
    }
}

#[test]
fn branches_follow_a_switch_at_once() {
    let world = refusing("tool.before", json!({ "branches": ["main", "release/*"] }));
    assert_matches(&world, &[], &["make"]);
    world.init_git("main");
    assert_matches(&world, &["make"], &[]);
    world.git(&["switch", "-q", "-c", "maintenance"]);
    assert_matches(&world, &[], &["make"]);
    world.git(&["switch", "-q", "-c", "release/2"]);
    assert_matches(&world, &["make"], &[]);
}

#[test]
fn tool_is_a_regex_on_the_name_or_the_command_in_any_case() {
    assert_matches(&refusing("tool.before", json!({ "tool": "^bash$" })), &["make"], &[]);
    assert_matches(&refusing("tool.before", json!({ "tool": "MAKE +dist" })), &["make dist"], &["make"]);
    let world = refusing("tool.before", json!({ "tool": "^(Edit|Write)$" }));
    world.send("claude", "PreToolUse.Write", json!({})).denied("Matched");
    world.send("codex", "PreToolUse.apply_patch", json!({})).denied("Matched");
    world.send("claude", "PreToolUse.Read", json!({})).goes_on();
}

#[test]
fn text_sees_the_command_the_prompt_and_the_notification() {
    assert_matches(&refusing("tool.before", json!({ "text": "dist$" })), &["make dist"], &["make DIST", "make dist 2"]);
    let world = refusing("prompt", json!({ "text": "^deploy" }));
    for agent in AGENTS {
        assert_eq!(world.send(agent, "UserPromptSubmit", json!({ "prompt": "deploy it" })).json()["decision"], "block");
        assert_eq!(world.send(agent, "UserPromptSubmit", json!({ "prompt": "do not deploy" })).ok().stdout, "");
    }
    let world = refusing("notification", json!({ "text": "waiting" }));
    for message in ["other", "Claude is waiting"] {
        run(&mut world.client("claude", "Notification"), json!({ "session_id": "s", "message": message }).to_string())
            .ok();
    }
    eventually("the hook has run", || world.runs("it").len() == 1);
}

#[test]
fn runs_sees_what_would_really_run() {
    let matching = [
        "git push",
        "cd x && git -C y push origin",
        "sudo env A=1 /usr/bin/git push",
        "bash -c 'git push'",
        "echo $(git push)",
    ];
    let others =
        ["echo \"git push\"", "git pushy", "git log --grep push", "git commit -m 'git push'", "cat <<E\ngit push\nE"];
    assert_matches(&refusing("tool.before", json!({ "runs": ["git push"] })), &matching, &others);

    let options = refusing("tool.before", json!({ "runs": ["make dist --keep-going", "tar -xf"] }));
    assert_matches(
        &options,
        &["make -C web V=1 dist --keep-going", "make dist V=1 --keep-going", "tar -f a -x", "tar -vxf a"],
        &["make dist", "tar -tf a"],
    );
}

#[test]
fn a_line_that_does_not_parse_does_not_slip_past_a_guard() {
    let nested = format!("{}git push{}", "echo $(".repeat(2000), ")".repeat(2000));
    assert_matches(&refusing("tool.before", json!({ "runs": ["git push"] })), &[&nested], &["echo 'unclosed"]);
    assert_matches(&refusing("git.before", json!({ "branches": ["main"] })), &[&nested], &["echo 'unclosed"]);
}

#[test]
fn files_sees_edit_tools_patches_redirections_and_links() {
    let world = refusing("tool.before", json!({ "files": ["*.go", "config/**"] }));
    write(&world.project.join("config/real.txt"), "");
    std::os::unix::fs::symlink("config/real.txt", world.project.join("link")).unwrap();
    let matching = ["echo > a/b/main.go", "cd config && sort < x", "echo >> sub/../config/x", "echo > link"];
    assert_matches(&world, &matching, &["echo main.go", "echo > sub/config/x", "echo > main.gone"]);

    for (file, matches) in [("deep/er/main.go", true), ("notes.txt", false)] {
        let edit =
            world.send("claude", "PreToolUse.Edit", json!({ "tool_input": { "file_path": world.project.join(file) } }));
        assert_eq!(edit.decision() == "deny", matches);
        for header in ["Add File: ", "Delete File: ", "Update File: ", "Update File: old\n*** Move to: "] {
            let patch = format!(
                "*** Begin Patch\n*** Add File: first\n+*** Add File: text.go\n*** {header}{file}\n*** End Patch\n"
            );
            let patched = world.send("codex", "PreToolUse.apply_patch", json!({ "tool_input": { "command": patch } }));
            assert_eq!(patched.decision() == "deny", matches, "{patch}");
        }
    }
}

#[test]
fn any_and_not() {
    let when = json!({ "any": [{ "runs": ["make"] }, { "text": "^ninja" }], "not": { "any": [{ "text": "check" }] } });
    assert_matches(&refusing("tool.before", when), &["make", "ninja all"], &["make check", "cmake ."]);
}

#[test]
fn git_before_fires_for_the_branch_that_would_change() {
    let world = refusing("git.before", json!({ "branches": ["main"] }));
    world.init_git("main");
    world.git(&["worktree", "add", "-q", "../tree", "-b", "other"]);
    let on_main = [
        "git switch nowhere; git commit",
        "git switch nowhere || git commit",
        "git commit -m x",
        "make && git merge topic",
        "git push",
    ];
    assert_matches(
        &world,
        &on_main,
        &[
            "git merge --abort",
            "git status",
            "echo git commit",
            "git switch -c topic && git commit",
            "git -C ../tree commit",
        ],
    );

    world.git(&["switch", "-q", "-c", "topic"]);
    let to_main = [
        "git push origin HEAD:main",
        "git push -o a origin topic +topic:refs/heads/main",
        "git push origin --delete main",
        "git push --all",
        "git branch -M main && git push -u origin HEAD",
        "git push origin \"$TARGET\"",
        "git checkout main && git merge topic",
    ];
    let elsewhere = [
        "git commit",
        "git merge main",
        "git push origin main:topic",
        "git push -u origin $(git branch --show-current)",
    ];
    assert_matches(&world, &to_main, &elsewhere);
    world.shell("claude", "git push origin HEAD:main").denied("Matched main");
}

/// A world whose one hook gives context, within `limit`.
fn limited(limit: Value) -> World {
    World::with_hooks(json!([{ "event": "tool.before", "do": "context", "with": { "text": "Ran." }, "limit": limit }]))
}

fn ran(world: &World, agent: &str, session: &str) -> bool {
    world.shell_with(agent, "make", json!({ "session_id": session })).context() == "Ran."
}

#[test]
fn max_counts_within_a_session_and_across_edits() {
    let world = limited(json!({ "max": 2 }));
    for agent in AGENTS {
        assert_eq!([0; 3].map(|_| ran(&world, agent, "a")), [true, true, false]);
        world.barbless(&["hooks", "add", "--event", "prompt", "--do", "ask"]).ok();
        assert!(!ran(&world, agent, "a") && ran(&world, agent, "b"));
    }
}

#[test]
fn every_keeps_runs_apart() {
    let (long, short) = (limited(json!({ "every": 3600 })), limited(json!({ "every": 0.05 })));
    for agent in AGENTS {
        assert_eq!(["a", "a", "b"].map(|session| ran(&long, agent, session)), [true, false, true]);
        assert!(ran(&short, agent, "a"));
        eventually("it runs again", || ran(&short, agent, "a"));
    }
}

#[test]
fn hours_are_the_daemons_local_ones() {
    // A zone in which it is now between 23:00 and midnight.
    let east = 23 - i32::from(jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).hour());
    for (hours, inside) in [("22:00-06:00", true), ("09-18", false)] {
        let world = limited(json!({ "hours": hours }));
        run(world.barbless_command(&["daemon", "start"]).env("TZ", format!("XXX{}", -east)), "").ok();
        assert_eq!(AGENTS.map(|agent| ran(&world, agent, "a")), [inside; 2]);
    }
}

#[test]
fn a_powershell_line_can_be_stopped_but_is_never_approved() {
    let world = World::with_hooks(json!([{ "event": "tool.before", "when": { "runs": "git push" }, "do": "refuse" }]));
    let powershell = |line| world.shell_with("claude", line, json!({ "tool_name": "PowerShell" }));
    powershell("cd web; git push").denied("Refused.");
    assert_eq!(powershell("echo hello").ok().decision(), "");
}

#[test]
fn quotes_and_redirections_in_a_line_that_is_too_deep_do_not_slip_past_a_guard() {
    let guard = |when| json!({ "event": "tool.before", "when": when, "do": "refuse" });
    let world = World::with_hooks(json!([guard(json!({ "files": "vault" })), guard(json!({ "runs": "make deploy" }))]));
    let deep = |line| world.shell("claude", &format!("{}{line}{}", "( ".repeat(60), " )".repeat(60)));
    deep("echo >vault/x").denied("refuse-1");
    deep("m'ak'e dep\"\"loy").denied("refuse-2");
    deep("make test").goes_on();
}
