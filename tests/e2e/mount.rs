//! `barbless mount`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{CLIENT, Done, World, run, write};

pub const SETTINGS: [(&str, &str); 3] =
    [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json"), ("gemini", ".gemini/settings.json")];

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn json_in(path: &Path) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

/// Runs the command that `file` mounts last for `event`, as an agent's shell would.
pub fn run_mounted(world: &World, file: &Path, event: &str, payload: &Value) -> Done {
    let settings = json_in(file);
    let command = settings["hooks"][event].as_array().unwrap().last().unwrap()["hooks"][0]["command"].as_str().unwrap();
    run(world.command("sh").args(["-c", command]), payload.to_string())
}

fn beside(file: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(file.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| path.to_str().unwrap().starts_with(&format!("{}.backup-", file.display()))).collect()
}

fn group(command: &str) -> Value {
    json!({ "hooks": [{ "type": "command", "command": command }] })
}

#[test]
fn a_second_mount_changes_nothing_and_removal_gives_the_bytes_back() {
    let foreign = json!({ "hooks": { "SessionStart": [group("mine")], "SessionEnd": [] } }).to_string();
    let originals = ["", "{ }", "{\"hooks\": {}}\n", "\u{feff}// mine\r\n{\r\n\t\"a\": 1,\r\n}", &foreign];
    let world = World::new();
    for ((agent, file), original) in SETTINGS.iter().cycle().zip(originals.map(Some).into_iter().chain([None; 3])) {
        let file = world.user_home.join(file);
        let _ = fs::remove_dir_all(file.parent().unwrap());
        original.inspect(|text| write(&file, text));
        world.barbless(&["mount", agent]).ok();
        let mounted = read(&file);
        assert!(
            mounted.contains(&format!("{CLIENT} --agent {agent} --event SessionStart --home {}", world.home.display()))
        );
        world.barbless(&["mount", agent]).ok().says("No settings file had to change");
        assert_eq!((read(&file), beside(&file).len()), (mounted, usize::from(original.is_some())));
        world.barbless(&["mount", agent, "--remove"]).ok();
        assert_eq!(fs::read_to_string(&file).ok().as_deref(), original, "{agent}");
        assert!(!world.user_home.join(".codex/config.toml").exists());
    }
}

#[test]
fn only_what_nothing_waits_for_is_asynchronous() {
    let world = World::new();
    for agent in ["claude", "codex"] {
        let hooks = world.barbless(&["mount", agent, "--print"]).ok().json()["hooks"].take();
        let handler = |event: &str| &hooks[event][0]["hooks"][0];
        assert_eq!(
            (&handler("PreToolUse")["timeout"], &handler("PreToolUse")["onFailure"]),
            (&json!(600), &json!("block"))
        );
        assert!(
            ["UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd"]
                .iter()
                .all(|event| handler(event)["async"].is_null())
        );
        assert!(["Interrupt", "PreCompact"].iter().all(|event| handler(event)["async"] == true));
    }
    assert_eq!(
        world.barbless(&["mount", "gemini", "--print"]).json()["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"],
        600_000
    );
}

#[test]
fn print_and_dry_run_write_nothing_even_in_an_agents_session() {
    let world = World::new();
    world
        .barbless_as_agent(&["mount", "codex", "--dry-run"])
        .ok()
        .says("+++ ")
        .says("+trusted_hash")
        .says("--agent codex");
    world.barbless_as_agent(&["mount", "codex"]).fails_with("is for the owner");
    assert!(!world.user_home.join(".codex").exists());
    assert_eq!(fs::read_dir(&world.home).unwrap().count(), 1);
}

#[test]
fn later_edits_survive_and_an_old_entry_is_replaced() {
    let world = World::new();
    let file = world.user_home.join(".claude/settings.json");
    let (old, joined) = (
        group("'/gone away/barbless-hook' --agent claude --event Stop"),
        group("barbless-hook --agent claude && mine"),
    );
    write(&file, json!({ "hooks": { "Stop": [old, joined, old] } }).to_string());
    world.barbless(&["mount", "claude"]).ok();
    let mut settings = json_in(&file);
    assert!(!read(&file).contains("gone away") && settings["hooks"]["Stop"].as_array().unwrap().len() == 2);
    settings["model"] = "later".into();
    write(&file, settings.to_string());
    world.barbless(&["mount", "claude", "--remove"]).ok();
    assert_eq!(json_in(&file), json!({ "hooks": { "Stop": [joined] }, "model": "later" }));
}

#[test]
fn a_link_and_the_mode_stay_and_the_backup_has_that_mode() {
    let world = World::new();
    let (file, real) = (world.user_home.join("link.json"), world.user_home.join("dotfiles/settings.json"));
    write(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/settings.json", &file).unwrap();
    world.barbless(&["mount", "claude", "--out", file.to_str().unwrap()]).ok();
    assert!(file.is_symlink() && read(&real).contains("barbless-hook") && read(&beside(&file)[0]) == "{}");
    for path in [&real, &beside(&file)[0]] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_file_that_is_broken_or_of_the_wrong_shape_is_left_alone() {
    let world = World::new();
    let (file, config) = (world.user_home.join(".codex/hooks.json"), world.user_home.join(".codex/config.toml"));
    let deep = "[".repeat(100_000);
    for (text, cause) in [
        (&b"{\"a\": 1\n\"b\": 2}"[..], "not JSON"),
        (deep.as_bytes(), "nesting"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
        (b"[]", "not a JSON object"),
        (br#"{"hooks":[]}"#, "`hooks` is not an object"),
        (br#"{"hooks":{"Stop":{}}}"#, "`hooks.Stop` is not a list"),
        (br#"{"hooks":{"Stop":[{"command":"x"}]}}"#, "`hooks.Stop[0]` is not an object with a `hooks` list"),
        (br#"{"hooks":{"Stop":[],"Stop":[]}}"#, "twice"),
    ] {
        write(&file, text);
        world.barbless(&["mount", "codex"]).fails_with(cause).says("hooks.json");
        assert!(fs::read(&file).unwrap() == text && beside(&file).is_empty() && !config.exists());
    }
    write(&file, "{}");
    write(&config, "a = 1\nkey = \"hidden");
    world.barbless(&["mount", "codex"]).fails_with("on line 2").never_says("hidden");
    assert_eq!(read(&file), "{}");
}

#[test]
fn odd_paths_are_quoted_and_the_agents_variables_are_honoured() {
    let mut world = World::new();
    let (folder, home) = (world.user_home.join("elsewhere"), world.user_home.join("it's a \"$GEMINI_CWD\" `home`"));
    fs::rename(&world.home, &home).unwrap();
    world.home = home;
    world.set_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "Heard." } }]));
    for (agent, variable, name) in
        [("claude", "CLAUDE_CONFIG_DIR", "settings.json"), ("codex", "CODEX_HOME", "hooks.json")]
    {
        run(world.barbless_command(&["mount", agent]).env(variable, &folder), "").ok();
        let payload = world.payload(agent, "PreToolUse", json!({}));
        run_mounted(&world, &folder.join(name), "PreToolUse", &payload).denied("Heard.");
        assert!(!read(&folder.join(name)).contains(&read(&world.home.join("gateway.token"))));
    }
    assert!(read(&folder.join("config.toml")).contains("elsewhere/hooks.json:stop:0:0"));
    // Without the variables, the home remembers where they were.
    world.barbless(&["uninstall", "--yes"]).ok();
    assert!(["settings.json", "hooks.json", "config.toml"].iter().all(|name| !folder.join(name).exists()));
}

#[test]
fn codex_trust_moves_with_each_hook_and_what_is_off_stays_off() {
    let world = World::new();
    let (file, config) = (world.user_home.join(".codex/hooks.json"), world.user_home.join(".codex/config.toml"));
    let state = |at: usize, body: &str| format!("\n[hooks.state.\"{}:stop:{at}:0\"]\n{body}\n", file.display());
    let old = group("/old/barbless-hook --agent codex");
    write(
        &file,
        json!({ "hooks": { "Stop": [old, group("trusted"), old, group("untrusted"), group("off")] } }).to_string(),
    );
    let states = [(1, "trusted_hash = \"one\""), (2, "enabled = false"), (4, "enabled = false")];
    write(&config, format!("model = \"x\" # mine\n{}", states.map(|(at, body)| state(at, body)).concat()));

    world.barbless(&["mount", "codex"]).ok().says("disabled in Codex (Stop)");
    let text = read(&config);
    assert!(
        text.contains(&state(1, "trusted_hash = \"one\"")) && text.contains(&state(3, "enabled = false")),
        "{text}"
    );
    assert!(
        text.contains(&state(0, "enabled = false")) && !text.contains(":stop:2:") && !text.contains(":stop:4:"),
        "{text}"
    );

    world.barbless(&["mount", "codex", "--remove"]).ok();
    assert_eq!(
        read(&config),
        format!("model = \"x\" # mine\n{}{}", state(0, "trusted_hash = \"one\""), state(2, "enabled = false"))
    );
}

#[test]
fn mounted_twice_an_event_counts_once() {
    let world = World::with_hooks(json!([
        { "id": "tell", "event": "prompt", "do": "context", "with": { "text": "Once." } },
        { "id": "no", "event": "tool.before", "do": "refuse", "with": { "reason": "Never." } },
    ]));
    let files = [&world.user_home, &world.project].map(|folder| folder.join(".codex/hooks.json"));
    for file in &files {
        world.barbless(&["mount", "codex", "--out", file.to_str().unwrap()]).ok();
    }
    let both = |event| {
        files.each_ref().map(|file| run_mounted(&world, file, event, &world.payload("codex", event, json!({}))))
    };
    assert_eq!(both("UserPromptSubmit").map(|done| done.context()), ["Once.", ""]);
    for _ in 0..2 {
        assert_eq!(both("PreToolUse").map(|done| done.decision()), ["deny", "deny"]);
    }
    both("Stop");
    assert_eq!((world.runs("tell").len(), world.runs("no").len(), world.receipts().len()), (1, 2, 1));
}
