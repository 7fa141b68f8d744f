//! Codex: `sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl`, for a session and for each of its subagents.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Buckets, Facts, Format, agent_folder, holds, stem, transcripts_under};

pub(super) struct Codex;

/// The thread that a transcript's name ends in.
fn thread(name: &str) -> Option<&str> {
    name.strip_prefix("rollout-")?.get("2027-01-31T23-59-59-".len()..)
}

impl Format for Codex {
    fn agent(&self) -> &'static str {
        "codex"
    }

    fn find(&self, session: &str) -> Option<PathBuf> {
        let folder = agent_folder("CODEX_HOME", ".codex").join("sessions");
        transcripts_under(&folder, 3, &|name| thread(name) == Some(session)).pop()
    }

    fn subagents(&self, main: &Path, _: &str, heard: &[&str]) -> Vec<(String, PathBuf)> {
        // Nothing in a name says whose subagent it is, so events say which files to open.
        let Some(folder) = main.ancestors().nth(4).filter(|_| !heard.is_empty()) else { return Vec::new() };
        let files = transcripts_under(folder, 3, &|name| thread(name).is_some_and(|id| heard.contains(&id)));
        files.into_iter().filter_map(|path| Some((thread(stem(&path))?.to_owned(), path))).collect()
    }

    fn line(&self, line: &[u8], facts: &mut Facts) -> Option<(String, Buckets)> {
        // A subagent that was forked repeats its parent's first line after its own.
        let is_wanted =
            holds(line, "\"token_usage_record\"") || facts.folder.is_none() && holds(line, "\"session_meta\"");
        let parsed: Value = is_wanted.then(|| serde_json::from_slice(line).ok())??;
        let text = |pointer| parsed["payload"].pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        match parsed["type"].as_str()? {
            "session_meta" => {
                facts.folder = text("/cwd").map(PathBuf::from);
                facts.branch = text("/git/branch");
                facts.parent = text("/source/subagent/thread_spawn/parent_thread_id");
                facts.kind = text("/source/subagent/thread_spawn/agent_role");
                None
            }
            "token_usage_record" => {
                let [input, output, read, written] =
                    ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"]
                        .map(|name| parsed["payload"]["usage"][name].as_u64().unwrap_or(0));
                let id = format!("{} {}", text("/turn_id").unwrap_or_default(), text("/response_id")?);
                Some((id, [input.saturating_sub(read).saturating_sub(written), output, read, written]))
            }
            _ => None,
        }
    }
}
