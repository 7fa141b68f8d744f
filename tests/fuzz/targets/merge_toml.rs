//! The merge into TOML settings: one table comes or goes, and every other value stays.
#![no_main]

use barbless_plugin_merge::put_toml;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(before) = read(text) else { return };
    let table = json!({ "args": ["x"] });
    for (path, pointer) in [(&["a", "b"][..], "/a/b"), (&["a", "b", "c"], "/a/b/c")] {
        let path: Vec<_> = path.iter().map(|key| key.to_string()).collect();
        let Ok(with) = put_toml(text, &path, Some(&table)) else {
            let mut holders = ["/a", "/a/b"][..path.len() - 1].iter().filter_map(|holder| before.pointer(holder));
            assert!(holders.any(|holder| !holder.is_object() || is_date(holder)), "refused for no reason");
            continue;
        };
        let after = read(&with).expect(&with);
        assert_eq!(after.pointer(pointer), Some(&table), "{with}");
        assert_eq!(rest(after, &path), rest(before.clone(), &path), "{with}");
        for without in [text, &with].map(|text| put_toml(text, &path, None).unwrap()) {
            let after = read(&without).expect(&without);
            assert_eq!(after.pointer(pointer), None, "{without}");
            assert_eq!(rest(after, &path), rest(before.clone(), &path), "{without}");
        }
    }
});

fn read(text: &str) -> Option<Value> {
    toml_edit::de::from_str(text).ok()
}

/// In JSON, a date is an object with one reserved key.
fn is_date(value: &Value) -> bool {
    value.get("$__toml_private_datetime").is_some()
}

/// `value` less what is at `path`, and less the empty tables on the way there.
fn rest(mut value: Value, path: &[String]) -> Value {
    if let (Some(table), Some((key, below))) = (value.as_object_mut(), path.split_first()) {
        let inner = table.remove(key).filter(|_| !below.is_empty()).map(|inner| rest(inner, below));
        table.extend(inner.filter(|inner| *inner != json!({})).map(|inner| (key.clone(), inner)));
    }
    value
}
