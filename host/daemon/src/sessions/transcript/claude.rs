//! Claude Code: `projects/SLUG/SESSION.jsonl`, and `SESSION/subagents/**/agent-ID.jsonl` with a `.meta.json` each.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Buckets, Facts, Format, claude_folder, entries, holds, is_transcript, stem, transcripts_under};

pub(super) struct Claude;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    git_branch: Option<String>,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    usage: Usage,
    #[serde(default)]
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    id: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    tool_use_id: Option<String>,
    parent_agent_id: Option<String>,
    finished: Option<bool>,
}

impl Format for Claude {
    fn agent(&self) -> &'static str {
        "claude"
    }

    fn find(&self, session: &str) -> Option<PathBuf> {
        let projects = entries(&claude_folder().join("projects"));
        projects.map(|project| project.join(format!("{session}.jsonl"))).find(|path| is_transcript(path))
    }

    fn subagents(&self, main: &Path, _: &str, _: &[&str]) -> Vec<(String, PathBuf)> {
        let files =
            transcripts_under(&main.with_extension("").join("subagents"), 8, &|name| name.starts_with("agent-"));
        files.into_iter().map(|path| (stem(&path)["agent-".len()..].to_owned(), path)).collect()
    }

    fn line(&self, line: &[u8], facts: &mut Facts) -> Option<(String, Buckets)> {
        if facts.folder.is_none() && holds(line, "\"cwd\"") {
            facts.folder = serde_json::from_slice::<Origin>(line).ok().and_then(|origin| origin.cwd);
        }
        let parsed: Line = holds(line, "\"usage\"").then(|| serde_json::from_slice(line).ok())??;
        if parsed.r#type != "assistant" {
            return None;
        }
        // It writes `HEAD` where there is no branch.
        facts.branch = parsed.git_branch.filter(|branch| branch != "HEAD" && !branch.is_empty());
        let Message { id, usage, content } = parsed.message;
        facts.calls.extend(content.into_iter().filter_map(|block| block.id));
        let counts =
            [usage.input_tokens, usage.output_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
        Some((id, counts.map(Option::unwrap_or_default)))
    }

    fn beside(&self, transcript: &Path, facts: &mut Facts) {
        let path = transcript.with_extension("meta.json");
        if facts.finished || !path.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20) {
            return;
        }
        if let Some(meta) = std::fs::read(path).ok().and_then(|json| serde_json::from_slice::<Meta>(&json).ok()) {
            (facts.kind, facts.finished) = (meta.agent_type, meta.finished == Some(true));
            (facts.spawned_by, facts.parent) = (meta.tool_use_id, meta.parent_agent_id);
        }
    }
}
