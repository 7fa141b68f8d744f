//! Hook files as people save them, and broken ones.

use std::fs;

use serde_json::json;

use crate::support::{AGENTS, World, write};

const GOOD: &str =
    r#"{ "hooks": [ { "id": "a", "event": "tool.before", "do": "refuse", "with": { "reason": "First." } } ] }"#;

fn save(world: &World, text: impl AsRef<[u8]>) {
    write(&world.home.join("hooks.json"), text);
}

#[test]
fn a_bom_crlf_comments_trailing_commas_and_letter_case_read_like_a_clean_file() {
    let world = World::new();
    let hook = "{ \"event\": \"Tool.Before\", /* why */ \"when\": { \"runs\": \"make\", }, \"do\": \"Refuse\", },";
    save(&world, format!("\u{feff}// mine\r\n{{ \"$schema\": \"x\", \"hooks\": [\r\n{hook}\r\n], }}\r\n"));
    world.shell("claude", "make").denied("Refused.").never_says("systemMessage");
}

#[test]
fn an_edit_holds_from_the_very_next_event() {
    let world = World::new();
    for round in 10..40 {
        save(&world, GOOD.replace("First.", &round.to_string()));
        world.shell("claude", "make").denied(&round.to_string());
    }
    fs::remove_file(world.home.join("hooks.json")).unwrap();
    world.shell("claude", "make").goes_on();
}

#[test]
fn the_last_good_version_stays_also_across_a_restart() {
    let world = World::new();
    save(&world, GOOD);
    world.shell("claude", "make").denied("First.");
    for (broken, told) in [
        ("{ \"hooks\": [\n\n{ \"evnt\": 1 } ] }", "line 3: unknown key `evnt`"),
        ("", "empty"),
        ("{\n\"hooks\" [", "line 2"),
    ] {
        save(&world, broken);
        for agent in AGENTS {
            world.shell(agent, "make").denied("First.").says(told);
            world.shell(agent, "make").denied("First.").never_says(told);
        }
        world.kill_daemon();
        world.shell("claude", "make").denied("First.").says(told);
    }
}

#[test]
fn a_guard_whose_component_is_gone_has_not_passed() {
    let world = World::with_hooks(json!([{ "event": "tool.before", "do": "vanished" }]));
    world.shell("claude", "ls").held("claude", "unknown action `vanished`");
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let world = World::new();
    let deep = format!(r#""do": "ask", "when": {}{{}}{}"#, r#"{"not":"#.repeat(100), "}".repeat(100));
    let long = format!(r#""do": "ask", "when": {{ "text": "{}" }}"#, "a".repeat(5000));
    for (fields, message) in [
        (r#""do": "ask", "When": {}"#, "unknown key `When`; the nearest known key is `when`"),
        (r#""do": "ask", "when": { "not": { "branch": "x" } }"#, "the nearest known key is `branches`"),
        (r#""do": "ask", "with": { "reasn": "x" }"#, "the nearest known key is `reason`"),
        (r#""do": "ask", "with": { "reason": 5 }"#, "expected a string"),
        (r#""do": "ask", "do": "refuse""#, "`do` is given twice"),
        (r#""do": "refuze""#, "the nearest known action is `refuse`"),
        (r#""do": "deny""#, "write `refuse`"),
        (r#""do": "ask", "when": { "branches": "!main" }"#, "under `not`"),
        (r#""do": "ask", "when": { "projects": "sho*" }"#, "not a glob"),
        (r#""do": "ask", "timeout": NaN"#, "`NaN`"),
        (r#""do": "context""#, "needs `text`"),
        (r#""do": "ask", "when": { "text": "(" }"#, "unclosed group"),
        (r#""do": "ask", "when": { "text": "\bx" }"#, "backspace"),
        (r#""do": "ask", "when": { "text": "(\\w{1000}){1000}" }"#, "size limit"),
        (r#""do": "ask", "when": { "files": ["[a"] }"#, "glob"),
        (r#""do": "ask", "when": { "runs": [] }"#, "matches nothing"),
        (r#""do": "ask", "when": { "agents": ["claude-code"] }"#, "write `claude`"),
        (r#""do": "ask", "when": []"#, "an object, not a list"),
        (r#""do": "ask", "limit": { "hours": "9am-5pm" }"#, "09-18"),
        (r#""do": "ask", "limit": { "max": -1 }"#, "whole number"),
        (r#""do": "ask", "enabled": "no""#, "expected a boolean"),
        (r#""do": "ask", "timeout": 60000"#, "in seconds"),
        (r#""do": "ask", "grant": { "approve": true }"#, "does not ask for `approve`"),
        (r#""do": "rewrite", "with": { "find": "(", "replace": "" }"#, "not a valid regex"),
        (r#""do": "run", "with": { "command": "eval {text}" }"#, "run as code"),
        (r#""do": "webhook", "with": { "url": "ftp://example.invalid" }"#, "http://"),
        (&deep, "nested more than 32 deep"),
        (&long, "at most 4096 bytes"),
    ] {
        save(&world, format!("{{ \"hooks\": [\n{{ \"event\": \"prompt\",\n{fields} }}\n] }}"));
        let line = if message == "needs `text`" { "line 2: " } else { "line 3: " };
        world.barbless(&["hooks", "check"]).fails_with(message).says(line);
    }
}

#[test]
fn what_is_no_hook_file_or_too_large_is_refused_with_the_cause() {
    let world = World::new();
    let utf16: Vec<_> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let many = json!({ "hooks": vec![json!({ "event": "prompt", "do": "ask" }); 5001] }).to_string();
    for (text, message) in [
        (&utf16[..], "not UTF-8"),
        (b"[]", "expected an object"),
        (b"{}", "missing key `hooks`"),
        (br#"{"hooks": [{"event": "PreToolUse", "do": "ask"}]}"#, "write `tool.before`"),
        (&[b'['; 100_000], "line 1"),
        (&vec![b' '; 5 << 20], "larger than 4 MiB"),
        (many.as_bytes(), "at most 5000 hooks"),
    ] {
        save(&world, text);
        world.barbless(&["hooks", "check"]).fails_with(message);
    }
}

#[test]
fn what_can_have_no_effect_is_noted() {
    for (hook, note) in [
        (json!({ "event": "prompt", "do": "ask" }), "no agent honours `ask` on prompt"),
        (json!({ "event": "tool.before", "do": "refuse", "background": true }), "in the background"),
        (json!({ "event": "prompt", "do": "refuse", "when": { "runs": "make" } }), "`runs` never holds"),
        (json!({ "event": "tool.before", "do": "refuse", "when": { "runs": "make *" } }), "not a glob"),
        (json!({ "event": "prompt", "do": "refuse", "with": { "reason": "{brnch}" } }), "{branch}"),
    ] {
        World::with_hooks(json!([hook])).barbless(&["hooks", "check"]).ok().says(note);
    }
    let sound = json!([{ "event": "git.before", "do": "ask", "when": { "runs": "git push" }, "with": { "reason": "{branch} {x}" } }]);
    World::with_hooks(sound).barbless(&["hooks", "check"]).ok().never_says("Note");
}

#[test]
fn a_file_under_a_near_miss_name_is_pointed_out() {
    for name in [
        ".barbless/hook.json",
        ".barbless/hooks.jsonc",
        "project/.barbless/hooks.yaml",
        "project/barbless/hooks.json",
        "project/.barbless.json",
    ] {
        let world = World::new();
        write(&world.user_home.join(name), GOOD);
        world.barbless(&["hooks"]).ok().says(&format!("{name} is not read"));
        world.barbless(&["hooks", "check"]).fails_with("is not read");
    }
}
