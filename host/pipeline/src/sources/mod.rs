//! Which hooks are in force: the owner's and each project's, read again when their files change and only then.

pub(crate) mod bundle;
pub(crate) mod disk;
mod last_good;
pub(crate) mod owner;
pub(crate) mod place;
pub(crate) mod project;
pub(crate) mod trust;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use barbless_sandbox::Plugin;
use parking_lot::Mutex;

use self::disk::Watch;
use self::trust::Project;
use crate::Pipeline;
use crate::language::hook::{Actions, Scope, Setting};
use crate::language::set::HookSet;

/// One scope's hooks as they are in force.
#[derive(Default)]
pub(crate) struct Loaded {
    pub hooks: HookSet,
    /// What its hooks can name.
    pub actions: Actions,
    /// What the user should be told, once a session.
    pub notices: Vec<String>,
    /// Whether these are only the guards of an earlier version, as the present one waits to be allowed.
    pub waiting: bool,
    /// Stands for all that it was made from.
    fingerprint: String,
}

/// Holds one scope's hooks. Events wait while it is being filled, so that none acts on a stale version.
type Slot = tokio::sync::Mutex<Option<(Watch, Arc<Loaded>)>>;

#[derive(Default)]
pub(crate) struct Sources {
    owner: Slot,
    projects: Mutex<HashMap<Project, Arc<Slot>>>,
    trusted: Mutex<Option<(Watch, Arc<HashSet<String>>)>>,
    /// Components by digest, so that reading a scope again does not compile them again.
    plugins: Mutex<HashMap<String, Weak<Plugin>>>,
}

impl Sources {
    pub(crate) fn project_roots(&self) -> Vec<std::path::PathBuf> {
        self.projects.lock().keys().map(|project| project.root.clone()).collect()
    }
}

impl Pipeline {
    fn plugin(&self, wasm: &[u8]) -> Result<Arc<Plugin>, String> {
        let digest = bundle::sha256(wasm);
        let mut plugins = self.sources.plugins.lock();
        if let Some(plugin) = plugins.get(&digest).and_then(Weak::upgrade) {
            return Ok(plugin);
        }
        let plugin = Arc::new(Plugin::read(wasm.to_vec())?);
        plugins.retain(|_, plugin| plugin.strong_count() > 0);
        plugins.insert(digest, Arc::downgrade(&plugin));
        Ok(plugin)
    }

    /// Reads a scope's hooks, with its components added to `actions`. Nothing is compiled or run.
    pub(crate) fn assemble<'a>(
        &self,
        scope: Scope,
        file: Option<&[u8]>,
        components: impl IntoIterator<Item = (&'a String, Result<&'a [u8], String>)>,
        mut actions: Actions,
    ) -> Loaded {
        let (mut own, mut shadowing) = (Vec::new(), Vec::new());
        for (name, wasm) in components {
            if actions.keys().any(|taken| taken.eq_ignore_ascii_case(name)) {
                shadowing
                    .push(format!("{name}.wasm does not run: a built-in or an action of the owner's has that name"));
            } else {
                actions.insert(name.clone(), wasm.and_then(|wasm| self.plugin(wasm)));
                own.push(name.clone());
            }
        }
        let guard = &crate::run::guards::guard_settings(&self.home, &self.named_home);
        let mut hooks =
            HookSet::new(file, &own, Setting { scope, actions: &actions, user_home: &self.user_home, guard });
        hooks.remarks.extend(shadowing);
        Loaded { hooks, actions, ..Loaded::default() }
    }
}
