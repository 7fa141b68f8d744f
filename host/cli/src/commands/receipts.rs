//! `barbless receipts`.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail};
use barbless_store::{Store, Verified};

use crate::context::Context;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List them, oldest first
    List,
    /// Check that none was changed, moved or removed
    Verify,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let store = Store::exists(context.home.path()).then(|| context.store()).transpose()?;
        match self {
            Self::List => list(store.as_ref(), context.json),
            Self::Verify => {
                let none = Verified { sound: 0, problem: None };
                let Verified { sound, problem } = store.map_or(Ok(none), |store| store.verify())?;
                if context.json {
                    output::json(
                        &serde_json::json!({ "ok": problem.is_none(), "verified": sound, "problem": problem }),
                    )?;
                }
                match problem {
                    Some(problem) => bail!("the log does not verify: {problem}"),
                    None if context.json => {}
                    None => say!("The log verifies: {sound} receipt{}.", if sound == 1 { "" } else { "s" }),
                }
                Ok(())
            }
        }
    }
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
