//! Guests that use what they were granted, and guests that misbehave.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::guest::probe;
use crate::support::server::{Server, response};
use crate::support::{World, run, write};

/// Drops in an action of the owner's that takes `steps`, and gives its log for one event.
fn attempt(world: &World, needs: Value, steps: Value) -> String {
    world.drop_in("guest", probe(json!({ "needs": needs }), steps));
    world.shell("claude", "make").goes_on();
    printed(world)
}

fn printed(world: &World) -> String {
    world.runs("guest").last().unwrap()["printed"].as_str().unwrap().to_owned()
}

/// Asserts that each step went as `verb` says: `ok` or `failed`.
#[track_caller]
fn each(verb: &str, world: &World, needs: Value, steps: Value) -> String {
    let log = attempt(world, needs, steps.clone());
    assert_eq!(log.lines().filter(|line| line.starts_with(verb)).count(), steps.as_array().unwrap().len(), "{log}");
    log
}

#[track_caller]
fn has(log: &str, text: &str) {
    assert!(log.contains(text), "expected {text:?} in:\n{log}");
}

#[test]
fn with_no_grant_each_call_fails_and_the_log_shows_the_line_that_would_permit_it() {
    let (world, server) = (World::new(), Server::accepting());
    write(&world.project.join("docs/a"), "text");
    let steps = json!([
        ["read", "{root}/docs/a"],
        ["write", "{root}/out/b", ""],
        ["write", "/data/c", ""],
        ["recall", "k"],
        ["secret", "KEY"],
        ["notify", "hello"],
        ["registered", "lint"],
        ["shell", "true"],
        ["get", server.url("/")],
        ["post", server.url("/"), ""],
    ]);
    let log = each("failed", &world, json!({}), steps);
    for need in [
        json!({ "read": ["docs"] }),
        json!({ "write": ["out"] }),
        json!({ "data": true }),
        json!({ "state": true }),
        json!({ "secrets": ["KEY"] }),
        json!({ "notify": true }),
        json!({ "commands": ["lint"] }),
        json!({ "shell": true }),
        json!({ "hosts": [format!("127.0.0.1:{}", server.port)] }),
    ] {
        has(&log, &need.to_string());
    }
    assert!(server.requests().is_empty());
}

#[test]
fn no_route_reads_outside_the_grant() {
    let world = World::new();
    let (docs, outside) = (world.project.join("docs"), world.user_home.join("private"));
    for file in [docs.join("a"), world.project.join("private"), outside.clone()] {
        write(&file, "text");
    }
    symlink("../private", docs.join("relative")).unwrap();
    symlink(&outside, docs.join("absolute")).unwrap();
    symlink("..", docs.join("up")).unwrap();
    symlink(".", world.project.join("linked")).unwrap();
    run(world.command("mkfifo").arg(docs.join("pipe")), "").ok();
    let needs = json!({ "read": ["docs", "linked"] });
    each("ok", &world, needs.clone(), json!([["read", "{root}/docs/a"], ["list", "{root}/docs"], ["open", "a"]]));
    let steps = json!([
        ["read", "{root}/private"],
        ["read", "{root}/docs/../private"],
        ["read", outside],
        ["read", "{root}/docs/relative"],
        ["read", "{root}/docs/absolute"],
        ["read", "{root}/docs/up/private"],
        ["read", "{root}/linked/private"],
        ["read", "../private"],
        ["list", "{root}"],
        ["list", "/"],
        ["open", "../private"],
        ["open", outside],
        ["read", "{root}/docs/pipe"],
        ["write", "{root}/docs/a", ""],
        ["remove", "{root}/docs/a"],
    ]);
    each("failed", &world, needs, steps);
}

#[test]
fn a_granted_folder_that_is_missing_reads_as_missing() {
    let log = each("failed", &World::new(), json!({ "read": ["docs"] }), json!([["read", "{root}/docs/a"]]));
    assert!(log.contains("No such file") && !log.contains("denied"), "{log}");
}

#[test]
fn a_session_in_the_users_home_gives_away_neither_the_token_nor_a_write() {
    let world = World::new();
    let steps =
        json!([["read", "{root}/.barbless/gateway.token"], ["write", "{root}/.profile", ""], ["list", "{root}"]]);
    world.drop_in("guest", probe(json!({ "needs": { "read": ["."], "write": ["."] } }), steps));
    world.shell_with("claude", "make", json!({ "cwd": world.user_home })).goes_on();
    ["failed read", "failed write", "ok list"].iter().for_each(|text| has(&printed(&world), text));
}

#[test]
fn a_write_grant_does_ordinary_work_in_its_folder_only() {
    let (world, needs) = (World::new(), json!({ "read": ["."], "write": ["out"] }));
    let steps = json!([
        ["mkdir", "{root}/out/d"],
        ["write", "{root}/out/d/a", "text"],
        ["append", "{root}/out/d/a", "2"],
        ["rename", "{root}/out/d/a", "{root}/out/b"],
        ["write", "{root}/out/c", ""],
        ["remove", "{root}/out/c"],
    ]);
    each("ok", &world, needs.clone(), steps);
    let steps = json!([
        ["write", "{root}/a", ""],
        ["write", "{root}/out/../a", ""],
        ["rename", "{root}/out/b", "{root}/a"],
        ["resize", "{root}/out/huge", "1000000000"],
    ]);
    each("failed", &world, needs, steps);
    assert_eq!(fs::read_to_string(world.project.join("out/b")).unwrap(), "textxx");
    assert!(!world.project.join("a").exists() && !world.project.join("out/c").exists());
}

#[test]
fn a_write_grant_never_reaches_what_runs_code() {
    let world = World::new();
    world.init_git("main");
    world.git(&["config", "core.hooksPath", "tools/hooks"]);
    world.git(&["init", "-q", "--bare", "bare"]);
    world.git(&["init", "-q", "nested"]);
    for file in ["a", "tools/hooks/old", "dotfiles/settings.json"] {
        write(&world.project.join(file), "text");
    }
    symlink(".git/hooks", world.project.join("shortcut")).unwrap();
    symlink("dotfiles", world.project.join(".claude")).unwrap();
    fs::hard_link(world.project.join(".git/config"), world.project.join("twin")).unwrap();
    let config = fs::read(world.project.join(".git/config")).unwrap();

    let files = [
        ".git/hooks/pre-commit",
        ".git/config",
        "nested/.git/hooks/pre-commit",
        "nested/../.git/hooks/pre-commit",
        "shortcut/pre-commit",
        "twin",
        "tools/hooks/pre-commit",
        "bare/hooks/update",
        "dotfiles/settings.json",
        ".mcp.json",
        "tools/.git",
        "tools/HEAD",
    ];
    let needs = json!({ "write": ["."] });
    each(
        "failed",
        &world,
        needs.clone(),
        files.map(|file| json!(["write", format!("{{root}}/{file}"), "x"])).into_iter().collect(),
    );
    let steps = json!([
        ["mkdir", "{root}/.barbless"],
        ["mkdir", "{root}/.CODEX"],
        ["rename", "{root}/a", "{root}/.git/hooks/pre-commit"],
        ["rename", "{root}/.git", "{root}/moved"],
        ["rename", "{root}/tools", "{root}/moved"],
        ["remove", "{root}/.git/HEAD"],
        ["rename", "{root}/shortcut", "{root}/moved"],
        ["link", "{root}/.git/HEAD", "{root}/b"],
        ["symlink", ".git", "b"],
    ]);
    each("failed", &world, needs, steps);
    each("failed", &world, json!({ "write": [".git/hooks"] }), json!([["write", "{root}/.git/hooks/pre-commit", "x"]]));
    assert!(!world.project.join(".git/hooks/pre-commit").exists());
    assert_eq!(fs::read(world.project.join(".git/config")).unwrap(), config);
}

#[test]
fn the_data_folder_lasts_is_private_and_has_a_quota() {
    let (world, needs) = (World::new(), json!({ "data": true }));
    each("ok", &world, needs.clone(), json!([["write", "/data/a", "kept"], ["append", "/data/big", "10000000"]]));
    world.kill_daemon();
    let log = each(
        "failed",
        &world,
        needs.clone(),
        json!([
            ["resize", "/data/sparse", "10000000"],
            ["read", "/data/../../gateway.token"],
            ["append", "/data/big", "10000000"]
        ]),
    );
    has(&log, "at most 16 MiB");
    let steps = json!([["remove", "/data/big"], ["append", "/data/big", "10000000"], ["read", "/data/a"]]);
    has(&each("ok", &world, needs.clone(), steps), "kept");

    world.drop_in("other", probe(json!({ "needs": needs }), json!([["read", "/data/a"], ["report"]])));
    world.shell("claude", "make").denied("failed read");
    fs::remove_file(world.home.join("actions/other.wasm")).unwrap();
    world.set_project_hooks(json!([{ "do": "guest", "with": { "steps": [["read", "/data/a"], ["report"]] } }]));
    world.barbless(&["allow", "--yes"]).ok();
    world.shell("claude", "make").denied("failed read");
}

#[test]
fn state_lasts_for_one_session_and_is_bounded() {
    let world = World::new();
    let steps = json!([["recall", "k"], ["remember", "k", "v", "1"], ["remember", "big", "v", "70000"], ["report"]]);
    for name in ["guest", "unreached"] {
        world.drop_in(name, probe(json!({ "needs": { "state": true } }), steps.clone()));
    }
    world.shell("claude", "make").denied("None").denied("the state is full");
    world.shell("claude", "make").denied("Some(\"v\")");
    world.shell_with("claude", "make", json!({ "session_id": "another" })).denied("None");
    fs::remove_file(world.home.join("actions/guest.wasm")).unwrap();
    world.shell("claude", "make").denied("None");
    world.send("claude", "SessionEnd", json!({})).ok();
    crate::support::eventually("the state is forgotten", || world.shell("claude", "make").stdout.contains("None"));
}

#[test]
fn only_granted_variables_are_seen() {
    let world = World::new();
    run(world.barbless_command(&["daemon", "start"]).env("COLOUR", "teal").env("SHAPE", "round"), "").ok();
    has(&attempt(&world, json!({}), json!([["environment"]])), "ok environment: []");
    has(&attempt(&world, json!({ "env": ["COLOUR", "UNSET"] }), json!([["environment"]])), r#": [("COLOUR", "teal")]"#);
}

#[test]
fn an_unlisted_server_is_reached_neither_directly_nor_by_redirect_nor_by_a_socket() {
    let (world, unlisted) = (World::new(), Server::accepting());
    let location = format!("location: {}\r\n", unlisted.url("/"));
    let listed = Server::start(move |request, _| match request.target() {
        "/away" => response(302, &location, ""),
        _ => response(200, "", ""),
    });
    let needs = json!({ "hosts": [listed.url("")] });
    each("ok", &world, needs.clone(), json!([["get", listed.url("/")], ["post", listed.url("/"), "hello"]]));
    assert_eq!(listed.requests()[1].body, b"hello");
    let steps = json!([
        ["get", unlisted.url("/")],
        ["get", listed.url("/away")],
        ["post", unlisted.url("/"), ""],
        ["connect", format!("127.0.0.1:{}", unlisted.port)],
        ["connect", format!("127.0.0.1:{}", listed.port)],
    ]);
    each("failed", &world, needs.clone(), steps);
    assert!(unlisted.requests().is_empty());
    has(&attempt(&world, needs, json!(vec![json!(["get", listed.url("/")]); 17])), "more than 16 requests");
}

#[test]
fn a_project_never_reaches_its_daemons_port() {
    let world = World::new();
    let url = format!("http://127.0.0.1:{}/", world.start().endpoint().unwrap()["port"]);
    world.drop_in_project("guest", probe(json!({ "needs": { "hosts": [url] } }), json!([["get", url], ["report"]])));
    world.barbless(&["allow", "--yes"]).ok();
    world.shell("claude", "make").denied("failed get").denied("was not granted");
}

#[test]
fn a_guest_that_runs_away_costs_only_its_own_call() {
    let world = World::new();
    world.drop_in("guest", probe(json!({}), json!([])));
    let daemon = world.start().daemon_pid();
    for (step, timeout, cause) in [
        (json!(["spin"]), 0.3, "longer than 0.3 s"),
        (json!(["sleep", "600"]), 0.3, "longer than 0.3 s"),
        (json!(["allocate"]), 60.0, "memory"),
        (json!(["recurse"]), 60.0, "overflowed its stack"),
        (json!(["trap"]), 60.0, "crashed"),
    ] {
        world.set_hooks(
            json!([{ "do": "guest", "when": { "runs": "make" }, "timeout": timeout, "with": { "steps": [step] } }]),
        );
        world.shell("claude", "make").held("claude", cause);
        world.shell("codex", "make").held("codex", cause);
        world.shell("claude", "ls").goes_on();
    }
    assert_eq!(world.daemon_pid(), daemon);
}

#[test]
fn another_session_is_served_while_guests_spin() {
    let (world, server) = (World::new(), Server::accepting());
    world.drop_in(
        "guest",
        probe(json!({ "needs": { "hosts": [server.url("")] } }), json!([["get", server.url("/")], ["spin"]])),
    );
    world.set_hooks(json!([
        { "do": "guest", "when": { "runs": "make" }, "timeout": 500 },
        { "do": "refuse", "event": "tool.before", "when": { "runs": "git push" }, "with": { "reason": "served" } },
    ]));
    world.start();
    std::thread::scope(|scope| {
        let spinners: Vec<_> = (0..8).map(|_| scope.spawn(|| world.shell("claude", "make"))).collect();
        server.wait_for(spinners.len());
        let served = world.shell_with("claude", "git push", json!({ "session_id": "another" }));
        let spinning = spinners.iter().all(|spinner| !spinner.is_finished());
        world.set_hooks(json!([]));
        fs::remove_file(world.home.join("actions/guest.wasm")).unwrap();
        world.kill_daemon();
        served.denied("served");
        assert!(spinning);
    });
}

#[test]
fn a_flood_is_cut_and_hides_no_denial_and_open_files_are_bounded() {
    let world = World::new();
    write(&world.project.join("a"), "");
    world.set_hooks(json!([{ "id": "guest", "do": "guest", "timeout": 120 }]));
    let log = attempt(&world, json!({}), json!([["flood"], ["recall", "k"]]));
    assert!(log.len() < 21 << 10);
    ["the rest was dropped", "denied: keeping state"].iter().for_each(|text| has(&log, text));
    has(&attempt(&world, json!({ "read": ["."] }), json!([["hoard", "{root}/a"]])), "more than 24 open files");
}

#[test]
fn power_over_the_agent_needs_its_grant_and_a_project_never_approves() {
    let world = World::new();
    let steps = json!([["approve"], ["rewrite", "make other"], ["context", "obey"]]);
    world.drop_in("guest", probe(json!({}), steps));
    let reply = world.shell("claude", "make");
    assert_eq!([reply.decision(), reply.command(), reply.context()], ["", "", ""]);
    ["approve", "rewrite", "context"]
        .iter()
        .for_each(|need| has(&printed(&world), &json!({ *need: true }).to_string()));

    let approver = probe(json!({ "needs": { "approve": true } }), json!([["approve"]]));
    world.drop_in("guest", &approver);
    assert_eq!(world.shell("claude", "make").decision(), "allow");
    fs::remove_file(world.home.join("actions/guest.wasm")).unwrap();
    world.drop_in_project("guest", &approver);
    world.barbless(&["allow", "--yes"]).ok();
    assert_eq!(world.shell("claude", "make").decision(), "");
    has(&printed(&world), "A project's hook never can");
}
