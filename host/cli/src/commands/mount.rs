//! `barbless mount`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use barbless_agents::AGENTS;
use barbless_install::{Draft, Installation, Level, Mount, Plan, check, contents};
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::doctor;
use crate::context::{Context, block_on};
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Arguments {
    /// Whose settings
    #[arg(value_parser = PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name())), ignore_case = true)]
    agent: String,
    /// The settings file [default: the user's]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the file as it would be, and write nothing
    #[arg(long, conflicts_with = "dry_run")]
    print: bool,
    /// Print a diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take barbless's entries out
    #[arg(long)]
    remove: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        let writes = !self.print && !self.dry_run;
        if writes {
            owner::require("mount")?;
        }
        let mount = Mount::new(barbless_agents::agent(&self.agent).expect("clap checked it"), self.out.as_deref())?;
        let installation = if self.remove { Installation::of(&context.home)? } else { usable(context)? };
        let mut plan = Plan::new(&installation, context.home.join("cache"), writes)?;
        block_on(async {
            plan.mount(&mount, !self.remove).await?;
            if self.remove {
                plan.restore_originals().await;
            }
            Ok(())
        })?;
        if self.print {
            return verbatim(&plan.text(&mount.file)?);
        }
        if self.dry_run && !context.json {
            return verbatim(&plan.changes().map(Draft::diff).collect::<String>());
        }

        let backups = if writes { plan.commit()? } else { Vec::new() };
        if writes {
            mount.record(if self.remove { &context.home } else { context.created_home()? }, !self.remove)?;
        }
        if context.json {
            let change = |draft: &Draft| json!({ "file": draft.path.to_string_lossy(), "diff": draft.diff() });
            let backups: Vec<_> = backups.iter().map(|backup| backup.to_string_lossy()).collect();
            return output::json(
                &json!({ "changes": plan.changes().map(change).collect::<Vec<_>>(), "backups": backups }),
            );
        }
        report(&plan, &backups)?;
        let findings = check::file(&installation, &mount).into_iter().filter(|finding| finding.level == Level::Problem);
        findings.filter(|_| !self.remove).for_each(|finding| output::remark(&doctor::describe(&finding)));
        Ok(())
    }
}

/// This installation, if a mount of it could serve an event.
pub fn usable(context: &Context) -> Result<Installation> {
    let installation = Installation::of(&context.home)?;
    let client = &installation.client;
    ensure!(client.is_file(), "{} is missing; install both programs side by side", client.display());
    context.home.check_place(&[]).map_err(|failure| anyhow::anyhow!("{failure}. {}", failure.code.remedy()))?;
    if let Some(name) = contents::foreign_entry(&context.home).filter(|_| !contents::is_in_use(&context.home)) {
        bail!("{} holds other files, such as {name:?}; choose a new or empty folder", context.home.path().display());
    }
    Ok(installation)
}

/// Says what was written.
pub fn report(plan: &Plan, backups: &[PathBuf]) -> Result<()> {
    for draft in plan.changes() {
        let verb = match (&draft.before, &draft.after) {
            (None, _) => "Created",
            (_, None) => "Removed",
            _ => "Changed",
        };
        say!("{verb} {}", draft.path.display());
    }
    backups.iter().try_for_each(|backup| output::line(&format!("Backed up as {}", backup.display())))?;
    if plan.changes().next().is_none() {
        say!("No settings file had to change.");
    }
    Ok(())
}

/// A file's very bytes for a pipe, and only their printable form for a terminal.
fn verbatim(text: &str) -> Result<()> {
    let shown =
        if io::stdout().is_terminal() { &barbless_pipeline::printable(&text.replace("\r\n", "\n")) } else { text };
    Ok(io::stdout().write_all(shown.as_bytes())?)
}
