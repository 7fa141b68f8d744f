//! The shell commands in the transcripts that Claude Code and Codex keep, one JSON object a line.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// Where the agents keep their transcripts, from the user's home, each with the variable that moves its first folder.
pub const TRANSCRIPT_FOLDERS: [(&str, &str, &str); 2] =
    [("CLAUDE_CONFIG_DIR", ".claude", "projects"), ("CODEX_HOME", ".codex", "sessions")];

/// A shell command that an agent once called.
#[derive(Clone, Debug, Default)]
pub struct PastCommand {
    /// The agent's name.
    pub agent: &'static str,
    /// The shell line.
    pub line: String,
    /// The working folder.
    pub cwd: String,
    /// What it printed.
    pub output: Option<String>,
    /// How it exited, where the transcript says.
    pub exit_code: Option<i32>,
    /// Whether the user was asked about it, where the transcript says.
    pub prompted: Option<bool>,
}

/// Reads transcripts. A call that several of them hold, as those of a resumed session do, is given once.
#[derive(Default)]
pub struct Transcripts {
    /// The calls whose result has not come yet, by id.
    waiting: HashMap<String, PastCommand>,
    seen: HashSet<(String, String)>,
    cwd: String,
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// The line of `["bash", "-lc", LINE]`, or of a plain text.
fn shell_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(Into::into) };
    match &words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [_, "-c" | "-lc", line] => Some((*line).into()),
        words => {
            Some(words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" "))
        }
    }
}

fn number_after(text: &str, label: &str) -> Option<i32> {
    text.lines().take(8).find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
}

impl Transcripts {
    /// Takes in one line, and gives the commands that it completes.
    pub fn read(&mut self, entry: &Value) -> Vec<PastCommand> {
        match entry["message"]["content"].as_array() {
            Some(blocks) => blocks.iter().filter_map(|block| self.claude(entry, block)).collect(),
            None => self.codex(entry).into_iter().collect(),
        }
    }

    /// Ends a file, and gives the commands that had no result in it.
    pub fn end(&mut self) -> Vec<PastCommand> {
        self.waiting.drain().map(|(_, command)| command).collect()
    }

    fn begin(&mut self, entry: &Value, id: &Value, agent: &'static str, line: String, cwd: String) {
        if self.seen.insert((text(id), text(&entry["timestamp"]))) {
            self.waiting.insert(text(id), PastCommand { agent, line, cwd, ..PastCommand::default() });
        }
    }

    fn claude(&mut self, entry: &Value, block: &Value) -> Option<PastCommand> {
        if block["type"] == "tool_use" && block["name"] == "Bash" {
            self.begin(entry, &block["id"], "claude", shell_line(&block["input"]["command"])?, text(&entry["cwd"]));
        }
        let command = self.waiting.remove(block["tool_use_id"].as_str()?)?;
        let output = text(&block["content"]);
        Some(PastCommand {
            exit_code: if block["is_error"] == true { number_after(&output, "Exit code ") } else { Some(0) },
            prompted: entry["permissionDecision"]["source"].as_str().map(|source| source.starts_with("user")),
            output: Some(output),
            ..command
        })
    }

    fn codex(&mut self, entry: &Value) -> Option<PastCommand> {
        let (payload, item) = (&entry["payload"], &entry["payload"]["item"]);
        if let Some(cwd) = payload["cwd"].as_str() {
            cwd.clone_into(&mut self.cwd);
        }
        match payload["type"].as_str()? {
            "function_call" if matches!(payload["name"].as_str()?, "exec_command" | "shell" | "shell_command") => {
                let arguments: Value = serde_json::from_str(payload["arguments"].as_str()?).ok()?;
                let line = shell_line(&arguments["cmd"]).or_else(|| shell_line(&arguments["command"]))?;
                let cwd = std::path::Path::new(&self.cwd).join(text(&arguments["workdir"]));
                self.begin(entry, &payload["call_id"], "codex", line, cwd.to_string_lossy().into_owned());
                None
            }
            "function_call_output" => {
                let (command, output) = (self.waiting.remove(payload["call_id"].as_str()?)?, text(&payload["output"]));
                Some(PastCommand {
                    exit_code: number_after(&output, "Process exited with code "),
                    output: Some(output),
                    ..command
                })
            }
            // A call from a script shows only here, once it has run.
            "item_completed" if item["type"] == "CommandExecution" => {
                if !self.waiting.contains_key(item["id"].as_str()?) {
                    let cwd = url::Url::parse(&text(&item["cwd"])).ok().and_then(|url| url.to_file_path().ok());
                    let cwd = cwd.map_or_else(|| self.cwd.clone(), |cwd| cwd.to_string_lossy().into_owned());
                    self.begin(entry, &item["id"], "codex", shell_line(&item["command"])?, cwd);
                }
                let exit_code = item["exit_code"].as_i64().and_then(|code| code.try_into().ok());
                let command = self.waiting.remove(item["id"].as_str()?)?;
                Some(PastCommand { exit_code, output: Some(text(&item["aggregated_output"])), ..command })
            }
            _ => None,
        }
    }
}
