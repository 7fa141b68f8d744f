//! Each agent's transcript: it reads the same at once as in pieces, and no message is counted twice.
#![no_main]

// Compiled in, as its crate needs Wasmtime and Tokio.
#[allow(dead_code)]
#[path = "../../../host/daemon/src/sessions/transcript/mod.rs"]
mod transcript;

use std::io::Write;
use std::path::PathBuf;

use barbless_store::{SessionRow, State};
use sessions::Subagent;
use transcript::{Summary, Tokens, Transcripts};

/// What the readers need of the daemon.
mod sessions {
    #[allow(dead_code)]
    pub struct Subagent {
        pub id: String,
        pub parent: Option<String>,
        pub depth: usize,
        pub kind: Option<String>,
        pub status: Status,
        pub tokens: crate::Tokens,
    }

    pub struct Status;

    impl From<crate::State> for Status {
        fn from(_: crate::State) -> Self {
            Self
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines = [bytes, b"\n"].concat();
    let (first, second) = lines.split_at(lines.len() / 2);
    for agent in ["claude", "codex", "gemini"] {
        let (at_once, in_pieces) = (read(agent, &[&lines]), read(agent, &[first, second, &lines]));
        assert_eq!(in_pieces[1], at_once[0]);
        let tokens = at_once[0].0;
        assert_eq!(in_pieces[2].0, tokens, "counted twice");
        let buckets = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write];
        assert_eq!(tokens.total, buckets.into_iter().fold(0, u64::saturating_add));
    }
});

/// The tokens, the folder and the branch, after each piece is appended.
fn read(agent: &str, pieces: &[&[u8]]) -> Vec<(Tokens, Option<PathBuf>, Option<String>)> {
    let (id, agent, time) = ("session".to_owned(), agent.to_owned(), Default::default());
    let session = SessionRow { id, agent, state: State::Unknown, started: time, seen: time, events: 0 };
    let (mut file, mut transcripts) = (tempfile::NamedTempFile::with_suffix(".jsonl").unwrap(), Transcripts::default());
    let append = |piece: &&[u8]| {
        file.write_all(piece).unwrap();
        let Summary { tokens, folder, branch, .. } = transcripts.read(&session, Some(file.path()), &[]);
        (tokens.unwrap(), folder, branch)
    };
    pieces.iter().map(append).collect()
}
