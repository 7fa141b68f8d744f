//! Takes one event through the hooks in force.

pub(crate) mod background;
mod chain;
pub(crate) mod git;
pub(crate) mod guards;
mod invoke;
pub(crate) mod log;
mod output;
mod private;
pub(crate) mod rehearsal;
pub(crate) mod session;
pub(crate) mod stopped;
pub(crate) mod subject;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use barbless_agents::handover::Route;
use barbless_agents::{Abilities, Decision, Event, EventKind, Verdict};
use barbless_output::Output;

use self::chain::Chain;
use self::log::Step;
use self::session::Session;
use self::subject::Subject;
use crate::language::hook::Hook;
use crate::sources::Loaded;
use crate::sources::place::Place;
use crate::{Pipeline, printable};

/// How long the end of a turn waits for hooks in the background, so that a quick failure is told in its own turn.
const TURN_END_GRACE: Duration = Duration::from_millis(100);
/// How often in a row hooks may refuse the end of one turn.
const MAX_REFUSED_ENDS: u32 = 3;

/// Whether an event is real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It is: limits count, runs are logged, and nobody waits for hooks in the background.
    Live,
    /// It is tried out: every hook is waited for and traced, and nothing is remembered.
    Trial {
        /// Whether hooks run that can start a process, call out or show a banner.
        effects: bool,
    },
}

/// What the hooks made of an event.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What they add up to. [`Verdict::within`] gives what the agent can be told of it.
    pub verdict: Verdict,
    /// What became of each, in a trial.
    pub steps: Vec<Step>,
}

/// The hooks of one scope.
#[derive(Clone)]
pub(crate) struct Layer {
    pub loaded: Arc<Loaded>,
    /// The project that they belong to, if they do.
    pub project: Option<Place>,
}

/// An event, and the hooks in force for it.
#[derive(Clone)]
pub struct Plan {
    pub(crate) pipeline: Arc<Pipeline>,
    pub(crate) mode: Mode,
    pub(crate) session: Arc<Session>,
    /// The owner's, the projects', the session's.
    pub(crate) layers: Arc<[Layer]>,
    pub(crate) subject: Subject,
    /// The command that the owner has let past the judge for this event.
    let_through: Option<String>,
    only: Option<String>,
    filters_only: bool,
}

impl Pipeline {
    /// Finds the hooks in force for `event`. `withheld` says that its prompt or answer was kept back.
    pub async fn plan(self: &Arc<Self>, mut event: Event, withheld: bool, mode: Mode) -> Plan {
        if mode != Mode::Live && event.tool.as_ref().is_some_and(|tool| tool.command.is_some() && tool.output.is_some())
        {
            // A trial stands for the shell's handing over too.
            event.abilities.output |=
                barbless_agents::agent(&event.agent).is_some_and(|agent| agent.route() != Route::Reply);
        }
        let cwd = Path::new(&event.cwd);
        let (mut place, projects) = self.locate(if cwd.is_absolute() { cwd } else { Path::new("/") });
        let begin = || Session::new(place.clone(), projects.clone());
        let session = match mode {
            Mode::Live if !event.session.is_empty() => self.sessions.enter(&event.agent, &event.session, begin),
            _ => begin(),
        };
        if projects.is_empty() {
            place.settle_in(&session.origin.root);
        }

        let owner = self.owner().await;
        let mut layers = vec![Layer { loaded: owner.clone(), project: None }];
        // In another worktree of the same project, that worktree's version stands in for the one at the origin.
        let left = session.projects.iter().filter(|old| projects.iter().all(|project| project.id != old.id));
        for (project, place) in
            left.map(|old| (old, &session.origin)).chain(projects.iter().map(|project| (project, &place)))
        {
            let mut place = place.clone();
            place.root = project.root.clone();
            layers.push(Layer { loaded: self.project(project, &owner).await, project: Some(place) });
        }
        let own = self.sessions.hooks.lock().get(&event.session).map(|own| own.loaded.clone());
        layers.extend(own.map(|loaded| Layer { loaded, project: None }));
        let subject = Subject::new(self, event, withheld, place);
        Plan {
            pipeline: self.clone(),
            mode,
            session,
            layers: layers.into(),
            subject,
            let_through: None,
            only: None,
            filters_only: false,
        }
    }
}

impl Pipeline {
    /// Runs, on output that a shell hands over, the hooks that may replace it and can do nothing else. The others
    /// have their turn when the agent reports the call.
    pub async fn filter(self: &Arc<Self>, event: Event, output: Output) -> Verdict {
        let abilities = Abilities { output: true, notice: true, ..Abilities::default() };
        let failed = event.tool.as_ref().is_some_and(|tool| tool.exit_code.is_some_and(|code| code != 0));
        let mut plan = self.plan(Event { abilities, ..event }, false, Mode::Live).await;
        // To a filter that names `tool.after` alone, a failed command is one more that has run.
        let named = hooks_on(&plan.layers, EventKind::ToolFailed).any(|(_, hook)| hook.is_filter());
        plan.subject.event.kind = Some(if failed && named { EventKind::ToolFailed } else { EventKind::ToolAfter });
        plan.subject.output = Some(output);
        Plan { filters_only: true, ..plan }.run().await.verdict
    }
}

/// The hooks that an event of this kind may run, in order.
fn hooks_on(layers: &[Layer], kind: EventKind) -> impl Iterator<Item = (&Layer, &Arc<Hook>)> {
    let written =
        layers.iter().flat_map(move |layer| layer.loaded.hooks.on(kind).iter().map(move |hook| (layer, hook)));
    let defaults = layers[0]
        .loaded
        .hooks
        .defaults
        .iter()
        .filter(move |hook| hook.events.iter().any(|event| event.carrier() == kind));
    written.chain(defaults.map(|hook| (&layers[0], hook)))
}

impl Plan {
    /// Leaves out every hook but those with this id.
    pub fn only(self, id: Option<String>) -> Self {
        Self { only: id, ..self }
    }

    /// The folder of the event's project.
    pub fn project(&self) -> &Path {
        &self.subject.place.root
    }

    fn keeps_prompt(&self) -> bool {
        self.subject.event.kind == Some(EventKind::Prompt)
            && self.layers.iter().any(|layer| layer.loaded.hooks.quotes_prompt())
    }

    /// Whether a hook that may run reads the text that was kept back.
    pub fn needs_text(&self) -> bool {
        let Some(kind) = self.subject.event.kind.filter(|_| self.subject.withheld) else { return false };
        let reads = |(layer, hook): (&Layer, &Arc<Hook>)| {
            (hook.sees_text || hook.condition.uses("text")) && self.find_match(layer, hook, true).is_ok()
        };
        self.keeps_prompt() || hooks_on(&self.layers, kind).any(reads)
    }

    /// Runs the hooks. Where the agent has nothing to wait for, that goes on in the background.
    pub async fn run(self) -> Outcome {
        let Event { kind, abilities, continued, .. } = self.subject.event;
        let Some(kind) = kind else { return Outcome::default() };
        let (pipeline, session, layers) = (self.pipeline.clone(), self.session.clone(), self.layers.clone());
        let secrets = self.subject.secrets.clone();
        if self.keeps_prompt() {
            session.memory.lock().prompt = self.subject.text.clone();
        }
        if kind == EventKind::SessionEnd && self.mode == Mode::Live {
            pipeline.sessions.end(&self.subject.event.agent, &self.subject.event.session);
            pipeline.close_proposals_for(&self.subject.event.session);
        }

        let mut outcome = Outcome::default();
        if hooks_on(&layers, kind).next().is_some() {
            if abilities.waits() || self.mode != Mode::Live {
                outcome = Chain::new(self, kind).run().await;
            } else {
                pipeline.background.spawn(&session, async move { drop(Chain::new(self, kind).run().await) });
            }
        }
        if kind == EventKind::TurnEnd {
            bound_refusals(&session, continued, &mut outcome.verdict);
            let _ = tokio::time::timeout(TURN_END_GRACE, session.busy.subscribe().wait_for(|jobs| *jobs == 0)).await;
        }

        let mut notices = Vec::new();
        if kind == EventKind::SessionStart && abilities.notice {
            notices.extend(pipeline.proposals_reminder());
        }
        let mut memory = session.memory.lock();
        if abilities.notice {
            let standing = layers.iter().flat_map(|layer| &layer.loaded.notices).chain(&secrets.problem);
            notices.extend(standing.filter(|notice| !memory.told.contains(*notice)).cloned());
            memory.told.extend(notices.iter().cloned());
        }
        if abilities.notice || kind == EventKind::TurnEnd {
            notices.append(&mut memory.failures);
        }
        outcome.verdict.notices.extend(notices.iter().map(|notice| format!("barbless: {}", printable(notice))));
        outcome
    }
}

/// Lets a turn end after all, so that a hook which is never satisfied cannot keep the agent going for ever.
fn bound_refusals(session: &Session, continued: bool, verdict: &mut Verdict) {
    let before = if continued { session.memory.lock().refused_ends } else { 0 };
    let refused = matches!(verdict.decision, Decision::Refuse(_));
    session.memory.lock().refused_ends = before + u32::from(refused);
    if refused && before >= MAX_REFUSED_ENDS {
        let reason = std::mem::take(&mut verdict.decision);
        session.report(format!("The turn ends, though it was refused {before} times: {}", reason.reason()));
    }
}
