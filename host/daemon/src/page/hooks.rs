//! Hooks, proposals and waiting projects, put together as the page shows them.

use std::collections::BTreeMap;

use barbless_pipeline::{Change, Listing, Pipeline, Proposal, Scope, Target};
use serde_json::{Value, json};

use crate::Gateway;
use crate::desk::Desk;

/// The hooks of the owner, of every session and of every project that the daemon knows, and all that waits.
pub(super) async fn overview(gateway: &Gateway, desk: &Desk) -> Value {
    let Listing { mut hooks, mut waiting, mut notices } = desk.list().await;
    let mut folders = gateway.pipeline.known_folders();
    let opened_in = gateway.page.folders.lock().clone();
    folders.extend(opened_in.iter().filter(|folder| folder.is_dir()).cloned());
    // The user's own folder holds the home, and is no project.
    folders.retain(|folder| Some(folder) != std::env::home_dir().as_ref());
    for folder in &folders {
        // A project that lies within another lists the outer one too, which is among the folders by the next time.
        let listing = gateway.pipeline.list(folder).await;
        let own = |of: &Option<String>| of.as_deref() == Some(&*folder.to_string_lossy());
        hooks.extend(listing.hooks.into_iter().filter(|hook| hook.scope == Scope::Project && own(&hook.of)));
        let says_it_waits = |notice: &String| listing.waiting.iter().any(|project| notice.contains(&project.command));
        for notice in listing.notices.iter().filter(|notice| !says_it_waits(notice)) {
            if !notices.contains(notice) {
                notices.push(notice.clone());
            }
        }
        waiting.extend(listing.waiting.into_iter().filter(|project| project.project == *folder));
    }
    let proposals = gateway.pipeline.proposal_ids();
    let mut folders = Vec::from_iter(&folders);
    folders.sort_by_key(|folder| Some(*folder) != opened_in.last());
    let folders: Vec<_> = folders.iter().map(|folder| folder.to_string_lossy()).collect();
    let actions = gateway.pipeline.actions(&Target::Owner).await.into_iter();
    let about: BTreeMap<_, _> = actions.map(|(name, manifest)| (name, manifest.description)).collect();
    let user_home = std::env::home_dir().unwrap_or_default();
    json!({
        "hooks": hooks, "waiting": waiting, "proposals": proposals, "notices": notices,
        "about": about, "projects": folders, "user_home": user_home.to_string_lossy(),
    })
}

/// What a change would do, or what is wrong with it and at which of the hook's keys.
pub(super) async fn preview(pipeline: &Pipeline, target: &Target, change: &Change) -> Value {
    match pipeline.preview(target, change).await {
        Ok(edited) => json!({ "edited": edited }),
        Err(problem) => json!({ "problem": problem.message, "path": problem.path.get(2..).unwrap_or_default() }),
    }
}

/// A proposal with what it would do now. An edit's diff may be one line, so the whole hook comes with it.
pub(super) async fn proposal(pipeline: &Pipeline, proposal: &Proposal) -> Value {
    let mut shown = preview(pipeline, &proposal.target, &proposal.change).await;
    shown["proposal"] = json!(proposal);
    if let Change::Edit { id, .. } | Change::Remove { id, .. } = &proposal.change {
        shown["before"] = pipeline.written(&proposal.target, id).await.unwrap_or_default();
    }
    shown
}
