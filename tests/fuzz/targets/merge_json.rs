//! The merge into JSON settings: what is asked for changes, and no other value or comment does.
#![no_main]

use barbless_plugin_merge::{merge_hooks, put_json};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner};
use serde_json::{Value, json};

/// What the installer accepts.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(before) = read(text) else { return };
    server(text, &before);
    hooks(text, &before);
});

fn read(text: &str) -> Option<Value> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &SYNTAX).ok()?;
    Some(parsed.value.map_or(json!({}), Value::from)).filter(Value::is_object)
}

fn comments(text: &str) -> Vec<&str> {
    let mut scanner = Scanner::new(text, &Default::default());
    let comment = |token| match token {
        Token::CommentLine(comment) | Token::CommentBlock(comment) => Some(str::trim_end(comment)),
        _ => None,
    };
    std::iter::from_fn(|| scanner.scan().unwrap()).filter_map(comment).collect()
}

fn server(text: &str, before: &Value) {
    let (path, server) = (["a".to_owned(), "b".to_owned()], json!({ "args": ["x"] }));
    let Ok(with) = put_json(text, &path, Some(&server)) else { return };
    let mut expected = before.clone();
    expected["a"]["b"] = server.clone();
    assert_eq!(read(&with).as_ref(), Some(&expected), "{with}");
    assert_eq!(put_json(&with, &path, Some(&server)).unwrap(), with);

    expected["a"].as_object_mut().unwrap().remove("b");
    for without in [text, &with].map(|text| put_json(text, &path, None).unwrap()) {
        let mut after = read(&without).expect(&without);
        after.as_object_mut().unwrap().entry("a").or_insert(json!({}));
        assert_eq!(after, expected, "{without}");
        assert_eq!(comments(&without), comments(if before["a"].get("b").is_some() { &with } else { text }));
    }
}

/// Each handler with its event and matcher. None if the installer would refuse the shape.
fn handlers(settings: &Value) -> Option<Vec<(&String, &Value, &Value)>> {
    let mut found = Vec::new();
    let Some(events) = settings.get("hooks") else { return Some(found) };
    for (event, groups) in events.as_object()? {
        for group in groups.as_array()? {
            for handler in group["hooks"].as_array()? {
                found.push((event, &group["matcher"], handler.is_object().then_some(handler)?));
            }
        }
    }
    Some(found)
}

fn hooks(text: &str, before: &Value) {
    let Some(mut theirs) = handlers(before) else { return };
    let (count, old) = (theirs.len(), ["old".to_owned(), "new".to_owned()]);
    let is_ours = |handler: &Value| old.iter().any(|command| handler["command"] == **command);
    theirs.retain(|(.., handler)| !is_ours(handler));
    let wanted = ["Stop", "Go"].map(|event| (event.to_owned(), json!({ "command": "new" })));
    for wanted in [&wanted[..], &[]] {
        let merged = match merge_hooks(text, &old, wanted) {
            Ok(merged) => merged,
            Err(error) => return assert!(error.contains("twice"), "{error}"),
        };
        let after = read(&merged).expect(&merged);
        let (ours, others): (Vec<_>, Vec<_>) =
            handlers(&after).expect(&merged).into_iter().partition(|(.., handler)| is_ours(handler));
        assert_eq!((ours.len(), &others), (wanted.len(), &theirs), "{merged}");
        assert!(before.as_object().unwrap().iter().all(|(key, value)| key == "hooks" || after[key] == *value));
        assert!(theirs.len() < count || comments(&merged) == comments(text), "{merged}");
        assert_eq!(merge_hooks(&merged, &old, wanted).unwrap(), merged);
    }
}
