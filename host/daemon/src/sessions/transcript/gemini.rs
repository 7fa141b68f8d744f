//! Gemini CLI: `tmp/PROJECT/chats/session-TIME-ID.jsonl`, with the id cut to eight letters, and `chats/SESSION/ID.jsonl`.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{Buckets, Facts, Format, agent_folder, entries, holds, stem, transcripts_under};

pub(super) struct Gemini;

#[derive(Deserialize)]
struct Line {
    id: String,
    tokens: Value,
}

fn is_of(path: &Path, session: &str) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let first = serde_json::Deserializer::from_reader(BufReader::new(file.take(1 << 16))).into_iter::<Value>().next();
    first.is_some_and(|first| first.is_ok_and(|first| first["sessionId"] == session))
}

impl Format for Gemini {
    fn agent(&self) -> &'static str {
        "gemini"
    }

    fn find(&self, session: &str) -> Option<PathBuf> {
        let short = &session[..session.len().min(8)];
        let projects = entries(&agent_folder("GEMINI_CLI_HOME", "").join(".gemini/tmp"));
        let files =
            projects.flat_map(|project| transcripts_under(&project.join("chats"), 0, &|name| name.ends_with(short)));
        files.filter(|path| is_of(path, session)).min()
    }

    fn subagents(&self, main: &Path, session: &str, _: &[&str]) -> Vec<(String, PathBuf)> {
        let files =
            super::is_file_name(session).then(|| transcripts_under(&main.with_file_name(session), 0, &|_| true));
        files.into_iter().flatten().map(|path| (stem(&path).to_owned(), path)).collect()
    }

    fn line(&self, line: &[u8], _: &mut Facts) -> Option<(String, Buckets)> {
        let Line { id, tokens } = holds(line, "\"tokens\"").then(|| serde_json::from_slice(line).ok())??;
        let [input, output, cached, thoughts, tool] =
            ["input", "output", "cached", "thoughts", "tool"].map(|name| tokens[name].as_u64().unwrap_or(0));
        Some((id, [input.saturating_sub(cached).saturating_add(tool), output.saturating_add(thoughts), cached, 0]))
    }

    fn beside(&self, transcript: &Path, facts: &mut Facts) {
        let Some(folder) = transcript.parent() else { return };
        if !folder.ends_with("chats") {
            facts.parent = Some(stem(folder).to_owned());
        } else if facts.folder.is_none() {
            let root = Some(folder.with_file_name(".project_root")).filter(|file| file.is_file());
            facts.folder = root.and_then(|file| fs::read_to_string(file).ok()).map(|root| root.trim_end().into());
        }
    }
}
