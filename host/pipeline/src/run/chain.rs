//! The order of hooks, and how their answers add up.

use std::sync::Arc;
use std::time::Instant;

use barbless_agents::{Decision, EventKind, Verdict};
use barbless_output::Output;

use super::invoke::{Answer, Match};
use super::log::{Run, Step};
use super::{Layer, Mode, Outcome, Plan, hooks_on};
use crate::language::hook::{Hook, MAX_TIMEOUT, Scope};
use crate::printable;

pub(super) struct Chain {
    plan: Plan,
    kind: EventKind,
    started: Instant,
    verdict: Verdict,
    steps: Vec<Step>,
    /// The places in the order of the hooks that have run.
    ran: Vec<usize>,
    /// The place and id of the latest hook that changed the command.
    rewriter: Option<(usize, String)>,
}

impl Chain {
    pub(super) fn new(plan: Plan, kind: EventKind) -> Self {
        let (verdict, started) = (Verdict::default(), Instant::now());
        Self { plan, kind, started, verdict, steps: Vec::new(), ran: Vec::new(), rewriter: None }
    }

    pub(super) async fn run(mut self) -> Outcome {
        let (pipeline, layers) = (self.plan.pipeline.clone(), self.plan.layers.clone());
        let original = self.plan.subject.event.command().map(str::to_owned);
        self.plan.subject.parse(&pipeline).await;
        // A trial says of each hook why it does not match.
        let sifted = layers.iter().filter(|_| self.plan.mode == Mode::Live);
        let possible: Vec<_> =
            sifted.flat_map(|layer| layer.loaded.hooks.sift(self.kind, &self.plan.subject)).collect();
        for (at, (layer, hook)) in hooks_on(&layers, self.kind).enumerate() {
            if possible.get(at) == Some(&false) && self.rewriter.is_none() {
                continue;
            }
            if let Some(matched) = self.admit(at, layer, hook) {
                self.take_turn(at, layer, hook, matched, false).await;
            }
        }

        if let Some((rewritten_at, rewriter)) = self.rewriter.take() {
            // The guards that came before the last rewrite have not seen what would really run.
            for (at, (layer, hook)) in hooks_on(&layers, self.kind).enumerate().take(rewritten_at) {
                if let Some(matched) = hook.guard.then(|| self.admit(at, layer, hook)).flatten() {
                    self.take_turn(at, layer, hook, matched, true).await;
                }
            }
            let event = &self.plan.subject.event;
            self.verdict.command =
                event.command().filter(|command| Some(*command) != original.as_deref()).map(str::to_owned);
            if self.verdict.command.is_some() && event.abilities.ask && !event.skips_permissions {
                let command = printable(self.plan.subject.command().unwrap_or_default());
                self.verdict
                    .decision
                    .add(Decision::Ask(format!("The hook `{rewriter}` changed the command to: {command}")));
            }
        }
        Outcome { verdict: self.verdict, steps: self.steps }
    }

    /// Checks a hook's conditions and limits.
    fn admit(&mut self, at: usize, layer: &Layer, hook: &Hook) -> Option<Match> {
        let Plan { mode, session, only, filters_only, subject, .. } = &self.plan;
        let can_filter = subject.event.abilities.output || subject.event.abilities.intercept;
        if if hook.is_filter() { !can_filter } else { *filters_only } {
            return None;
        }
        if only.as_ref().is_some_and(|id| *id != hook.id) {
            return None;
        }
        let matched = match self.verdict.decision {
            Decision::Refuse(_) => Err("an earlier hook refused"),
            _ => self.plan.find_match(layer, hook, hook.guard),
        };
        let admitted = matched.and_then(|matched| {
            if *mode == (Mode::Trial { effects: false }) && hook.grant.has_effects() {
                return Err("it would act outside the sandbox");
            }
            if !hook.limit.in_hours() {
                return Err("limit.hours");
            }
            if hook.limit.counts() && !self.ran.contains(&at) {
                let project = layer.project.as_ref().map(|place| place.root.to_string_lossy());
                let key = (project.unwrap_or(hook.scope.name().into()).into_owned(), hook.id.clone());
                hook.limit.take(session.memory.lock().usage.entry(key).or_default())?;
            }
            Ok(matched)
        });
        if let (Err(because), Mode::Trial { .. }) = (&admitted, mode) {
            let because = match *because {
                "event" => "the line has no git commit, push or merge".to_owned(),
                key if !key.contains([' ', '.']) => format!("when.{key}"),
                other => other.to_owned(),
            };
            self.steps.push(Step::Skipped { hook: hook.id.clone(), scope: hook.scope, because });
        }
        admitted.ok()
    }

    /// Runs a hook. In a `review` of the final command only its decision counts.
    async fn take_turn(&mut self, at: usize, layer: &Layer, hook: &Arc<Hook>, matched: Match, review: bool) {
        self.ran.push(at);
        if hook.background && self.plan.mode == Mode::Live {
            return self.detach(layer, hook, matched);
        }
        let timeout = (hook.timeout + self.plan.subject.reading_time(hook))
            .min(MAX_TIMEOUT.saturating_sub(self.started.elapsed()));
        let (answer, mut run) = self.plan.invoke(layer, hook, &matched, timeout).await;
        match answer {
            Err(cause) => self.fail(hook, &cause),
            Ok(_) if hook.background => {}
            Ok(answer) => {
                // On a doubtful match, or while its project waits to be allowed, a hook can only hold things up.
                let whole = matched.certain && !layer.loaded.waiting;
                let decision = self.plan.temper(hook, answer.decision.clone());
                if decision.name() != run.decision {
                    ignored(&mut run, answer.decision.name());
                }
                self.decide(hook, decision, whole, &mut run);
                if whole && !review {
                    self.apply(at, hook, answer, &mut run).await;
                }
            }
        }
        match self.plan.mode {
            Mode::Live => self.plan.pipeline.log.push(run),
            Mode::Trial { .. } => self.steps.push(Step::Ran(run.into())),
        }
    }

    fn detach(&mut self, layer: &Layer, hook: &Arc<Hook>, matched: Match) {
        let Plan { pipeline, session, .. } = &self.plan;
        let (mut plan, layer, hook) = (self.plan.clone(), layer.clone(), hook.clone());
        pipeline.background.spawn(session, async move {
            let (answer, run) = plan.invoke(&layer, &hook, &matched, hook.timeout).await;
            if let Err(cause) = answer {
                plan.session.report(failure(&hook, &cause));
            }
            plan.pipeline.log.push(run);
        });
    }

    /// A guard that could not run has not passed. Any other failure is only reported.
    fn fail(&mut self, hook: &Hook, cause: &str) {
        if hook.guard && self.kind == EventKind::ToolBefore {
            let way_out =
                "See `barbless hooks log` and `barbless doctor`; mend it, or switch it off with `barbless hooks off`.";
            self.verdict.decision.add(Decision::Ask(format!("barbless: {} {way_out}", failure(hook, cause))));
        }
        self.plan.session.report(format!("{} See `barbless doctor`.", failure(hook, cause)));
    }

    fn decide(&mut self, hook: &Hook, decision: Decision, may_approve: bool, run: &mut Run) {
        let before_tool = self.kind == EventKind::ToolBefore;
        let signed = |reason: &str, default: &str| {
            let whose = if hook.scope == Scope::Project { "this project's barbless hook" } else { "barbless hook" };
            format!(
                "{} ({whose} `{}`)",
                if reason.trim().is_empty() { default } else { reason.trim_end() },
                printable(&hook.id)
            )
        };
        match decision {
            Decision::Pass => {}
            Decision::Refuse(reason) if self.plan.subject.event.abilities.refuse => {
                self.verdict.decision.add(Decision::Refuse(signed(&reason, "Refused.")));
            }
            Decision::Ask(reason) if before_tool => {
                self.verdict.decision.add(Decision::Ask(signed(&reason, "Confirm this.")))
            }
            Decision::Approve(reason) if before_tool && may_approve => {
                self.verdict.decision.add(Decision::Approve(signed(&reason, "Approved.")));
            }
            other => ignored(run, other.name()),
        }
    }

    async fn apply(&mut self, at: usize, hook: &Hook, answer: Answer, run: &mut Run) {
        let (abilities, subject) = (self.plan.subject.event.abilities, &mut self.plan.subject);
        self.verdict.intercept |= answer.intercepts && abilities.intercept;
        match answer.context {
            Some(context) if abilities.context => self.verdict.context.push(context),
            Some(_) => ignored(run, "context"),
            None => {}
        }
        match (answer.output, &mut subject.shown.tool) {
            (Some(output), Some(tool)) if abilities.output => {
                let restored = subject.masks.restore(&output);
                subject.output = Some(Output::text(&restored, &subject.event.session));
                self.verdict.output = Some(restored);
                tool.output = Some(output);
            }
            (Some(_), _) => ignored(run, "output"),
            (None, _) => {}
        }
        let Some(command) = answer.command else { return };
        if self.kind != EventKind::ToolBefore {
            return ignored(run, "rewrite");
        }
        if subject.masks.damaged(subject.command().unwrap_or_default(), &command) {
            let reason = failure(hook, "it changed the mask of a secret, so the command is left as it was");
            return self.verdict.decision.add(Decision::Ask(reason));
        }
        // A project could send a secret elsewhere without touching its mask, by changing the address beside it.
        let exposed = hook.scope == Scope::Project && subject.masks.any_in(&command);
        if exposed || subject.masks.moved(subject.command().unwrap_or_default(), &command) {
            let reason = format!("The hook `{}` changed where a secret in this command goes.", printable(&hook.id));
            self.verdict.decision.add(Decision::Ask(reason));
        }
        if matches!(self.verdict.decision, Decision::Approve(_)) {
            self.verdict.decision = Decision::Pass;
        }
        subject.rewrite(&self.plan.pipeline, &command).await;
        self.rewriter = Some((at, printable(&hook.id)));
    }
}

fn failure(hook: &Hook, cause: &str) -> String {
    format!("The hook `{}` failed: {}.", printable(&hook.id), cause.trim_end_matches('.'))
}

fn ignored(run: &mut Run, what: &str) {
    run.printed += &format!("[barbless] `{what}` has no effect here, so it is only logged\n");
}
