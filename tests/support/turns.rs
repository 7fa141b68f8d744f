//! Whole turns, and a look at what they leave.

use serde_json::{Value, json};

use super::{Done, World};

impl World {
    /// Sends a prompt to Claude Code's hook, in the turn `id`.
    pub fn prompt(&self, id: &str, text: &str) -> Done {
        self.send("claude", "UserPromptSubmit", json!({ "prompt_id": id, "prompt": text }))
    }

    pub fn answer(&self, id: &str, text: &str) -> Done {
        self.send("claude", "Stop", json!({ "prompt_id": id, "last_assistant_message": text }))
    }

    /// A turn of which nothing is remarked.
    #[track_caller]
    pub fn turn(&self, prompt: &str, answer: &str) {
        self.prompt(prompt_id(prompt).as_str(), prompt).ok().never_says("barbless");
        self.answer(prompt_id(prompt).as_str(), answer).ok().never_says("barbless");
    }

    /// Proves a receipt, with the texts given in files.
    pub fn prove(&self, receipt: &str, prompt: &str, answer: &str) -> Done {
        super::write(&self.project.join("prompt.txt"), prompt);
        super::write(&self.project.join("answer.txt"), answer);
        self.barbless(&["receipts", "prove", receipt, "--prompt-file", "prompt.txt", "--answer-file", "answer.txt"])
    }

    pub fn public_key(&self) -> String {
        self.barbless(&["receipts", "key"]).ok().stdout.trim().to_owned()
    }

    pub fn capture(&self, setting: &str) -> &Self {
        self.barbless(&["capture", setting, "on", "--yes"]).ok();
        self
    }

    /// The text of each kept thing of a kind, oldest first.
    pub fn kept(&self, kind: &str) -> Vec<String> {
        let listed = self.barbless(&["capture", "list", "--json"]).ok().json();
        let show = |kept: &Value| self.barbless(&["capture", "show", kept["id"].as_str().unwrap()]).ok().stdout;
        listed.as_array().unwrap().iter().filter(|kept| kept["kind"] == kind).map(show).collect()
    }

    /// The store, opened as any program could open it.
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.join("store.db")).unwrap()
    }

    pub fn count(&self, rows: &str) -> i64 {
        self.database().query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
    }

    /// Stops the daemon in good order, and leaves barbless off.
    pub fn stop(&self) {
        self.barbless(&["daemon", "stop", "--yes"]).ok();
    }
}

fn prompt_id(prompt: &str) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(prompt)[..8])
}
