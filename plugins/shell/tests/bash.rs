//! The parser against Bash itself. The lines name only programs that do not exist, and run with no `PATH`.
#![cfg(unix)]

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Writes each command that Bash tries to run to the file `ran`.
const RECORDER: &str =
    r#"PATH=/nonexistent; command_not_found_handle() { local IFS=$'\2'; printf '%s\3' "$*" >> "$RAN"; }"#;

const SCRAPS: &[&str] = &[
    "a", "b", " ", " ", ";", "\n", "'", "\"", "`", "\\", "\\\n", "$", "#", "(", ")", "{", "}", ",", "$(", "${x", ":-",
    "$'", "=", "x=", "$x", "&&", "|", "<<E\n", "<<'E'\n", "\nE\n", "E", "!", "\\x61", "1..2", "<(", "((", "))",
];
const SHAPES: &[&str] = &[
    "@ @",
    "@@",
    "a @",
    "@; @",
    "@ && @",
    "@ | @",
    "\"@\"",
    "'@'",
    "$(@)",
    "`@`",
    "(@)",
    "{ @; }",
    "{@,@}",
    "${y:-@}",
    "x=@; @",
    "eval @",
    "if @; then @; fi",
    "for x in @; do @; done",
    "case @ in a) @;; *) @;; esac",
    "f() { @; }; f @",
    "a <<E\n@\nE\n@",
    "$((@))",
    "@ #@",
];

fn lines() -> impl Strategy<Value = String> {
    let scrap = prop_oneof![3 => prop::sample::select(&["a", "b", "a b"][..]), 2 => prop::sample::select(SCRAPS)];
    scrap.prop_map(String::from).prop_recursive(4, 16, 3, |inner| {
        (prop::sample::select(SHAPES), prop::collection::vec(inner, 3)).prop_map(|(shape, fillers)| {
            let holes = shape.matches('@').count();
            shape
                .split('@')
                .zip(fillers.iter().take(holes).map(String::as_str).chain([""]))
                .flat_map(<[&str; 2]>::from)
                .collect()
        })
    })
}

#[test]
#[ignore = "needs Bash 5"]
fn whatever_bash_runs_is_in_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let ran = folder.path().join("ran");
    let config = Config { cases: 4000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&lines(), |line| {
        let script = barbless_plugin_shell::parse(&line);
        // A program or an `eval` that is not known until it runs may be anything.
        let is_open = |words: &[barbless_sdk::shell::Word]| {
            words.iter().take(if words[0].text == "eval" { usize::MAX } else { 1 }).any(|word| !word.literal)
        };
        if script.problem.is_some()
            || script.commands.iter().any(|command| !command.words.is_empty() && is_open(&command.words))
        {
            return Ok(());
        }
        std::fs::write(&ran, "").unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("{RECORDER}\n{line}")])
            .env("RAN", &ran)
            .current_dir(folder.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        for call in String::from_utf8_lossy(&std::fs::read(&ran).unwrap()).split_terminator('\u{3}') {
            let found = script.commands.iter().filter(|command| !command.words.is_empty()).any(|command| {
                let known: Vec<_> =
                    command.words.iter().take_while(|word| word.literal).map(|word| word.text.as_str()).collect();
                call.split('\u{2}')
                    .take(if known.len() == command.words.len() { usize::MAX } else { known.len() })
                    .eq(known)
            });
            prop_assert!(found, "Bash ran {call:?}");
        }
        Ok(())
    });
    result.unwrap();
}
