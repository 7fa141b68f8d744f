//! The operations on hooks whose course depends on who asks, and on whether the daemon holds the hooks.
//!
//! The command line, the MCP server and the page each sit at a [`Desk`], so the rule that an agent only proposes,
//! and sees nothing of other sessions, is written here alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use barbless_channel::Home;
use barbless_pipeline::{
    Candidate, Change, Edited, Listed, Listing, Pipeline, Proposal, Run, Sample, Scope, Target, Trial, Tried,
};
use serde::de::DeserializeOwned;

use crate::control::Control;

/// Who asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The owner, who decides.
    Owner,
    /// An agent, with its session's id if that is known.
    Agent(Option<String>),
}

impl Caller {
    fn session(&self) -> Option<&str> {
        match self {
            Self::Owner => None,
            Self::Agent(session) => session.as_deref(),
        }
    }

    fn sees(&self, session: &str) -> bool {
        *self == Self::Owner || self.session() == Some(session)
    }
}

/// What became of a change.
pub enum Submitted {
    /// It is made.
    Made(Edited),
    /// It waits for the owner. The hook's id, and what the hook could do, are all that an agent learns of the outcome.
    Proposed {
        /// The proposal.
        proposal: Proposal,
        /// The hook's id.
        hook: String,
        /// What the hook may do once it is allowed.
        may: Vec<String>,
    },
}

/// One caller's access to the hooks of a home.
pub struct Desk {
    /// The pipeline of this process.
    pub pipeline: Arc<Pipeline>,
    /// The home whose daemon holds the log and the sessions. None within that daemon.
    pub remote: Option<Home>,
    /// Who asks.
    pub caller: Caller,
    /// Where they are.
    pub folder: PathBuf,
}

impl Desk {
    /// The daemon's answer, or none if no daemon runs.
    async fn ask<T: DeserializeOwned>(&self, request: Control) -> Result<Option<T>> {
        match &self.remote {
            Some(home) => request.send(home),
            None => self.ask_here(request).await.map(Some),
        }
    }

    async fn ask_here<T: DeserializeOwned>(&self, request: Control) -> Result<T> {
        Ok(serde_json::from_value(request.answer(&self.pipeline).await.map_err(Error::msg)?)?)
    }

    /// Asks whichever process holds a target's hooks.
    async fn ask_holder(&self, target: &Target, request: Control) -> Result<Edited> {
        match target {
            Target::Session(_) => {
                self.ask(request).await?.context("a session's hooks live in the daemon, and none runs")
            }
            _ => self.ask_here(request).await,
        }
    }

    async fn session_hooks(&self) -> Result<Vec<Listed>> {
        let mut hooks: Vec<Listed> = self.ask(Control::SessionHooks).await?.unwrap_or_default();
        hooks.retain(|hook| hook.of.as_deref().is_some_and(|session| self.caller.sees(session)));
        Ok(hooks)
    }

    /// The hooks in force here, those of sessions too, in the order in which they run.
    pub async fn list(&self) -> Listing {
        let mut listing = self.pipeline.list(&self.folder).await;
        match self.session_hooks().await {
            Ok(of_sessions) => {
                let hooks = &mut listing.hooks;
                let at = hooks.iter().position(|hook| hook.scope == Scope::BuiltIn).unwrap_or(hooks.len());
                hooks.splice(at..at, of_sessions);
            }
            Err(error) => listing.notices.push(format!("The hooks of sessions are not shown: {error}")),
        }
        listing
    }

    /// The latest runs that the caller may see, of one hook or all, oldest first.
    pub async fn log(&self, hook: Option<&str>) -> Result<Vec<Run>> {
        let runs: Option<Vec<Run>> = self.ask(Control::Log).await?;
        let mut runs = runs.context("the log lives in the daemon's memory, and no daemon runs")?;
        runs.retain(|run| hook.is_none_or(|id| id == run.hook) && self.caller.sees(&run.session));
        Ok(runs)
    }

    /// Whose hooks a change is to: those of `scope`, else wherever its id is found, else the owner's.
    pub async fn target(&self, scope: Option<Scope>, change: &Change) -> Result<Target> {
        let project = || Target::Project(self.pipeline.project_root(&self.folder));
        let id = match (scope, change) {
            (Some(Scope::Session), _) => {
                let session =
                    self.caller.session().context("this session's id is not known here; name another scope")?;
                return Ok(Target::Session(session.to_owned()));
            }
            (Some(Scope::Project), _) => return Ok(project()),
            (Some(Scope::Owner | Scope::BuiltIn), _) | (None, Change::Add { .. }) => return Ok(Target::Owner),
            (None, Change::Edit { id, .. } | Change::Remove { id, .. }) => id,
        };
        for target in [Target::Owner, project()] {
            if self.pipeline.has_hook(&target, id).await {
                return Ok(target);
            }
        }
        let hooks = self.session_hooks().await.unwrap_or_default();
        let mut sessions = hooks.into_iter().filter(|hook| hook.id == *id).filter_map(|hook| hook.of);
        match (sessions.next(), sessions.next()) {
            (None, _) => Ok(Target::Owner),
            (Some(session), None) => Ok(Target::Session(session)),
            _ => bail!("several sessions have a hook `{id}`; name one with --session"),
        }
    }

    /// What a change would do. Its diff quotes the hook file unmasked, so it is for the owner's eyes.
    pub async fn preview(&self, target: &Target, change: &Change) -> Result<Edited> {
        self.ask_holder(target, Control::Preview(target.clone(), change.clone())).await
    }

    /// Makes the owner's change. An agent's is checked, kept as a proposal, and announced.
    pub async fn submit(&self, target: Target, mut change: Change) -> Result<Submitted> {
        if self.caller == Caller::Owner {
            return self.ask_holder(&target, Control::Change(target.clone(), change, None)).await.map(Submitted::Made);
        }
        if let Change::Add { hook: keys } | Change::Edit { fields: keys, .. } = &change {
            let settings = keys.get("with").map(ToString::to_string).unwrap_or_default();
            ensure!(
                !settings.contains("__masked_") && !settings.contains("/…"),
                "`with` holds a mask or a shortened address, which would take the place of the real text. \
                 Leave that key out, or have the user edit it"
            );
        }
        let Edited { id: hook, may, diff, unnamed, .. } = self.preview(&target, &change).await?;
        if let Change::Edit { seen, .. } | Change::Remove { seen, .. } = &mut change {
            *seen = unnamed;
        }
        ensure!(!diff.is_empty(), "`{hook}` is like that already, so there is nothing to propose");
        let known = self.pipeline.proposal_ids();
        let proposal = self.pipeline.propose(target, change).map_err(Error::msg)?;
        if !known.contains(&proposal.id) {
            let session = self.caller.session().map(str::to_owned);
            // With the daemon out of reach, the owner hears of it when the next session starts.
            let _ = self.ask::<()>(Control::Announce(proposal.id.clone(), session, self.folder.clone())).await;
        }
        Ok(Submitted::Proposed { proposal, hook, may })
    }

    /// Makes a proposal's change, if it still has the outcome whose digest the owner was `shown`.
    pub async fn allow(&self, proposal: &Proposal, shown: String) -> Result<Edited> {
        ensure!(self.caller == Caller::Owner, "only the owner allows a proposal");
        let Proposal { target, change, .. } = proposal;
        let edited = self.ask_holder(target, Control::Change(target.clone(), change.clone(), Some(shown))).await?;
        self.pipeline.close_proposal(&proposal.id).map_err(Error::msg)?;
        Ok(edited)
    }

    /// Tries hooks on a sample event, or a recorded one. For an agent, none runs that could act outside the sandbox.
    pub async fn try_out(
        &self,
        candidate: Candidate,
        sample: Sample,
        recorded: Option<barbless_agents::Event>,
    ) -> Result<Tried> {
        let folder: &Path = &self.folder;
        if let (Some(session), None) = (self.caller.session(), &recorded)
            && self.session_hooks().await.is_ok_and(|hooks| !hooks.is_empty())
        {
            let request = Control::Try(folder.into(), session.into(), candidate, sample);
            return self.ask(request).await?.context("the daemon has stopped");
        }
        let trial = Trial { folder, session: None, candidate, sample, recorded, effects: self.caller == Caller::Owner };
        self.pipeline.try_out(trial).await.map_err(Error::msg)
    }
}
