//! `setup` and `uninstall` with the real agents.

use std::fs;

use serde_json::json;

use crate::driver::{ALL_AGENTS, agent_command, mount_command, programs, shell, turn, unprompted};
use crate::model::ANSWER;
use crate::support::{World, run, write};

fn refusing() -> World {
    World::with_hooks(json!([
        { "event": "tool.before", "when": { "runs": ["touch refused"] }, "do": "refuse", "with": { "reason": "Guarded." } },
        { "id": "count", "event": "prompt", "do": "context", "with": { "text": "Counted." } },
    ]))
}

fn guarded_turn(world: &World, agent: &str) {
    let before = (world.receipts().len(), world.runs("count").len());
    let turn = turn(
        world,
        agent,
        vec![shell(agent, "touch refused"), shell(agent, &format!("touch {agent}"))],
        unprompted(agent),
    );
    turn.done.ok().says(ANSWER).never_says("barbless doctor");
    assert!(turn.conversation.contains("Guarded.") && turn.conversation.contains("Counted."), "{agent}");
    assert!(!world.project.join("refused").exists() && world.project.join(agent).exists(), "{agent}");
    let receipts = world.receipts();
    assert_eq!((receipts.len(), world.runs("count").len()), (before.0 + 1, before.1 + 1), "{agent}");
    assert_ne!(receipts.last().unwrap()["pairing"], "unpaired", "{agent}");
}

#[test]
fn after_setup_each_agent_is_guarded_and_recorded_and_uninstall_restores_its_settings() {
    let world = refusing();
    let own = |agent: &str| json!({ "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": format!("touch own-{agent}") }] }] } });
    write(&world.user_home.join(".claude/settings.json"), format!("{:#}\n", own("claude")));
    write(&world.user_home.join(".gemini/settings.json"), format!("// mine\n{}", own("gemini")));
    mount_command(&world, "codex", |_| "touch own-codex".into());
    // Codex would add this by itself.
    let config = world.user_home.join(".codex/config.toml");
    write(
        &config,
        format!("[projects.{:?}]\ntrust_level = \"trusted\"\n{}", world.project, fs::read_to_string(&config).unwrap()),
    );
    let files = [".claude/settings.json", ".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json"];
    let read = || files.map(|file| fs::read_to_string(world.user_home.join(file)).unwrap());
    let originals = read();

    run(world.barbless_command(&["setup", "--yes"]).env("PATH", format!("{}:/usr/bin:/bin", programs().display())), "")
        .ok();
    for agent in ALL_AGENTS {
        guarded_turn(&world, agent);
        assert!(world.project.join(format!("own-{agent}")).exists(), "{agent}");
        let template = agent_command(&world, agent, "http://127.0.0.1:1");
        let mut list = world.command(agent);
        list.envs(template.get_envs().filter_map(|(name, value)| Some((name, value?)))).args(["mcp", "list"]);
        run(&mut list, "").says("mcp --home");
    }
    world.barbless(&["doctor"]).ok();
    world.barbless(&["uninstall", "--yes"]).ok();
    assert_eq!(read(), originals);
}

#[test]
fn mounted_for_the_user_and_the_project_a_turn_counts_once() {
    for agent in ALL_AGENTS {
        let world = refusing();
        write(
            &world.user_home.join(".codex/config.toml"),
            format!("[projects.{:?}]\ntrust_level = \"trusted\"\n", world.project),
        );
        let file = format!(".{agent}/{}.json", if agent == "codex" { "hooks" } else { "settings" });
        world.start().barbless(&["mount", agent, "--out", &file]).ok();
        guarded_turn(&world, agent);
        world.barbless(&["mount", agent]).ok();
        guarded_turn(&world, agent);
    }
}

#[test]
fn a_codex_hook_that_moves_up_still_runs() {
    let world = World::new();
    world.barbless(&["mount", "codex"]).ok();
    let (file, config) = (world.user_home.join(".codex/hooks.json"), world.user_home.join(".codex/config.toml"));
    let mut settings: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    mount_command(&world, "codex", |_| "touch own".into());
    let own: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    settings["hooks"]["Stop"].as_array_mut().unwrap().push(own["hooks"]["Stop"][0].clone());
    write(&file, settings.to_string());
    write(&config, fs::read_to_string(&config).unwrap().replace(":stop:0:0", ":stop:1:0"));

    world.barbless(&["mount", "codex", "--remove"]).ok();
    turn(&world, "codex", Vec::new(), &[]).done.ok();
    assert!(world.project.join("own").exists());
}

#[test]
fn each_agent_shows_a_failure_in_the_same_turn_and_holds_the_tool_up() {
    for agent in ALL_AGENTS {
        let world = World::new();
        world.barbless(&["mount", agent]).ok();
        fs::remove_file(world.start().home.join("gateway.token")).unwrap();
        let turn = turn(&world, agent, vec![shell(agent, "touch unguarded")], unprompted(agent));
        assert!(!world.project.join("unguarded").exists() && turn.conversation.contains("barbless doctor"), "{agent}");
        turn.done.ok().says(ANSWER).says("TOKEN_MISSING");
        world.barbless(&["doctor"]).fails_with("problem").says(&format!("the latest {agent} "));
    }
}
