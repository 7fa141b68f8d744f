//! Finds a receipt's texts by trying them against its commitments, which needs little knowledge of a transcript's layout.

use std::io::{self, BufRead, Write};

use serde_json::Value;

use super::Prover;
use crate::{Kind, Result};

/// Gemini CLI's answer is all that the model said in a turn. It is found if that is at most this many messages.
const MAX_JOINED: usize = 64;

impl Prover<'_> {
    /// Looks for the missing texts in what the home keeps: the turn's content, then its session's archived transcript.
    pub fn search_kept(&mut self) -> Result<()> {
        for side in self.missing() {
            let condition = "session = ? AND commitment = ? AND kind = ?";
            let params = (self.receipt.session, self.receipt.commitment(side), Kind::from(side).name());
            for kept in self.store.kept_where(&self.custody, condition, params)? {
                let mut text = Vec::new();
                self.store.read_chunks(&self.custody, &kept, |chunk| text.write_all(chunk))?;
                self.offer(side, &String::from_utf8_lossy(&text));
            }
        }
        if self.missing().is_empty() {
            return Ok(());
        }
        let (store, custody) = (self.store, self.custody.clone());
        for kept in store.transcripts(&custody, self.receipt.session)? {
            store.read_chunks(&custody, &kept, |lines| self.search_transcript(lines))?;
        }
        Ok(())
    }

    /// Looks for the missing texts in a transcript of JSON lines.
    pub fn search_transcript(&mut self, transcript: impl BufRead) -> io::Result<()> {
        let mut said: Vec<(Value, String)> = Vec::new();
        for line in transcript.split(b'\n') {
            if self.missing().is_empty() {
                break;
            }
            let Ok(value) = serde_json::from_slice(&line?) else { continue };
            self.search_value(&value);
            if let Some(text) = value["content"].as_str().filter(|text| value["type"] == "gemini" && !text.is_empty()) {
                // A message is written again when its tools have run.
                said.retain(|(id, _)| *id != value["id"]);
                said.push((value["id"].clone(), text.to_owned()));
                said.drain(..said.len().saturating_sub(MAX_JOINED));
                let texts: Vec<_> = said.iter().map(|(_, text)| text.as_str()).collect();
                (0..texts.len() - 1).for_each(|first| self.try_text(&texts[first..].join("\n")));
            }
        }
        Ok(())
    }

    fn search_value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.try_text(text),
            Value::Object(fields) => fields.values().for_each(|field| self.search_value(field)),
            Value::Array(items) => {
                items.iter().for_each(|item| self.search_value(item));
                // A hook gets a message of several blocks as one text.
                let blocks: Vec<_> = items.iter().filter_map(|item| item["text"].as_str()).collect();
                if blocks.len() > 1 {
                    ["\n", ""].into_iter().for_each(|separator| self.try_text(&blocks.join(separator)));
                }
            }
            _ => {}
        }
    }

    fn try_text(&mut self, text: &str) {
        for side in self.missing() {
            if !self.offer(side, text) && text.trim() != text {
                self.offer(side, text.trim());
            }
        }
    }
}
