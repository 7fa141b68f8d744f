//! The actions that reach outside: `run`, `barbless`, `webhook` and `notify`.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::server::{Server, response};
use crate::support::{AGENTS, BARBLESS, SESSION, World, eventually, run};

fn running(command: &str) -> World {
    World::with_hooks(json!([{ "id": "mine", "event": "tool.before", "do": "run", "with": { "command": command } }]))
}

#[test]
fn run_gets_the_event_the_folder_and_its_variables() {
    let world = running(
        "cat > event; echo $PWD $BARBLESS_HOOK_EVENT $BARBLESS_HOOK_NAME $BARBLESS_HOOK_SESSION $BARBLESS_HOOK_AGENT $BARBLESS_BIN",
    );
    let barbless = fs::canonicalize(BARBLESS).unwrap();
    for agent in AGENTS {
        let expected = format!("{} tool.before mine {SESSION} {agent} {}", world.project.display(), barbless.display());
        assert_eq!(world.shell(agent, "make").goes_on().context(), expected);
        let event: Value = serde_json::from_slice(&fs::read(world.project.join("event")).unwrap()).unwrap();
        assert_eq!(
            [&event["event"], &event["agent"], &event["tool"], &event["command"]],
            ["tool.before", agent, "Bash", "make"]
        );
    }
}

#[test]
fn run_refuses_or_rewrites() {
    for agent in AGENTS {
        running("echo Because. >&2; exit 2").shell(agent, "make").denied("Because.");
        running("exit 2").shell(agent, "make").denied("Refused.");
        assert_eq!(running(r#"echo '{"command": "make -j2"}'"#).shell(agent, "make").command(), "make -j2");
    }
}

#[test]
fn run_takes_a_value_for_text() {
    let world = running("printf '%s|' {command} \"{command}\" '{command}'");
    let line = "echo '$(touch a)' \"`touch b`\"; touch c";
    for agent in AGENTS {
        assert_eq!(world.shell(agent, line).context(), format!("{line}|").repeat(3));
    }
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn run_is_killed_with_all_that_it_started() {
    let command = "sleep 100 & echo $! > pids; setsid sleep 100 & echo $! >> pids; wait";
    let world = World::with_hooks(
        json!([{ "event": "tool.before", "timeout": 2, "do": "run", "with": { "command": command } }]),
    );
    for agent in AGENTS {
        world.shell(agent, "make").held(agent, "longer than 2 s");
        let pids = fs::read_to_string(world.project.join("pids")).unwrap();
        assert_eq!(pids.lines().count(), 2);
        let is_gone = |pid| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
        eventually("both are gone", || pids.lines().all(is_gone));
    }
}

#[test]
fn run_survives_a_flood_and_a_child_that_keeps_its_pipes() {
    let world = running("head -c 30000000 /dev/zero >&2; (while [ -e \"$PWD\" ]; do sleep 0.1; done) & echo Done.");
    assert_eq!(world.shell("claude", "make").goes_on().context(), "Done.");
}

#[test]
fn barbless_runs_our_command_line_but_not_as_the_owner() {
    let hook = |args: Value| {
        World::with_hooks(json!([{ "event": "tool.before", "do": "barbless", "with": { "args": args } }]))
    };
    for agent in AGENTS {
        assert!(hook(json!(["receipts", "verify"])).shell(agent, "make").context().contains("0 receipts"));
        hook(json!(["daemon", "stop", "--yes"])).shell(agent, "make").held(agent, "for the owner");
    }
}

fn posting(mut with: Value, server: &Server) -> World {
    with["url"] = server.url("/hooks/path-is-secret").into();
    World::with_hooks(json!([{ "id": "post", "event": "tool.before", "do": "webhook", "with": with }]))
}

#[test]
fn a_webhook_gets_the_event_and_the_message() {
    let server = Server::accepting();
    let world = posting(json!({ "message": "{agent} runs {command}" }), &server);
    for (index, agent) in AGENTS.into_iter().enumerate() {
        world.shell(agent, "make \"it\"").goes_on();
        let request = &server.wait_for(index + 1)[index];
        assert_eq!(
            (request.target(), request.headers["content-type"].as_str()),
            ("/hooks/path-is-secret", "application/json")
        );
        let body = request.json();
        assert_eq!(
            [&body["message"], &body["event"], &body["project"]],
            [&format!("{agent} runs make \"it\""), "tool.before", "project"]
        );
    }
}

#[test]
fn discord_and_slack_get_text_that_fits_and_mentions_nobody() {
    let line = format!("echo '@everyone <!channel> &' {}", "x".repeat(50_000));
    let posted = |agent, format| {
        let server = Server::accepting();
        let world = posting(json!({ "format": format, "message": "{command}" }), &server);
        world.shell(agent, &line).ok();
        server.wait_for(1)[0].json()
    };
    for agent in AGENTS {
        let discord = posted(agent, "discord");
        assert_eq!(discord, json!({ "content": format!("{}…", &line[..1999]), "allowed_mentions": { "parse": [] } }));
        let slack = posted(agent, "slack")["text"].as_str().unwrap().to_owned();
        assert!(slack.starts_with("echo '@everyone &lt;!channel&gt; &amp;' x") && slack.chars().count() == 4000);
    }
}

#[test]
fn a_webhook_waits_as_long_as_it_is_told_to() {
    let server =
        Server::start(
            |_, before| if before == 0 { response(429, "retry-after: 0.3\r\n", "") } else { response(204, "", "") },
        );
    let world = posting(json!({}), &server);
    world.shell("claude", "make").goes_on();
    let requests = server.wait_for(2);
    assert!(requests[1].time - requests[0].time >= Duration::from_millis(300));
    assert_eq!(requests[0].body, requests[1].body);
}

#[test]
fn a_failed_webhook_blocks_nothing_and_shows_only_its_host() {
    let elsewhere = Server::accepting();
    let location = format!("location: {}\r\n", elsewhere.url("/"));
    let server = Server::start(move |_, _| response(307, &location, ""));
    let world = posting(json!({}), &server);
    let mut told = world.shell("codex", "make").goes_on().stdout;
    eventually("it has failed", || !world.runs("post").is_empty());
    told += &world.send("codex", "Stop", json!({})).ok().stdout;
    assert!(told.contains("127.0.0.1 answered 307") && !told.contains("path-is-secret"), "{told}");
    for command in [&["hooks", "log"][..], &["hooks", "list", "--json"]] {
        world.barbless(command).ok().says("127.0.0.1").never_says("path-is-secret");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_webhooks_address_can_be_a_secret_and_proxies_are_ignored() {
    let (server, proxy) = (Server::accepting(), Server::accepting());
    let world = World::with_hooks(json!([{ "event": "turn.end", "do": "webhook", "with": { "url_secret": "CHAT" } }]));
    run(&mut world.barbless_command(&["secrets", "set", "CHAT"]), server.url("/path-is-secret\n")).ok();
    run(
        world.barbless_command(&["daemon", "start"]).env("http_proxy", proxy.url("")).env("ALL_PROXY", proxy.url("")),
        "",
    )
    .ok();
    world.send("claude", "Stop", json!({ "last_assistant_message": "private-answer" })).ok();
    let request = &server.wait_for(1)[0];
    assert_eq!(request.target(), "/path-is-secret");
    assert!(!String::from_utf8_lossy(&request.body).contains("private-answer"));
    assert!(proxy.requests().is_empty() && world.files_holding("path-is-secret").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_desktop_the_log_says_so_once() {
    let world = World::with_hooks(json!([{ "id": "ping", "event": "turn.end", "do": "notify" }]));
    for agent in AGENTS {
        assert_eq!(world.send(agent, "Stop", json!({})).ok().stdout, "");
    }
    eventually("both have run", || world.runs("ping").len() == 2);
    assert_eq!(world.barbless(&["hooks", "log"]).stdout.matches("no desktop").count(), 1);
}
