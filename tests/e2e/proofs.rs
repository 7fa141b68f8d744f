//! `receipts prove` and `receipts check`.

use serde_json::json;

use crate::support::{Done, SESSION, World, run, write};

/// Checks a proof as a stranger would, who has no home and gets none.
fn check(proof: &str, key: &str) -> Done {
    let stranger = World::new();
    let mut command = stranger.command(crate::support::BARBLESS);
    let done = run(command.env("HOME", &stranger.project).args(["receipts", "check", "-", "--key", key]), proof);
    assert_eq!(std::fs::read_dir(&stranger.project).unwrap().count(), 0);
    done
}

#[test]
fn a_proof_checks_with_the_key_alone_and_fails_with_one_byte_changed() {
    let world = World::new();
    world.turn("a secret of another turn", "answer");
    world.turn("Is it safe?\nSay so. \u{1b}[2J", "Yes: ünïcode.");
    let proof = world.prove("last", "\u{feff}Is it safe?\r\nSay so. \u{1b}[2J\r\n", "Yes: ünïcode.\n").ok();
    let (proof, key) = (proof.never_says("another turn").never_says(SESSION).stdout, world.public_key());

    check(&proof, &key).ok().says("| Say so.").says("| Yes: ünïcode.").never_says("\u{1b}");
    check(&proof.replace("safe?", "safe!"), &key).fails_with("its prompt is not the one");
    check(&proof.replace("Yes:", "Yes;"), &key).fails_with("its answer is not the one");
    check(&proof.replace("\\nid\\n", "\\nfifo\\n"), &key).fails_with("not in the log");
    check(&proof, &World::new().public_key()).fails_with("another key");
    check(&proof, &key[..key.len() - 1]).fails_with("the key is not one");
    check("{}", &key).fails_with("not a proof");
    world.prove("last", "Is it safe?", "Yes: ünïcode.").fails_with("prompt.txt: it is not the prompt");
    world.prove("ffffffffffff", "", "").fails_with("there is no receipt");
    world.barbless_as_agent(&["receipts", "prove", "last"]).fails_with("for the owner");
}

#[test]
fn texts_are_found_in_the_transcript_or_the_kept_content() {
    let world = World::new();
    world.turn("the prompt", "first block\nsecond block");
    world.barbless(&["receipts", "prove", "last"]).fails_with("pass --prompt-file");
    let blocks = json!([{ "type": "text", "text": "first block" }, { "type": "text", "text": "second block\n" }]);
    let lines =
        format!("{}\n{{torn\n{}\n", json!({ "message": { "content": "the prompt" } }), json!({ "content": blocks }));
    write(&world.user_home.join(format!(".claude/projects/p/{SESSION}.jsonl")), lines);
    check(&world.barbless(&["receipts", "prove", "last"]).ok().stdout, &world.public_key()).ok().says("second block");

    world.capture("content").turn("a kept prompt", "a kept answer");
    let proof = world.barbless(&["receipts", "prove", "last", "--only", "answer"]).ok().never_says("a kept prompt");
    check(&proof.stdout, &world.public_key()).ok().says("a kept answer").says("The prompt is not shown");
}
