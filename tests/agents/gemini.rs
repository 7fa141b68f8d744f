//! What Gemini CLI really does with our replies.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::driver::{PROMPT, agent_command, mount, shell, turn};
use crate::model;
use crate::support::{World, eventually, write};

fn world(hooks: serde_json::Value) -> World {
    let world = World::with_hooks(hooks);
    mount(&world, "gemini");
    world
}

#[test]
fn context_rewrites_and_file_guards_work() {
    let events = ["session.start", "prompt", "tool.after", "tool.failed"];
    let world = world(json!([
        { "event": events, "do": "context", "with": { "text": "Context on {event}." } },
        { "event": "tool.before", "do": "rewrite", "with": { "find": "old", "replace": "new" } },
        { "event": "tool.before", "when": { "tool": "Write", "files": ["*.lock"] }, "do": "refuse" },
    ]));
    let write_file = ("write_file", json!({ "file_path": "a.lock", "content": "x" }));
    let turn = turn(&world, "gemini", vec![shell("gemini", "touch old"), shell("gemini", "exit 3"), write_file], &[]);
    assert_eq!(["old", "new", "a.lock"].map(|name| world.project.join(name).exists()), [false, true, false]);
    events.iter().for_each(|event| assert!(turn.conversation.contains(&format!("Context on {event}.")), "{event}"));
    assert!(world.files_holding(PROMPT).is_empty() && world.files_holding(model::ANSWER).is_empty());
}

#[test]
fn a_failing_run_arrives_trimmed_with_its_exit_status() {
    let world = world(json!([]));
    write(
        &world.project.join("test.sh"),
        "seq -f 'test case_%g ... ok' 5000 | sed 's/case_3141 ... ok/case_3141 ... FAILED/'; exit 7",
    );
    let conversation = turn(&world, "gemini", vec![shell("gemini", "sh test.sh")], &[]).conversation;
    assert!(conversation.contains("case_3141 ... FAILED") && conversation.contains("Exit Code: 7"));
    assert!(!conversation.contains("case_4500 "));
}

#[test]
fn a_refused_prompt_never_reaches_the_model_and_a_refused_end_continues_the_turn() {
    let world =
        world(json!([{ "event": "turn.end", "do": "refuse", "with": { "reason": "Go on." }, "limit": { "max": 1 } }]));
    assert!(turn(&world, "gemini", Vec::new(), &[]).conversation.contains("Go on."));
    let receipts = world.receipts();
    assert!(receipts.len() == 2 && receipts.iter().all(|receipt| receipt["pairing"] == "fifo"), "{receipts:?}");
    world.set_hooks(json!([{ "event": "prompt", "do": "refuse" }]));
    assert!(!turn(&world, "gemini", Vec::new(), &[]).conversation.contains(PROMPT));
}

#[test]
fn it_is_asked_only_where_somebody_can_answer() {
    for (flag, shown) in [("--prompt", model::ANSWER), ("--prompt-interactive", "Allow"), ("", "Allow")] {
        let world = world(json!([{ "event": "tool.before", "do": "ask", "with": { "reason": "Sure?" } }]));
        let model = model::start(vec![shell("gemini", "touch asked")]);
        let (gemini, screen) = (agent_command(&world, "gemini", &model.url("")), world.user_home.join("screen"));
        let line =
            format!("stty rows 40 cols 120; exec gemini --model gemini-2.5-pro --approval-mode yolo {flag} '{PROMPT}'");
        // On a terminal of its own, which ends Gemini CLI when it goes.
        let mut script = world.command("script");
        script.envs(gemini.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("TERM", "xterm-256color");
        script
            .args(["--quiet", "--flush", "--command", &line])
            .arg(&screen)
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        let mut script = script.spawn().unwrap();
        let shows = |text: &str| String::from_utf8_lossy(&fs::read(&screen).unwrap_or_default()).contains(text);
        let waited = std::panic::catch_unwind(|| {
            eventually("it has answered or asks", || shows(shown) && (flag == "--prompt" || shows("Sure?")))
        });
        script.kill().and_then(|()| script.wait()).unwrap();
        assert!(waited.is_ok(), "{flag}: {}", String::from_utf8_lossy(&fs::read(&screen).unwrap()));
        assert!(!world.project.join("asked").exists());
    }
}
