//! Runs the component that edits an agent's settings. It is given a text and nothing else.

use std::time::Duration;

use crate::bindings::SettingsEditorPre;
use crate::plugin::Code;
use crate::{COMPONENTS, Sandbox, instance::State, wit};

const TIMEOUT: Duration = Duration::from_secs(60);

/// One edit of a settings file, as `wit/settings.wit` describes it.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Puts the entries in the place of the handlers with these commands.
    Hooks(Vec<String>, Vec<wit::Entry>),
    /// Sets or removes the object at a path in JSON text.
    Json(Vec<String>, Option<String>),
    /// Sets or removes the table at a path in TOML text.
    Toml(Vec<String>, Option<String>),
}

/// The built-in `merge` component.
pub struct Editor {
    sandbox: Sandbox,
    code: Code<SettingsEditorPre<State>>,
}

impl Editor {
    /// An editor that runs in `sandbox`.
    pub fn new(sandbox: Sandbox) -> Result<Self, String> {
        let (_, wasm) = COMPONENTS.iter().find(|(name, _)| *name == "merge").ok_or("the merge was not built")?;
        Ok(Self { sandbox, code: Code::new((*wasm).into(), SettingsEditorPre::new) })
    }

    /// `text` after `edit`.
    pub async fn apply(&self, text: &str, edit: &Edit) -> Result<String, String> {
        let runtime = &self.sandbox.runtime;
        let (editor, mut store) = (self.code.load(runtime).await?, runtime.store(State::bare()));
        let call = async {
            let editor = editor.instantiate_async(&mut store).await?;
            match edit {
                Edit::Hooks(old, wanted) => editor.call_merge_hooks(&mut store, text, old, wanted).await,
                Edit::Json(path, value) => editor.call_put_json(&mut store, text, path, value.as_deref()).await,
                Edit::Toml(path, value) => editor.call_put_toml(&mut store, text, path, value.as_deref()).await,
            }
        };
        runtime.limit(&self.code.share, TIMEOUT, call).await?
    }
}
