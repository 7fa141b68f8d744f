//! The owner's hooks. While the file is broken, the last good version stays in force, also across restarts.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use super::Loaded;
use super::bundle::{HOOK_FILE, Reader, near_misses, sha256};
use super::disk::{Watch, write_private};
use crate::Pipeline;
use crate::language::document::Problem;
use crate::language::hook::Scope;

const LAST_GOOD: &str = "last-good-hooks";

pub(super) type Components = BTreeMap<String, Result<Vec<u8>, String>>;

impl Pipeline {
    pub(crate) async fn owner(&self) -> Arc<Loaded> {
        let mut slot = self.sources.owner.lock().await;
        if let Some((_, loaded)) = slot.as_ref().filter(|(watch, _)| watch.is_current()) {
            return loaded.clone();
        }
        let mut watch = Watch::default();
        let mut reader = Reader { folder: &self.home, within: None, watch: &mut watch };
        let (file, components) = (reader.file(), reader.components());

        let digests = components.iter().flatten().map(|(name, wasm)| (name, wasm.as_deref().map(sha256)));
        let file_digest = file.as_ref().map(|file| file.as_deref().map(sha256));
        let fingerprint = format!("{file_digest:?} {:?} {:?}", components.as_ref().err(), digests.collect::<Vec<_>>());
        let loaded = match slot.as_ref().filter(|(_, loaded)| loaded.fingerprint == fingerprint) {
            Some((_, same)) => same.clone(),
            None => Arc::new(Loaded { fingerprint, ..self.load_owner(file, components).await }),
        };
        *slot = Some((watch, loaded.clone()));
        loaded
    }

    /// The owner's hooks as they would be with this file, checked.
    pub(crate) async fn try_owner(&self, file: Option<&[u8]>) -> Loaded {
        let components = Reader { folder: &self.home, within: None, watch: &mut Watch::default() }.components();
        self.checked_owner(file, &components.unwrap_or_default()).await
    }

    async fn checked_owner(&self, file: Option<&[u8]>, components: &Components) -> Loaded {
        let built_ins = self.sandbox.built_ins().iter().map(|(name, plugin)| (name.to_string(), Ok(plugin.clone())));
        let components = components.iter().map(|(name, wasm)| (name, wasm.as_deref().map_err(String::clone)));
        let mut loaded = self.assemble(Scope::Owner, file, components, built_ins.collect());
        loaded.hooks.check(file, &self.sandbox, |_| true).await;
        loaded
    }

    /// Keeps a file that has no mistakes, to fall back on.
    pub(crate) fn keep_last_good(&self, file: Option<&[u8]>) {
        let path = self.home.join(LAST_GOOD);
        // With no room for the copy, the hooks in memory are right all the same.
        match file {
            Some(file) if fs::read(&path).ok().as_deref() != Some(file) => drop(write_private(&path, file)),
            Some(_) => {}
            None => drop(fs::remove_file(path)),
        }
    }

    async fn load_owner(
        &self,
        file: Result<Option<Vec<u8>>, String>,
        components: Result<Components, String>,
    ) -> Loaded {
        let mut notices = near_misses(&self.home);
        let components = self.last_good_actions(components, &mut notices);
        let mut loaded = match &file {
            Ok(file) => self.checked_owner(file.as_deref(), &components).await,
            Err(cause) => {
                let mut unread = Loaded::default();
                unread.hooks.problems.push(Problem::from(cause.clone()));
                unread
            }
        };
        if let Some(first) = loaded.hooks.problems.first() {
            let last_good = fs::read(self.home.join(LAST_GOOD)).ok();
            let instead = match last_good {
                Some(_) => "The last good version stays in force",
                None if loaded.hooks.hooks.is_empty() => "None of its hooks runs",
                None => "Only the hooks without mistakes run",
            };
            let path = self.home.join(HOOK_FILE);
            notices.push(format!("{}: {first}. {instead}; see `barbless hooks check`.", path.display()));
            if last_good.is_some() || file.is_err() {
                let problems = std::mem::take(&mut loaded.hooks.problems);
                // What cannot be read is a broken file, not a missing one.
                loaded = self.checked_owner(Some(last_good.as_deref().unwrap_or(b"{")), &components).await;
                loaded.hooks.problems = problems;
            }
        } else if let Ok(file) = &file {
            self.keep_last_good(file.as_deref());
        }
        notices.extend(loaded.hooks.remarks.iter().cloned());
        Loaded { notices, ..loaded }
    }
}
