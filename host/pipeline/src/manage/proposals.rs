//! Changes that agents ask for. Each is kept encrypted in the home, and does nothing until the owner allows it.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sources::bundle::sha256;
use crate::sources::disk::{failed, write_private};
use crate::{Change, Pipeline, Target};

const MAX_PROPOSALS: usize = 100;
const PURPOSE: &str = "proposal";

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

impl Pipeline {
    fn proposals_folder(&self) -> PathBuf {
        self.home.join("proposals")
    }

    /// Keeps a change for the owner to decide on.
    pub fn propose(&self, target: Target, change: Change) -> Result<Proposal, String> {
        if self.proposals()?.len() >= MAX_PROPOSALS {
            return Err(format!("{MAX_PROPOSALS} proposals wait already; the owner has to decide on some first"));
        }
        let content = serde_json::to_vec(&(&target, &change)).map_err(|error| error.to_string())?;
        let proposal = Proposal { id: sha256(&content)[..12].to_owned(), time: Timestamp::now(), target, change };
        let sealed = self.keeper.seal(PURPOSE, &serde_json::to_vec(&proposal).expect("its parts were JSON"))?;
        write_private(&self.proposals_folder().join(&proposal.id), &sealed)?;
        Ok(proposal)
    }

    /// The proposals that wait, oldest first. A file that does not open under the custody key is none.
    pub fn proposals(&self) -> Result<Vec<Proposal>, String> {
        let mut proposals: Vec<Proposal> = Vec::new();
        for entry in fs::read_dir(self.proposals_folder()).into_iter().flatten().flatten() {
            let sealed = fs::read(entry.path()).map_err(failed(&entry.path()))?;
            let opened = self.keeper.unseal(PURPOSE, &sealed).ok();
            proposals.extend(opened.and_then(|json| serde_json::from_slice::<Proposal>(&json).ok()));
        }
        proposals.sort_by_key(|proposal| proposal.time);
        Ok(proposals)
    }

    /// Forgets a proposal, once it is allowed or rejected.
    pub fn close_proposal(&self, proposal: &Proposal) -> Result<(), String> {
        let path = self.proposals_folder().join(&proposal.id);
        fs::remove_file(&path).map_err(failed(&path))
    }
}
