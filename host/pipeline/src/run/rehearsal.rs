//! Trying one component that is installed nowhere, on a series of events that share a session.

use std::path::Path;
use std::sync::Arc;

use barbless_agents::Event;
use serde_json::{Value, json};

use super::session::Session;
use super::subject::Subject;
use super::{Layer, Mode, Outcome, Plan};
use crate::Pipeline;
use crate::language::hook::{Actions, Scope};
use crate::sources::Loaded;
use crate::sources::place::Place;

/// One hook on one component, as if it were the owner's only one.
pub struct Rehearsal {
    pipeline: Arc<Pipeline>,
    loaded: Arc<Loaded>,
    session: Arc<Session>,
}

impl Pipeline {
    /// Compiles `wasm`, and checks a hook on it that has the keys of `hook`. The session begins in `folder`.
    pub async fn rehearse(
        self: &Arc<Self>,
        name: &str,
        wasm: &[u8],
        mut hook: Value,
        folder: &Path,
    ) -> Result<Rehearsal, String> {
        (hook["id"], hook["do"]) = (name.into(), name.into());
        let file = json!({ "hooks": [hook] }).to_string();
        let mut loaded =
            self.assemble(Scope::Owner, Some(file.as_bytes()), [(&name.to_owned(), Ok(wasm))], Actions::new());
        loaded.hooks.check(Some(file.as_bytes()), &self.sandbox, |_| true).await;
        if let Some(problem) = loaded.hooks.problems.first() {
            return Err(problem.message.clone());
        }
        let session = Session::new(Place::of(folder), Vec::new());
        Ok(Rehearsal { pipeline: self.clone(), loaded: Arc::new(loaded), session })
    }
}

impl Rehearsal {
    /// All that it may do, in plain words, if any of that acts outside the sandbox or reads the owner's secrets.
    /// Writing to a `scratch` project does not count.
    pub fn needs_trust(&self, scratch: bool) -> Option<Vec<String>> {
        let mut grant = (*self.loaded.hooks.hooks.first()?.grant).clone();
        grant.may.write.retain(|_| !scratch);
        (grant.has_effects() || !grant.may.secrets.is_empty() || !grant.may.env.is_empty()).then(|| grant.describe())
    }

    /// Runs it on the session's next event.
    pub async fn run(&self, event: Event) -> Outcome {
        let plan = Plan {
            pipeline: self.pipeline.clone(),
            mode: Mode::Trial { effects: true },
            session: self.session.clone(),
            layers: [Layer { loaded: self.loaded.clone(), project: None }].into(),
            subject: Subject::new(&self.pipeline, event, false, self.session.origin.clone()),
            let_through: None,
            only: None,
            filters_only: false,
        };
        plan.run().await
    }
}
