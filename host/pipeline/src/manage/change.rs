//! Adding, editing and removing hooks. A change that would break a file is not written.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::review::diff;
use crate::language::edit::{Editor, patch};
use crate::run::session::SessionHooks;
use crate::sources::Loaded;
use crate::sources::bundle::{Bundle, HOOK_FILE, Reader, sha256};
use crate::sources::disk::{Watch, failed, lock_edits};
use crate::sources::place::{PROJECT_FOLDER, resolved};
use crate::sources::trust::Trust;
use crate::text::unknown;
use crate::{Pipeline, Problem, Scope};

/// Whose hooks a change is to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "scope", content = "of", rename_all = "lowercase")]
pub enum Target {
    /// The owner's.
    Owner,
    /// Those of the project with this folder.
    Project(PathBuf),
    /// Those of the session with this id, which only the daemon holds.
    Session(String),
}

/// A change to one hook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Change {
    /// Adds it after the others. With no id, it is named for its action.
    Add {
        /// The hook.
        hook: Map<String, Value>,
    },
    /// Sets some of its keys.
    Edit {
        /// Its id.
        id: String,
        /// The keys to set, in the hook or in an object directly in it. `null` removes a key.
        fields: Map<String, Value>,
        /// The [`crate::Listed::version`] that it must still have.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<String>,
    },
    /// Removes it.
    Remove {
        /// Its id.
        id: String,
        /// The [`crate::Listed::version`] that it must still have.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<String>,
    },
}

/// Stands for a hook as it is written.
pub(crate) fn version(written: &Value) -> String {
    sha256(written.to_string().as_bytes())[..12].to_owned()
}

/// What a change does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edited {
    /// The hook's id.
    pub id: String,
    /// The file, if the hooks are kept in one.
    pub file: Option<PathBuf>,
    /// How its text changes.
    pub diff: String,
    /// What the hook may do afterwards, in plain words.
    pub may: Vec<String>,
    /// Whether the project still has to be allowed, as it had to before.
    pub waits: bool,
    /// The version of the hook before, if its id is only its place in the file and so could pass to another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unnamed: Option<String>,
    /// Stands for the outcome, so that a change can be made only as it was shown.
    pub digest: String,
}

/// A change that has been worked out and checked.
pub(super) struct Prepared {
    pub edited: Edited,
    after: Bundle,
    pub loaded: Loaded,
}

impl Pipeline {
    /// What a change would do, or why it cannot be made.
    pub async fn preview(&self, target: &Target, change: &Change) -> Result<Edited, Problem> {
        self.prepare(target, change).await.map(|prepared| prepared.edited)
    }

    /// Makes a change on the owner's behalf. A project that was allowed stays allowed, as it is written.
    /// With `shown`, the digest of an earlier preview, it is made only if it still has that outcome.
    pub async fn change(&self, target: &Target, change: &Change, shown: Option<&str>) -> Result<Edited, String> {
        let home = self.home.clone();
        let _lock =
            tokio::task::spawn_blocking(move || lock_edits(&home)).await.map_err(|error| error.to_string())??;
        let Prepared { edited, after, loaded } =
            self.prepare(target, change).await.map_err(|problem| problem.message)?;
        if shown.is_some_and(|digest| digest != edited.digest) {
            return Err(
                "nothing was changed: the hooks are no longer as they were shown; look at the change again".into()
            );
        }
        let text = after.file.as_deref().unwrap_or_default();
        match target {
            Target::Project(root) if !edited.waits => Trust::of(&self.home, &self.project_at(root)).allow(&after)?,
            Target::Owner if loaded.hooks.problems.is_empty() => self.keep_last_good(Some(text)),
            Target::Session(id) => {
                let own = SessionHooks { file: String::from_utf8_lossy(text).into_owned(), loaded: Arc::new(loaded) };
                self.sessions.hooks.lock().insert(id.clone(), own);
            }
            _ => {}
        }
        if let Some(path) = &edited.file {
            write_through_links(path, text).map_err(failed(path))?;
        }
        Ok(edited)
    }

    pub(super) async fn prepare(&self, target: &Target, change: &Change) -> Result<Prepared, Problem> {
        let (before, file, waits) = self.read_target(target)?;
        let in_file = |problem| match &file {
            Some(path) => format!("{}: {problem}", path.display()),
            None => format!("{problem}"),
        };
        let old = self.try_target(target, &before, waits).await;
        let (id, after) = {
            let editor = Editor::open(before.file.as_deref()).map_err(in_file)?;
            (edit(&editor, change, &old)?, Bundle { file: Some(editor.text().into_bytes()), ..before.clone() })
        };
        let loaded = self.try_target(target, &after, waits).await;

        // A file that was broken already can be mended one step at a time.
        let is_new = |problem: &&Problem| old.hooks.problems.iter().all(|old| old.message != problem.message);
        if let Some(problem) = loaded.hooks.problems.iter().find(is_new) {
            return Err(problem.clone());
        }
        let hook = loaded.hooks.hooks.iter().find(|hook| hook.id == id);
        match (hook, loaded.hooks.problems.first()) {
            (Some(hook), _) if hook.enabled && hook.barred.is_some() => {
                return Err(hook.barred.clone().unwrap_or_default().into());
            }
            (None, Some(problem)) if !matches!(change, Change::Remove { .. }) => {
                return Err(in_file(problem.clone()).into());
            }
            _ => {}
        }
        let may: Vec<_> = hook.map(|hook| self.listed(hook, None).may).unwrap_or_default();
        let diff = diff(before.file.as_deref().unwrap_or_default(), after.file.as_deref().unwrap_or_default());
        let digest = sha256(json!([after.digest(), diff, may, waits]).to_string().as_bytes());
        let unnamed = match change {
            Change::Add { .. } => None,
            Change::Edit { id, .. } | Change::Remove { id, .. } => old.hooks.hooks.iter().find(|hook| hook.id == *id),
        };
        let unnamed = unnamed.filter(|hook| hook.written.get("id").is_none()).map(|hook| version(&hook.written));
        Ok(Prepared { edited: Edited { id, file, diff, may, waits, unnamed, digest }, after, loaded })
    }

    /// A target's files, its hook file's path, and whether it waits to be allowed.
    fn read_target(&self, target: &Target) -> Result<(Bundle, Option<PathBuf>, bool), String> {
        let watch = &mut Watch::default();
        Ok(match target {
            Target::Owner => {
                let file = Reader { folder: &self.home, within: None, watch }.file()?;
                (Bundle { file, ..Bundle::default() }, Some(self.home.join(HOOK_FILE)), false)
            }
            Target::Project(root) if self.is_home(&root.join(PROJECT_FOLDER)) => {
                return Err(format!("{} is no project: its {PROJECT_FOLDER} is a barbless home", root.display()));
            }
            Target::Project(root) => {
                let project = self.project_at(root);
                let bundle = project.read(watch)?;
                let waits = !Trust::of(&self.home, &project).allows(&bundle);
                (bundle, Some(project.root.join(PROJECT_FOLDER).join(HOOK_FILE)), waits)
            }
            Target::Session(id) => {
                let file = self.sessions.hooks.lock().get(id).map(|own| own.file.clone().into_bytes());
                (Bundle { file, ..Bundle::default() }, None, false)
            }
        })
    }

    async fn try_target(&self, target: &Target, bundle: &Bundle, waits: bool) -> Loaded {
        let file = bundle.file.as_deref();
        match target {
            Target::Owner => self.try_owner(file).await,
            Target::Project(_) => self.try_project(bundle, !waits).await,
            Target::Session(_) => {
                let mut loaded = self.assemble(Scope::Session, file, [], self.owner().await.actions.clone());
                loaded.hooks.check(file, &self.sandbox, |_| true).await;
                loaded
            }
        }
    }

    /// A hook exactly as it is written, with nothing masked, for the owner to edit.
    pub async fn written(&self, target: &Target, id: &str) -> Result<Value, String> {
        let (bundle, _, waits) = self.read_target(target)?;
        let set = self.try_target(target, &bundle, waits).await.hooks;
        let hook = set.hooks.iter().chain(&set.defaults).find(|hook| hook.id == id);
        let missing = || set.problems.first().map_or_else(|| format!("there is no hook `{id}`"), Problem::to_string);
        hook.map(|hook| hook.written.clone()).ok_or_else(missing)
    }

    /// Whether a target has a hook with this id.
    pub async fn has_hook(&self, target: &Target, id: &str) -> bool {
        let Ok((bundle, _, waits)) = self.read_target(target) else { return false };
        let set = self.try_target(target, &bundle, waits).await.hooks;
        let written = Editor::open(bundle.file.as_deref()).is_ok_and(|editor| editor.find(id).is_some());
        written || set.hooks.iter().chain(&set.defaults).any(|hook| hook.id == id)
    }
}

/// Makes a change to the text, and gives the hook's id.
fn edit(editor: &Editor, change: &Change, old: &Loaded) -> Result<String, String> {
    let all = || old.hooks.hooks.iter().chain(&old.hooks.defaults);
    let unwritten = |id: &str| {
        all().find(|hook| hook.id == id).ok_or_else(|| unknown("hook", id, all().map(|hook| hook.id.as_str())))
    };
    let given_id =
        |fields: &Map<String, Value>| fields.get("id").and_then(Value::as_str).map(|id| id.trim().to_owned());
    if let Change::Edit { id, seen: Some(seen), .. } | Change::Remove { id, seen: Some(seen) } = change
        && !all().any(|hook| hook.id == *id && version(&hook.written) == *seen)
    {
        return Err(format!("`{id}` was changed, moved or removed meanwhile; look at it again"));
    }
    match change {
        Change::Add { hook } => {
            let action = hook.get("do").and_then(Value::as_str).unwrap_or("hook");
            let mut names = std::iter::once(action.to_owned()).chain((2..).map(|number| format!("{action}-{number}")));
            let id = given_id(hook).or_else(|| names.find(|id| editor.find(id).is_none())).unwrap_or_default();
            if editor.find(&id).is_some() {
                return Err(format!("there is a hook `{id}` already; change it with `barbless hooks edit`"));
            }
            let mut named = Map::from_iter([("id".to_owned(), json!(id))]);
            named.extend(hook.clone());
            Ok(editor.id_of(&editor.append(&named)))
        }
        Change::Edit { id, fields, .. } => {
            let hook = match editor.find(id) {
                Some(hook) => hook,
                None => editor.append(unwritten(id)?.written.as_object().expect("a hook is an object")),
            };
            patch(&hook, fields);
            Ok(editor.id_of(&hook))
        }
        Change::Remove { id, .. } => match editor.find(id) {
            Some(hook) => {
                hook.remove();
                Ok(id.clone())
            }
            None => {
                unwritten(id).and(Err(format!("`{id}` runs by default; switch it off with `barbless hooks off {id}`")))
            }
        },
    }
}

/// Replaces a file all at once. If it is a link, say into synced dotfiles, the link stays.
fn write_through_links(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let path = resolved(path);
    std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}
