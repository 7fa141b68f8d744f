//! Power over the agent: which parts of a verdict count.

use serde_json::json;

use crate::transcript::Transcript;
use crate::wit::{Decision, Verdict};
use crate::{Grant, Plugin};

/// The longest reason; a longer one is cut, since the decision must stand.
const MAX_REASON_BYTES: usize = 8 << 10;
/// The longest command or context. Cutting either would change its meaning, so a longer one fails the call.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// `verdict` less whatever was not granted.
pub(crate) fn confine(
    mut verdict: Verdict,
    plugin: &Plugin,
    grant: &Grant,
    transcript: &Transcript,
) -> Result<Verdict, String> {
    match &mut verdict.decision {
        Decision::Approve(_) if !grant.may.approve => {
            match grant.for_project {
                true => transcript.note("denied: approving. A project's hook never can"),
                false => drop(transcript.deny("approving", json!({ "approve": true }))),
            }
            verdict.decision = Decision::Pass;
        }
        Decision::Ask(_) | Decision::Refuse(_) if !plugin.manifest.refuses => {
            transcript.note("denied: refusing or asking. The manifest says \"refuses\": false");
            verdict.decision = Decision::Pass;
        }
        Decision::Approve(reason) | Decision::Ask(reason) | Decision::Refuse(reason) => {
            reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        }
        Decision::Pass => {}
    }
    for (part, granted, need, what, limit) in [
        (&mut verdict.command, grant.may.rewrite, "rewrite", "changing the command", MAX_TEXT_BYTES),
        (&mut verdict.context, grant.may.context, "context", "telling the model something", MAX_TEXT_BYTES),
        (&mut verdict.output, grant.may.output, "output", "replacing the output", barbless_agents::MAX_EVENT_BYTES),
    ] {
        if !granted && part.take().is_some() {
            transcript.deny(what, json!({ need: true }));
        }
        if part.as_ref().is_some_and(|text| text.len() > limit) && !matches!(verdict.decision, Decision::Refuse(_)) {
            return Err(format!("its {need} is longer than {} MiB", limit >> 20));
        }
    }
    Ok(verdict)
}
