//! What an action keeps between calls, and who shares it: all hooks of one project, or of the owner, that name it.

use barbless_sandbox::Private;

use super::{Layer, Mode, Plan};
use crate::language::hook::Hook;
use crate::sources::bundle::sha256;

impl Plan {
    pub(super) fn private(&self, layer: &Layer, hook: &Hook) -> Private {
        let may = &hook.grant.may;
        if !may.state && !may.data {
            return Private::default();
        }
        let keeper = match &layer.project {
            Some(place) => self.pipeline.project_at(&place.root).id,
            None => "owner".to_owned(),
        };
        // The digest tells apart names that the readable part does not.
        let readable: String =
            hook.action.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '-').take(64).collect();
        let key = format!("{readable}-{}", &sha256(format!("{keeper} {}", hook.action).as_bytes())[..32]);

        let mut memory = self.session.memory.lock();
        if may.data && self.mode != Mode::Live && memory.scratch.is_none() {
            memory.scratch = tempfile::tempdir().ok();
        }
        let data = match self.mode {
            Mode::Live => Some(self.pipeline.home.join("data").join(&key)),
            Mode::Trial { .. } => memory.scratch.as_ref().map(|scratch| scratch.path().join(&key)),
        };
        Private { data, values: Some(memory.values.entry(key).or_default().clone()) }
    }
}
