//! What each agent really does with our replies.

use serde_json::json;

use crate::driver::{PROMPT, mount, shell, turn, unprompted};
use crate::model::ANSWER;
use crate::support::{AGENTS, World, write};

#[test]
fn a_command_is_refused_context_arrives_and_the_turn_leaves_a_receipt() {
    for agent in AGENTS {
        let world = World::with_hooks(json!([
            { "id": "no", "event": "tool.before", "when": { "runs": ["touch refused"] },
              "do": "refuse", "with": { "reason": "Refused by the test." } },
            { "id": "tell", "event": ["session.start", "prompt", "tool.before", "tool.after"],
              "do": "context", "with": { "text": "Context on {event}." } },
        ]));
        mount(&world, agent);
        let calls = vec![shell(agent, "cd . && touch refused"), shell(agent, "touch allowed")];
        let turn = turn(&world, agent, calls, unprompted(agent));

        turn.done.ok().says(ANSWER).never_says("Failed");
        assert!(world.project.join("allowed").exists() && !world.project.join("refused").exists(), "{agent}");
        assert!(turn.conversation.contains("Refused by the test."), "{agent}");
        for event in ["session.start", "prompt", "tool.before", "tool.after"] {
            assert!(turn.conversation.contains(&format!("Context on {event}.")), "{agent} on {event}");
        }
        let receipts = world.receipts();
        assert_eq!(receipts.len(), 1, "{agent}");
        assert_eq!(receipts[0]["pairing"], "id");
        assert!(receipts[0]["prompt_commitment"].is_string() && receipts[0]["answer_commitment"].is_string());
        world.barbless(&["receipts", "verify"]).ok().says("1 receipt");
        // Both texts are found in the transcript that the agent wrote.
        world.barbless(&["receipts", "prove", "last"]).ok().says(PROMPT).says(ANSWER);
        assert!(world.files_holding(PROMPT).is_empty() && world.files_holding(ANSWER).is_empty());
    }
}

#[test]
fn an_ask_never_runs_unanswered() {
    for agent in AGENTS {
        let world = World::with_hooks(json!([{ "event": "tool.before", "do": "ask", "with": { "reason": "Sure?" } }]));
        mount(&world, agent);
        let turn = turn(&world, agent, vec![shell(agent, "touch asked")], unprompted(agent));
        assert!(!world.project.join("asked").exists() && turn.conversation.contains("Sure?"), "{agent}");
    }
}

#[test]
fn a_rewrite_runs_on_codex_and_waits_for_the_user_on_claude() {
    for agent in AGENTS {
        let world = World::with_hooks(
            json!([{ "event": "tool.before", "do": "rewrite", "with": { "find": "old", "replace": "new" } }]),
        );
        mount(&world, agent);
        turn(&world, agent, vec![shell(agent, "touch old")], unprompted(agent)).done.ok();
        assert!(!world.project.join("old").exists(), "{agent}");
        assert_eq!(world.project.join("new").exists(), agent == "codex");
    }
}

#[test]
fn a_tool_does_not_run_when_the_channel_fails() {
    for agent in AGENTS {
        let world = World::new();
        write(&world.home.join("gateway.endpoint"), r#"{"address":"example.invalid","port":1,"pid":1}"#);
        mount(&world, agent);
        let turn = turn(&world, agent, vec![shell(agent, "touch unguarded")], unprompted(agent));
        turn.done.ok().says(ANSWER);
        assert!(
            !world.project.join("unguarded").exists() && turn.conversation.contains("REMOTE_NOT_SUPPORTED"),
            "{agent}"
        );
    }
}

#[test]
fn a_refused_prompt_never_reaches_the_model_and_a_refused_end_is_bounded() {
    for agent in AGENTS {
        let world = World::with_hooks(json!([{ "event": "turn.end", "do": "refuse", "with": { "reason": "Go on." } }]));
        mount(&world, agent);
        assert!(turn(&world, agent, Vec::new(), &[]).conversation.contains("Go on."), "{agent}");
        let segments: Vec<_> = world.receipts().iter().map(|receipt| receipt["segment"].clone()).collect();
        assert_eq!(segments, [0, 1, 2, 3], "{agent}");

        world.set_hooks(json!([{ "event": "prompt", "when": { "text": "scripted" }, "do": "refuse" }]));
        assert!(!turn(&world, agent, Vec::new(), &[]).conversation.contains(PROMPT), "{agent}");
    }
}
