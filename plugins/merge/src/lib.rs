//! The installer's merge: one settings file's text in, the new text out.
//!
//! The parsers only say where things are. Each edit is a splice into the text, so every other byte stays, and
//! taking an entry out is the exact inverse of putting it in. The host has checked the text's syntax and shape.

mod hooks;
mod json;
mod toml;

pub use hooks::merge_hooks;
pub use json::put_json;
pub use toml::put_toml;

/// The line ending that a text uses.
fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// Where the line begins that holds `at`.
fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

#[cfg(target_arch = "wasm32")]
#[allow(missing_docs)]
mod component {
    use serde_json::Value;

    wit_bindgen::generate!({ path: "../../wit", world: "settings-editor" });

    struct Editor;

    fn parsed(json: &str) -> Result<Value, String> {
        serde_json::from_str(json).map_err(|error| error.to_string())
    }

    impl Guest for Editor {
        fn merge_hooks(text: String, old: Vec<String>, wanted: Vec<Entry>) -> Result<String, String> {
            let wanted = wanted.into_iter().map(|entry| Ok((entry.event, parsed(&entry.handler)?)));
            super::merge_hooks(&text, &old, &wanted.collect::<Result<Vec<_>, String>>()?)
        }

        fn put_json(text: String, path: Vec<String>, value: Option<String>) -> Result<String, String> {
            super::put_json(&text, &path, value.as_deref().map(parsed).transpose()?.as_ref())
        }

        fn put_toml(text: String, path: Vec<String>, value: Option<String>) -> Result<String, String> {
            super::put_toml(&text, &path, value.as_deref().map(parsed).transpose()?.as_ref())
        }
    }

    export!(Editor);
}
