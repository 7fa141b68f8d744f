//! `barbless trim`, and trimming by a hook's reply.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::trim::{assert_trimmed, log, named_file};
use crate::support::{Done, World, run, write};

fn trim(world: &World, arguments: &[&str], input: impl Into<Vec<u8>>) -> Done {
    run(world.barbless_command(&["trim"]).args(arguments), input).ok()
}

/// What Claude Code is told to show in place of a command's output.
fn after(world: &World, command: &str, response: Value) -> Option<String> {
    let fields = json!({ "tool_input": { "command": command }, "tool_response": response });
    let reply = world.send("claude", "PostToolUse", fields).ok().json();
    reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().map(str::to_owned)
}

#[test]
fn real_logs_keep_their_facts_and_shrink() {
    let (world, mut shares) = (World::new(), Vec::new());
    for fixture in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/trim/logs")).unwrap() {
        let mut text = String::new();
        flate2::read::GzDecoder::new(File::open(fixture.unwrap().path()).unwrap()).read_to_string(&mut text).unwrap();
        let (about, log) = text.split_once('\n').unwrap();
        let about: Value = serde_json::from_str(about).unwrap();
        let flags = ["--command", about["command"].as_str().unwrap(), "--exit-code", &about["exit_code"].to_string()];
        let trimmed = trim(&world, &flags, log).stdout;
        for fact in about["facts"].as_array().unwrap() {
            assert!(trimmed.contains(fact.as_str().unwrap()), "{flags:?} lost {fact}:\n{trimmed}");
        }
        assert!(fs::read_to_string(named_file(&trimmed)).unwrap() == log);
        shares.extend((log.len() > 30_000).then(|| trimmed.len() as f64 / log.len() as f64));
    }
    shares.sort_by(f64::total_cmp);
    assert!(shares.len() >= 20 && shares[shares.len() / 2] <= 0.05, "{shares:?}");
}

#[test]
fn it_needs_no_daemon_and_leaves_no_file_for_what_it_does_not_cut() {
    let world = World::new();
    for command in ["cat run.log", "make test | wc -l", "make test > run.log", "npm run dev", "make test &"] {
        assert!(trim(&world, &["--command", command], log()).stdout == log(), "{command}");
    }
    assert_eq!(trim(&world, &[], "\x1b[31mshort\r").stdout, "\x1b[31mshort\r");
    let file = assert_trimmed(&trim(&world, &[], log()).stdout);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(world.daemon_pid(), None);
}

#[test]
fn output_goes_through_whole_if_it_cannot_be_kept_or_the_component_fails() {
    let world = World::new();
    assert!(run(world.barbless_command(&["trim"]).env("TMPDIR", "/dev/null/none"), log()).ok().stdout == log());

    let mut full = world.command("sh");
    full.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$0\" trim", crate::support::BARBLESS]);
    assert!(run(&mut full, log()).ok().stdout == log());

    world.set_hooks(json!([{ "do": "trim", "grant": { "output": false }, "background": false }]));
    assert!(trim(&world, &[], log()).stdout == log());
}

#[test]
fn listings_and_dressed_up_data_are_left() {
    let world = World::new();
    for command in [
        "./gradlew :app:dependencies",
        "gradle tasks",
        "helm template .",
        "cargo expand",
        "cargo fmt --check",
        "npm run",
        "python -m pydoc os",
        "tsc --listFiles",
    ] {
        assert!(trim(&world, &["--command", command], log()).stdout == log(), "{command}");
    }
    for (start, line, end) in [
        ("\x1b[1m[\x1b[0m\n", "  \x1b[32m1\x1b[0m,\n", "2]\n"),
        ("\x1b[1mdiff --git a/a b/a\x1b[m\n", "\x1b[32m+pear\x1b[m\n", ""),
        ("\n> shop@1.0.0 changes\n> git diff\n\ndiff --git a/a b/a\n", "+pear\n", ""),
        ("<shelf>\n", "  <pear/>\n", "</shelf>\n"),
    ] {
        let data = format!("{start}{}{end}", line.repeat(900));
        assert!(trim(&world, &[], data.clone()).stdout == data, "{start}");
    }
}

#[test]
fn a_failure_keeps_its_name_message_and_place_however_they_read() {
    let reports: [(&str, &[&str]); 7] = [
        ("thread 'a' panicked at src/a.rs:1:2:\nthe pear is ok", &["the pear is ok"]),
        ("thread 'b' panicked at src/b.rs:1:2:\nDownload of plums stalled", &["plums stalled"]),
        (
            "  ● c\n\n    Expected: OK\n    Received: sour\n\n      at c (src/c.js:1:2)",
            &["Received: sour", "src/c.js:1:2"],
        ),
        ("  ● d\n\n    wanted 3 tests here\n\n      at d (src/d.js:1:2)", &["wanted 3 tests", "src/d.js:1:2"]),
        (
            "Traceback (most recent call last):\n  File \"e.py\", line 3, in e\n    pay()\nshop.Declined: no card",
            &["shop.Declined: no card"],
        ),
        ("[ RUN      ] Shop.Weighs\nSegmentation fault", &["Shop.Weighs"]),
        ("=== RUN   TestTill\nfatal error: concurrent map writes", &["TestTill"]),
    ];
    let passes: String = (0..200).map(|n| format!("test case_{n} ... ok\n")).collect();
    let log: String = reports.iter().map(|(report, _)| format!("{passes}{report}\n")).collect();
    let trimmed = trim(&World::new(), &["--exit-code", "1"], log + &passes).never_says("case_100").stdout;
    for fact in reports.iter().flat_map(|(_, facts)| *facts) {
        assert!(trimmed.contains(fact), "lost {fact}:\n{trimmed}");
    }
}

#[test]
fn an_odd_field_in_a_row_is_kept() {
    let name = |n: u32| n.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>();
    let rows: String = (100..900).map(|n| format!("{},{},{n}\n", name(n), n != 500)).collect();
    trim(&World::new(), &[], rows).says("false,500").never_says("true,300");
}

#[test]
fn bad_input_is_survived() {
    let world = World::new();
    let binary: Vec<u8> = (0..300_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    write(&world.project.join("binary"), &binary);
    let output =
        world.barbless_command(&["trim"]).stdin(File::open(world.project.join("binary")).unwrap()).output().unwrap();
    assert!(output.status.success() && output.stdout == binary);

    let latin = [log().as_bytes(), b"caf\xe9.c:1:1: error: bad\n"].concat();
    let trimmed = trim(&world, &[], latin.clone()).says("caf\u{fffd}.c:1:1: error: bad").stdout;
    assert!(fs::read(named_file(&trimmed)).unwrap() == latin);

    let line = format!("{0} error: lost {0}", "ab ".repeat(500_000));
    assert!(trim(&world, &[], line).says("error: lost").stdout.len() < 5000);
}

#[test]
fn a_secret_comes_back_as_it_was() {
    let line = format!("error: ghp_{} was refused\n", "a1".repeat(18));
    trim(&World::new(), &[], log().repeat(3) + &line + &log()).says(&line);

    let requests: String = (0..30_000).map(|n| format!("GET /a?token=abcdefgh{n} ok\n")).collect();
    trim(&World::new(), &[], requests).says("token=abcdefgh0 ok").says("token=__masked_secret__ ok");
}

#[test]
fn an_owners_hook_takes_the_built_ins_place() {
    let warnings: String =
        ('a'..='z').map(|letter| format!("warning: the {letter}{letter} option is unwise\n")).collect();
    let world = World::new();
    trim(&world, &[], warnings.clone() + &log()).says("the mm option");

    world.set_hooks(json!([{ "event": "tool.after", "do": "trim", "with": { "max_bytes": 600 } }]));
    let trimmed = trim(&world, &["--exit-code", "1"], warnings + &log()).says("FAILED").never_says("the mm option");
    assert!(trimmed.stdout.len() <= 600);

    world.set_hooks(json!([{ "id": "trim", "enabled": false }]));
    assert!(trim(&world, &[], log()).stdout == log());
}

#[test]
fn other_hooks_do_not_run_on_handed_over_output() {
    let world = World::with_hooks(json!([{ "event": "tool.after", "do": "run", "with": { "command": "touch ran" } }]));
    assert_trimmed(&trim(&world, &[], log()).stdout);
    assert!(!world.project.join("ran").exists());
}

#[test]
fn a_reply_replaces_output_and_the_file_goes_with_the_session() {
    let world = World::new();
    let whole = world.user_home.join("persisted.txt");
    write(&whole, log());
    let trimmed =
        after(&world, "make test", json!({ "stdout": log()[..30_000], "persistedOutputPath": whole })).unwrap();
    let file = assert_trimmed(&trimmed);

    assert_eq!(after(&world, "make test", json!({ "stdout": trimmed })), None);
    assert_eq!(after(&world, "git diff", json!({ "stdout": log() })), None);
    assert_eq!(after(&world, "make test", json!({ "stdout": log(), "backgroundTaskId": "b1" })), None);
    let saved = world.barbless(&["status", "--json"]).ok().json()["trimmed"].take();
    assert!(saved["outputs"] == 1 && saved["bytes"].as_u64().unwrap().abs_diff(log().len() as u64) < 1000, "{saved}");
    assert!(world.files_holding("case_2500").is_empty());

    world.send("claude", "SessionEnd", json!({})).ok();
    assert!(!file.exists() && whole.exists());
}

#[test]
fn hooks_events_says_what_is_left_alone() {
    World::new().barbless(&["hooks", "events"]).ok().says("Trim leaves").says("those in a terminal");
}
