//! The real agents and `barbless mcp`.

use serde_json::{Value, json};

use crate::driver::{mount, script, shell, turn, unprompted};
use crate::support::{BARBLESS, World};

/// Runs a turn that calls our tools, with the server registered for that turn alone.
fn with_tools(world: &World, agent: &str, calls: &[(&'static str, Value)]) -> String {
    let arguments = json!(["--home", world.home, "mcp"]);
    let (calls, settings) = if agent == "claude" {
        let servers = json!({ "mcpServers": { "barbless": { "command": BARBLESS, "args": arguments } } });
        (calls.to_vec(), ["--mcp-config".into(), servers.to_string(), "--allowedTools".into(), "mcp__barbless".into()])
    } else {
        let server = format!("mcp_servers.barbless={{command={BARBLESS:?},args={arguments},required=true}}");
        let calls = calls.iter().map(|(name, input)| script(&format!("{name}({input})")));
        (calls.collect(), ["-c".into(), server, "-c".into(), "analytics.enabled=false".into()])
    };
    let turn = turn(world, agent, calls, &settings.each_ref().map(String::as_str));
    turn.done.ok();
    turn.conversation
}

#[test]
fn a_proposed_hook_does_nothing_until_it_is_allowed() {
    for agent in crate::support::AGENTS {
        let world = World::new();
        mount(&world, agent);
        let hook = json!({ "id": "no-touch", "event": "tool.before", "when": { "runs": ["touch"] }, "do": "refuse" });
        let calls = [("mcp__barbless__hooks_add", json!({ "hook": hook })), ("mcp__barbless__hooks_log", json!({}))];
        let conversation = with_tools(&world, agent, &calls);
        assert!(conversation.contains("Nothing has changed yet"), "{agent}: {conversation}");
        assert!(conversation.contains("microseconds"), "{agent} is shown its own runs: {conversation}");

        turn(&world, agent, vec![shell(agent, "touch before")], unprompted(agent)).done.ok();
        assert!(world.project.join("before").exists() && !world.home.join("hooks.json").exists(), "{agent}");
        let proposals = world.barbless(&["proposals", "--json"]).json();
        world.barbless(&["proposals", "allow", proposals[0]["id"].as_str().unwrap(), "--yes"]).ok();
        let after = turn(&world, agent, vec![shell(agent, "touch after")], unprompted(agent));
        assert!(!world.project.join("after").exists() && after.conversation.contains("no-touch"), "{agent}");
    }
}

#[test]
fn a_sandboxed_shell_is_pointed_to_the_tools() {
    let world = World::new();
    // Codex lets a shell write under /tmp, where this home is.
    let shut = ["exclude_slash_tmp", "exclude_tmpdir_env_var"].map(|key| format!("sandbox_workspace_write.{key}=true"));
    let line = format!("'{BARBLESS}' hooks add --template no-sudo");
    let turn = turn(&world, "codex", vec![shell("codex", &line)], &["-c", &shut[0], "-c", &shut[1]]);
    assert!(turn.conversation.contains("MCP tool hooks_add"), "{}", turn.conversation);
}
