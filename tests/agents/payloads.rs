//! The quick suite's fixtures are what the agents really send. `BARBLESS_RECORD=1` records them anew.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::driver::{ALL_AGENTS, mount_command, recorded, script, shell, turn, unprompted};
use crate::support::{World, write};

/// The first payload of each event and tool, by fixture name.
fn record(agent: &str) -> BTreeMap<String, Value> {
    let world = World::new();
    mount_command(&world, agent, |_| format!("cat >> '{}/events'", world.user_home.display()));
    let notes = world.project.join("notes.txt");
    let mut calls = vec![shell(agent, "echo hello"), shell(agent, "echo oops >&2; exit 1")];
    calls.extend(match agent {
        "claude" => vec![
            ("Write", json!({ "file_path": notes, "content": "one\n" })),
            ("Read", json!({ "file_path": notes })),
            ("Edit", json!({ "file_path": notes, "old_string": "one", "new_string": "two" })),
        ],
        "gemini" => vec![("write_file", json!({ "file_path": notes, "content": "one\n" }))],
        _ => vec![script(&format!(
            "apply_patch({})",
            json!("*** Begin Patch\n*** Add File: notes.txt\n+one\n*** End Patch\n")
        ))],
    });
    turn(&world, agent, calls, unprompted(agent)).done.ok();

    let home = world.user_home.to_str().unwrap();
    let slug = home.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let mut payloads = BTreeMap::new();
    for payload in recorded(&world.user_home) {
        let tool = payload["tool_name"]
            .as_str()
            .filter(|tool| !["Bash", "run_shell_command"].contains(tool))
            .map(|tool| format!(".{tool}"));
        let name = format!("{}{}", payload["hook_event_name"].as_str().unwrap(), tool.unwrap_or_default());
        let moved = payload.to_string().replace(home, "/home/user").replace(&slug, "-home-user");
        payloads.entry(name).or_insert(serde_json::from_str(&moved).unwrap());
    }
    payloads
}

#[test]
fn the_fixtures_have_the_fields_that_the_agents_send() {
    for agent in ALL_AGENTS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/payloads").join(agent);
        let payloads = record(agent);
        assert!(payloads.len() >= 8, "{agent} sent only {:?}", payloads.keys());
        for (name, payload) in payloads {
            let path = folder.join(format!("{name}.json"));
            if env::var_os("BARBLESS_RECORD").is_some() {
                write(&path, format!("{payload:#}\n"));
            }
            let fixture: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            let keys = |payload: &Value| payload.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
            assert_eq!(keys(&fixture), keys(&payload), "{agent} {name}");
        }
    }
}
