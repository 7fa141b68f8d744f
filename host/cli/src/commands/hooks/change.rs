//! Where a change to hooks goes: into a file, to the daemon for a session, or from an agent into a proposal.

use anyhow::{Context as _, Error, Result, bail};
use barbless_daemon::control::Control;
use barbless_pipeline::{Change, Edited, Listed, Pipeline, Target};
use serde_json::json;

use crate::context::{Context, Usage, folder};
use crate::{output, owner};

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
        context.created_home()?;
        context.with_pipeline(async |pipeline| {
            let target = self.target(context, &pipeline, &change).await?;
            let is_owner = owner::agent_variable().is_none();
            let edited = make(context, &pipeline, &target, &change, is_owner).await?;
            if is_owner {
                return report(context, &edited);
            }
            let id = pipeline.propose(target, change).map_err(Error::msg)?.id;
            if context.json {
                return output::json(&json!({ "id": edited.id, "proposal": id }));
            }
            say!("This is an agent's session, so the change is only a proposal. It has no effect until the user runs:");
            say!("  barbless proposals allow {id}");
            Ok(())
        })
    }

    async fn target(self, context: &Context, pipeline: &Pipeline, change: &Change) -> Result<Target> {
        let project = || Ok(Target::Project(pipeline.project_root(&folder(None)?)));
        match (self.scope, self.session, change) {
            (None | Some(Scope::Session), Some(id), _) => Ok(Target::Session(id)),
            (_, Some(_), _) => bail!(Usage("--session goes with --scope session".into())),
            (Some(Scope::Session), None, _) => owner::agent_session().map(Target::Session).ok_or_else(|| {
                Usage("--scope session needs --session ID; `barbless hooks log --json` shows the ids".into()).into()
            }),
            (Some(Scope::Project), ..) => project(),
            (Some(Scope::Owner), ..) | (None, _, Change::Add { .. }) => Ok(Target::Owner),
            (None, _, Change::Edit { id, .. } | Change::Remove { id }) => {
                for target in [Target::Owner, project()?] {
                    if pipeline.has_hook(&target, id).await {
                        return Ok(target);
                    }
                }
                let sessions: Vec<Listed> =
                    Control::SessionHooks.send(&context.home).ok().flatten().unwrap_or_default();
                match &sessions.into_iter().filter(|hook| hook.id == *id).filter_map(|hook| hook.of).collect::<Vec<_>>()
                    [..]
                {
                    [] => Ok(Target::Owner),
                    [session] => Ok(Target::Session(session.clone())),
                    _ => bail!(Usage(format!("several sessions have a hook `{id}`; name one with --session"))),
                }
            }
        }
    }
}

/// Makes a change if `really`, and else only works it out.
pub async fn make(
    context: &Context,
    pipeline: &Pipeline,
    target: &Target,
    change: &Change,
    really: bool,
) -> Result<Edited> {
    match target {
        Target::Session(_) => {
            let request = if really { Control::Change } else { Control::Preview };
            let edited = request(target.clone(), change.clone()).send(&context.home)?;
            edited.context("a session's hooks live in the daemon, and none runs")
        }
        _ if really => pipeline.change(target, change).await.map_err(Error::msg),
        _ => pipeline.preview(target, change).await.map_err(Error::msg),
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
