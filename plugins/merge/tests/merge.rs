//! Merging and removal on generated settings, in the layouts that people write: nothing is lost, nothing doubles.
#![allow(missing_docs)]

use barbless_plugin_merge::{merge_hooks, put_json, put_toml};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const EVENTS: [&str; 4] = ["PreToolUse", "Stop", "SessionStart", "Other"];

fn wanted(command: &str) -> Vec<(String, Value)> {
    EVENTS[..3].iter().map(|event| (event.to_string(), json!({ "type": "command", "command": command }))).collect()
}

fn merge(text: &str, command: Option<&str>) -> String {
    merge_hooks(text, &["old".into(), "new".into()], &command.map(wanted).unwrap_or_default()).unwrap()
}

fn parse(text: &str) -> Value {
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_ast(text, &Default::default(), &options).expect(text).value.unwrap().into()
}

/// Each handler's event, position, matcher and command.
fn handlers(text: &str) -> Vec<(String, (usize, usize), Value, Value)> {
    let mut found = Vec::new();
    for (event, groups) in parse(text)["hooks"].as_object().into_iter().flatten() {
        for (at, group) in groups.as_array().unwrap().iter().enumerate() {
            for (index, handler) in group["hooks"].as_array().unwrap().iter().enumerate() {
                found.push((event.clone(), (at, index), group["matcher"].clone(), handler["command"].clone()));
            }
        }
    }
    found
}

/// Writes JSON with a choice of white space, comments and trailing commas at each gap.
struct Layout {
    gaps: Vec<&'static str>,
    trailing: bool,
    newline: &'static str,
    used: usize,
}

impl Layout {
    fn gap(&mut self) -> String {
        self.used += 1;
        self.gaps[self.used % self.gaps.len()].replace('#', &format!("note{};", self.used)).replace('\n', self.newline)
    }

    fn write(&mut self, value: &Value) -> String {
        let (open, close, members): (_, _, Vec<_>) = match value {
            Value::Object(map) => {
                ('{', '}', map.iter().map(|(key, value)| (format!("{}: ", json!(key)), value)).collect())
            }
            Value::Array(list) => ('[', ']', list.iter().map(|value| (String::new(), value)).collect()),
            plain => return plain.to_string(),
        };
        if members.is_empty() || value["command"] == "old" {
            return value.to_string();
        }
        let members: Vec<_> = members.into_iter().map(|(key, value)| self.gap() + &key + &self.write(value)).collect();
        format!("{open}{}{}{}{close}", members.join(","), if self.trailing { "," } else { "" }, self.gap())
    }
}

fn settings(commands: &'static [&'static str]) -> impl Strategy<Value = String> {
    let handler = prop::sample::select(commands).prop_map(|command| json!({ "command": command, "timeout": 1.5 }));
    let group = (prop::collection::vec(handler, 1..3), prop::option::of(prop::sample::select(&["Bash", "*", ""][..])));
    let group = group.prop_map(|(hooks, matcher)| match matcher {
        Some(matcher) => json!({ "matcher": matcher, "hooks": hooks }),
        None => json!({ "hooks": hooks }),
    });
    let hooks =
        prop::collection::btree_map(prop::sample::select(&EVENTS[..]), prop::collection::vec(group, 1..4), 0..4);
    let gaps = &["", " ", "\n", "\n  ", "\n\t", "\n\n    ", " // #, ]\n", " /* #, } */ ", "\n  // #\n  "][..];
    let layout = (prop::collection::vec(prop::sample::select(gaps), 1..6), any::<[bool; 5]>());
    (hooks, ".{0,6}", layout).prop_map(|(hooks, text, (gaps, [trailing, crlf, bom, ends, more]))| {
        let mut value = json!({ "model": text, "env": {} });
        if !hooks.is_empty() {
            value["hooks"] = json!(hooks);
        }
        if more {
            value["last"] = json!([null, "// no comment"]);
        }
        let mut layout = Layout { gaps, trailing, newline: if crlf { "\r\n" } else { "\n" }, used: 0 };
        format!(
            "{}{}{}",
            if bom { "\u{feff}" } else { "" },
            layout.write(&value),
            if ends { layout.newline } else { "" }
        )
    })
}

fn toml() -> impl Strategy<Value = String> {
    let pieces = vec![
        "model = 'x' # why\ntui.a = 1\nname = \"\"\"\n[hooks.state]\n\"\"\"\ntui.b = 2\n",
        "# about [projects]\n[projects.\"/a b\"]\ntrust_level = \"trusted\"\n",
        "\n[hooks.state]\n",
        "[hooks.state.\"/f:stop:0:0\"] # [theirs]\n  enabled = false\n",
        "\n[[hooks.Stop]]\nhooks = [\n  { command = 'x' },\n]\n",
        "# the end\n",
    ];
    (prop::sample::subsequence(pieces, 0..=6), any::<[bool; 2]>()).prop_map(|(pieces, [crlf, bom])| {
        format!(
            "{}{}",
            if bom { "\u{feff}" } else { "" },
            pieces.concat().replace('\n', if crlf { "\r\n" } else { "\n" })
        )
    })
}

fn path(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| key.to_string()).collect()
}

fn read_toml(text: &str) -> Value {
    toml_edit::de::from_str(text).expect(text)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mount_only_adds_and_its_removal_gives_the_bytes_back(text in settings(&["a", "b \"é\""])) {
        let mounted = merge(&text, Some("new"));
        let mut rest = mounted.chars();
        prop_assert!(text.chars().all(|letter| rest.any(|other| other == letter)), "{}", mounted);
        let (ours, others): (Vec<_>, Vec<_>) = handlers(&mounted).into_iter().partition(|handler| handler.3 == "new");
        prop_assert_eq!((ours.len(), others), (3, handlers(&text)));
        prop_assert_eq!(&merge(&mounted, Some("new")), &mounted);
        prop_assert_eq!(parse(&merge(&merge(&text, Some("old")), Some("new"))), parse(&mounted));
        prop_assert_eq!(merge(&mounted, None), text);
    }

    #[test]
    fn old_entries_go_wherever_they_were_and_nothing_else_does(text in settings(&["a", "b", "old"])) {
        let others = |text: &str| {
            let others = handlers(text).into_iter().filter(|handler| handler.3 != "old" && handler.3 != "new");
            let mut rest = parse(text);
            rest.as_object_mut().unwrap().shift_remove("hooks");
            let notes: Vec<_> = text.split("note").skip(1).map(|note| note.split(';').next().unwrap().to_owned()).collect();
            (others.map(|(event, _, matcher, command)| (event, matcher, command)).collect::<Vec<_>>(), rest, notes)
        };
        for (command, count) in [(Some("new"), 3), (None, 0)] {
            let merged = merge(&text, command);
            prop_assert_eq!(others(&merged), others(&text));
            let ours: Vec<_> = handlers(&merged).into_iter().filter(|handler| handler.3 == "new" || handler.3 == "old").collect();
            prop_assert!(ours.len() == count && ours.iter().all(|ours| ours.2 != "Bash" && ours.3 == "new"), "{}", merged);
            prop_assert_eq!(&merge(&merged, command), &merged);
        }
    }

    #[test]
    fn a_server_comes_and_goes_beside_a_mount(text in settings(&["a"])) {
        let (keys, server) = (path(&["mcpServers", "barbless"]), json!({ "command": "x" }));
        let both = put_json(&merge(&text, Some("new")), &keys, Some(&server)).unwrap();
        prop_assert_eq!(&parse(&both)["mcpServers"]["barbless"], &server);
        prop_assert_eq!(put_json(&merge(&both, None), &keys, None).unwrap(), text);
    }

    #[test]
    fn a_table_is_appended_and_cut_out_again(text in toml(), key in ".{1,8}", later in any::<bool>()) {
        let (keys, state) = (path(&["hooks", "state", &key]), json!({ "trusted_hash": key, "args": ["a'b\"c"] }));
        let with = put_toml(&text, &keys, Some(&state)).unwrap();
        prop_assert!(with.starts_with(&text));
        prop_assert_eq!(&read_toml(&with)["hooks"]["state"][&key], &state);
        let later = if later { "\n# mine\n[later]\nx = 1\n" } else { "" };
        prop_assert_eq!(put_toml(&(with + later), &keys, None).unwrap(), text + later);
    }
}

#[test]
fn new_entries_follow_the_indentation_and_line_endings() {
    let text = "{\r\n\t\"a\": 1 // why\r\n}\r\n";
    let merged = merge_hooks(text, &[], &[("Stop".into(), json!({ "command": "new" }))]).unwrap();
    let expected = "{\n\t\"a\": 1, // why\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\n\t\t\t\t\"hooks\": [\n\t\t\t\t\t{\n\
        \t\t\t\t\t\t\"command\": \"new\"\n\t\t\t\t\t}\n\t\t\t\t]\n\t\t\t}\n\t\t]\n\t}\n}\n";
    assert_eq!(merged, expected.replace('\n', "\r\n"));
}

#[test]
fn nothing_is_added_inside_a_comment_that_a_carriage_return_ends() {
    for text in ["{\"b\":0, // why\r}", "{\"b\":0 // why\r}", "{\"a\":{// why\r}}"] {
        let with = put_json(text, &path(&["a", "b"]), Some(&json!(1))).unwrap();
        assert_eq!(parse(&with)["a"]["b"], 1, "{with}");
    }
}

#[test]
fn a_comment_after_a_key_keeps_its_empty_container() {
    let (text, keys) = (r#"{"a": /* mine */ {}}"#, path(&["a", "b"]));
    assert_eq!(put_json(&put_json(text, &keys, Some(&json!(1))).unwrap(), &keys, None).unwrap(), text);
    for text in [r#"{"hooks" /* mine */: {}}"#, r#"{"hooks":{"Stop": /* mine */ []}}"#] {
        assert_eq!(merge(&merge(text, Some("new")), None), text);
    }
}

#[test]
fn a_key_that_is_there_twice_is_refused() {
    assert!(merge_hooks(r#"{"hooks":{},"hooks":{}}"#, &[], &wanted("new")).unwrap_err().contains("`hooks` twice"));
}

#[test]
fn a_table_is_found_in_each_way_that_toml_can_write_it() {
    let (keys, new) = (path(&["a", "b"]), json!({ "z": 3 }));
    for text in [
        "a = { b = { x = 1 }, keep = 1 } # note",
        "a.b.x = 1 # note\na.keep = 1\na.b.y = 2",
        "[a]\nb = { x = 1 } # note\nkeep = 1",
        "[a.b] # note ]\nx = [\n1,\n]\n[a]\nkeep = 1\n[a.b.deeper]\ny = 2\n",
        "[a.b]\n\n# note\n\n[a]\nkeep = 1",
    ] {
        let (set, removed) = (put_toml(text, &keys, Some(&new)).unwrap(), put_toml(text, &keys, None).unwrap());
        assert_eq!(read_toml(&set), json!({ "a": { "keep": 1, "b": new } }), "{set}");
        assert_eq!(read_toml(&removed), json!({ "a": { "keep": 1 } }), "{removed}");
        assert!(set.contains("# note") && removed.contains("# note"), "{text}");
    }
}
