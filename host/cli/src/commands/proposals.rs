//! `barbless proposals`.

use anyhow::{Error, Result};
use barbless_daemon::desk::Caller;
use barbless_pipeline::Proposal;
use serde_json::{Value, json};

use super::hooks::change;
use crate::context::Context;
use crate::{output, owner};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List those that wait
    List,
    /// Show what one would change, and make that change
    Allow {
        /// Its id
        id: String,
    },
    /// Drop one
    Reject {
        /// Its id
        id: String,
    },
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<()> {
        context.at_desk(None, async |desk| match self.command.unwrap_or(Command::List) {
            Command::List => match desk.pipeline.proposals() {
                proposals if context.json => output::json(&as_json(&proposals, desk.caller == Caller::Owner)),
                proposals if proposals.is_empty() => Ok(output::line("No proposal waits.")?),
                proposals => table(&proposals),
            },
            Command::Allow { id } => {
                owner::require("proposals allow")?;
                let proposal = desk.pipeline.proposal(&id).map_err(Error::msg)?;
                let edited = desk.preview(&proposal.target, &proposal.change).await?;
                say!("An agent proposes to {}:\n\n{}", output::one_line(&proposal.summary()), edited.diff);
                edited
                    .may
                    .iter()
                    .try_for_each(|what| output::line(&format!("The hook may {}.", output::one_line(what))))?;
                owner::confirm(context, "Make this change?")?;
                change::report(context, &desk.allow(&proposal, edited.digest).await?)
            }
            Command::Reject { id } => {
                owner::require("proposals reject")?;
                desk.pipeline.close_proposal(&id).map_err(Error::msg)?;
                Ok(output::line("Rejected.")?)
            }
        })
    }
}

/// Proposals `in_full` for the owner. One may hold an address or another session's words, so an agent gets a summary.
pub fn as_json(proposals: &[Proposal], in_full: bool) -> Value {
    let brief = |proposal: &Proposal| json!({ "id": proposal.id, "time": proposal.time, "to": proposal.summary() });
    if in_full { json!(proposals) } else { proposals.iter().map(brief).collect() }
}

pub fn table(proposals: &[Proposal]) -> Result<()> {
    let row = |proposal: &Proposal| vec![proposal.id.clone(), output::local_time(proposal.time), proposal.summary()];
    output::table(&["PROPOSAL", "TIME", "TO"], proposals.iter().map(row))?;
    Ok(output::line("Decide with `barbless proposals allow ID` or `barbless proposals reject ID`.")?)
}
