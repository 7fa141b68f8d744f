//! The masker: a named secret never shows, lines and shell syntax stay, and restoring undoes masking.
#![no_main]

// Compiled in, as its crate needs Wasmtime.
#[allow(dead_code)]
#[path = "../../../host/pipeline/src/mask/mod.rs"]
mod mask;

use std::sync::LazyLock;

use mask::{Masker, Masks};

const SECRET: &str = "3-s";
static MASKER: LazyLock<Masker> =
    LazyLock::new(|| Masker::new(&[("A".into(), SECRET.into()), ("B".into(), "two words;\né".into())].into()));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let blank = Masks::blank(&MASKER, text);
    assert!(!blank.contains(SECRET), "{blank}");

    let mut masks = Masks::default();
    let masked = masks.text(&MASKER, text);
    assert!(!masked.contains(SECRET), "{masked}");
    assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
    assert_eq!(masks.restore(&masked), text, "{masked}");

    let mut masks = Masks::default();
    let masked = masks.command(&MASKER, text);
    assert!(!masked.contains(SECRET), "{masked}");
    assert_eq!(syntax(&masked), syntax(text));
    assert_eq!(masks.restore(&masked), text, "{masked}");
    assert!(!masks.damaged(&masked, &masked) && !masks.moved(&masked, &masked), "{masked}");
});

fn syntax(line: &str) -> String {
    line.matches(|letter| " \t\n'\"`$;&|<>()\\{}*?[]".contains(letter)).collect()
}
