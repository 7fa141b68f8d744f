//! Pairing, and what `receipts verify` finds.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{World, eventually, write};

/// Each receipt's pairing and segment, and which sides it has.
fn outline(world: &World) -> Vec<String> {
    let describe = |receipt: &serde_json::Value| {
        let side = |name: &str, mark| if receipt[name].is_string() { mark } else { '-' };
        let (prompt, answer) = (side("prompt_commitment", 'P'), side("answer_commitment", 'A'));
        format!("{} {} {prompt}{answer}", receipt["pairing"].as_str().unwrap(), receipt["segment"])
    };
    world.receipts().iter().map(describe).collect()
}

#[test]
fn turns_pair_by_id_across_duplicates_and_a_crash() {
    let world = World::new();
    for (id, text) in [("1", "first"), ("1", "first"), ("2", "second")] {
        world.prompt(id, text).ok();
    }
    world.kill_daemon();
    for (id, text) in [("2", "two"), ("2", "two"), ("1", "one")] {
        world.answer(id, text).ok();
    }
    world.send(
        "claude",
        "Stop",
        json!({ "prompt_id": "1", "stop_hook_active": true, "last_assistant_message": "more" }),
    );
    world.answer("3", "unasked").ok();

    assert_eq!(outline(&world), ["id 0 PA", "id 0 PA", "id 1 PA", "unpaired 0 -A"]);
    for (receipt, (prompt, answer)) in
        world.receipts().iter().zip([("second", "two"), ("first", "one"), ("first", "more")])
    {
        world.prove(receipt["id"].as_str().unwrap(), prompt, answer).ok();
    }
}

#[test]
fn a_refused_or_interrupted_prompt_shifts_no_pair() {
    let world = World::with_hooks(
        json!([{ "event": "prompt", "when": { "text": "^no$" }, "do": "refuse", "with": { "reason": "No." } }]),
    );
    let prompt = |text: &str| world.send("codex", "UserPromptSubmit", json!({ "turn_id": null, "prompt": text })).ok();
    prompt("no").says("block");
    prompt("cut short");
    world.send("codex", "Stop", json!({ "hook_event_name": "Interrupt", "turn_id": null })).ok();
    prompt("yes");
    world.send("codex", "Stop", json!({ "turn_id": null, "last_assistant_message": "done" })).ok();

    assert_eq!(outline(&world), ["unpaired 0 P-", "unpaired 0 P-", "fifo 0 PA"]);
    world.prove("last", "yes", "done").ok();
}

#[test]
fn on_gemini_a_new_prompt_ends_an_unanswered_one() {
    let world = World::new();
    for prompt in ["cut short", "again"] {
        world.send("gemini", "BeforeAgent", json!({ "prompt": prompt })).ok();
    }
    world.send("gemini", "AfterAgent", json!({ "prompt_response": "done" })).ok();
    assert_eq!(outline(&world), ["unpaired 0 P-", "fifo 0 PA"]);
    world.prove("last", "again", "done").ok();
}

#[test]
fn a_prompt_that_waits_too_long_becomes_unpaired() {
    let world = World::new();
    world.prompt("1", "anybody there?").ok();
    assert!(world.receipts().is_empty());
    write(&world.home.join("capture.json"), r#"{ "pending_ttl_hours": 1e-7 }"#);
    world.barbless(&["capture", "confirm", "--yes"]).ok();
    eventually("it expires", || outline(&world) == ["unpaired 0 P-"]);
}

#[test]
fn a_turn_leaves_no_text_and_no_plain_digest() {
    let world = World::new();
    world.turn("a canary asks", "a canary answers");
    let listed = world.barbless(&["receipts", "list", "--json"]).ok().never_says(crate::support::SESSION);
    listed.never_says(&hex::encode(Sha256::digest("a canary asks")));
    assert!(world.files_holding("canary").is_empty());
    assert_eq!(world.count("kept"), 0);
}

/// A home with five receipts, and no daemon.
fn five_receipts() -> World {
    let world = World::new();
    (0..5).for_each(|number| world.turn(&format!("prompt {number}"), "answer"));
    world.stop();
    world
}

#[test]
fn each_kind_of_tampering_is_named() {
    let world = five_receipts();
    world.barbless(&["receipts", "verify"]).ok().says("5 receipts");
    let (path, second) =
        (world.home.join("store.db"), format!("receipt 1 ({})", world.receipts()[1]["id"].as_str().unwrap()));
    let sound = fs::read(&path).unwrap();
    let swap =
        "UPDATE receipts SET position = 9 WHERE position = 2; UPDATE receipts SET position = 2 WHERE position = 3;
                UPDATE receipts SET position = 3 WHERE position = 9";
    let add = "INSERT INTO receipts SELECT 5, randomblob(16), time, session, pairing, 0, NULL, NULL, hashes FROM receipts LIMIT 1";
    for (change, named) in [
        ("UPDATE receipts SET answer_commitment = randomblob(32) WHERE position IN (1, 3)", second.as_str()),
        ("DELETE FROM receipts WHERE position = 0", "receipt 0 is missing"),
        (swap, "receipt 2 ("),
        (add, "receipt 5 ("),
        ("DELETE FROM receipts WHERE position > 2", "receipt 3 is missing: the log was cut off"),
        ("DELETE FROM receipts WHERE position = 4; DELETE FROM meta", "receipt 4 is missing: the log was cut off"),
        ("DELETE FROM meta WHERE key = 'head'", "sealed end"),
        ("UPDATE meta SET value = x'00' WHERE key = 'checkpoint'", "the log's own checkpoint"),
    ] {
        world.database().execute_batch(change).unwrap();
        world.barbless(&["receipts", "verify"]).fails_with(named);
        fs::write(&path, &sound).unwrap();
    }
    fs::remove_file(path).unwrap();
    world.barbless(&["receipts", "verify"]).fails_with("receipt 0 is missing");
}

#[test]
fn a_receipt_that_was_hashed_anew_is_still_the_one_named() {
    let world = five_receipts();
    let receipts = world.receipts();
    let field = |at: usize, name: &str| receipts[at][name].as_str().unwrap().to_owned();
    let sides = ["prompt_commitment", "answer_commitment"].map(|side| field(2, side)).join("\n");
    let (id, session, previous) = (field(2, "id"), field(2, "session"), field(1, "hash"));
    let hash = Sha256::digest(format!("\0barbless.receipt.v1\n2\n{id}\n7\n{session}\nid\n0\n{sides}\n{previous}\n"));
    world.database().execute("UPDATE receipts SET time = 7, hashes = ? WHERE position = 2", [&hash[..]]).unwrap();
    world.barbless(&["receipts", "verify"]).fails_with(&format!("receipt 2 ({id})"));
}

#[test]
fn a_store_that_was_put_back_is_found_out_even_after_it_grew_again() {
    let world = five_receipts();
    let old = fs::read(world.home.join("store.db")).unwrap();
    world.start().turn("the awkward one", "answer");
    let anchored = || fs::read_to_string(world.home.join("checkpoint")).unwrap();
    eventually("the daemon keeps its checkpoint", || anchored().contains("\n6\n"));
    write(&world.project.join("kept"), world.barbless(&["receipts", "checkpoint"]).ok().stdout.replace('\n', "\r\n"));
    let against = || world.barbless(&["receipts", "verify", "--against", "kept"]);
    against().ok().says("extends");
    world.stop();

    fs::write(world.home.join("store.db"), old).unwrap();
    world.barbless(&["receipts", "verify"]).fails_with("receipt 5 is missing");
    world.barbless(&["doctor"]).says("receipt 5 is missing");
    world.start().turn("a harmless one", "answer");
    world.turn("and another", "answer");
    world.stop();
    world.barbless(&["receipts", "verify"]).fails_with("do not match the file `checkpoint`");

    fs::remove_file(world.home.join("checkpoint")).unwrap();
    world.barbless(&["receipts", "verify"]).ok();
    against().fails_with("rewritten");
    five_receipts()
        .barbless(&["receipts", "verify", "--against", world.project.join("kept").to_str().unwrap()])
        .fails_with("another key");
}

#[test]
fn a_missing_key_is_never_replaced_and_loses_no_turn() {
    let world = five_receipts();
    let (key, path, away) = (world.public_key(), world.home.join("custody.key"), world.project.join("key"));
    fs::rename(&path, &away).unwrap();
    fs::remove_file(world.home.join("custody.json")).unwrap();
    world.start().prompt("1", "a canary").ok().says("get their receipts later");
    world.answer("1", "answer").ok();
    world.kill_daemon();
    assert!(!path.exists() && world.files_holding("canary").is_empty());

    fs::rename(away, path).unwrap();
    world.prove("last", "a canary", "answer").ok();
    assert_eq!(world.public_key(), key);
    world.barbless(&["receipts", "verify"]).ok().says("6 receipts");
}

#[test]
fn the_same_answer_to_a_further_prompt_counts_and_a_sessions_end_shifts_no_pair() {
    let world = World::new();
    for prompt in ["first", "second"] {
        world.prompt("1", prompt).ok();
        world.answer("1", "Done.").ok();
    }
    world.prove("last", "second", "Done.").ok();

    world.prompt("", "never answered").ok();
    world.send("claude", "SessionEnd", json!({})).ok();
    world.prompt("", "after resuming").ok();
    world.answer("", "Its answer.").ok();
    world.prove("last", "after resuming", "Its answer.").ok();
    assert_eq!(world.receipts().len(), 4);
}
