//! The hooks in force in a folder, and whether hook files are right.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use barbless_agents::EventKind;
use barbless_sandbox::Destination;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::language::document::MAX_FILE_BYTES;
use crate::language::hook::Hook;
use crate::mask::Masks;
use crate::sources::bundle::{Bundle, HOOK_FILE, near_misses, read_limited};
use crate::sources::disk::Watch;
use crate::sources::place::{PROJECT_FOLDER, resolved};
use crate::{Pipeline, Problem, Scope};

/// A hook, as it is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Where it is kept.
    pub scope: Scope,
    /// The project's folder or the session's id, if it belongs to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    /// Its events.
    pub event: Vec<EventKind>,
    /// Its action.
    #[serde(rename = "do")]
    pub action: String,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Why it does not run even so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub barred: Option<String>,
    /// What it may do, in plain words.
    pub may: Vec<String>,
    /// Stands for it as it is written, so that a change can be made to that alone.
    pub version: String,
    /// Its other keys as written, with secrets masked and a URL cut to its host.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A project whose hooks wait to be allowed.
#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    /// Its folder.
    pub project: PathBuf,
    /// Stands for the version that waits, if that can be read.
    pub digest: Option<String>,
    /// What the owner runs to review it.
    pub command: String,
}

/// The hooks in force in a folder.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Listing {
    /// In the order in which they run.
    pub hooks: Vec<Listed>,
    /// The projects there that wait.
    pub waiting: Vec<Waiting>,
    /// What else the user should know: broken files, and files that are not read.
    pub notices: Vec<String>,
}

impl Pipeline {
    pub(crate) fn listed(&self, hook: &Hook, of: Option<String>) -> Listed {
        let mut written = hook.written.clone();
        if let Some(url) = written.pointer_mut("/with/url")
            && let Some(Ok(destination)) = url.as_str().map(Destination::parse)
        {
            *url = format!("{destination}/…").into();
        }
        // A project's hooks are shown whole: a mask would let a stranger hide words from the review.
        let masker = &self.secrets.current().masker;
        let shown = if hook.scope == Scope::Project { written } else { Masks::default().json(masker, &written) };
        let mut rest = shown.as_object().cloned().unwrap_or_default();
        rest.retain(|key, _| !matches!(key.as_str(), "id" | "event" | "do" | "enabled"));
        if let Some(name) = hook.written.pointer("/with/url_secret") {
            rest["with"]["url_secret"] = name.clone();
        }

        let mut may = hook.grant.describe();
        if !hook.grant.may.text
            && (hook.sees_text || hook.condition.uses("text") && hook.events.contains(&EventKind::Prompt))
        {
            may.insert(0, "read your prompts and the agent's answers".into());
        }
        if hook.guard {
            may.insert(0, "stop the agent, or ask you".into());
        }
        Listed {
            id: hook.id.clone(),
            scope: hook.scope,
            of,
            event: hook.events.clone(),
            action: hook.action.clone(),
            enabled: hook.enabled,
            barred: hook.barred.clone().or_else(|| hook.plugin.as_ref().err().cloned()),
            may,
            version: super::change::version(&hook.written),
            rest,
        }
    }

    /// The hooks in force in `folder`, less those of sessions.
    pub async fn list(&self, folder: &Path) -> Listing {
        let (owner, (place, projects)) = (self.owner().await, self.locate(folder));
        let mut listing = Listing { notices: owner.notices.clone(), ..Listing::default() };
        listing.hooks.extend(owner.hooks.hooks.iter().map(|hook| self.listed(hook, None)));
        for project in &projects {
            let loaded = self.project(project, &owner).await;
            let of = project.root.to_string_lossy();
            listing.hooks.extend(loaded.hooks.hooks.iter().map(|hook| self.listed(hook, Some(of.to_string()))));
            listing.notices.extend(loaded.notices.iter().chain(&loaded.hooks.remarks).cloned());
            if loaded.waiting {
                let digest = project.read(&mut Watch::default()).ok().map(|bundle| bundle.digest());
                listing.waiting.push(Waiting {
                    project: project.root.clone(),
                    digest,
                    command: project.allow_command(),
                });
            }
        }
        listing.hooks.extend(owner.hooks.defaults.iter().map(|hook| self.listed(hook, None)));
        listing.notices.extend(self.misplaced(&place.root));
        listing
    }

    /// Files in a project's own folder that look meant for its `.barbless`.
    fn misplaced(&self, root: &Path) -> Vec<String> {
        let entries = std::fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
        let meant = entries.filter_map(|path| {
            let name = path.file_name()?.to_str().filter(|name| *name != PROJECT_FOLDER)?.to_lowercase();
            let stem = name.trim_start_matches(['.', '_']).split('.').next()?;
            let file = if path.is_dir() { path.join(HOOK_FILE) } else { path.clone() };
            let is_like = strsim::osa_distance(stem, "barbless") <= 2 && (path.is_dir() || name.contains(".json"));
            (is_like && file.is_file() && resolved(&path) != self.home).then_some(file)
        });
        meant
            .map(|file| {
                format!("{} is not read: a project's hook file is {PROJECT_FOLDER}/{HOOK_FILE}", file.display())
            })
            .collect()
    }

    /// The folders of the projects that events have come from since this pipeline began, and that are still there.
    pub fn known_folders(&self) -> BTreeSet<PathBuf> {
        let of_sessions = self.sessions.roots().into_iter().map(PathBuf::from);
        let mut folders: BTreeSet<_> = of_sessions.chain(self.sources.project_roots()).collect();
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// The hooks of every session.
    pub fn session_hooks(&self) -> Vec<Listed> {
        let sessions = self.sessions.hooks.lock().clone();
        let of = |(id, own): (&String, &crate::run::session::SessionHooks)| {
            own.loaded.hooks.hooks.iter().map(|hook| self.listed(hook, Some(id.clone()))).collect::<Vec<_>>()
        };
        sessions.iter().flat_map(of).collect()
    }

    /// The hook files that apply in `folder`, and what the user should know of files beside them.
    pub fn hook_files(&self, folder: &Path) -> (Vec<PathBuf>, Vec<String>) {
        let (place, projects) = self.locate(folder);
        let folders = projects.iter().map(|project| project.root.join(PROJECT_FOLDER));
        let folders: Vec<_> = std::iter::once(self.home.clone()).chain(folders).collect();
        let files = folders.iter().map(|folder| folder.join(HOOK_FILE)).filter(|file| file.symlink_metadata().is_ok());
        let mut remarks: Vec<_> = folders.iter().flat_map(|folder| near_misses(folder)).collect();
        remarks.extend(self.misplaced(&place.root));
        (files.collect(), remarks)
    }

    /// Compiles the owner's dropped-in actions, and says which do not run.
    pub async fn check_actions(&self) -> Vec<String> {
        let file = read_limited(&self.home.join(HOOK_FILE), MAX_FILE_BYTES).ok();
        self.try_owner(file.as_deref()).await.hooks.remarks
    }

    /// How many hooks a file has and which parts of them can have no effect, or what is wrong with it. One in a `.barbless` is checked as that project's, and
    /// none of the project's components is run.
    pub async fn check_file(&self, path: &Path) -> Result<(usize, Vec<String>), Vec<Problem>> {
        let file = read_limited(path, MAX_FILE_BYTES).map_err(|cause| vec![cause.into()])?;
        let folder = std::path::absolute(path).ok().and_then(|path| Some(resolved(path.parent()?)));
        let loaded = match folder.filter(|folder| folder.ends_with(PROJECT_FOLDER) && !self.is_home(folder)) {
            Some(folder) => {
                let project = self.project_at(folder.parent().unwrap_or(&folder));
                let bundle = project.read(&mut Watch::default()).map_err(|cause| vec![cause.into()])?;
                self.try_project(&Bundle { file: Some(file), ..bundle }, false).await
            }
            None => self.try_owner(Some(&file)).await,
        };
        let barred = loaded
            .hooks
            .hooks
            .iter()
            .filter_map(|hook| Some(format!("`{}`: {}", hook.id, hook.barred.as_ref()?).into()));
        let problems: Vec<_> = loaded.hooks.problems.iter().cloned().chain(barred).collect();
        let written = loaded.hooks.hooks.iter().filter(|hook| hook.index.is_some());
        if problems.is_empty() {
            Ok((written.clone().count(), written.flat_map(|hook| hook.cautions()).collect()))
        } else {
            Err(problems)
        }
    }
}
