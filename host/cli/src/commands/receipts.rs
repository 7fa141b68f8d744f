//! `barbless receipts`.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use barbless_channel::Side;
use barbless_store::{KeyPlace, LogKey, Proof, Store, Verified};
use indicatif::ProgressBar;
use serde_json::json;

use crate::context::Context;
use crate::output::{self, counted};
use crate::owner;

/// Two texts of the largest size, with every character escaped.
const MAX_FILE_BYTES: u64 = 200 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List them, oldest first
    List,
    /// Check that none was changed, moved or removed
    Verify {
        /// Also check that the log extends a checkpoint that you kept elsewhere
        #[arg(long, value_name = "CHECKPOINT")]
        against: Option<PathBuf>,
    },
    /// Print the log's signed checkpoint, to keep elsewhere
    Checkpoint,
    /// Print the public key that checks proofs
    Key {
        /// Instead, move the custody key, which is the secret behind it
        #[arg(long, value_name = "PLACE", value_parser = ["key-store", "file"])]
        move_to: Option<String>,
    },
    /// Print a proof of one turn, which shows its prompt and answer
    Prove(Prove),
    /// Check a proof. This needs no home
    Check {
        /// The proof, or - for standard input
        file: PathBuf,
        /// The prover's public key, or a file that holds it
        #[arg(long)]
        key: String,
    },
}

#[derive(clap::Args)]
pub struct Prove {
    /// The receipt's id, the start of it, or `last`
    id: String,
    /// The prompt, if it is in neither the kept content nor the transcript
    #[arg(long, value_name = "FILE")]
    prompt_file: Option<PathBuf>,
    /// The answer, likewise
    #[arg(long, value_name = "FILE")]
    answer_file: Option<PathBuf>,
    /// A transcript to look in, other than the session's own
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Show only this side
    #[arg(long, value_name = "SIDE", value_parser = ["prompt", "answer"])]
    only: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let existing = || context.settled_store()?.context("there are no receipts yet");
        match self {
            Self::List => list(context.settled_store()?.as_ref(), context.json),
            Self::Verify { against } => verify(context, against.as_deref()),
            Self::Checkpoint => {
                let store = existing()?;
                store.anchor()?;
                let note = store.checkpoint()?.context("there are no receipts yet")?;
                if context.json {
                    output::json(&json!({ "checkpoint": note }))
                } else {
                    Ok(output::line(note.trim_end())?)
                }
            }
            Self::Key { move_to: Some(place) } => move_key(context, &place),
            Self::Key { move_to: None } => {
                let store = context.store()?;
                let (key, place) = (store.log_key()?.to_string(), store.key_place()?);
                if context.json {
                    output::json(&json!({ "key": key, "custody": place }))
                } else {
                    Ok(output::line(&key)?)
                }
            }
            Self::Prove(prove) => {
                owner::require("receipts prove")?;
                prove.run(&existing()?)
            }
            Self::Check { file, key } => check(&file, &key, context.json),
        }
    }
}

/// A file that the user named, or standard input for `-`.
fn read_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let input: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let text = io::read_to_string(input.take(MAX_FILE_BYTES + 1))?;
        ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        Ok(text)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn verify(context: &Context, against: Option<&Path>) -> Result<()> {
    let kept = against.map(read_text).transpose()?;
    let verified = match context.settled_store()? {
        Some(store) => {
            let bar = ProgressBar::new(store.receipt_count()?);
            let verified = store.verify_against(kept.as_deref(), |done| bar.set_position(done));
            bar.finish_and_clear();
            verified?
        }
        None => Verified { problem: kept.as_ref().map(|_| "this home has no log".into()), ..Verified::default() },
    };
    let Verified { sound, problem, caveat } = verified;
    if context.json {
        output::json(&json!({ "ok": problem.is_none(), "verified": sound, "problem": problem, "caveat": caveat }))?;
    }
    caveat.inspect(|caveat| output::remark(&format!("Note: {caveat}.")));
    match problem {
        Some(problem) => bail!("the log does not verify: {problem}"),
        None if context.json => {}
        None if kept.is_some() => say!("The log verifies, and extends that checkpoint: {}.", counted(sound, "receipt")),
        None => say!("The log verifies: {}.", counted(sound, "receipt")),
    }
    Ok(())
}

fn move_key(context: &Context, place: &str) -> Result<()> {
    owner::require("receipts key --move-to")?;
    let (store, to) = (context.store()?, if place == "file" { KeyPlace::File } else { KeyPlace::KeyStore });
    say!("The custody key is in {}.", store.key_place()?);
    if store.key_place()? != to {
        owner::confirm(context, &format!("Move it to {to}?"))?;
        store.move_key(to)?;
        say!("It is now in {to}.");
    }
    Ok(())
}

impl Prove {
    fn run(self, store: &Store) -> Result<()> {
        let is_shown = |side: &Side| self.only.as_ref().is_none_or(|only| *only == side.to_string());
        let sides: Vec<_> = Side::BOTH.into_iter().filter(is_shown).collect();
        let mut prover = store.prover(store.receipt(&self.id)?, &sides)?;
        for (side, path) in Side::BOTH.into_iter().zip([self.prompt_file, self.answer_file]) {
            if let Some(path) = path {
                prover.take_file(side, &read_text(&path)?).with_context(|| path.display().to_string())?;
            }
        }
        prover.search_kept()?;
        if !prover.missing().is_empty() {
            let (agent, session) = prover.session();
            if let Some(path) = self.transcript.or_else(|| barbless_daemon::sessions::transcript_of(agent, session)) {
                let searched = File::open(&path).and_then(|file| prover.search_transcript(BufReader::new(file)));
                searched.with_context(|| format!("cannot read {}", path.display()))?;
            }
        }
        output::json(&prover.finish()?)
    }
}

fn check(file: &Path, key: &str, json: bool) -> Result<()> {
    let is_file = fs::exists(key).unwrap_or(false);
    let key: LogKey = if is_file { read_text(key.as_ref())?.parse()? } else { key.parse()? };
    let text = read_text(file)?;
    let checked = Proof::parse(&text).and_then(|proof| Ok((proof.check(&key)?, proof)));
    if json {
        output::json(&match &checked {
            Ok((receipt, proof)) => {
                json!({ "ok": true, "receipt": receipt, "prompt": proof.text(Side::Prompt), "answer": proof.text(Side::Answer) })
            }
            Err(problem) => json!({ "ok": false, "problem": problem.to_string() }),
        })?;
    }
    let (receipt, proof) = checked.context("the proof does not hold")?;
    if !json {
        let (id, pairing) = (hex::encode(receipt.id), receipt.pairing.name());
        say!("The proof holds: receipt {id} of {}, pairing {pairing}, segment {}.", receipt.time, receipt.segment);
        for side in Side::BOTH {
            match (proof.text(side), receipt.commitment(side)) {
                // Marked line by line, so that a prompt cannot pose as its answer.
                (Some(text), _) => say!("\nThe {side}:\n  | {}", text.replace('\n', "\n  | ")),
                (None, Some(_)) => say!("\nThe {side} is not shown."),
                (None, None) => say!("\nThe receipt has no {side}."),
            }
        }
    }
    Ok(())
}

/// Streams, as there may be millions.
fn list(store: Option<&Store>, json: bool) -> Result<()> {
    let (mut out, mut count) = (BufWriter::new(io::stdout().lock()), 0);
    if let Some(store) = store {
        store.each_receipt(|receipt| -> Result<()> {
            if json {
                write!(out, "{}\n  {}", if count == 0 { "[" } else { "," }, serde_json::to_string(&receipt)?)?;
            } else {
                if count == 0 {
                    writeln!(out, "{:<32}  {:<19}  {:<8}  {:<8}  SEGMENT", "ID", "TIME", "SESSION", "PAIRING")?;
                }
                let (id, time, session) =
                    (hex::encode(receipt.id), output::local_time(receipt.time), hex::encode(&receipt.session[..4]));
                writeln!(out, "{id}  {time}  {session}  {:<8}  {}", receipt.pairing.name(), receipt.segment)?;
            }
            count += 1;
            Ok(())
        })?;
    }
    match (json, count) {
        (true, 0) => writeln!(out, "[]")?,
        (true, _) => writeln!(out, "\n]")?,
        (false, 0) => writeln!(out, "No receipts yet. Each turn of a mounted agent leaves one.")?,
        (false, _) => {}
    }
    Ok(out.flush()?)
}
