//! Proofs and the archive, from the transcripts that the real agents write.

use serde_json::json;

use crate::driver::{PROMPT, mount, turn};
use crate::model::ANSWER;
use crate::support::{World, eventually};

#[test]
fn a_turn_of_claude_is_proved_from_its_archive_alone() {
    let world = World::new();
    mount(world.capture("archive"), "claude");
    turn(&world, "claude", Vec::new(), &[]).done.ok();
    eventually("the transcript is archived", || !world.kept("transcript").is_empty());
    std::fs::remove_dir_all(world.user_home.join(".claude/projects")).unwrap();
    world.barbless(&["receipts", "prove", "last"]).ok().says(PROMPT).says(ANSWER);
}

#[test]
fn a_continued_turn_of_gemini_adds_a_segment_and_is_proved_from_its_transcript() {
    let again = json!({ "event": "turn.end", "do": "refuse", "with": { "reason": "Go on." }, "limit": { "max": 1 } });
    let world = World::with_hooks(json!([again]));
    mount(&world, "gemini");
    turn(&world, "gemini", Vec::new(), &[]).done.ok();
    let receipts = world.receipts();
    assert_eq!(receipts.iter().map(|receipt| &receipt["segment"]).collect::<Vec<_>>(), [0, 1], "{receipts:?}");
    for receipt in receipts {
        world.barbless(&["receipts", "prove", receipt["id"].as_str().unwrap()]).ok().says(PROMPT).says(ANSWER);
    }
}
