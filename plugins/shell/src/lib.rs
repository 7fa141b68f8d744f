//! The one shell parser: a line in, every command that it would really run out.
//!
//! It runs in a fresh instance before each shell command, so it has no start-up work. `syntax` and `lex` read the
//! line into a tree in one pass. `walk` follows the tree as a shell would, with `expand` for words and `unwrap` for
//! the programs that run other programs.

mod braces;
mod expand;
mod inline;
mod lex;
mod programs;
mod syntax;
mod tree;
mod unwrap;
mod walk;

use barbless_sdk::shell::Script;

/// The longest line that is parsed, in bytes.
pub const MAX_LENGTH: usize = 1 << 20;
/// How deep groups, substitutions and wrappers may nest.
pub const MAX_DEPTH: usize = 48;
/// The most commands that a line may have, once its loops are unrolled.
pub const MAX_COMMANDS: usize = 2000;

const TOO_DEEP: &str = "it nests more than 48 levels deep";

/// Parses a line of Bash. A line with a problem still gives the commands that could be found.
pub fn parse(line: &str) -> Script {
    if line.len() > MAX_LENGTH {
        return Script { commands: Vec::new(), problem: Some("it is longer than 1 MiB".into()) };
    }
    walk::Walker::script_of(line)
}

#[cfg(target_arch = "wasm32")]
#[allow(missing_docs)]
mod component {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "shell-parser",
        with: { "barbless:plugin/shell@0.1.0": barbless_sdk::shell },
    });

    struct Parser;

    impl Guest for Parser {
        fn parse(line: String) -> Script {
            super::parse(&line)
        }
    }

    export!(Parser);
}
