//! `barbless proposals`.

use anyhow::{Context as _, Error, Result};
use barbless_pipeline::{Change, Pipeline, Proposal, Target};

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
        context.with_pipeline(async |pipeline| match self.command.unwrap_or(Command::List) {
            Command::List => match pipeline.proposals().map_err(Error::msg)? {
                proposals if context.json => output::json(&proposals),
                proposals if proposals.is_empty() => Ok(output::line("No proposal waits.")?),
                proposals => table(&proposals),
            },
            Command::Allow { id } => {
                owner::require("proposals allow")?;
                let proposal = find(&pipeline, &id)?;
                let Proposal { target, change, .. } = &proposal;
                let edited = change::make(context, &pipeline, target, change, false).await?;
                say!("An agent proposes to {}:\n\n{}", output::one_line(&summary(&proposal)), edited.diff);
                edited
                    .may
                    .iter()
                    .try_for_each(|what| output::line(&format!("The hook may {}.", output::one_line(what))))?;
                owner::confirm(context, "Make this change?")?;
                let edited = change::make(context, &pipeline, target, change, true).await?;
                pipeline.close_proposal(&proposal).map_err(Error::msg)?;
                change::report(context, &edited)
            }
            Command::Reject { id } => {
                owner::require("proposals reject")?;
                pipeline.close_proposal(&find(&pipeline, &id)?).map_err(Error::msg)?;
                Ok(output::line("Rejected.")?)
            }
        })
    }
}

fn find(pipeline: &Pipeline, id: &str) -> Result<Proposal> {
    let found = pipeline.proposals().map_err(Error::msg)?.into_iter().find(|proposal| proposal.id == id);
    found.with_context(|| format!("there is no proposal {id}; see `barbless proposals`"))
}

fn summary(proposal: &Proposal) -> String {
    let what = match &proposal.change {
        Change::Add { hook } => {
            format!("add `{}` to", hook.get("id").or(hook.get("do")).and_then(|id| id.as_str()).unwrap_or("a hook"))
        }
        Change::Edit { id, .. } => format!("change `{id}` in"),
        Change::Remove { id } => format!("remove `{id}` from"),
    };
    match &proposal.target {
        Target::Owner => format!("{what} your hooks"),
        Target::Project(root) => format!("{what} the hooks of {}", root.display()),
        Target::Session(id) => format!("{what} the hooks of the session {id}"),
    }
}

pub fn table(proposals: &[Proposal]) -> Result<()> {
    let row = |proposal: &Proposal| vec![proposal.id.clone(), output::local_time(proposal.time), summary(proposal)];
    output::table(&["PROPOSAL", "TIME", "TO"], proposals.iter().map(row))?;
    Ok(output::line("Decide with `barbless proposals allow ID` or `barbless proposals reject ID`.")?)
}
