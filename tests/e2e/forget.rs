//! `barbless forget`.

use serde_json::json;

use crate::support::{SESSION, World, eventually};

/// The start of each encrypted record, which is all that a stale copy of it would need to be of use.
fn ciphertexts(world: &World) -> Vec<Vec<u8>> {
    let tables = ["turns", "chunks", "prompts", "events"];
    let selects = tables.map(|table| format!("SELECT substr(sealed, 1, 24) FROM {table} WHERE sealed NOT NULL"));
    let database = world.database();
    let mut select = database.prepare(&selects.join(" UNION ")).unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn traces(world: &World, ciphertexts: &[Vec<u8>]) -> usize {
    let files =
        ["store.db", "store.db-wal"].map(|name| std::fs::read(world.home.join(name)).unwrap_or_default()).concat();
    let windows: std::collections::HashSet<_> = files.windows(24).collect();
    ciphertexts.iter().filter(|text| windows.contains(&text[..])).count()
}

#[test]
fn a_turn_goes_with_its_segments_and_nothing_else_does() {
    let world = World::new();
    world.capture("content").capture("events").turn("stays", "stays too");
    world.prompt("2", "goes").ok();
    world.shell_with("claude", "echo goes", json!({ "prompt_id": "2" })).ok();
    world.answer("2", "goes too").ok();
    world.send("claude", "Stop", json!({ "prompt_id": "2", "stop_hook_active": true })).ok();

    let plan = world.barbless(&["forget", "--turn", "last", "--dry-run", "--json"]).ok().json();
    assert_eq!([&plan["receipts"], &plan["texts"], &plan["payloads"]], [2, 3, 4]);
    world.barbless(&["forget", "--turn", "last"]).fails_with("--yes").says("This destroys");
    world.barbless_as_agent(&["forget", "--turn", "last", "--yes"]).fails_with("for the owner");
    assert_eq!(world.kept("prompt").len(), 2);

    world.barbless(&["forget", "--turn", "last", "--yes"]).ok();
    assert_eq!([world.kept("prompt"), world.kept("answer")], [["stays"], ["stays too"]]);
    assert!(!world.kept("event").concat().contains("goes"));
    let receipts = world.receipts();
    world.barbless(&["receipts", "prove", receipts[0]["id"].as_str().unwrap()]).ok();
    world.prove(receipts[1]["id"].as_str().unwrap(), "goes", "goes too").fails_with("was forgotten");
    world.barbless(&["receipts", "verify"]).ok().says("3 receipts");
}

#[test]
fn a_session_or_all_before_a_date_leaves_no_trace_while_the_daemon_runs() {
    for scope in [["--session", SESSION], ["--session", "its reference"], ["--before", "2999-01-01"]] {
        let world = World::new();
        world.capture("content").capture("events");
        let mut seen = Vec::new();
        for number in 0..6 {
            world.turn(&format!("prompt {number} {}", "long ".repeat(number * 400)), "answer");
            seen.extend(ciphertexts(&world));
        }
        world.prompt("open", "still waiting").ok();
        eventually("the events are stored", || world.count("events") == 13);
        seen.extend(ciphertexts(&world));
        world.barbless(&["forget", "--before", "2001-01-01"]).ok().says("nothing to forget");
        world.barbless(&["forget", "--session", "another", "--yes"]).fails_with("names no session");
        assert!(traces(&world, &seen) > 30);

        let reference = world.receipts()[0]["session"].as_str().unwrap()[..8].to_owned();
        world.barbless(&["forget", scope[0], &scope[1].replace("its reference", &reference), "--yes"]).ok();
        assert_eq!(traces(&world, &seen), 0, "{scope:?}");
        world.answer("open", "late").ok();
        world.barbless(&["receipts", "prove", "last"]).ok().never_says("still waiting");
        world.barbless(&["receipts", "verify"]).ok().says("7 receipts");
    }
}

#[test]
fn payloads_go_by_their_turns_id_and_not_by_their_time() {
    let world = World::new();
    world.capture("content").capture("events");
    world.prompt("1", "goes").ok();
    world.prompt("2", "stays").ok();
    world.answer("1", "goes too").ok();
    world.shell_with("claude", "echo goes late", json!({ "prompt_id": "1" })).ok();
    world.barbless(&["forget", "--turn", "last", "--yes"]).ok();
    let left = world.kept("event");
    assert!(left.len() == 1 && left[0].contains("stays"), "{left:?}");
}

#[test]
fn a_turn_that_began_before_the_date_goes_whole() {
    let world = World::new();
    world.capture("content").prompt("1", "before").ok();
    let cutoff = jiff::Timestamp::now().to_string();
    world.answer("1", "after").ok();
    world.turn("stays", "stays too");
    world.barbless(&["forget", "--before", &cutoff, "--yes"]).ok();
    world.prove(world.receipts()[0]["id"].as_str().unwrap(), "before", "after").fails_with("was forgotten");
    assert_eq!([world.kept("prompt"), world.kept("answer")], [["stays"], ["stays too"]]);
}

#[test]
fn what_was_forgotten_does_not_come_back_through_the_archive() {
    let world = World::new();
    world.capture("archive").turn("goes", "goes too");
    crate::support::write(&world.user_home.join(format!(".claude/projects/a/{SESSION}.jsonl")), "\"goes\"\n");
    world.barbless(&["forget", "--turn", "last", "--yes"]).ok();
    world.stop();
    world.send("claude", "SessionEnd", json!({})).ok();
    world.barbless(&["import", "--pending"]).ok().says("was forgotten");
    assert!(world.kept("transcript").is_empty());
}
