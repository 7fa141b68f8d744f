//! Trim: what it keeps is verbatim and in order, and its gaps add up to the rest.
#![no_main]

// The plugin builds only as a component, so its modules are compiled in.
#[path = "../../../plugins/trim/src"]
mod plugin {
    pub mod data;
    pub mod failures;
    pub mod kind;
    pub mod log;
    pub mod odd;
    pub mod place;
    pub mod plan;
    pub mod prefix;
    pub mod reader;
    pub mod render;
    pub mod shape;
    pub mod sieve;
    pub mod trimmer;
    pub mod warnings;
    pub mod words;
}

use plugin::*;
use trimmer::{FOOTER, Trimmer};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text @ .., options, size] = input else { return };
    let (exit_code, budget) = ([None, Some(0), Some(1)][usize::from(options % 3)], 1 + 40 * usize::from(*size));
    // A short log is not cut, and only a very long one is sifted.
    let copies = if *options == u8::MAX { 17_000 } else { 160 } / text.split(|byte| *byte == b'\n').count() + 1;
    let lengthened = |text: &[u8]| [text, b"\n"].concat().repeat(copies.min(2_000_000 / input.len()));

    if options & 4 == 0 {
        let log = lengthened(text);
        let Some(cut) = trim(&log, 4096, exit_code, budget) else { return };
        assert!(cut.len() < log.len());
        assert!(!cut.contains(|letter: char| letter.is_control() && !"\t\n".contains(letter)));
        assert_eq!(trim(cut.as_bytes(), 4096, exit_code, budget), None, "cut twice");
    } else {
        let log = String::from_utf8(lengthened(plain(text).as_bytes())).unwrap();
        let cut = trim(log.as_bytes(), usize::MAX, exit_code, budget);
        assert_eq!(trim(log.as_bytes(), 1 + usize::from(*size), exit_code, budget), cut, "the pieces matter");
        cut.inspect(|cut| is_verbatim(&log, cut));
    }
});

fn trim(log: &[u8], piece: usize, exit_code: Option<i32>, budget: usize) -> Option<String> {
    let mut trimmer = Trimmer::default();
    log.chunks(piece).all(|piece| trimmer.feed(piece)).then_some(())?;
    trimmer.finish(exit_code, budget).map(|trimmed| trimmed.naming("/whole.log"))
}

/// `text` without what a terminal would act on, lines so long that they lose their middle, or the words of a marker.
fn plain(text: &[u8]) -> String {
    let shown = |line: &str| line.chars().filter(|letter| !letter.is_control() || *letter == '\t').take(500).collect();
    let lines: Vec<String> = String::from_utf8_lossy(text).split('\n').map(shown).collect();
    lines.join("\n").replace(" cut", " cot").replace("[Cut", "[Cot").replace(" in all]", "]")
}

fn is_verbatim(log: &str, cut: &str) {
    let (log, mut at, mut left_out) = (log.lines().collect::<Vec<_>>(), 0, 0);
    let (body, footer) = cut.rsplit_once(FOOTER).unwrap();
    for line in body.lines().skip_while(|line| line.starts_with("[Cut")) {
        if line.contains(" cut") {
            let gap: usize = line[1..].split(' ').next().unwrap().parse().unwrap();
            (at, left_out) = (at + gap, left_out + gap);
        } else if !line.ends_with(" in all]") {
            assert_eq!(line, log[at]);
            at += 1;
        }
    }
    assert_eq!(at, log.len());
    assert!(footer.starts_with(&format!("{left_out} of {at} lines")), "{footer}");
}
