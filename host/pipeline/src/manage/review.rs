//! Showing a project's hooks to the owner, and allowing exactly what was shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::sources::Loaded;
use crate::sources::bundle::{Bundle, HOOK_FILE, near_misses, read_limited, sha256};
use crate::sources::disk::{Watch, lock_edits};
use crate::sources::place::{PROJECT_FOLDER, Place};
use crate::sources::trust::{Project, Trust};
use crate::{Listed, Pipeline};

/// Where a project can define hooks that the agent itself runs.
const NATIVE_HOOK_FILES: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
];

/// One version of a project's hooks.
#[derive(Serialize)]
pub struct Review {
    /// The project's folder.
    pub project: PathBuf,
    /// Stands for every byte of this version.
    pub digest: String,
    /// Whether it is allowed already.
    pub allowed: bool,
    /// Its hooks.
    pub hooks: Vec<Listed>,
    /// Its components, each with what it calls itself.
    pub components: BTreeMap<String, String>,
    /// How it differs from the version that was allowed before, if one was.
    pub diff: Option<String>,
    /// Mistakes, which keep it from being allowed.
    pub problems: Vec<String>,
    /// What else the owner should know.
    pub remarks: Vec<String>,
    #[serde(skip)]
    source: (Project, Bundle),
}

/// A unified diff of two texts.
pub fn diff(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    similar::TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&*before, &*after)
        .unified_diff()
        .to_string()
}

fn bundle_diff(before: &Bundle, after: &Bundle) -> String {
    let (before, after): (BTreeMap<_, _>, BTreeMap<_, _>) = (before.files().collect(), after.files().collect());
    let changes = before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().map(|path| {
        match (before.get(path), after.get(path)) {
            (old, new) if old == new => String::new(),
            (old, new) if path == HOOK_FILE => {
                format!("{path}:\n{}", diff(old.copied().unwrap_or_default(), new.copied().unwrap_or_default()))
            }
            (None, _) => format!("{path}: added\n"),
            (_, None) => format!("{path}: removed\n"),
            _ => format!("{path}: changed\n"),
        }
    });
    changes.collect()
}

impl Pipeline {
    /// The project whose folder is exactly `root`.
    pub(crate) fn project_at(&self, root: &Path) -> Project {
        let place = Place::of(root);
        Project::new(&self.host, &place, &place.cwd)
    }

    /// The folder of the nearest project at or above `folder`; with none, where a new one belongs.
    pub fn project_root(&self, folder: &Path) -> PathBuf {
        let (place, mut projects) = self.locate(folder);
        projects.pop().map_or(place.root, |project| project.root)
    }

    /// A project's hooks as they would be with these files, checked. Its components run only if `allowed`.
    pub(crate) async fn try_project(&self, bundle: &Bundle, allowed: bool) -> Loaded {
        let owner = self.owner().await;
        let mut loaded = self.assemble_project(bundle, &owner);
        let may_run = |hook: &crate::language::hook::Hook| allowed || owner.actions.contains_key(&hook.action);
        loaded.hooks.check(bundle.file.as_deref(), &self.sandbox, may_run).await;
        loaded
    }

    /// Reads the hooks of the project at or above `folder`. None of its components is compiled or run.
    pub async fn review(&self, folder: &Path) -> Result<Review, String> {
        let project = self.project_at(&self.project_root(folder));
        let (trust, own_folder) = (Trust::of(&self.home, &project), project.root.join(PROJECT_FOLDER));
        let bundle = if self.is_home(&own_folder) { Bundle::default() } else { project.read(&mut Watch::default())? };
        let (before, mut remarks) = (trust.last().unwrap_or_default(), near_misses(&own_folder));
        if bundle.is_empty() && before.is_none() {
            let missing =
                format!("there is no {PROJECT_FOLDER}/{HOOK_FILE} or action in or above {}", folder.display());
            return Err(std::iter::once(missing).chain(remarks).collect::<Vec<_>>().join("; "));
        }

        let loaded = self.try_project(&bundle, false).await;
        remarks.extend(loaded.hooks.remarks.iter().cloned());
        let approves = loaded
            .hooks
            .hooks
            .iter()
            .filter(|hook| hook.plugin.as_ref().is_ok_and(|plugin| plugin.manifest.needs.approve));
        remarks.extend(
            approves.map(|hook| format!("`{}` asks to approve commands, which a project's hook never may", hook.id)),
        );
        let has_hooks = |name: &&&str| {
            read_limited(&project.root.join(name), 4 << 20)
                .is_ok_and(|text| String::from_utf8_lossy(&text).contains("hooks"))
        };
        let native = NATIVE_HOOK_FILES.iter().filter(has_hooks);
        remarks.extend(
            native.map(|name| format!("{name} has hooks that the agent runs itself, outside barbless's sandbox")),
        );

        let component = |(name, wasm): (&String, &Vec<u8>)| {
            let manifest =
                loaded.actions.get(name).and_then(|plugin| plugin.as_ref().ok()).filter(|plugin| plugin.wasm() == wasm);
            let about = manifest.map(|plugin| {
                format!(", {} {}: {}", plugin.manifest.name, plugin.manifest.version, plugin.manifest.description)
            });
            (format!("{name}.wasm"), format!("sha256 {}{}", &sha256(wasm)[..16], about.unwrap_or_default()))
        };
        Ok(Review {
            project: project.root.clone(),
            digest: bundle.digest(),
            allowed: trust.allows(&bundle),
            hooks: loaded.hooks.hooks.iter().map(|hook| self.listed(hook, None)).collect(),
            components: bundle.components.iter().map(component).collect(),
            diff: before.map(|before| bundle_diff(&before, &bundle)).filter(|diff| !diff.is_empty()),
            problems: loaded.hooks.problems.iter().map(|problem| format!("{HOOK_FILE}: {problem}")).collect(),
            remarks,
            source: (project, bundle),
        })
    }

    /// Allows the bytes that were reviewed, and compiles their components so that no event has to.
    pub async fn allow(&self, review: &Review) -> Result<(), String> {
        let (project, bundle) = &review.source;
        let hooks = self.try_project(bundle, true).await.hooks;
        if let Some(problem) = hooks.problems.first() {
            return Err(format!("{HOOK_FILE}: {problem}"));
        }
        for hook in hooks.hooks.iter().filter(|hook| hook.index.is_none() && hook.is_active()) {
            hook.check(&self.sandbox).await.map_err(|cause| format!("{}.wasm fails: {cause}", hook.action))?;
        }
        let _lock = lock_edits(&self.home)?;
        Trust::of(&self.home, project).allow(bundle)
    }

    /// Withdraws every allowance of the project at or above `folder`, and says whether it had one.
    pub fn revoke(&self, folder: &Path) -> Result<bool, String> {
        Trust::of(&self.home, &self.project_at(&self.project_root(folder))).revoke()
    }
}
