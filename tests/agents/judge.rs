//! The judge and the guard with the real agents, and `replay` on what those leave behind.

use std::fs;

use serde_json::json;

use crate::driver::{mount, shell, turn, unprompted};
use crate::support::{AGENTS, World, write};

#[test]
fn an_approval_skips_the_prompt_but_the_users_deny_and_ask_rules_win() {
    // Claude Code would ask about this line, and with nobody there to ask, not run it.
    let (line, output) = ("awk '{ print toupper($0) }' notes.txt", "THE NOTES");
    let off = json!([{ "id": "judge", "enabled": false }]);
    for (hooks, rules, runs) in [
        (off, json!({}), false),
        (json!([]), json!({}), true),
        (json!([]), json!({ "deny": ["Bash(awk:*)"] }), false),
        (json!([]), json!({ "ask": ["Bash(awk:*)"] }), false),
    ] {
        let world = World::with_hooks(hooks.clone());
        mount(&world, "claude");
        write(&world.project.join("notes.txt"), "the notes\n");
        let turn = turn(
            &world,
            "claude",
            vec![shell("claude", line)],
            &["--settings", &json!({ "permissions": rules }).to_string()],
        );
        assert_eq!(turn.conversation.contains(output), runs, "{hooks} {rules}");
        assert_eq!(world.runs("judge").iter().any(|run| run["decision"] == "approve"), hooks == json!([]));
    }
}

#[test]
fn what_the_judge_and_the_guard_refuse_does_not_run_and_replay_reads_the_turn() {
    for agent in AGENTS {
        // Should a refusal fail, these lines harm only this scratch project.
        let world = World::with_hooks(json!([{ "do": "judge", "with": { "refuse": ["touch refused"] } }]));
        mount(&world, agent);
        write(&world.project.join("notes.txt"), "the notes\n");
        let lines = ["touch refused", "ls ~/.barbless && touch guarded", "cat notes.txt", "touch allowed"];
        let turn = turn(&world, agent, lines.map(|line| shell(agent, line)).into(), unprompted(agent));
        assert!(turn.conversation.contains("barbless once ") && turn.conversation.contains("only the user"), "{agent}");
        let made = ["refused", "guarded", "allowed"].map(|file| world.project.join(file).exists());
        assert_eq!(made, [false, false, true], "{agent}");

        fs::remove_file(world.project.join("allowed")).unwrap();
        world.set_hooks(json!([{ "do": "judge", "with": { "refuse": ["touch allowed"] } }]));
        let report = world.barbless(&["replay", "--json"]).ok().json();
        // Codex keeps no record of a command that a script could not start.
        let (commands, refused) = if agent == "claude" { (4, 2) } else { (2, 1) };
        assert_eq!(
            [&report["commands"], &report["approved"], &report["refused"]],
            [commands, 1, refused],
            "{agent}: {report}"
        );
        assert!(!world.project.join("allowed").exists());
    }
}
