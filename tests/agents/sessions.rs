//! What barbless shows of a real agent's session.

use serde_json::{Value, json};

use crate::driver::{mount, shell, turn, unprompted};
use crate::model::SUBTASK;
use crate::support::World;

/// The tokens of so many of the scripted model's answers.
fn tokens(answers: usize) -> Value {
    json!({ "input": 50 * answers, "output": 5 * answers, "cache_read": 0, "cache_write": 0, "total": 55 * answers })
}

#[test]
fn a_turn_with_a_subagent_shows_live_on_the_stream() {
    let world = World::new();
    world.init_git("topic");
    mount(&world, "claude");
    let api = world.api();
    let mut stream = api.stream("");
    let task = json!({ "description": "A step", "prompt": SUBTASK, "subagent_type": "general-purpose", "run_in_background": false });
    // The subagent's command goes on only once the stream has shown that subagent at work.
    let calls = vec![("Agent", task), shell("claude", "until [ -e seen ]; do sleep 0.05; done")];

    let (turn, frames) = std::thread::scope(|scope| {
        let turn = scope.spawn(|| turn(&world, "claude", calls, unprompted("claude")));
        let mut frames = Vec::new();
        for frame in stream.by_ref() {
            let shown =
                (frame.event == "session").then(|| json!([frame.data["state"], frame.data["tree"][0]["state"]]));
            frames.push(frame);
            if shown == Some(json!(["working", "working"])) {
                std::fs::write(world.project.join("seen"), "").unwrap();
            } else if shown.is_some_and(|shown| shown[0] == "completed") {
                break;
            }
        }
        (turn.join().unwrap(), frames)
    });
    turn.done.ok();
    assert!(world.project.join("seen").exists());

    // The model answered the agent three times, and its subagent twice.
    let mut later = frames.last().map(|frame| frame.data.clone()).into_iter().chain(stream.map(|frame| frame.data));
    let session = later.find(|session| session["tokens"] == tokens(3 + 2)).unwrap();
    let [subagent] = &session["tree"].as_array().unwrap()[..] else { panic!("{session}") };
    assert_eq!(
        json!([
            subagent["parent"],
            subagent["kind"],
            subagent["state"],
            subagent["tokens"],
            session["project"],
            session["branch"]
        ]),
        json!([session["id"], "general-purpose", "completed", tokens(2), "project", "topic"])
    );
    let transitions = frames.iter().filter(|frame| frame.event == "event" && frame.data["state"].is_string());
    let id = &subagent["id"];
    assert_eq!(
        transitions.map(|frame| json!([frame.data["subagent"], frame.data["state"]])).collect::<Value>(),
        json!([[null, "working"], [id, "working"], [id, "completed"], [null, "waiting"], [null, "completed"]])
    );
}

#[test]
fn each_agents_tokens_are_the_models_even_with_no_daemon() {
    for agent in barbless_agents::AGENTS.iter().map(|agent| agent.name()) {
        let world = World::new();
        mount(&world, agent);
        let turn = turn(&world, agent, vec![shell(agent, "echo one"), shell(agent, "echo two")], unprompted(agent));
        turn.done.ok();
        world.barbless(&["daemon", "stop", "--yes"]).ok();
        let session = &world.barbless(&["sessions", "--json"]).ok().json()[0];
        assert_eq!(
            json!([session["agent"], session["project"], session["tokens"]]),
            json!([agent, "project", tokens(3)])
        );
    }
}
