//! `barbless doctor` on mounts and settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::mount::{SETTINGS, json_in, read};
use crate::support::{CLIENT, Done, World, write};

fn mounted() -> World {
    let world = World::new();
    SETTINGS.iter().for_each(|(agent, _)| drop(world.barbless(&["mount", agent]).ok()));
    world
}

/// The doctor's findings, each of which has to have its remedy.
fn doctor(world: &World) -> Done {
    let done = world.barbless(&["doctor", "--json"]);
    for finding in done.json()["findings"].as_array().unwrap() {
        assert_eq!(finding["level"] != "ok", finding["remedy"].is_string(), "{finding}");
    }
    done
}

#[test]
fn each_fault_of_a_mount_is_found() {
    let world = mounted();
    doctor(&world).ok().says("Gemini CLI does not trust this folder");
    for (file, from, to, finding) in [
        (".claude/settings.json", CLIENT, "/gone/barbless-hook", "/gone/barbless-hook does not exist (every event)"),
        (".claude/settings.json", CLIENT, "barbless-hook", "not an absolute path"),
        (".claude/settings.json", "--agent claude", "--agent codex", "--agent is not claude"),
        (".claude/settings.json", "--event Stop ", "--event Start ", "does not name the entry's event (Stop)"),
        (".claude/settings.json", "/.barbless\"", "/other\"", "another home"),
        (".claude/settings.json", "\"block\"", "\"continue\"", "`onFailure` is not"),
        (".claude/settings.json", "\"Stop\":", "\"Other\":", "there is no entry (Stop)"),
        (
            ".claude/settings.json",
            "\"hooks\": {",
            "\"disableAllHooks\": true, \"hooks\": {",
            "disabled by `disableAllHooks`",
        ),
        (".claude/settings.json", "\"hooks\": {", "/* why */ \"hooks\": {", "cannot read the file for its comments"),
        (".codex/config.toml", "stop:0:0", "stop:1:0", "Codex does not trust the entry"),
        (".codex/config.toml", "trusted_hash", "enabled = false\ntrusted_hash", "disabled in Codex"),
        (
            ".gemini/settings.json",
            "\"hooks\": {",
            "\"hooksConfig\": {\"disabled\": [\"barbless\"]}, \"hooks\": {",
            "disabled in Gemini",
        ),
        (".gemini/settings.json", "\"hooks\": {", "\"hooks\" {", "is not JSON"),
    ] {
        let (file, good) = (world.user_home.join(file), read(&world.user_home.join(file)));
        write(&file, good.replace(from, to));
        doctor(&world).fails_with("problem").says(finding);
        write(&file, good);
    }
}

#[test]
fn a_project_that_disables_the_users_mount_is_found() {
    let world = mounted();
    let file = world.project.join(".gemini/settings.json");
    write(&file, r#"{"hooksConfig": {"disabled": ["other"]}}"#);
    doctor(&world).ok();
    write(&file, r#"{"hooksConfig": {"disabled": ["other", "barbless"]}}"#);
    doctor(&world).fails_with("problem").says("among the disabled hooks");
}

#[test]
fn it_runs_nothing_from_a_settings_file_and_shows_no_other_value() {
    let world = mounted();
    let ran = world.project.join("ran");
    let program = world.project.join("barbless-hook");
    write(&program, format!("#!/bin/sh\ntouch {}\n", ran.display()));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let mut settings = json_in(&world.user_home.join(".claude/settings.json"));
    settings["hooks"]["Stop"][0]["hooks"] = json!([{ "command": program }, { "command": "touch ran \u{1b}[2J" }]);
    settings["env"] = json!({ "API_KEY": "hidden", "BARBLESS_HOME": "/hidden" });
    (settings["apiKeyHelper"], settings["cleanupPeriodDays"]) = ("hidden".into(), 7.into());
    write(&world.project.join(".claude/settings.local.json"), settings.to_string());
    write(&world.project.join(".gemini/settings.json"), r#"{"key": hidden}"#);
    write(&world.project.join(".codex/config.toml"), "key = hidden");

    let done = world
        .barbless(&["doctor", "--synthetic"])
        .says("native hooks")
        .says("touch ran")
        .says("`env` sets BARBLESS_HOME");
    done.says("cleanupPeriodDays is 7").never_says("hidden").never_says("API_KEY").never_says("\u{1b}");
    assert!(!ran.exists());
}

#[test]
fn the_home_is_checked_and_a_synthetic_turn_leaves_a_receipt() {
    let world = World::new();
    world.barbless(&["doctor", "--synthetic"]).ok().says("a turn went through the client");
    assert_eq!(world.receipts().len(), 1);

    fs::set_permissions(world.home.join("gateway.token"), fs::Permissions::from_mode(0o644)).unwrap();
    write(&world.home.join("hooks.json"), r#"{"hooks":[{"evnt":1}]}"#);
    write(&world.home.join("actions/broken.wasm"), "no");
    world.set_project_hooks(json!([{ "event": "prompt", "do": "refuse" }]));
    doctor(&world).fails_with("problems").says("chmod 600").says("evnt").says("broken.wasm").says("wait to be allowed");

    fs::remove_file(world.home.join("gateway.token")).unwrap();
    world.barbless(&["doctor", "--synthetic"]).fails_with("problems").says("UserPromptSubmit: barbless: TOKEN_MISSING");
}
