//! `hooks add`, `edit`, `rm`, `on` and `off`: whose hooks they change, and what they report.

use anyhow::{Result, bail, ensure};
use barbless_channel::Failure;
use barbless_daemon::desk::{Caller, Submitted};
use barbless_pipeline::{Change, Edited, Target};
use serde_json::json;

use crate::context::{Context, Usage};
use crate::{output, owner};

const USE_MCP: &str = "this shell cannot reach barbless, as in an agent's sandbox. Propose the change with the \
    barbless MCP tool hooks_add, hooks_edit or hooks_remove; if there is none, ask the user to run `barbless setup`";

#[derive(clap::Args)]
pub struct Whose {
    /// Whose hook it is [default: yours, or wherever the id is found]
    #[arg(long, value_enum)]
    scope: Option<Scope>,
    /// The session, for --scope session [default: the one that this runs in]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scope {
    /// In your home
    #[value(alias = "user")]
    Owner,
    /// In this project's .barbless
    Project,
    /// In memory, until the session ends
    Session,
}

impl Whose {
    /// Makes a change, or from an agent's session proposes it.
    pub fn submit(self, context: &Context, change: Change) -> Result<()> {
        let is_agent = owner::caller() != Caller::Owner;
        let writable = context.created_home().and_then(|home| Ok(tempfile::tempfile_in(home.path())?));
        ensure!(writable.is_ok() || !is_agent, USE_MCP);
        context.created_home()?;
        context.at_desk(None, async |desk| {
            let target = match (self.scope, self.session) {
                (None | Some(Scope::Session), Some(id)) => Target::Session(id),
                (_, Some(_)) => bail!(Usage("--session goes with --scope session".into())),
                (Some(Scope::Session), None) => Target::Session(owner::agent_session().ok_or_else(|| {
                    Usage("--scope session needs --session ID; `barbless hooks log --json` shows the ids".into())
                })?),
                (Some(Scope::Project), None) => desk.target(Some(barbless_pipeline::Scope::Project), &change).await?,
                (Some(Scope::Owner), None) => Target::Owner,
                (None, None) => desk.target(None, &change).await?,
            };
            match desk.submit(target, change).await {
                Err(error) if is_agent && error.is::<Failure>() => Err(error.context(USE_MCP)),
                Err(error) => Err(error),
                Ok(Submitted::Made(edited)) => report(context, &edited),
                Ok(Submitted::Proposed { proposal, hook, .. }) if context.json => {
                    output::json(&json!({ "id": hook, "proposal": proposal.id }))
                }
                Ok(Submitted::Proposed { proposal, .. }) => {
                    say!("This is an agent's session, so the change is only a proposal. It has no effect until the user runs:");
                    Ok(output::line(&format!("  barbless proposals allow {}", proposal.id))?)
                }
            }
        })
    }
}

pub fn report(context: &Context, edited: &Edited) -> Result<()> {
    if context.json {
        return output::json(
            &json!({ "id": edited.id, "file": edited.file, "may": edited.may, "waits": edited.waits }),
        );
    }
    match &edited.file {
        Some(file) => say!("Saved the change to `{}` in {}.", edited.id, file.display()),
        None => say!("The change to `{}` holds until the session ends.", edited.id),
    }
    if edited.waits {
        say!("The project's hooks were not allowed before, so they still wait for `barbless allow`.");
    }
    Ok(())
}
