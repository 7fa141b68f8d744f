//! `barbless launch` and `barbless emit`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{BARBLESS, World, eventually, run, signal, write};

/// A world whose hooks add a line for each event to a file outside the project.
fn world() -> World {
    let events =
        ["session.start", "session.end", "files.changed", "git.commit", "port.opened", "agent.error", "turn.end"];
    let command = "echo {agent} {event} {paths}{commit}{port} {text} >> \"$HOME/fired\"";
    let world = World::with_hooks(json!([{ "event": events, "do": "run", "with": { "command": command } }]));
    world.start();
    world
}

fn fired(world: &World) -> String {
    fs::read_to_string(world.user_home.join("fired")).unwrap_or_default()
}

#[track_caller]
fn wait_for(world: &World, text: &str) {
    eventually(text, || fired(world).contains(text));
}

/// The only session, and the names of its events.
fn only_session(world: &World) -> (Value, Value) {
    let sessions = world.barbless(&["sessions", "--json"]).ok().json();
    assert_eq!(sessions.as_array().unwrap().len(), 1);
    (sessions[0].clone(), world.api().timeline(sessions[0]["id"].as_str().unwrap(), "event"))
}

/// Launches a script, and gives the first line that it prints.
fn launch(world: &World, script: &str) -> (Child, String) {
    let mut command = world.barbless_command(&["launch", "--", "sh", "-c", script]);
    // SAFETY: `signal` may be called between fork and exec. Whoever runs the tests may have these two ignored.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().to_owned())
}

#[test]
fn the_programs_streams_and_exit_status_are_untouched() {
    let world = world();
    let script = "cat; echo \"$1\" >&2; exit 7";
    let done = run(
        &mut world.barbless_command(&["launch", "--agent", "aider", "--", "sh", "-c", script, "sh", "--json"]),
        "in\x1b",
    );
    assert_eq!((done.code, &*done.stdout, &*done.stderr), (Some(7), "in\x1b", "--json\n"));
    let (session, events) = only_session(&world);
    assert_eq!(events, json!(["session.start", "agent.error", "session.end"]));
    assert_eq!(
        json!([session["agent"], session["state"], session["project"]]),
        json!(["aider", "completed", "project"])
    );
    ["aider session.start", "sh exited with status 7", "aider session.end"]
        .iter()
        .for_each(|text| wait_for(&world, text));

    assert_eq!(world.barbless(&["launch", "--", "no-such-program"]).says("cannot run no-such-program").code, Some(127));
    world.barbless(&["launch", "--", BARBLESS, "daemon", "stop", "-y"]).fails_with("is for the owner");
    world.barbless(&["daemon", "stop", "-y"]).ok();
    assert_eq!(world.barbless(&["launch", "--", "echo", "ran"]).ok().says("barbless is off").stdout, "ran\n");
}

#[test]
fn signals_reach_the_program_and_its_death_is_the_launchers() {
    let world = world();
    let (mut child, _) = launch(&world, "trap 'exit 42' USR1; echo ready; read line");
    signal(child.id(), libc::SIGUSR1);
    let _open = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(42));

    for fatal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let (mut child, _) = launch(&world, "echo ready; exec cat");
        let _open = child.stdin.take();
        signal(child.id(), fatal);
        assert_eq!(child.wait().unwrap().signal(), Some(fatal));
    }
    assert_eq!(launch(&world, "kill -KILL $$").0.wait().unwrap().signal(), Some(libc::SIGKILL));
    wait_for(&world, "killed by signal 9");
    assert_eq!(fired(&world).matches("killed by").count(), 1, "being told to end is no failure");
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_stops_stops_its_launcher_and_goes_on_with_it() {
    let world = world();
    let (mut child, _) = launch(&world, "echo ready; kill -STOP $$; exit 5");
    eventually("it stops", || fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap().contains(") T "));
    signal(child.id(), libc::SIGCONT);
    assert_eq!(child.wait().unwrap().code(), Some(5));
}

#[test]
fn changed_files_and_commits_are_reported() {
    let world = world();
    for (name, text) in [(".gitignore", "build/\n"), ("src/.gitignore", "*.log\n"), ("old.txt", ""), ("same.txt", "")] {
        write(&world.project.join(name), text);
    }
    world.init_git("main");
    let (mut child, _) = launch(&world, "echo ready; exec sh");
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "mkdir build; touch build/out src/a.log; mv old.txt src/canary.rs").unwrap();
    ["old.txt", "src/canary.rs"].iter().for_each(|text| wait_for(&world, text));

    let commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m 'Fix it'";
    writeln!(
        input,
        "git checkout -qb topic; {commit}; git rev-parse HEAD > ../made; git checkout -q main; echo > last.txt"
    )
    .unwrap();
    drop(input);
    assert!(child.wait().unwrap().success());
    let made = fs::read_to_string(world.user_home.join("made")).unwrap();
    [&format!("sh git.commit {} Fix it", made.trim()), "last.txt"].iter().for_each(|text| wait_for(&world, text));
    assert!(
        ["build", "a.log", "same.txt", ".git"].iter().all(|text| !fired(&world).contains(text)),
        "{}",
        fired(&world)
    );
    assert_eq!(only_session(&world).1.to_string().matches("git.commit").count(), 1);
    assert!(world.files_holding("canary").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_port_that_a_descendant_opens_is_reported_and_no_other() {
    let (world, served) = (world(), World::new());
    // A daemon of another home stands in for a server that detaches itself.
    let serve = format!(
        "env -u BARBLESS_SESSION '{BARBLESS}' daemon run --home '{}' & read line; kill $!",
        served.home.display()
    );
    let (mut child, listening) = launch(&world, &serve);
    let _unrelated = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    wait_for(&world, &format!("port.opened {}", listening.rsplit(':').next().unwrap()));
    child.wait().unwrap();
    assert_eq!(only_session(&world).1, json!(["session.start", "port.opened", "session.end"]));
}

#[test]
fn emit_fires_the_same_hooks_and_joins_the_session_that_it_runs_in() {
    let world = world();
    world.kill_daemon();
    world.barbless(&["emit", "files.changed", "--path", "a.rs", "--text", "-$(x)"]).ok();
    wait_for(&world, &format!("script files.changed {}/a.rs -$(x)", world.project.display()));
    world.barbless(&["launch", "--agent", "bot", "--", BARBLESS, "emit", "turn.end"]).ok();
    wait_for(&world, "bot turn.end");
    let (session, events) = only_session(&world);
    assert_eq!(events, json!(["session.start", "turn.end", "session.end"]));

    let id = session["id"].as_str().unwrap();
    world.barbless(&["emit", "deploy.done", "--session", id]).ok().says("No hook can name it");
    assert_eq!(world.api().timeline(id, "source")[3], "outside");
    world.barbless_as_agent(&["emit", "session.end"]).fails_with("is for the owner");
    assert!(world.receipts().is_empty());
}

#[test]
fn a_hook_that_emits_its_own_event_does_not_loop() {
    let world = World::with_hooks(
        json!([{ "id": "echo", "event": "git.commit", "do": "barbless", "with": { "args": ["emit", "git.commit"] } }]),
    );
    world.barbless(&["emit", "git.commit", "--session", "s"]).ok();
    eventually("the hook has run", || !world.runs("echo").is_empty());
    assert_eq!(
        (world.api().timeline("s", "event"), world.runs("echo").len()),
        (json!(["git.commit", "git.commit"]), 1)
    );
}

#[test]
fn launch_sees_tracked_files_that_are_ignored_and_from_a_hook_fires_nothing() {
    let world = World::with_hooks(
        json!([{ "id": "seen", "event": "files.changed", "do": "context", "with": { "text": "{paths}" } }]),
    );
    world.init_git("main");
    for name in [".gitignore", "kept.log"] {
        crate::support::write(&world.project.join(name), "*.log");
    }
    world.git(&["add", "--force", "kept.log"]);
    let edit = || world.barbless_command(&["launch", "--", "sh", "-c", "echo more | tee -a kept.log other.log"]);
    crate::support::run(edit().env("BARBLESS_HOOK_EVENT", "session.end"), "").ok();
    assert!(world.runs("seen").is_empty());
    crate::support::run(&mut edit(), "").ok();
    crate::support::eventually("the hook runs", || !world.runs("seen").is_empty());
    world.barbless(&["hooks", "log", "--json"]).says("kept.log").never_says("other.log");
}
