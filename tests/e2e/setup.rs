//! `setup`, `uninstall`, `service`, `status`, and the upgrade of a running daemon.

use std::time::{Duration, SystemTime};
use std::{fs, thread};

use serde_json::json;

use crate::mount::{SETTINGS, json_in, read};
use crate::support::{BARBLESS, World, run, write};

#[test]
fn setup_asks_first_and_uninstall_undoes_all_of_it() {
    let world = World::new();
    let files = [
        (".claude/settings.json", "{\n    \"model\": \"x\"\n}\n"),
        (".claude.json", "{\n  \"mcpServers\": {}\n}"),
        (".codex/config.toml", "# mine\r\nmodel = \"x\""),
        (".gemini/settings.json", "{ /* mine */ }"),
    ]
    .map(|(name, text)| (world.user_home.join(name), text));
    files.iter().for_each(|(file, text)| write(file, text));
    let untouched = || files.iter().for_each(|(file, text)| assert_eq!(read(file), *text));

    world.barbless(&["setup"]).fails_with("--yes").says("mount Gemini CLI");
    world.barbless_as_agent(&["setup", "--yes"]).fails_with("is for the owner");
    untouched();

    world.barbless(&["setup", "--yes"]).ok().says("there is no service manager").says("proved itself");
    assert_eq!(
        json_in(&files[1].0)["mcpServers"]["barbless"],
        json!({ "command": BARBLESS, "args": ["mcp", "--home", world.home] })
    );
    assert!(read(&files[2].0).contains("[mcp_servers.barbless]\r\n") && read(&files[3].0).contains("mcpServers"));
    world.barbless(&["setup", "--yes", "--no-service"]).ok().says("No settings file had to change");
    let status = world.barbless(&["status", "--json"]).ok().json();
    assert_eq!(
        (&status["daemon"]["state"], status["mounts"].as_array().unwrap().len()),
        (&json!("running"), SETTINGS.len())
    );

    world.barbless(&["uninstall", "--yes"]).ok();
    untouched();
    assert!(world.daemon_pid().is_none() && world.home.join("gateway.token").exists());
    assert!([".codex/hooks.json", ".config/barbless"].iter().all(|name| !world.user_home.join(name).exists()));
    world.barbless(&["uninstall", "--yes", "--purge"]).ok();
    assert!(!world.home.exists());
}

#[test]
fn a_broken_file_keeps_no_other_agent_from_being_mounted() {
    let world = World::new();
    write(&world.user_home.join(".claude/settings.json"), "{");
    fs::create_dir(world.user_home.join(".codex")).unwrap();
    let done = world.barbless(&["setup", "--yes", "--no-service", "--json"]).fails_with("problem");
    assert_eq!(done.says("Claude Code cannot be mounted").json()["ok"], false);
    assert!(world.user_home.join(".codex/hooks.json").exists() && !world.user_home.join(".gemini").exists());
    world.barbless(&["uninstall", "--yes"]).ok();
}

#[test]
fn purge_deletes_nothing_but_a_home() {
    let world = World::new();
    write(&world.user_home.join("store.db"), "");
    for folder in [&world.user_home, &world.project] {
        run(world.command(BARBLESS).args(["uninstall", "--yes", "--purge", "--home"]).arg(folder), "")
            .fails_with("not just a barbless home");
        assert!(folder.exists());
    }
}

#[test]
fn a_folder_with_other_files_is_neither_made_a_home_nor_purged() {
    let mut world = World::new();
    let folder = world.user_home.join("Documents");
    fs::rename(&world.home, &folder).unwrap();
    world.home = folder;
    let thesis = world.home.join("thesis.txt");
    write(&thesis, "mine");
    world.barbless(&["setup", "--yes", "--no-service"]).fails_with("thesis.txt");
    world.barbless(&["mount", "claude"]).fails_with("thesis.txt");

    fs::remove_file(&thesis).unwrap();
    world.barbless(&["setup", "--yes", "--no-service"]).ok();
    world.barbless(&["doctor", "--synthetic"]).ok();
    write(&thesis, "mine");
    world.barbless(&["uninstall", "--yes", "--purge"]).fails_with("thesis.txt");
    assert_eq!(read(&thesis), "mine");
    fs::remove_file(&thesis).unwrap();
    world.barbless(&["uninstall", "--yes", "--purge"]).ok();
    assert!(!world.home.exists());
}

#[test]
fn setup_for_another_home_takes_the_mounts_along_and_uninstall_still_restores_them() {
    let mut world = World::new();
    let (users, projects) =
        (world.user_home.join(".claude/settings.json"), world.project.join(".gemini/settings.json"));
    let original = "{ \"hooks\": {} }";
    write(&users, original);
    world.barbless(&["setup", "--yes", "--no-service"]).ok();
    world.barbless(&["mount", "gemini", "--out", ".gemini/settings.json"]).ok();

    let other = world.user_home.join("other");
    fs::create_dir(&other).unwrap();
    std::os::unix::fs::symlink(world.home.join("cache"), other.join("cache")).unwrap();
    let first = std::mem::replace(&mut world.home, other);
    world.barbless(&["setup", "--yes", "--no-service"]).ok().says("stop the daemon of");
    assert!(!first.join("gateway.endpoint").exists() && !read(&projects).contains("/.barbless"));

    world.barbless(&["uninstall", "--yes"]).ok();
    assert_eq!(read(&users), original);
    assert!(!projects.exists());
}

#[test]
fn the_pointer_leads_to_the_home_that_setup_chose() {
    let mut world = World::new();
    let home = world.user_home.join("data");
    fs::rename(&world.home, &home).unwrap();
    world.home = home;
    world.set_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "Here." } }]));
    world.barbless(&["setup", "--yes", "--no-service"]).ok();
    assert_eq!(run(world.command(BARBLESS).args(["status", "--json"]), "").json()["home"], json!(world.home));
    // Even an agent that was started in the user's home folder, above this home.
    let payload = world.payload("codex", "PreToolUse", json!({ "cwd": world.user_home }));
    let mut client = world.command(crate::support::CLIENT);
    run(client.args(["--agent", "codex", "--event", "PreToolUse"]).current_dir(&world.user_home), payload.to_string())
        .denied("Here.");
}

#[test]
fn status_and_the_doctor_create_nothing() {
    let world = World::new();
    fs::remove_dir_all(&world.home).unwrap();
    world.barbless(&["status"]).ok().says("not created yet");
    world.barbless(&["doctor"]).ok().says("does not exist");
    assert!(!world.home.exists());
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_is_installed_takes_over_and_is_removed() {
    let world = World::new();
    let (unit, systemctl) =
        (world.user_home.join(".config/systemd/user/barbless.service"), world.user_home.join("bin/systemctl"));
    // Stands in for systemd: it notes its orders, and runs the unit's command.
    let restart = format!(
        "([ $2 != restart ] || sh -c \"exec $(sed -n 's/^ExecStart=//p' '{}')\") >/dev/null 2>&1 &",
        unit.display()
    );
    let script = world.project.join("systemctl");
    write(&script, format!("#!/bin/sh\necho \"$*\" >> \"$HOME/orders\"\n{restart}\n"));
    run(world.command("install").arg("-D").arg(script).arg(systemctl), "").ok();
    let path = format!("{}/bin:/usr/bin:/bin", world.user_home.display());
    let barbless = |arguments: &[&str]| run(world.barbless_command(arguments).env("PATH", &path), "");

    world.barbless(&["service", "install", "--yes"]).fails_with("no service manager");
    let before = world.start().daemon_pid();
    barbless(&["service", "install", "--yes"]).ok();
    crate::support::eventually("the service's daemon runs", || {
        world.endpoint().is_some() && world.daemon_pid().is_some() && world.daemon_pid() != before
    });
    assert_eq!(read(&unit), barbless(&["service", "print"]).stdout);
    barbless(&["doctor"]).ok().says("starts the daemon at login");
    barbless(&["uninstall", "--yes"]).ok();
    let orders = read(&world.user_home.join("orders"));
    assert!(
        orders.contains("--user enable barbless.service") && orders.contains("--user disable --now barbless.service")
    );
    assert!(!unit.exists() && world.daemon_pid().is_none());
}

#[test]
fn a_daemon_from_before_an_upgrade_is_replaced_and_no_event_is_lost() {
    let world = World::with_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "Served." } }]));
    let old = world.start().daemon_pid();
    world.send("claude", "UserPromptSubmit", json!({ "session_id": "before" })).ok();
    // As if the daemon had started before the program was installed.
    let endpoint = fs::File::options().write(true).open(world.home.join("gateway.endpoint")).unwrap();
    endpoint.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    thread::scope(|scope| {
        for session in 0..4 {
            let (world, fields) = (&world, json!({ "session_id": format!("s{session}") }));
            scope.spawn(move || (0..10).for_each(|_| drop(world.shell("codex", "make").denied("Served."))));
            scope.spawn(move || {
                ["UserPromptSubmit", "Stop"]
                    .map(|event| world.send("claude", event, fields.clone()).ok().never_says("barbless"))
            });
        }
    });
    world.send("claude", "Stop", json!({ "session_id": "before" })).ok();
    assert!(world.daemon_pid().is_some() && world.daemon_pid() != old && !world.home.join("failures.jsonl").exists());
    assert_eq!(world.receipts().iter().filter(|receipt| receipt["pairing"] == "id").count(), 5);
}
