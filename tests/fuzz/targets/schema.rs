//! A manifest's schema: a mismatch names a real place and what belongs there, and nesting changes no verdict.
#![no_main]

// Compiled in, as its crate needs Wasmtime.
#[path = "../../../host/sandbox/src/schema.rs"]
mod schema;

use schema::{Mismatch, Schema};
use serde::Deserialize;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(manifest) = serde_json::from_str::<Value>(text) else { return };
    let with = &manifest["with"];
    let Ok(schema) = Schema::deserialize(with) else { return };
    let _ = schema.check_defaults();
    let nested = |schema: Value| Schema::deserialize(schema).unwrap();
    let (any_of, items) = (nested(json!({ "anyOf": [with] })), nested(json!({ "items": with })));

    // The manifest and its fields serve as the values to check.
    for value in manifest.as_object().unwrap().values().chain([&manifest]) {
        let mut verdict = schema.check(value);
        assert_eq!(any_of.check(value).is_ok(), verdict.is_ok());
        if let Err(Mismatch { path, expected }) = &mut verdict {
            assert!(!expected.is_empty());
            let place = path
                .iter()
                .try_fold(value, |value, key| value.get(key).or(value.get(key.parse().unwrap_or(usize::MAX))));
            assert!(place.is_some(), "{path:?}");
            path.insert(0, "0".into());
        }
        assert_eq!(items.check(&json!([value])), verdict);
    }
});
