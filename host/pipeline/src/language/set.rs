//! The hooks of one scope: those in its file, and one for each action with events of its own that none of those names.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use barbless_agents::EventKind;
use barbless_sandbox::Sandbox;

use super::document::{Document, Mistake, Problem};
use super::hook::{Hook, Scope, Setting};
use super::sieve::Sieve;
use super::spec::HookSpec;
use crate::run::subject::Subject;

#[derive(Default)]
pub(crate) struct HookSet {
    pub hooks: Vec<Arc<Hook>>,
    /// The built-in hooks that the owner's do not replace. They run after all others.
    pub defaults: Vec<Arc<Hook>>,
    /// What is wrong with the file. With any, the set is incomplete.
    pub problems: Vec<Problem>,
    /// What is wrong beside the file: dropped-in actions that do not run.
    pub remarks: Vec<String>,
    /// The active hooks, by the event that carries them.
    by_event: HashMap<EventKind, Vec<Arc<Hook>>>,
    /// For the hooks of an event, made when that first comes.
    sieves: HashMap<EventKind, OnceLock<Sieve>>,
    quotes_prompt: bool,
}

impl HookSet {
    /// Reads a file. No component is compiled or run. `dropped_in` names the scope's own actions.
    pub(crate) fn new(file: Option<&[u8]>, dropped_in: &[String], setting: Setting) -> Self {
        let mut set = Self::default();
        let document = file.map(Document::parse).transpose();
        match &document {
            Ok(document) => document.iter().for_each(|document| set.add_written(document, setting)),
            Err(problem) => set.problems.push(problem.clone()),
        }
        // A hook with a mistake may be there to narrow an action's grant.
        let may_name = |name: &String| match &document {
            Ok(document) => {
                document.iter().flat_map(|file| &file.hooks).any(|(spec, _)| spec.action.as_ref() == Some(name))
            }
            Err(_) => true,
        };
        for (name, plugin) in setting.actions {
            let scope = if dropped_in.contains(name) { setting.scope } else { Scope::BuiltIn };
            let ours = scope != Scope::BuiltIn || setting.scope == Scope::Owner;
            if !ours || set.hooks.iter().any(|hook| hook.action == *name) {
                continue;
            }
            match plugin {
                Ok(plugin) if plugin.manifest.events.is_empty() => {}
                Ok(_) => set.add_unnamed(name, Setting { scope, ..setting }, may_name(name)),
                Err(cause) => set.remarks.push(format!("{name}.wasm does not run: {cause}")),
            }
        }
        // Where both refuse, as for `rm -rf ~`, the judge has the better reason.
        set.defaults.sort_by_key(|hook| hook.action == "guard");
        set.index();
        set
    }

    fn add_written(&mut self, document: &Document, setting: Setting) {
        let mut ids = HashSet::new();
        for (index, (spec, written)) in document.hooks.iter().enumerate() {
            let mistake = match Hook::new(spec, written.clone(), Some(index), setting) {
                Err(mistake) => Some(mistake),
                Ok(hook) if !ids.insert(hook.id.clone()) => {
                    Some(Mistake::at("id", format!("the id `{}` is used twice", hook.id)))
                }
                Ok(hook) => {
                    let missing = hook.plugin.as_ref().err().filter(|_| hook.enabled);
                    let mistake = missing.map(|cause| Mistake::at("do", cause));
                    self.hooks.push(Arc::new(hook));
                    mistake
                }
            };
            self.problems.extend(mistake.map(|mistake| document.problem(mistake.under(index).under("hooks"))));
        }
    }

    /// A dropped-in action whose grant is `in_doubt` gets none, and so can only refuse and ask.
    fn add_unnamed(&mut self, name: &str, setting: Setting, in_doubt: bool) {
        let spec = HookSpec { id: Some(name.into()), action: Some(name.into()), ..HookSpec::default() };
        match Hook::new(&spec, serde_json::json!({ "id": name, "do": name }), None, setting) {
            Ok(hook) if setting.scope == Scope::BuiltIn => self.defaults.push(Arc::new(hook)),
            Ok(hook) if in_doubt => {
                self.remarks.push(format!("{name}.wasm is granted nothing until the hook file is mended"));
                self.hooks.push(Arc::new(Hook { grant: Arc::default(), ..hook }));
            }
            Ok(hook) => self.hooks.push(Arc::new(hook)),
            Err(mistake) => self.remarks.push(format!("{name}.wasm runs only if a hook names it: {}", mistake.message)),
        }
    }

    fn index(&mut self) {
        self.by_event.clear();
        for hook in self.hooks.iter().filter(|hook| hook.is_active()) {
            self.quotes_prompt |= hook.quotes_prompt;
            for kind in hook.events.iter().map(|kind| kind.carrier()).collect::<HashSet<_>>() {
                self.by_event.entry(kind).or_default().push(hook.clone());
            }
        }
        self.sieves = self.by_event.keys().map(|kind| (*kind, OnceLock::new())).collect();
    }

    /// Compiles the actions that `may_run` accepts, and has each check its settings.
    pub(crate) async fn check(&mut self, file: Option<&[u8]>, sandbox: &Sandbox, may_run: impl Fn(&Hook) -> bool) {
        let (mut checked, mut mistakes) = (HashMap::new(), Vec::new());
        for hook in self.hooks.iter().filter(|hook| hook.is_active() && hook.plugin.is_ok() && may_run(hook)) {
            let result = match checked.entry((&hook.action, &hook.settings)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(hook.check(sandbox).await),
            };
            match (result, hook.index) {
                (Err(cause), Some(index)) => {
                    mistakes
                        .push(Mistake::at("with", format!("`{}`: {cause}", hook.action)).under(index).under("hooks"));
                }
                (Err(cause), None) => self.remarks.push(format!("{}.wasm fails: {cause}", hook.action)),
                (Ok(()), _) => {}
            }
        }
        if let Some(Ok(document)) = file.filter(|_| !mistakes.is_empty()).map(Document::parse) {
            self.problems.extend(mistakes.into_iter().map(|mistake| document.problem(mistake)));
            self.problems.sort_by_key(|problem| problem.line);
        }
    }

    /// Keeps only what can refuse or ask.
    pub(crate) fn keep_guards(&mut self) {
        self.hooks.retain(|hook| hook.guard);
        self.index();
    }

    /// The active hooks that an event of this kind may run, in order.
    pub(crate) fn on(&self, kind: EventKind) -> &[Arc<Hook>] {
        self.by_event.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// For each of those, whether it could match.
    pub(crate) fn sift(&self, kind: EventKind, subject: &Subject) -> Vec<bool> {
        let build = || Sieve::new(&self.on(kind).iter().map(|hook| hook.condition.clue()).collect::<Vec<_>>());
        self.sieves.get(&kind).map_or_else(Vec::new, |sieve| sieve.get_or_init(build).sift(subject))
    }

    /// Whether a hook, on whatever event, quotes the latest prompt.
    pub(crate) fn quotes_prompt(&self) -> bool {
        self.quotes_prompt
    }
}
