//! Crashes, a full disk, and a home that an earlier version wrote.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{fs, thread};

use barbless_store::Store;
use serde_json::json;

use crate::support::{World, eventually, signal};

/// Ends the load also when the test fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// `BARBLESS_TEST_KILLS` sets how often.
#[test]
fn every_acknowledged_half_survives_kill_9_under_load() {
    let kills = std::env::var("BARBLESS_TEST_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let (world, finished, progress) = (World::new(), AtomicBool::new(false), AtomicUsize::new(0));
    let load = |worker: usize| {
        let turn = |number: usize| {
            let session = format!("{worker}-{number}");
            let acknowledged = ["UserPromptSubmit", "Stop"].map(|event| {
                let done = world.send("claude", event, json!({ "session_id": session }));
                done.code == Some(0) && done.stdout.is_empty()
            });
            progress.fetch_add(usize::from(acknowledged[1]), Ordering::Relaxed);
            (session, acknowledged)
        };
        (0..).take_while(|_| !finished.load(Ordering::Relaxed)).map(turn).collect::<Vec<_>>()
    };
    let turns: Vec<_> = thread::scope(|scope| {
        let (workers, finish) = ([0, 1, 2, 3].map(|worker| scope.spawn(move || load(worker))), Finish(&finished));
        for kill in 0..kills {
            let due = progress.load(Ordering::Relaxed) + 5 + kill % 7;
            eventually("turns go through", || progress.load(Ordering::Relaxed) >= due);
            let mut pid = None;
            eventually("a daemon runs", || {
                pid = world.daemon_pid();
                pid.is_some()
            });
            signal(pid.unwrap(), libc::SIGKILL);
            eventually("it has ended", || world.daemon_pid() != pid);
        }
        drop(finish);
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    world.kill_daemon();

    let store = Store::open(&world.home).unwrap();
    store.settle(jiff::SignedDuration::from_hours(-1)).unwrap();
    let (custody, receipts) = (store.custody().unwrap(), store.latest_receipts(None, u32::MAX).unwrap());
    for (session, [prompt, answer]) in &turns {
        let reference = custody.session("claude", session);
        let own = receipts.iter().filter(|receipt| receipt.session == reference);
        let mut sides = own.map(|receipt| (receipt.prompt_commitment.is_some(), receipt.answer_commitment.is_some()));
        assert!(!(prompt | answer) || sides.any(|has| (has.0 || !prompt) && (has.1 || !answer)), "{session} is lost");
    }
    world.barbless(&["receipts", "verify"]).ok();
    let whole = turns.iter().filter(|(_, acknowledged)| *acknowledged == [true; 2]).count();
    println!("{kills} kills, {} turns, {whole} acknowledged whole, {} receipts", turns.len(), receipts.len());
}

/// A limit on the size of the daemon's files stands in for the disk, since mounting a small one needs privileges.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported_and_corrupts_nothing() {
    use std::os::unix::process::CommandExt;

    let world = World::new();
    let mut start = world.barbless_command(&["daemon", "start"]);
    let ignore_signal = || {
        // SAFETY: takes no pointers, and may be called between fork and exec.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        Ok(())
    };
    // SAFETY: the closure neither allocates nor locks.
    crate::support::run(unsafe { start.pre_exec(ignore_signal) }, "").ok();
    let limit = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        let pid = world.daemon_pid().unwrap() as i32;
        // SAFETY: the one pointer is to a live value.
        assert_eq!(unsafe { libc::prlimit(pid, libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) }, 0);
    };
    world.turn("before", "answer");
    // Unlike a full disk, the limit also stops the in-memory files from which components are first set up.
    world.shell("claude", "ls").goes_on();
    limit(0);
    world.prompt("1", "during").ok().says("this turn has no receipt").never_says("block");
    world.answer("1", "answer").fails_with("this turn has no receipt");
    world.shell("claude", "ls").goes_on();
    world.barbless(&["receipts", "verify"]).ok().says("1 receipt.");

    limit(libc::RLIM_INFINITY);
    eventually("the turn is stored after all", || world.count("receipts") == 2);
    world.prove("last", "during", "answer").ok();
    world.barbless(&["receipts", "verify"]).ok().says("2 receipts");
    assert_eq!(world.database().query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}

/// `tests/homes/1` is never written again: what it holds has to stay readable.
#[test]
fn a_home_of_the_first_format_still_opens() {
    let (world, stored) = (World::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/homes/1"));
    for file in fs::read_dir(stored).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), world.home.join(file.file_name())).unwrap();
    }
    let read = |name: &str| fs::read_to_string(world.home.join(name)).unwrap();
    world.database().execute_batch(&read("store.sql")).unwrap();
    assert_eq!(world.public_key(), read("public.key").trim());

    // One prompt waits in the store, and its answer in the inbox.
    world.barbless(&["receipts", "verify", "--against", &format!("{stored}/checkpoint")]).ok().says("3 receipts");
    world.barbless(&["receipts", "prove", "last"]).ok().says("third prompt").says("third answer");
    world.barbless(&["receipts", "check", &format!("{stored}/proof.json"), "--key", &world.public_key()]).ok();
    assert!(world.kept("event")[0].contains("UserPromptSubmit"));
    world.turn("fourth prompt", "fourth answer");
    assert_eq!(world.kept("prompt"), ["first", "second", "third", "fourth"].map(|nth| format!("{nth} prompt")));
    world.barbless(&["receipts", "verify"]).ok().says("4 receipts");
}
