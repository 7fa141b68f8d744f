//! New texts for several files, all worked out before any is written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use barbless_sandbox::{Edit, Editor, Sandbox};
use serde_json::Value;

use crate::document::{Document, is_toml};
use crate::{Installation, file};

/// Backups that are looked through for the text from before the mount.
const MAX_BACKUPS: usize = 32;

/// One file, as it is and as it will be. None stands for no file.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Where it lies.
    pub path: PathBuf,
    /// Its text when it was read.
    pub before: Option<String>,
    /// Its new text.
    pub after: Option<String>,
    /// Whether all of it is ours, so that there is nothing to back up.
    ours: bool,
    /// Each edit that takes something of ours out, after the edit that would put it back.
    removals: Vec<(Edit, Edit)>,
}

impl Draft {
    /// The change, as a unified diff.
    pub fn diff(&self) -> String {
        let bytes = |text: &Option<String>| text.clone().unwrap_or_default().into_bytes();
        let name = |text: &Option<String>| text.as_ref().map_or("/dev/null".into(), |_| self.path.to_string_lossy());
        let hunks = barbless_pipeline::diff(&bytes(&self.before), &bytes(&self.after));
        format!("--- {}\n+++ {}\n{hunks}", name(&self.before), name(&self.after))
    }
}

/// Changes to settings files.
pub struct Plan {
    pub(crate) installation: Installation,
    editor: Editor,
    pub(crate) drafts: Vec<Draft>,
}

impl Plan {
    /// An empty plan, which has the merge's compiled code from `cache`, and puts it there only if it `writes`.
    pub fn new(installation: &Installation, cache: PathBuf, writes: bool) -> Result<Self> {
        let sandbox = Sandbox::new(cache).map(|sandbox| if writes { sandbox } else { sandbox.read_only() });
        let editor = sandbox.and_then(Editor::new).map_err(|cause| anyhow!(cause))?;
        Ok(Self { installation: installation.clone(), editor, drafts: Vec::new() })
    }

    fn draft(&mut self, path: &Path) -> Result<&mut Draft> {
        if self.drafts.iter().all(|draft| draft.path != path) {
            let before = file::read(path)?;
            self.drafts.push(Draft {
                path: path.into(),
                after: before.clone(),
                before,
                ours: false,
                removals: Vec::new(),
            });
        }
        Ok(self.drafts.iter_mut().find(|draft| draft.path == path).expect("it was just added"))
    }

    /// A file's text as it will be.
    pub fn text(&mut self, path: &Path) -> Result<String> {
        Ok(self.draft(path)?.after.clone().unwrap_or_default())
    }

    pub(crate) fn document(&mut self, path: &Path) -> Result<Document> {
        Document::parse(path, &self.text(path)?)
    }

    /// Makes an edit. One that takes something of ours out comes with its `inverse`.
    pub(crate) async fn edit(&mut self, path: &Path, edit: Edit, inverse: Option<Edit>) -> Result<()> {
        let text = self.text(path)?;
        let edited = self.editor.apply(&text, &edit).await.map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        Document::parse(path, &edited).context("the file's layout does not allow this edit")?;
        if edited != text {
            let draft = self.draft(path)?;
            draft.after = Some(edited);
            draft.removals.extend(inverse.map(|inverse| (inverse, edit)));
        }
        Ok(())
    }

    /// Sets or removes the object at `keys`.
    pub(crate) async fn put(&mut self, path: &Path, keys: &[String], value: Option<&Value>) -> Result<()> {
        let document = self.document(path)?;
        let old = document.at(keys);
        if old == value {
            return Ok(());
        }
        let put = if is_toml(path) { Edit::Toml } else { Edit::Json };
        let edit = |value: Option<&Value>| put(keys.to_vec(), value.map(Value::to_string));
        self.edit(path, edit(value), value.is_none().then(|| edit(old))).await
    }

    /// Writes or removes a file that is all ours.
    pub(crate) fn own(&mut self, path: &Path, text: Option<String>) -> Result<()> {
        let draft = self.draft(path)?;
        (draft.after, draft.ours) = (text, true);
        Ok(())
    }

    /// Gives each file that nobody has edited since it was mounted its original bytes. Removal alone cannot know
    /// of an empty `hooks` that was there before, or that the file was not.
    pub async fn restore_originals(&mut self) {
        for index in 0..self.drafts.len() {
            let draft = &self.drafts[index];
            let Some(cleaned) = draft.after.as_deref().filter(|_| !draft.removals.is_empty()) else { continue };
            let (inverses, removals) =
                draft.removals.iter().map(|(inverse, edit)| (inverse, edit)).unzip::<_, _, Vec<_>, Vec<_>>();
            let mut original = None;
            for backup in file::backups(&draft.path).take(MAX_BACKUPS) {
                // One from between two mounts holds entries for another program or home, which no removal names.
                if !Document::parse(&draft.path, &backup).is_ok_and(|document| document.holds_ours())
                    && self.replay(&backup, &removals).await.as_ref() == Some(&backup)
                {
                    original = Some(backup);
                    break;
                }
            }
            let start = original.as_deref().unwrap_or_default();
            if self.replay(start, &[inverses, removals].concat()).await.as_deref() == Some(cleaned) {
                self.drafts[index].ours = original.is_none();
                self.drafts[index].after = original;
            }
        }
    }

    async fn replay(&self, text: &str, edits: &[&Edit]) -> Option<String> {
        let mut text = text.to_owned();
        for edit in edits {
            text = self.editor.apply(&text, edit).await.ok()?;
        }
        Some(text)
    }

    /// The files that will change.
    pub fn changes(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().filter(|draft| draft.before != draft.after)
    }

    /// Writes every change, or none, and gives the backups that it made.
    pub fn commit(&self) -> Result<Vec<PathBuf>> {
        self.changes().try_for_each(|draft| file::ensure_unchanged(&draft.path, draft.before.as_deref()))?;
        let mut backups = Vec::new();
        for (done, draft) in self.changes().enumerate() {
            let kept = draft.before.as_deref().filter(|_| !draft.ours);
            let written = kept.map(|text| file::back_up(&draft.path, text)).transpose().and_then(|backup| {
                backups.extend(backup);
                file::replace(&draft.path, draft.before.as_deref(), draft.after.as_deref())
            });
            if let Err(error) = written {
                // Hooks without their trust, or the other way round, would be off in silence.
                let undo = |draft: &Draft| file::replace(&draft.path, draft.after.as_deref(), draft.before.as_deref());
                self.changes()
                    .take(done)
                    .try_for_each(undo)
                    .with_context(|| format!("{error:#}; and undoing failed"))?;
                return Err(error);
            }
        }
        Ok(backups)
    }
}
