//! Changes that agents ask for. Each is kept encrypted in the home, and does nothing until the owner allows it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use barbless_agents::EventKind;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::sources::bundle::sha256;
use crate::sources::disk::{failed, write_private};
use crate::text::shortened;
use crate::{Candidate, Change, Pipeline, Sample, Target, Trial, printable};

const MAX_PROPOSALS: usize = 100;
const ID_DIGITS: usize = 12;
const PURPOSE: &str = "proposal";
const HOW_TO_DECIDE: &str = "Decide with `barbless ui` or `barbless proposals`.";

/// A change that waits for the owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    /// Stands for its content, so what is allowed under an id is what was shown under it.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// Whose hooks it would change.
    #[serde(flatten)]
    pub target: Target,
    /// How.
    pub change: Change,
}

fn is_id(name: &str) -> bool {
    name.len() == ID_DIGITS && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

impl Proposal {
    /// What it asks for, in words that follow "to".
    pub fn summary(&self) -> String {
        let short = |id: &str| printable(&shortened(id, 60)).replace('\n', " ");
        let what = match &self.change {
            Change::Add { hook } => {
                let name = hook.get("id").or(hook.get("do")).and_then(|id| id.as_str());
                format!("add `{}` to", short(name.unwrap_or("a hook")))
            }
            Change::Edit { id, fields, .. } if fields.get("enabled").is_some_and(|enabled| enabled == false) => {
                format!("switch off `{}` in", short(id))
            }
            Change::Edit { id, .. } => format!("change `{}` in", short(id)),
            Change::Remove { id, .. } => format!("remove `{}` from", short(id)),
        };
        match &self.target {
            Target::Owner => format!("{what} your hooks"),
            Target::Project(root) => format!("{what} the hooks of {}", root.display()),
            Target::Session(id) => format!("{what} the hooks of the session {}", short(id)),
        }
    }
}

impl Pipeline {
    fn proposals_folder(&self) -> PathBuf {
        self.home.join("proposals")
    }

    /// Keeps a change for the owner to decide on.
    pub fn propose(&self, target: Target, change: Change) -> Result<Proposal, String> {
        if self.proposal_ids().len() >= MAX_PROPOSALS {
            return Err(format!("{MAX_PROPOSALS} proposals wait already; the owner has to decide on some first"));
        }
        let content = serde_json::to_vec(&(&target, &change)).map_err(|error| error.to_string())?;
        let proposal =
            Proposal { id: sha256(&content)[..ID_DIGITS].to_owned(), time: Timestamp::now(), target, change };
        let sealed = self.keeper.seal(PURPOSE, &serde_json::to_vec(&proposal).expect("its parts were JSON"))?;
        write_private(&self.proposals_folder().join(&proposal.id), &sealed)?;
        Ok(proposal)
    }

    /// The ids of the proposals that wait, oldest first. This needs no key.
    pub fn proposal_ids(&self) -> Vec<String> {
        let files = fs::read_dir(self.proposals_folder()).into_iter().flatten().flatten();
        let dated = files
            .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.file_name().into_string().ok()?)));
        let sorted: BTreeSet<_> = dated.filter(|(_, name)| is_id(name)).collect();
        sorted.into_iter().map(|(_, id)| id).collect()
    }

    /// The proposals that wait, oldest first. A file that does not open under the custody key is none.
    pub fn proposals(&self) -> Vec<Proposal> {
        let mut proposals: Vec<_> = self.proposal_ids().iter().filter_map(|id| self.proposal(id).ok()).collect();
        proposals.sort_by_key(|proposal| proposal.time);
        proposals
    }

    fn proposal_file(&self, id: &str) -> Result<PathBuf, String> {
        let file = Some(self.proposals_folder().join(id)).filter(|file| is_id(id) && file.exists());
        file.ok_or_else(|| format!("there is no proposal {id}; see `barbless proposals`"))
    }

    /// The proposal with this id.
    pub fn proposal(&self, id: &str) -> Result<Proposal, String> {
        let file = self.proposal_file(id)?;
        let json = self.keeper.unseal(PURPOSE, &fs::read(&file).map_err(failed(&file))?);
        let proposal = json.and_then(|json| serde_json::from_slice(&json).map_err(|error| error.to_string()));
        proposal.map_err(|cause| format!("the proposal {id} cannot be read: {cause}"))
    }

    /// Tells the owner of a proposal: in the session that made it, or else those in its folder, and on the desktop.
    pub fn announce(self: &Arc<Self>, proposal: &Proposal, session: Option<&str>, folder: &Path) {
        let news = format!("An agent proposes to {}. {HOW_TO_DECIDE}", proposal.summary());
        let live = self.sessions.all();
        let own = session.filter(|own| live.iter().any(|((_, id), _)| id == own));
        let mut agent = None;
        for ((name, id), session) in &live {
            if own.map_or_else(|| folder.starts_with(&session.origin.root), |own| id == own) {
                session.report(news.clone());
                agent = Some(name.clone());
            }
        }

        // The text goes in as the event's, where nothing in it is taken for a placeholder.
        let hook = json!({ "event": EventKind::Notification, "do": "notify", "with": { "message": "{text}" } });
        let change = Change::Add { hook: hook.as_object().cloned().unwrap_or_default() };
        let (pipeline, folder) = (self.clone(), folder.to_owned());
        tokio::spawn(async move {
            let candidate = Candidate::Draft(Target::Session(String::new()), change);
            let sample = Sample { agent, text: Some(news), ..Sample::default() };
            let banner = Trial { folder: &folder, session: None, candidate, sample, recorded: None, effects: true };
            // With no desktop, the sessions' notices stand alone.
            let _ = pipeline.try_out(banner).await;
        });
    }

    /// What a session is told as it starts, if proposals wait.
    pub(crate) fn proposals_reminder(&self) -> Option<String> {
        match self.proposal_ids().len() {
            0 => None,
            1 => Some(format!("An agent's proposal waits. {HOW_TO_DECIDE}")),
            count => Some(format!("{count} proposals of agents wait. {HOW_TO_DECIDE}")),
        }
    }

    /// Forgets what was proposed for a session that has ended.
    pub(crate) fn close_proposals_for(&self, session: &str) {
        let target = Target::Session(session.to_owned());
        for proposal in self.proposals().iter().filter(|proposal| proposal.target == target) {
            // The owner can still reject it.
            let _ = self.close_proposal(&proposal.id);
        }
    }

    /// Forgets a proposal, once it is allowed or rejected.
    pub fn close_proposal(&self, id: &str) -> Result<(), String> {
        let path = self.proposal_file(id)?;
        fs::remove_file(&path).map_err(failed(&path))
    }
}
