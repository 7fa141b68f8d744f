//! Which subagent started which.

use std::collections::{BTreeMap, HashMap};

use barbless_store::State;

use super::{Facts, Thread};
use crate::sessions::Subagent;

/// The subagents, each before its own. Those whose parent the transcripts do not show come last, with none.
pub(super) fn arrange(session: &str, main: &Facts, threads: &BTreeMap<String, Thread>) -> Vec<Subagent> {
    let parent_of = |id: &str, facts: &Facts| -> Option<&str> {
        let stated = facts.parent.as_deref().and_then(|parent| match threads.get_key_value(parent) {
            Some((parent, _)) => Some(parent.as_str()),
            None => (parent == session).then_some(session),
        });
        stated.or_else(|| {
            let call = facts.spawned_by.as_ref()?;
            if main.calls.contains(call) {
                return Some(session);
            }
            let mut callers =
                threads.iter().filter(|(other, thread)| *other != id && thread.facts.calls.contains(call));
            callers.next().filter(|_| callers.next().is_none()).map(|(caller, _)| caller.as_str())
        })
    };
    let mut ordered: Vec<_> = threads.iter().map(|(id, thread)| (id.as_str(), thread)).collect();
    ordered.sort_by_key(|(_, thread)| thread.place);
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for (id, thread) in &ordered {
        children.entry(parent_of(id, &thread.facts)).or_default().push(*id);
    }

    let mut unplaced: HashMap<_, _> = ordered.iter().copied().collect();
    let tops = [Some(session), None]
        .into_iter()
        .flat_map(|parent| children.get(&parent).into_iter().flatten().map(move |id| (*id, parent)));
    // What is left after those is in a circle of parents, which cannot be right.
    let tops = tops.chain(ordered.iter().map(|(id, _)| (*id, None)));
    let mut tree = Vec::new();
    for (id, parent) in tops {
        let mut stack = vec![(id, parent, 0)];
        while let Some((id, parent, depth)) = stack.pop() {
            let Some(Thread { facts, tokens, .. }) = unplaced.remove(id) else { continue };
            let status = if facts.finished { State::Completed } else { State::Unknown }.into();
            let (parent, kind) = (parent.map(str::to_owned), facts.kind.clone());
            tree.push(Subagent { id: id.to_owned(), parent, depth, kind, status, tokens: *tokens });
            let own = children.get(&Some(id)).into_iter().flatten().rev();
            stack.extend(own.map(|child| (*child, Some(id), depth + 1)));
        }
    }
    tree
}
