//! A long failing test run, and what must hold once it is trimmed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::{World, write};

pub const FAILURE: &str = "test case_2500 ... FAILED\n  shop.c:41: the total is 3, not 4\n";

/// The 5,000 lines that the run prints.
pub fn log() -> String {
    (1..5000).map(|n| if n == 2500 { FAILURE.into() } else { format!("test case_{n} ... ok\n") }).collect()
}

/// Gives the project `run-tests`, which prints [`log`], half of it to standard error, and exits with 3.
pub fn add_test_run(world: &World) {
    write(&world.project.join("expected.log"), log());
    let script = world.project.join("run-tests");
    write(&script, "head -n 2000 expected.log\ntail -n +2001 expected.log >&2\nexit \"${1:-3}\"\n");
}

/// The file that the last line of a trimmed output names.
#[track_caller]
pub fn named_file(trimmed: &str) -> PathBuf {
    let (_, rest) = trimmed.rsplit_once("Whole output: ").unwrap_or_else(|| panic!("not trimmed: {trimmed:.900}"));
    rest.split_once(" ]").unwrap().0.into()
}

/// Asserts that `trimmed` is [`log`] cut to its failure, and that a private file holds all of it.
#[track_caller]
pub fn assert_trimmed(trimmed: &str) -> PathBuf {
    let file = named_file(trimmed);
    assert!(trimmed.contains(FAILURE) && trimmed.len() < 1000, "{trimmed}");
    assert!(fs::read_to_string(&file).unwrap() == log());
    let modes = file.ancestors().take(3).map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600, 0o700, 0o700]);
    file
}
