//! One hook on one event: whether it matches, and calling its action.

use std::time::{Duration, Instant};

use barbless_agents::{Decision, EventKind};
use barbless_sandbox::{Call, Ran, wit};

use super::git::Branch;
use super::log::Run;
use super::output::Masked;
use super::{Layer, Mode, Plan};
use crate::language::condition::{Truth, View};
use crate::language::hook::{Hook, Scope};
use crate::printable;
use crate::text::shortened;

/// How much of a command or a context the log keeps.
const LOGGED_BYTES: usize = 2000;

/// How a hook matched.
#[derive(Clone)]
pub(crate) struct Match {
    pub kind: EventKind,
    branch: Branch,
    /// If not, it runs only to refuse or ask.
    pub certain: bool,
}

/// An action's answer, with its texts masked.
#[derive(Default)]
pub(crate) struct Answer {
    pub decision: Decision,
    pub command: Option<String>,
    pub context: Option<String>,
    pub output: Option<String>,
    pub intercepts: bool,
}

impl Plan {
    /// How a hook matches, or the key of `when` that does not hold. With `doubt`, what cannot be known counts.
    pub(crate) fn find_match(&self, layer: &Layer, hook: &Hook, doubt: bool) -> Result<Match, &'static str> {
        let subject = &self.subject;
        let git = subject.git.iter().filter(|_| hook.events.contains(&EventKind::GitBefore));
        let plain = subject.event.kind.filter(|kind| hook.events.contains(kind));
        let ways = git.map(|(place, branch)| (EventKind::GitBefore, place, branch));
        let ways = ways.chain(plain.map(|kind| (kind, &subject.place, &subject.branch)));

        let mut best = Err("event");
        for (kind, place, branch) in ways {
            // Leaving a project does not leave the guards that were set for it.
            let origin = Some(&self.session.origin).filter(|origin| hook.guard && origin.root != place.root);
            for project in std::iter::once(place).chain(origin) {
                let root = &layer.project.as_ref().unwrap_or(project).root;
                let view = View { subject, project, root, branch, unmasked: hook.scope != Scope::Project };
                match hook.condition.holds(&view) {
                    (Truth::Yes, _) => return Ok(Match { kind, branch: branch.clone(), certain: true }),
                    (Truth::Maybe, _) if doubt => best = Ok(Match { kind, branch: branch.clone(), certain: false }),
                    (_, key) if best.as_ref().is_err_and(|key| *key == "event") => best = Err(key),
                    _ => {}
                }
            }
        }
        best
    }

    /// Calls a hook's action, and gives its answer and the log's entry.
    pub(crate) async fn invoke(
        &mut self,
        layer: &Layer,
        hook: &Hook,
        matched: &Match,
        timeout: Duration,
    ) -> (Result<Answer, String>, Run) {
        self.show_to(layer, hook, matched);
        let (time, started) = (jiff::Timestamp::now(), Instant::now());
        let subject = &mut self.subject;
        let whole = hook.grant.may.output.then(|| subject.whole_output()).flatten();
        let dry = self.mode == Mode::Trial { effects: false };
        let whole = whole.map(|output| Masked::new(output, subject.secrets.clone(), subject.masks.clone(), dry));
        let output = whole.clone().map(|whole| whole as _);
        let (event, services) = (&self.subject.shown, self.pipeline.clone());
        let private = self.private(layer, hook);
        let call =
            Call { event, settings: &hook.settings, grant: hook.grant.clone(), private, timeout, services, output };
        let Ran { result, printed, intercepts } = match &hook.plugin {
            Ok(plugin) => self.pipeline.sandbox.call(plugin, call).await,
            Err(cause) => Ran { result: Err(cause.clone()), printed: String::new(), intercepts: false },
        };
        let microseconds = started.elapsed().as_micros() as u64;

        let subject = &mut self.subject;
        if let Some(whole) = whole {
            subject.masks = whole.masks();
        }
        let answer = match result {
            Err(cause) => Err(printable(&shortened(&subject.mask(&cause), LOGGED_BYTES))),
            Ok(wit::Verdict { decision, command, context, output }) => Ok(Answer {
                decision: match decision {
                    wit::Decision::Pass => Decision::Pass,
                    wit::Decision::Approve(reason) => Decision::Approve(printable(&subject.mask(&reason))),
                    wit::Decision::Ask(reason) => Decision::Ask(printable(&subject.mask(&reason))),
                    wit::Decision::Refuse(reason) => Decision::Refuse(printable(&subject.mask(&reason))),
                },
                command: command.filter(|command| subject.command().is_some_and(|old| old != command)),
                context: context.filter(|context| !context.trim().is_empty()).map(|context| subject.mask(&context)),
                output,
                intercepts,
            }),
        };
        let logged = |text: &String| shortened(text, LOGGED_BYTES);
        let tool = subject.event.tool.as_ref().map(|tool| tool.name.as_str());
        let run = Run {
            time,
            hook: hook.id.clone(),
            scope: hook.scope,
            action: hook.action.clone(),
            event: matched.kind.name().to_owned(),
            agent: subject.event.agent.clone(),
            session: subject.event.session.clone(),
            about: shortened(subject.command().or(tool).unwrap_or_default(), 200),
            decision: answer.as_ref().map_or("error", |answer| answer.decision.name()).to_owned(),
            reason: answer.as_ref().map_or_else(String::clone, |answer| answer.decision.reason().to_owned()),
            command: answer.as_ref().ok().and_then(|answer| Some(logged(&subject.mask(answer.command.as_ref()?)))),
            context: answer.as_ref().ok().and_then(|answer| answer.context.as_ref().map(logged)),
            printed: subject.mask(&printed),
            microseconds,
        };
        (answer, run)
    }

    /// Sets the parts of the event that differ from hook to hook.
    fn show_to(&mut self, layer: &Layer, hook: &Hook, matched: &Match) {
        let subject = &mut self.subject;
        subject.add_details();
        let (shown, place) = (&mut subject.shown, layer.project.as_ref().unwrap_or(&subject.place));
        matched.kind.name().clone_into(&mut shown.name);
        shown.hook.clone_from(&hook.id);
        let branch = match &matched.branch {
            Branch::Named(name) => Some(name.clone()),
            Branch::Unknown => Some("a branch that cannot be known in advance".to_owned()),
            Branch::None => None,
        };
        shown.project = wit::Project { root: place.root.to_string_lossy().into_owned(), name: place.name(), branch };

        let is_spoken = matches!(matched.kind, EventKind::Prompt | EventKind::TurnEnd | EventKind::SubagentEnd);
        shown.text = subject.text.as_ref().filter(|_| hook.sees_text || !is_spoken).cloned();
        shown.facts.retain(|(name, _)| name != "prompt");
        if hook.quotes_prompt {
            shown.facts.extend(self.session.memory.lock().prompt.clone().map(|prompt| ("prompt".to_owned(), prompt)));
        }
    }
}
