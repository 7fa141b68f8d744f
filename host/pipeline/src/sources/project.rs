//! A project's hooks. They are inert until allowed, and while a change waits, the guards last allowed stay in force.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Loaded;
use super::bundle::{Bundle, Reader, near_misses};
use super::disk::Watch;
use super::place::{PROJECT_FOLDER, Place};
use super::trust::{Project, Trust};
use crate::Pipeline;
use crate::language::document::Document;
use crate::language::hook::Scope;
use crate::text::{shell_word, shortened};

/// How many projects stay loaded.
const MAX_LOADED: usize = 256;

impl Project {
    pub(crate) fn read(&self, watch: &mut Watch) -> Result<Bundle, String> {
        let folder = self.root.join(PROJECT_FOLDER);
        watch.add(&folder);
        Reader { folder: &folder, within: Some(&self.root), watch }.bundle()
    }

    pub(crate) fn allow_command(&self) -> String {
        format!("barbless allow {}", shell_word(&self.root.to_string_lossy()))
    }
}

impl Pipeline {
    /// The place of a folder and the projects that apply there, outermost first.
    pub(crate) fn locate(&self, folder: &Path) -> (Place, Vec<Project>) {
        let (mut place, trusted) = (Place::of(folder), self.trusted());
        let project = |folder: &Path| {
            let own = folder.join(PROJECT_FOLDER);
            // A home has the same name by default, and is no project.
            let present = own.symlink_metadata().is_ok() && !self.is_home(&own);
            if !present && trusted.is_empty() {
                return None;
            }
            Some(Project::new(&self.host, &place, folder)).filter(|project| present || trusted.contains(&project.id))
        };
        let mut projects: Vec<_> = place.folders().filter_map(project).collect();
        if let Some(nearest) = projects.first() {
            place.settle_in(&nearest.root);
        }
        if let Some(above) = place.root.parent().filter(|_| place.is_submodule()) {
            projects.extend(self.locate(above).1.into_iter().rev());
        }
        projects.reverse();
        (place, projects)
    }

    pub(crate) fn is_home(&self, folder: &Path) -> bool {
        folder == self.user_home.join(PROJECT_FOLDER) || folder.canonicalize().is_ok_and(|real| real == self.home)
    }

    fn trusted(&self) -> Arc<HashSet<String>> {
        let mut trusted = self.sources.trusted.lock();
        if let Some((_, ids)) = trusted.as_ref().filter(|(watch, _)| watch.is_current()) {
            return ids.clone();
        }
        let mut watch = Watch::default();
        watch.add(&Trust::folder(&self.home));
        trusted.insert((watch, Arc::new(Trust::ids(&self.home)))).1.clone()
    }

    pub(crate) async fn project(&self, project: &Project, owner: &Loaded) -> Arc<Loaded> {
        let slot = {
            let mut projects = self.sources.projects.lock();
            if projects.len() > MAX_LOADED {
                projects.clear();
            }
            projects.entry(project.clone()).or_default().clone()
        };
        let mut slot = slot.lock().await;
        // Its hooks can name the owner's actions.
        let current = |(watch, loaded): &&(Watch, Arc<Loaded>)| {
            loaded.fingerprint.starts_with(&owner.fingerprint) && watch.is_current()
        };
        if let Some((_, loaded)) = slot.as_ref().filter(current) {
            return loaded.clone();
        }

        let (trust, mut watch) = (Trust::of(&self.home, project), Watch::default());
        watch.add(&trust.path);
        let bundle = project.read(&mut watch);
        let mut notices = near_misses(&project.root.join(PROJECT_FOLDER));
        let (in_force, waiting) = match bundle {
            Ok(bundle) if trust.allows(&bundle) => {
                trust.note_used(&bundle.digest());
                (bundle, false)
            }
            unallowed => {
                let last = trust.last().unwrap_or_else(|cause| {
                    notices.push(cause);
                    None
                });
                notices.push(waiting_notice(project, unallowed, last.is_some()));
                (last.unwrap_or_default(), true)
            }
        };
        let fingerprint = format!("{} {} {notices:?}", owner.fingerprint, in_force.digest());
        let loaded = match slot.as_ref().filter(|(_, loaded)| loaded.fingerprint == fingerprint) {
            Some((_, same)) => same.clone(),
            None => {
                let mut loaded = self.assemble_project(&in_force, owner);
                if waiting {
                    loaded.hooks.keep_guards();
                }
                notices.extend(
                    loaded.hooks.problems.iter().map(|problem| format!("{}: {problem}", project.root.display())),
                );
                notices.extend(loaded.hooks.remarks.iter().cloned());
                Arc::new(Loaded { notices, waiting, fingerprint, ..loaded })
            }
        };
        *slot = Some((watch, loaded.clone()));
        loaded
    }

    /// A project's hooks as they would be with these files. Nothing is compiled or run.
    pub(crate) fn assemble_project(&self, bundle: &Bundle, owner: &Loaded) -> Loaded {
        let components = bundle.components.iter().map(|(name, wasm)| (name, Ok(&wasm[..])));
        self.assemble(Scope::Project, bundle.file.as_deref(), components, owner.actions.clone())
    }
}

fn waiting_notice(project: &Project, bundle: Result<Bundle, String>, had_allowed: bool) -> String {
    let state = match bundle {
        Err(cause) => format!("This project's hooks cannot be read: {cause}."),
        Ok(bundle) => {
            let problem = bundle.file.as_deref().and_then(|file| Document::parse(file).err());
            let what = if had_allowed { "hooks changed, and wait" } else { "hooks wait" };
            let broken = problem
                .map(|problem| format!(" Its hook file has a mistake: {}.", shortened(&problem.to_string(), 200)));
            format!("This project's {what} for your review.{}", broken.unwrap_or_default())
        }
    };
    let meanwhile =
        if had_allowed { "only the refuse and ask hooks that you allowed before run" } else { "none of them runs" };
    format!("{state} Until you run `{}` in a terminal, {meanwhile}.", project.allow_command())
}
