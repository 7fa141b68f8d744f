//! The sealed registry of commands, and the grants that open it to HTTP.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::server::Message;
use crate::support::{World, eventually, run, write};

/// A world with a script that adds its argument to a file, registered as `one` and `two`.
fn world() -> (World, Api, String) {
    let world = World::new();
    let script = world.user_home.join("note");
    write(&script, "#!/bin/sh\necho \"$1\" >> ran\ncat\necho \"$KEY\" >&2\nexit 3\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let script = script.to_str().unwrap().to_owned();
    for name in ["one", "two"] {
        world.barbless(&["commands", "register", "-y", name, "--", &script, name]).ok();
    }
    let api = world.api();
    (world, api, script)
}

fn grant(world: &World, what: &[&str]) -> String {
    world.barbless(&[&["commands", "grant", "-y"], what].concat()).ok().stdout.trim().to_owned()
}

fn fire(api: &Api, grant: &str) -> Message {
    api.post("/api/hooks/run", &json!({ "grant": grant }))
}

fn ran(world: &World) -> String {
    fs::read_to_string(world.project.join("ran")).unwrap_or_default()
}

fn tamper(world: &World, statement: &str) {
    rusqlite::Connection::open(world.home.join("store.db")).unwrap().execute_batch(statement).unwrap();
}

#[test]
fn a_run_grant_runs_its_rows_once() {
    let (world, api, script) = world();
    let grant = grant(&world, &["run", "two", "one"]);
    assert!(world.files_holding(&grant).is_empty() && world.files_holding(&script).is_empty());
    api.post("/api/hooks/run", &json!({})).is_error(403, "needs a `grant`");
    fire(&api, &api.token).is_error(403, "unknown");
    api.post("/api/hooks/run", &json!({ "grant": grant, "argv": ["/bin/true"] })).is_error(400, "unknown field");
    assert_eq!(ran(&world), "");

    let results = api.post("/api/hooks/run", &json!({ "grant": grant, "event": { "a": 1 } })).has_status(200).json();
    assert_eq!(
        results[0],
        json!({ "name": "two", "exit_code": 3, "stdout": "{\"a\":1}", "stderr": "\n", "problem": null })
    );
    fire(&api, &grant).is_error(403, "used");
    world.kill_daemon();
    fire(&world.api(), &grant).is_error(403, "used");
    assert_eq!(ran(&world), "two\none\n");
}

#[test]
fn of_racing_uses_of_a_grant_one_runs() {
    let (world, api, _) = world();
    for round in 1..=3 {
        let (grant, start) = (grant(&world, &["run", "one"]), std::sync::Barrier::new(8));
        let race = || (start.wait(), fire(&api, &grant).target().to_owned()).1;
        let mut statuses =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(race)).map(|racer| racer.join().unwrap()));
        statuses.sort();
        assert_eq!(statuses, ["200", "403", "403", "403", "403", "403", "403", "403"]);
        assert_eq!(ran(&world), "one\n".repeat(round));
    }
}

#[test]
fn a_row_that_changed_or_was_tampered_with_stops_the_whole_run() {
    let (world, api, script) = world();
    let changes: [(&dyn Fn(), &str); 5] = [
        (
            &|| drop(world.barbless(&["commands", "register", "-y", "two", "--", &script, "changed"]).ok()),
            "has changed",
        ),
        (&|| drop(world.barbless(&["commands", "rm", "two"]).ok()), "no command is registered"),
        (
            &|| tamper(&world, "UPDATE commands SET sealed = (SELECT sealed FROM commands WHERE name = 'one')"),
            "was changed",
        ),
        (
            &|| tamper(&world, "UPDATE commands SET sealed = CAST('/bin/true' AS BLOB) WHERE name = 'two'"),
            "was changed",
        ),
        (&|| tamper(&world, "UPDATE commands SET sealed = substr(sealed, 2) WHERE name = 'two'"), "was changed"),
    ];
    for (change, cause) in changes {
        world.barbless(&["commands", "register", "-y", "two", "--", &script, "two"]).ok();
        let grant = grant(&world, &["run", "one", "two"]);
        change();
        fire(&api, &grant).is_error(409, cause);
        fire(&api, &grant).is_error(403, "used");
    }
    assert_eq!(ran(&world), "");
    let listed = api.json("/api/hooks");
    assert_eq!(listed[0], json!({ "name": "one", "argv": [script, "one"], "problem": null }));
    assert!(listed[1]["argv"].is_null() && listed[1]["problem"].is_string());
    assert_eq!(api.get("/api/hooks?limit=1").headers["link"], "</api/hooks?after=one&limit=1>; rel=\"next\"");
    world.barbless(&["commands", "grant", "-y", "run", "two"]).fails_with("was changed");
}

#[test]
fn the_policy_is_checked_again_at_each_run() {
    let (world, api, script) = world();
    let grant = grant(&world, &["run", "one"]);
    fs::remove_file(&script).unwrap();
    symlink("/bin/bash", &script).unwrap();
    fire(&api, &grant).is_error(409, "cannot be a shell");
}

#[test]
fn a_grant_expires_and_cannot_be_stretched() {
    let (world, api, _) = world();
    let brief = world.barbless(&["commands", "grant", "-y", "--json", "--ttl", "1", "run", "one"]).ok().json();
    let expires: jiff::Timestamp = brief["expires_at"].as_str().unwrap().parse().unwrap();
    eventually("it expires", || jiff::Timestamp::now().duration_since(expires).as_millis() > 1);
    fire(&api, brief["grant"].as_str().unwrap()).is_error(403, "expired");
    let stretched = grant(&world, &["run", "one"]);
    tamper(&world, "UPDATE grants SET expires = expires + 1000000");
    fire(&api, &stretched).is_error(403, "expired");
    assert_eq!(ran(&world), "");
}

#[test]
fn registering_takes_a_grant_for_that_very_command_and_fires_nothing() {
    let (world, api, script) = world();
    let register = |grant: &str, name: &str, argv: Value| {
        api.post("/api/hooks/register", &json!({ "grant": grant, "name": name, "argv": argv }))
    };
    let fresh = || grant(&world, &["register", "three", "--", &script, "3"]);
    register("", "three", json!([script, "3"])).has_status(403);
    register(&fresh(), "three", json!([script, "4"])).is_error(403, "something else");
    register(&fresh(), "one", json!([script, "3"])).is_error(403, "something else");
    register(&grant(&world, &["run", "one"]), "one", json!([script, "one"])).is_error(403, "something else");
    fire(&api, &fresh()).is_error(403, "something else");
    assert_eq!(api.json("/api/hooks").as_array().unwrap().len(), 2);

    let grant = fresh();
    for argv in [
        json!([]),
        json!(["note"]),
        json!(["/bin/sh", "x"]),
        json!([script, "a; b"]),
        json!(["/usr/bin/nice", "bash"]),
        json!("a b"),
    ] {
        register(&grant, "three", argv).has_status(400);
    }
    register(&grant, "three", json!([script, "3"])).has_status(201);
    register(&grant, "three", json!([script, "3"])).is_error(403, "used");
    world.barbless(&["commands", "list"]).says("three");
    assert_eq!(ran(&world), "");
}

#[test]
fn only_the_owner_grants_and_no_secret_comes_back() {
    let (world, _, _) = world();
    world.barbless_as_agent(&["commands", "grant", "-y", "run", "one"]).fails_with("is for the owner");
    world.barbless(&["commands", "grant", "run", "one"]).fails_with("--yes");
    run(&mut world.barbless_command(&["secrets", "set", "key", "-y"]), "very-private").ok();
    world.kill_daemon();
    run(world.barbless_command(&["daemon", "start"]).env("KEY", "very-private"), "").ok();
    let body = json!({ "grant": grant(&world, &["run", "one"]), "event": { "text": "very-private" } });
    let result = world.api().post("/api/hooks/run", &body).json()[0].clone();
    assert!(result["stdout"].as_str().unwrap().contains("__masked_") && result["stderr"] == "\n", "{result}");
}
