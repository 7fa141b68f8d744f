//! Each reason code: the agent hears it in the same turn, it leaves a record, and the doctor has its remedy.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use barbless_channel::{Code, Gate, Handshake, Home, Recorder, Token, header, route};
use serde_json::{Value, json};

use crate::channel::{header_lines, point_at};
use crate::support::server::{Server, response};
use crate::support::{CLIENT, SESSION, World, run, signal, write};

const CANARY: &str = "canary-text";

fn records(world: &World) -> Vec<Value> {
    world.barbless(&["status", "--json"]).ok().json()["failures"].as_array().unwrap().clone()
}

/// Has `client` fail on a prompt with `code`, then has `mend` put things right, and asks the doctor.
#[track_caller]
fn provoke_and(world: &World, client: &mut Command, fields: Value, code: &str, mend: impl FnOnce()) {
    let mut payload = world.payload("claude", "UserPromptSubmit", json!({ "prompt": CANARY, "prompt_id": "turn-1" }));
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let reply = run(client, payload.to_string()).ok().json();
    let message = reply["systemMessage"].as_str().unwrap_or_default();
    assert!(message.contains(&format!("{code}: ")) && message.contains("`barbless doctor`"), "{code}: {reply}");
    mend();

    let mut record = records(world).pop().expect(code);
    assert!(record.as_object_mut().unwrap().remove("time").unwrap().is_u64());
    let expected =
        json!({ "agent": "claude", "event": "UserPromptSubmit", "session": SESSION, "prompt": "turn-1", "code": code });
    assert_eq!(record, expected);
    assert!(world.files_holding(CANARY).is_empty());
    world.barbless(&["doctor"]).fails_with("problem").says(code).says(Code::remedy_for(code).unwrap());
    world.barbless(&["doctor", "--ack"]).says("1 moved aside");
    assert!(records(world).is_empty());
}

#[track_caller]
fn provoke(world: &World, code: &str) {
    provoke_and(world, &mut prompt(world), json!({}), code, || {});
}

fn prompt(world: &World) -> Command {
    world.client("claude", "UserPromptSubmit")
}

/// A listener that proves itself, and then answers with `status`.
fn answering(world: &World, status: u16) -> Server {
    let (token, handshake) = (Token::read_or_create(&home(world)).unwrap(), Mutex::new(Handshake::default()));
    let server = Server::start(move |request, _| {
        if request.target() != route::HELLO {
            return response(status, "", "");
        }
        let (gate, nonce) =
            (Gate::new(&token, request.headers["host"].parse().unwrap()), &request.headers[header::NONCE]);
        response(200, &header_lines(gate.hello(&mut handshake.lock().unwrap(), Some(nonce.as_bytes())).unwrap()), "")
    });
    point_at(world, server.port);
    server
}

fn home(world: &World) -> Home {
    Home::locate(Some(world.home.clone())).unwrap()
}

#[test]
fn a_home_that_a_project_could_choose_is_never_used() {
    let world = World::new();
    let with_home =
        |home: &str, code| provoke_and(&world, prompt(&world).args(["--home", home]), json!({}), code, || {});
    with_home("inside", "HOME_IN_WORKTREE");
    fs::create_dir_all(world.user_home.join("clone/.git")).unwrap();
    std::os::unix::fs::symlink("clone", world.user_home.join("link")).unwrap();
    with_home("../clone/home", "HOME_IN_WORKTREE");
    with_home("../link/home", "HOME_IN_WORKTREE");
    assert!(!world.project.join("inside").exists() && !world.user_home.join("clone/home").exists());
    for path in [r"\\host.invalid\share", "//host.invalid/share", r"\\.\pipe\x", "/dev/null"] {
        with_home(path, "HOME_NOT_LOCAL");
    }
    provoke_and(&world, prompt(&world).env("BARBLESS_HOME", &world.project), json!({}), "HOME_MISMATCH", || {});
    assert!(world.endpoint().is_none());

    let payload = world.payload("claude", "SessionEnd", json!({})).to_string();
    let beside = Home::locate(Some(world.user_home.join("beside"))).unwrap();
    beside.create().and_then(|()| beside.turn_off()).unwrap();
    run(world.client("claude", "SessionEnd").args(["--home", "../beside"]), payload).ok();

    // The default home may lie in a repository of dotfiles, and the variable may name it in another way.
    fs::create_dir(world.user_home.join(".git")).unwrap();
    let payload = world.payload("claude", "UserPromptSubmit", json!({})).to_string();
    assert_eq!(run(prompt(&world).env("BARBLESS_HOME", "../.barbless/"), payload).ok().stdout, "");
}

#[test]
fn a_damaged_pointer_is_never_passed_over() {
    let world = World::new();
    write(&world.user_home.join(".config/barbless/home"), "somewhere");
    let mut client = world.command(CLIENT);
    run(client.args(["--agent", "codex", "--event", "PreToolUse"]), "{}")
        .held("codex", "HOME_UNRESOLVED")
        .says("barbless doctor");
    let remedy = Code::HomeUnresolved.remedy();
    world.barbless(&["doctor"]).fails_with("problem").says("HOME_UNRESOLVED").says(remedy);
    run(world.command(crate::support::BARBLESS).arg("doctor"), "").fails_with(remedy);
}

#[test]
fn bad_flags_and_events() {
    let world = World::new();
    provoke_and(&world, prompt(&world).arg("--nope"), json!({}), "USAGE", || {});
    provoke_and(&world, &mut prompt(&world), json!({ "prompt": 1 }), "PROMPT_MISSING", || {});
    run(&mut world.client("claude", "SessionEnd"), "[").fails_with("EVENT_UNREADABLE").says("barbless doctor");
    world.barbless(&["doctor"]).fails_with("problem").says(Code::EventUnreadable.remedy());
}

#[test]
fn a_token_that_is_gone_or_damaged() {
    let world = World::new();
    let token = world.start().home.join("gateway.token");
    fs::remove_file(&token).unwrap();
    provoke(&world, "TOKEN_MISSING");
    write(&token, "");
    provoke(&world, "TOKEN_UNREADABLE");
}

#[test]
fn a_daemon_that_cannot_start_hangs_or_is_elsewhere() {
    let world = World::new();
    let lock = world.home.join("gateway.lock");
    fs::create_dir(&lock).unwrap();
    provoke(&world, "GATEWAY_NOT_RUNNING");
    fs::remove_dir(&lock).unwrap();

    let pid = world.start().daemon_pid().unwrap();
    signal(pid, libc::SIGSTOP);
    provoke_and(&world, &mut prompt(&world), json!({}), "TIMEOUT", || signal(pid, libc::SIGCONT));

    write(&world.home.join("gateway.endpoint"), r#"{"address":"example.invalid","port":1,"pid":1}"#);
    provoke(&world, "REMOTE_NOT_SUPPORTED");
}

#[test]
fn a_listener_that_is_not_the_daemon_or_turns_the_event_down() {
    let world = World::new();
    for (status, code) in [(401, "AUTH_REFUSED"), (413, "REQUEST_REJECTED:413"), (503, "GATEWAY_ERROR:503")] {
        let _listener = answering(&world, status);
        provoke(&world, code);
    }
    for (status, code) in [(200, "SERVER_PROOF_FAILED"), (429, "HELLO_RATE_LIMITED")] {
        point_at(&world, Server::start(move |_, _| response(status, "", "")).port);
        provoke(&world, code);
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    point_at(&world, listener.local_addr().unwrap().port());
    // It hangs up once the hello has begun.
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(stream.peek(&mut [0]))));
    provoke(&world, "GATEWAY_UNREACHABLE");
}

#[test]
#[cfg(target_os = "linux")]
fn a_listener_whose_owner_is_unknown_or_another() {
    let world = World::new();
    let _listener = answering(&world, 200);
    // The connection takes the last descriptor, which leaves none to ask the kernel with.
    let starve = || {
        // SAFETY: the limit outlives the call, which is async-signal-safe.
        unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 4, rlim_max: 4 }) };
        // SAFETY: takes no pointers.
        unsafe { libc::fcntl(3, libc::F_SETFD, libc::FD_CLOEXEC) };
        Ok(())
    };
    let mut client = prompt(&world);
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe { client.pre_exec(starve) };
    provoke_and(&world, &mut client, json!({}), "LISTENER_MISMATCH", || {});

    let Some(listener) = crate::channel::another_users_listener() else { return };
    point_at(&world, listener.local_addr().unwrap().port());
    provoke(&world, "LISTENER_NOT_OWNER");
}

#[test]
fn the_next_prompt_says_once_how_many_failed() {
    let world = World::new();
    for _ in 0..3 {
        run(&mut world.client("codex", "PostToolUse"), "nothing").ok();
    }
    world.send("codex", "UserPromptSubmit", json!({})).ok().says("3 earlier events failed").says("barbless doctor");
    assert_eq!(world.send("codex", "UserPromptSubmit", json!({ "turn_id": "next" })).ok().stdout, "");
}

#[test]
fn records_are_bounded_hold_no_text_and_never_block() {
    let world = World::new();
    let longest = Recorder::new(&home(&world), &"a".repeat(8), &"e".repeat(28), &"s".repeat(48), &"p".repeat(48));
    (0..1400).for_each(|_| longest.record(Code::RequestRejected(400)).unwrap());
    world
        .send(
            "claude",
            "UserPromptSubmit",
            json!({ "prompt": null, "session_id": "/a/path", "prompt_id": "some \"text\"" }),
        )
        .ok();
    let kept = records(&world);
    assert!(
        (250..=500).contains(&kept.len())
            && kept.last().unwrap()["session"] == ""
            && kept.last().unwrap()["prompt"] == ""
    );

    // Opening this for writing waits for ever.
    fs::remove_file(world.home.join("failures.jsonl")).unwrap();
    run(world.command("mkfifo").arg(world.home.join("failures.jsonl")), "").ok();
    run(&mut world.client("codex", "PostToolUse"), "nothing").ok().says("EVENT_UNREADABLE");
}

#[test]
fn the_manual_has_every_code() {
    let page = include_str!("../../docs/troubleshooting.md");
    Code::REMEDIES.iter().for_each(|(name, _)| assert!(page.contains(&format!("| `{name}")), "{name}"));
}
