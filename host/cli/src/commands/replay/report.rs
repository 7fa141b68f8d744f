//! What a replay adds up to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use barbless_agents::{Decision, Verdict};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::commands::judge::Part;
use crate::output;

const LISTED: usize = 10;

#[derive(Default)]
pub struct Report {
    pub transcripts: u64,
    pub unreadable_lines: u64,
    pub notices: BTreeSet<String>,
    commands: u64,
    approved: u64,
    /// Approved, and the user was asked at the time.
    prompts_saved: u64,
    /// Approved, and the transcript does not say whether the user was asked.
    prompts_perhaps_saved: u64,
    asked: u64,
    refused: u64,
    /// By the masked reason.
    stopped: BTreeMap<String, u64>,
    worth_approving: BTreeMap<String, u64>,
    outputs_trimmed: u64,
    output_bytes: u64,
    bytes_saved: u64,
}

fn most_frequent(counts: &BTreeMap<String, u64>) -> Vec<(&String, &u64)> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    counts.truncate(LISTED);
    counts
}

impl Report {
    /// Counts a command. False if it would not have run.
    pub fn decided(&mut self, verdict: &Verdict, parts: &[Part], prompted: Option<bool>) -> bool {
        self.commands += 1;
        self.notices.extend(verdict.notices.iter().cloned());
        match &verdict.decision {
            Decision::Approve(_) => {
                self.approved += 1;
                self.prompts_saved += u64::from(prompted == Some(true));
                self.prompts_perhaps_saved += u64::from(prompted.is_none());
            }
            // An entry counts where the line has nothing else that keeps it from being approved.
            Decision::Pass => {
                let entries: Option<BTreeSet<_>> =
                    parts.iter().filter(|part| part.decision != "approve").map(|part| part.entry.clone()).collect();
                for entry in entries.into_iter().flatten() {
                    *self.worth_approving.entry(entry).or_default() += 1;
                }
            }
            decision @ (Decision::Ask(reason) | Decision::Refuse(reason)) => {
                *if matches!(decision, Decision::Ask(_)) { &mut self.asked } else { &mut self.refused } += 1;
                *self.stopped.entry(format!("{}: {reason}", decision.name())).or_default() += 1;
            }
        }
        !matches!(verdict.decision, Decision::Refuse(_))
    }

    /// Counts an output of `whole` bytes, of which the agent would have got `kept`.
    pub fn printed(&mut self, whole: usize, kept: usize) {
        self.output_bytes += whole as u64;
        self.outputs_trimmed += u64::from(kept < whole);
        self.bytes_saved += whole.saturating_sub(kept) as u64;
    }

    pub fn to_json(&self) -> Value {
        let list = |counts, key: &str| -> Vec<Value> {
            most_frequent(counts).into_iter().map(|(text, count)| json!({ key: text, "count": count })).collect()
        };
        json!({
            "transcripts": self.transcripts, "unreadable_lines": self.unreadable_lines, "commands": self.commands,
            "approved": self.approved, "prompts_saved": self.prompts_saved,
            "prompts_perhaps_saved": self.prompts_perhaps_saved, "asked": self.asked, "refused": self.refused,
            "outputs_trimmed": self.outputs_trimmed, "output_bytes": self.output_bytes, "bytes_saved": self.bytes_saved,
            "stopped": list(&self.stopped, "reason"), "worth_approving": list(&self.worth_approving, "words"),
        })
    }

    pub fn print(&self) -> Result<()> {
        say!("Transcripts      {}", self.transcripts);
        say!("Shell commands   {}", self.commands);
        say!("Approved         {}", self.approved);
        match self.prompts_perhaps_saved {
            0 => say!("Prompts saved    {}", self.prompts_saved),
            more => say!(
                "Prompts saved    {}, and up to {more} more where the transcript does not say who allowed the command",
                self.prompts_saved
            ),
        }
        say!("Asked about      {}", self.asked);
        say!("Refused          {}", self.refused);
        say!(
            "Outputs trimmed  {}, saving {} of {}",
            self.outputs_trimmed,
            HumanBytes(self.bytes_saved),
            HumanBytes(self.output_bytes)
        );
        for (heading, counts) in
            [("STOPPED", &self.stopped), ("WORTH ADDING TO THE JUDGE'S `approve`", &self.worth_approving)]
        {
            if !counts.is_empty() {
                say!("");
                output::table(
                    &["TIMES", heading],
                    most_frequent(counts).into_iter().map(|(text, count)| vec![count.to_string(), text.clone()]),
                )?;
            }
        }
        if !self.worth_approving.is_empty() {
            say!("These run a project's own code, in every project that you open.");
        }
        if self.unreadable_lines > 0 {
            output::remark(&format!("Lines that are not JSON, and were skipped: {}.", self.unreadable_lines));
        }
        Ok(())
    }
}
