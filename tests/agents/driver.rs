//! Runs one turn of a real agent in a world, against the scripted model.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::model::{self, Call};
use crate::support::{Done, World, run, write};

pub const PROMPT: &str = "Do the scripted steps.";

/// Every agent, where `AGENTS` has the two whose events and replies are alike.
pub const ALL_AGENTS: [&str; 3] = ["claude", "codex", "gemini"];

pub struct Turn {
    pub done: Done,
    /// The longest request that the model got, which holds the whole conversation.
    pub conversation: String,
}

/// The call that has the agent run a shell line.
pub fn shell(agent: &str, line: &str) -> Call {
    match agent {
        "claude" => ("Bash", json!({ "command": line, "description": "A scripted step" })),
        "gemini" => ("run_shell_command", json!({ "command": line })),
        _ => script(&format!("exec_command({})", json!({ "cmd": line }))),
    }
}

/// Codex calls its tools from JavaScript.
pub fn script(call: &str) -> Call {
    ("exec", format!("text(await tools.{call})").into())
}

/// Has the agent run the client on each event that barbless knows.
pub fn mount(world: &World, agent: &str) {
    world.barbless(&["mount", agent]).ok();
}

/// Has the agent run `command` on each event that barbless knows.
pub fn mount_command(world: &World, agent: &str, command: impl Fn(&str) -> String) {
    let file = world.user_home.join(format!(".{agent}/{}.json", if agent == "codex" { "hooks" } else { "settings" }));
    let (mut hooks, mut trust) = (Map::new(), String::new());
    for event in barbless_agents::agent(agent).unwrap().events().iter().map(|event| event.name) {
        let timeout = match (agent, event) {
            ("gemini", _) => 60_000,
            (_, "SessionEnd") => 3,
            _ => 60,
        };
        let handlers = json!([{ "async": false, "command": command(event), "timeout": timeout, "type": "command" }]);
        let label: String = event
            .chars()
            .flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase()))
            .skip(1)
            .collect();
        let hash = hex::encode(Sha256::digest(json!({ "event_name": label, "hooks": handlers }).to_string()));
        trust += &format!("[hooks.state.\"{}:{label}:0:0\"]\ntrusted_hash = \"sha256:{hash}\"\n", file.display());
        hooks.insert(event.into(), json!([{ "hooks": handlers }]));
    }
    write(&file, json!({ "hooks": hooks }).to_string());
    if agent == "codex" {
        write(&world.user_home.join(".codex/config.toml"), trust);
    }
}

/// Where `npm install` in this folder put the agents, unless `BARBLESS_TEST_AGENTS` names another `node_modules/.bin`.
pub fn programs() -> PathBuf {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents/node_modules/.bin");
    let folder = env::var_os("BARBLESS_TEST_AGENTS").map_or_else(own, PathBuf::from);
    fs::canonicalize(&folder)
        .unwrap_or_else(|_| panic!("run `npm install` in tests/agents: there is no {}", folder.display()))
}

/// The agent, ready for one turn with no terminal.
pub fn agent_command(world: &World, agent: &str, model: &str) -> Command {
    let node =
        env::split_paths(&env::var_os("PATH").unwrap()).find(|folder| folder.join("node").exists()).expect("Node.js");
    let mut command = world.command("timeout");
    command.args(["--kill-after=5", "120", agent]).env("SHELL", "/bin/bash");
    command.env("PATH", env::join_paths([programs(), node, "/usr/bin".into(), "/bin".into()]).unwrap());
    if agent == "claude" {
        command.env("ANTHROPIC_BASE_URL", model).env("ANTHROPIC_API_KEY", "scripted");
        command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command.args([
            PROMPT,
            "--print",
            "--output-format",
            "stream-json",
            "--verbose",
            "--permission-mode",
            "default",
        ]);
    } else if agent == "gemini" {
        // In the project's settings, so that the user's hold only what a test put there.
        let file = world.project.join(".gemini/settings.json");
        let mut settings: Value = fs::read(&file).map_or(json!({}), |text| serde_json::from_slice(&text).unwrap());
        settings["security"] = json!({ "auth": { "selectedType": "gemini-api-key" } });
        settings["general"] = json!({ "enableAutoUpdate": false, "enableAutoUpdateNotification": false });
        settings["privacy"] = json!({ "usageStatisticsEnabled": false });
        write(&file, settings.to_string());
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        command.env("GOOGLE_GEMINI_BASE_URL", model).env("GEMINI_API_KEY", "scripted");
        command.args(["--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", PROMPT]);
    } else {
        let provider =
            format!(r#"model_providers.scripted={{name="scripted",base_url="{model}/v1",wire_api="responses"}}"#);
        command.args(["exec", "--skip-git-repo-check", "--sandbox", "workspace-write", PROMPT]);
        let quiet = ["analytics.enabled=false", "features.plugins=false", "check_for_update_on_startup=false"];
        command
            .args([&provider, "model_provider=scripted"].into_iter().chain(quiet).flat_map(|setting| ["-c", setting]));
    }
    command
}

/// Runs a turn in which the model makes these calls. `arguments` go to the agent.
pub fn turn(world: &World, agent: &str, calls: Vec<Call>, arguments: &[&str]) -> Turn {
    let model = model::start(calls);
    let done = run(agent_command(world, agent, &model.url("")).args(arguments), "");
    let longest = model.requests().into_iter().max_by_key(|request| request.body.len());
    Turn { done, conversation: longest.map(|request| String::from_utf8(request.body).unwrap()).unwrap_or_default() }
}

/// The arguments with which the agent runs tools without asking.
pub fn unprompted(agent: &str) -> &'static [&'static str] {
    if agent == "claude" { &["--allowedTools", "Bash,Read,Write,Edit"] } else { &[] }
}

/// The payloads that a command mounted by [`mount_command`] wrote into `folder`, oldest first.
pub fn recorded(folder: &Path) -> Vec<Value> {
    let lines = fs::read_to_string(folder.join("events")).unwrap();
    serde_json::Deserializer::from_str(&lines).into_iter().map(Result::unwrap).collect()
}
