//! Gemini CLI's dialect, on its recorded events.

use serde_json::json;

use crate::support::{World, run};

#[test]
fn with_no_terminal_a_question_and_a_failure_become_refusals() {
    let world = World::with_hooks(
        json!([{ "event": "tool.before", "when": { "runs": ["make"] }, "do": "ask", "with": { "reason": "Sure?" } }]),
    );
    let before =
        |command: &str| world.send("gemini", "BeforeTool", json!({ "tool_input": { "command": command } })).ok();
    assert_eq!(before("make").says("Sure?").json()["decision"], "deny");
    // It has no way to skip its own prompt.
    assert_eq!(before("ls").stdout, "");
    for payload in ["[", r#"{"tool_name":"run_shell_command","tool_input":{}}"#] {
        assert_eq!(
            run(&mut world.client("gemini", "BeforeTool"), payload).ok().says("EVENT_UNREADABLE").json()["decision"],
            "deny"
        );
    }
}

#[test]
fn a_command_is_judged_in_the_folder_that_it_names() {
    let world = World::with_hooks(json!([{ "event": "tool.before", "when": { "files": ["docs/*"] }, "do": "refuse" }]));
    world.init_git("main");
    std::fs::create_dir(world.project.join("docs")).unwrap();
    let call = json!({ "tool_input": { "command": "echo x > a.md", "dir_path": "docs" } });
    assert_eq!(world.send("gemini", "BeforeTool", call).ok().json()["decision"], "deny");
}

#[test]
fn a_tool_has_failed_only_if_its_status_says_so() {
    let world = World::with_hooks(
        json!([{ "event": ["tool.after", "tool.failed"], "do": "context", "with": { "text": "{event}" } }]),
    );
    for (response, event) in [
        (json!({ "llmContent": "Output: Exit Code: 1\nmore\nProcess Group PGID: 7" }), "tool.after"),
        (
            json!({ "llmContent": "<untrusted_context>\nOutput: (empty)\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>" }),
            "tool.failed",
        ),
        (
            json!({ "llmContent": "<untrusted_context source=\"shell_remote\">\nOutput: oops\nExit Code: 3\n</untrusted_context>" }),
            "tool.failed",
        ),
        (
            json!({ "llmContent": "Command was automatically cancelled because it exceeded the timeout." }),
            "tool.failed",
        ),
        (json!({ "llmContent": "Output: cut\nSignal: 9" }), "tool.failed"),
        (json!({ "llmContent": "No.", "error": { "message": "No." } }), "tool.failed"),
    ] {
        assert_eq!(world.send("gemini", "AfterTool", json!({ "tool_response": response })).ok().context(), event);
    }
}

#[test]
fn a_turn_pairs_by_order_and_keeps_no_text() {
    let world = World::new();
    world.send("gemini", "BeforeAgent", json!({ "prompt": "canary" })).ok();
    world.send("gemini", "AfterAgent", json!({ "prompt": "canary", "prompt_response": "canary" })).ok();
    assert_eq!(world.receipts().iter().map(|receipt| &receipt["pairing"]).collect::<Vec<_>>(), ["fifo"]);
    assert!(world.files_holding("canary").is_empty());
}

#[test]
fn a_turn_that_failed_has_no_answer_and_a_mere_check_is_no_compaction() {
    let world = World::with_hooks(json!([{ "id": "seen", "event": "compact.before", "do": "ask" }]));
    world.send("gemini", "BeforeAgent", json!({})).ok();
    world.send("gemini", "AfterAgent", json!({ "prompt_response": "[no response text]" })).ok();
    assert!(world.receipts()[0]["answer_commitment"].is_null());
    for trigger in ["auto", "manual"] {
        let payload =
            world.payload("gemini", "SessionStart", json!({ "hook_event_name": "PreCompress", "trigger": trigger }));
        run(&mut world.client("gemini", "PreCompress"), payload.to_string()).ok();
    }
    crate::support::eventually("the hook runs", || !world.runs("seen").is_empty());
    assert_eq!(world.runs("seen").len(), 1);
}
