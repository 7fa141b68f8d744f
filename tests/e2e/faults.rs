//! The machine misbehaves. There is never a wrong approval, a hang or a silent loss.
//!
//! A daemon that is killed or frozen in the middle of an event is in `client`, a full disk in `durability`, a damaged
//! code cache in `daemon`, and an upgrade in `setup`.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::{Done, World, eventually, run, signal};

/// Refuses a command that the judge would approve, so losing the hook shows as an approval.
fn no_log() -> Value {
    json!([{ "event": "tool.before", "when": { "runs": "git log" }, "do": "refuse", "with": { "reason": "No log." } }])
}

fn guarded() -> World {
    let world = World::with_hooks(no_log());
    world.init_git("main");
    world
}

#[track_caller]
fn assert_guards(world: &World) {
    world.shell("claude", "git log").denied("No log.");
    assert_eq!(world.shell("claude", "git status").ok().decision(), "allow");
}

/// Its daemon can have this many files open.
fn start_with_descriptors(world: &World, count: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: count, rlim_max: count };
    let lower = move || {
        // SAFETY: the one pointer is to a live value, and this may be called between fork and exec.
        unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) };
        Ok(())
    };
    let mut start = world.barbless_command(&["daemon", "start"]);
    // SAFETY: the closure neither allocates nor locks.
    run(unsafe { start.pre_exec(lower) }, "").ok();
}

#[test]
fn a_deleted_home_is_made_anew_and_the_user_is_told_what_is_gone() {
    let world = guarded();
    world.barbless(&["setup", "--yes", "--no-service"]);
    let old = world.daemon_pid().unwrap();
    fs::remove_dir_all(&world.home).unwrap();
    world.shell("claude", "git log").held("claude", "the home was deleted");
    world.shell("claude", "git reset --hard").denied("judge");
    world.prompt("1", "prompt").ok().says("1 earlier event failed");
    world.answer("1", "answer").ok();
    assert_ne!(world.daemon_pid(), Some(old));
    signal(old, libc::SIGTERM);
    eventually("the old daemon ends", || !is_running(old));
    assert!(world.endpoint().is_some(), "the old daemon took the new one's endpoint with it");
    world.barbless(&["receipts", "verify"]).ok().says("1 receipt.");
}

/// A zombie is not, whenever it may be reaped.
fn is_running(pid: u32) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    !matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_home_approves_nothing_and_says_why() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let world = guarded();
    world.turn("prompt", "answer");
    world.kill_daemon();
    let chmod = |mode| run(world.command("chmod").args(["-R", mode]).arg(&world.home), "").ok();
    let heed_modes = || {
        // SAFETY: takes no pointers. It fails for all but root, who alone needs it.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) };
        Ok(())
    };
    chmod("a-w");
    let payload = world.payload("claude", "PreToolUse", json!({ "tool_input": { "command": "git status" } }));
    let mut client = world.client("claude", "PreToolUse");
    // SAFETY: the closure neither allocates nor locks.
    let done = run(unsafe { client.pre_exec(heed_modes) }, payload.to_string());
    chmod("u+w");
    done.held("claude", "GATEWAY_NOT_RUNNING").says("Permission denied");
    assert_guards(&world);
    world.barbless(&["receipts", "verify"]).ok().says("1 receipt.");
}

#[test]
fn a_corrupt_database_leaves_the_guards_on_and_is_reported_and_not_overwritten() {
    let world = guarded();
    world.set_project_hooks(json!([{ "event": "tool.before", "when": { "runs": "git show" }, "do": "refuse" }]));
    world.barbless(&["allow", "--yes"]).ok();
    world.turn("prompt", "answer");
    world.stop();
    let (store, garbage) = (world.home.join("store.db"), b"no database ".repeat(1000));
    let whole = fs::read(&store).unwrap();
    fs::write(&store, &garbage).unwrap();

    assert_guards(world.start());
    world.shell("claude", "git show").denied("project");
    world.prompt("2", "second").ok().says("this turn has no receipt").says("store.db");
    world.answer("2", "answer").fails_with("this turn has no receipt");
    world.barbless(&["doctor"]).says("not a database").says("backup");
    assert_eq!(fs::read(&store).unwrap(), garbage);

    fs::write(&store, whole).unwrap();
    eventually("the turn that waited is stored", || world.receipts().len() == 2);
    world.barbless(&["receipts", "verify"]).ok();
}

/// The machine's clock is not a test's to set, so what was written before the jump is moved instead.
#[test]
fn a_clock_that_jumps_back_breaks_no_pair_and_hides_no_edit() {
    let world = guarded();
    world.prompt("1", "before the jump").ok();
    world.shell("claude", "git status").ok();
    world.stop();
    let day = 86_400_000_i64;
    let ahead = format!("UPDATE prompts SET time = time + {day}; UPDATE sessions SET seen = seen + {day}000");
    world.database().execute_batch(&ahead).unwrap();
    world.start();
    let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
    for name in ["hooks.json", "gateway.endpoint"] {
        fs::File::options().write(true).open(world.home.join(name)).unwrap().set_modified(tomorrow).unwrap();
    }

    assert_guards(&world);
    world.answer("1", "after the jump").ok().never_says("barbless");
    assert_eq!(world.receipts()[0]["pairing"], "id");
    assert_eq!(world.api().json("/api/sessions")[0]["state"], "waiting");
    world.set_hooks(json!([{ "event": "tool.before", "do": "refuse", "with": { "reason": "Edited." } }]));
    world.shell("claude", "git status").denied("Edited.");
    world.barbless(&["receipts", "verify"]).ok();
}

#[test]
fn after_a_sleep_the_same_daemon_serves_and_the_open_turn_pairs() {
    let world = guarded();
    world.prompt("1", "before the sleep").ok();
    let pid = world.daemon_pid().unwrap();
    signal(pid, libc::SIGSTOP);
    world.shell("claude", "git status").held("claude", "TIMEOUT");
    signal(pid, libc::SIGCONT);
    assert_guards(&world);
    world.answer("1", "after the sleep").ok();
    assert_eq!((world.daemon_pid(), &world.receipts()[0]["pairing"]), (Some(pid), &json!("id")));
}

#[test]
fn more_idle_and_slow_connections_than_there_are_descriptors_keep_no_hook_out() {
    let world = guarded();
    start_with_descriptors(&world, 256);
    assert_guards(&world);
    let api = world.api();
    let mut stream = api.stream("");
    let connect = |number: usize| {
        let mut socket = TcpStream::connect(&api.host).unwrap();
        let begun = ["", "POST /channel/hello HT", "POST /channel/event HTTP/1.1\r\ncontent-length: 99\r\n\r\n{"];
        let _ = socket.write_all(begun[number % 3].as_bytes());
        socket
    };
    let _held: Vec<_> = (0..400).map(connect).collect();
    world.set_hooks(json!([no_log()[0], { "event": "tool.before", "when": { "runs": "ls" }, "do": "refuse" }]));
    world.shell_with("claude", "ls", json!({ "session_id": "crowded" })).denied("Refused.");
    assert_guards(&world);
    assert!(stream.any(|frame| frame.data["session"] == "crowded"), "the owner's stream was dropped");
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_that_is_out_of_descriptors_approves_nothing_and_recovers() {
    let world = World::new();
    world.init_git("main");
    assert_eq!(world.shell("claude", "git log").decision(), "allow");
    let pid = world.daemon_pid().unwrap();
    let limit = |count| {
        let limit = libc::rlimit { rlim_cur: count, rlim_max: 1024 };
        // SAFETY: the one pointer is to a live value.
        assert_eq!(unsafe { libc::prlimit(pid as i32, libc::RLIMIT_NOFILE, &limit, std::ptr::null_mut()) }, 0);
    };
    let open = || fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as libc::rlim_t;
    // To know of this guard, it has to read both the hook file and the branch.
    world.set_hooks(json!([{ "event": "tool.before", "when": { "branches": "main" }, "do": "refuse" }]));
    for spare in 1..6 {
        limit(open() + spare);
        let decision = world.shell("claude", "git log").ok().decision();
        assert!(decision == "ask" || decision == "deny", "with {spare} to spare: {decision:?}");
    }
    limit(1024);
    // A turn wakes the daemon's upkeep a moment later, which must not take the home for deleted.
    world.prompt("1", "prompt").ok();
    limit(3);
    thread::sleep(Duration::from_secs(1));
    limit(1024);
    world.shell("claude", "git log").denied("Refused.");
    assert_eq!(world.daemon_pid(), Some(pid));
}

#[test]
fn a_webhook_server_that_hangs_blocks_nothing_and_is_reported() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let with = json!({ "url": format!("http://{}/private-path", deaf.local_addr().unwrap()) });
    let webhook = json!({ "id": "tell", "event": "tool.before", "do": "webhook", "timeout": 1, "with": with });
    let world = guarded();
    world.set_hooks(json!([webhook, no_log()[0]]));
    assert_guards(&world);
    eventually("both calls are given up", || world.runs("tell").len() == 2);
    world.barbless(&["hooks", "log", "tell"]).ok().says("longer than 1 s").never_says("private-path");
}

#[test]
fn of_daemons_that_start_at_once_one_serves() {
    let world = guarded();
    let start = |_| world.barbless_command(&["daemon", "run"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut daemons: Vec<_> = (0..4).map(start).map(Result::unwrap).collect();
    eventually("three have ended", || daemons.iter_mut().filter_map(|one| one.try_wait().unwrap()).count() == 3);
    assert_guards(&world);
    let winner = world.daemon_pid().unwrap();
    assert_eq!(world.endpoint().unwrap()["pid"], winner);
    world.stop();
    for daemon in daemons {
        let (pid, done) = (daemon.id(), Done::from(daemon.wait_with_output().unwrap()));
        let _ = if pid == winner { done.ok() } else { done.fails_with("already runs") };
    }
}

#[test]
fn when_the_project_folder_is_deleted_its_guards_hold_and_the_turn_is_recorded() {
    let world = World::new();
    world.init_git("main");
    world.set_project_hooks(no_log());
    world.barbless(&["allow", "--yes"]).ok();
    world.prompt("1", "prompt").ok();
    // Each client is started in the folder, and gets its event when that is gone, as a running agent's would.
    let events =
        [("PreToolUse", json!({ "tool_input": { "command": "git log" } })), ("Stop", json!({ "prompt_id": "1" }))];
    let start = |(event, fields)| {
        let client = world.client("claude", event).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        (client, world.payload("claude", event, fields))
    };
    let clients = events.map(start);
    fs::remove_dir_all(&world.project).unwrap();
    let [tool, stop] = thread::scope(|scope| {
        let finish = |(mut client, payload): (std::process::Child, Value)| {
            client.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
            Done::from(client.wait_with_output().unwrap())
        };
        clients.map(|client| scope.spawn(move || finish(client))).map(|client| client.join().unwrap())
    });
    tool.denied("No log.");
    assert!(stop.code == Some(0) || stop.code == Some(1), "{stop:?}");
    fs::create_dir(&world.project).unwrap();
    assert_eq!(world.receipts()[0]["pairing"], "id");
}
