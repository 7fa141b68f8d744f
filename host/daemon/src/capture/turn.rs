//! A prompt, an answer or a session's end, on its way to the store.

use std::sync::Arc;
use std::time::Instant;

use barbless_agents::{Agent, Decision, Event, EventKind, Reply, Verdict};
use barbless_channel::{Answer, Code, Envelope, Home, Links, Recorder};
use barbless_pipeline::printable;
use barbless_store::{Arrival, Capture, Half, Item, Kind, Turn};
use jiff::Timestamp;

use crate::Gateway;

/// An event that has a bearing on receipts or the archive, and the settings under which it is served.
pub(crate) struct Wanted<'a> {
    agent: &'a dyn Agent,
    envelope: &'a Envelope,
    capture: Arc<Capture>,
    received: Timestamp,
}

impl<'a> Wanted<'a> {
    pub(crate) fn of(
        gateway: &Gateway,
        agent: &'a dyn Agent,
        envelope: &'a Envelope,
        event: &Event,
        began: Instant,
    ) -> Option<Self> {
        use EventKind::{AgentError, Prompt, SessionEnd, TurnEnd};
        let bears = event.interrupted || matches!(event.kind, Some(Prompt | TurnEnd | AgentError | SessionEnd));
        // What a subagent is told and answers is part of its session's turn.
        (bears && event.subagent.is_none() && envelope.capture_off.is_none()).then(|| Self {
            agent,
            envelope,
            capture: gateway.capture.current(),
            received: Timestamp::now() - began.elapsed(),
        })
    }

    /// What the client has to send yet, for the settings to be served.
    pub(crate) fn lacks(&self, event: &Event) -> Option<Answer<Reply>> {
        let (settings, envelope) = (&self.capture.settings, self.envelope);
        match event.kind {
            _ if !envelope.withheld || envelope.commitment.is_none() => None,
            _ if settings.content => Some(Answer::NeedText),
            Some(EventKind::Prompt) if settings.freeze && envelope.links.is_none() => Some(Answer::NeedLinks),
            _ => None,
        }
    }

    fn half(&self, event: &Event, verdict: &Verdict) -> Option<Half> {
        Some(match (event.kind, self.envelope.commitment) {
            (Some(EventKind::Prompt), prompt) => match verdict.decision {
                Decision::Refuse(_) => Half::RefusedPrompt(prompt?),
                _ if self.agent.tells_of_interruptions() => Half::Prompt(prompt?),
                _ => Half::NextPrompt(prompt?),
            },
            (Some(EventKind::TurnEnd), answer) if event.continued && self.agent.prompts_to_continue() => {
                Half::Retried(answer)
            }
            (Some(EventKind::TurnEnd), answer) => Half::Answer { answer, continued: event.continued },
            (Some(EventKind::SessionEnd), _) => Half::Ended,
            _ => Half::Interrupted,
        })
    }

    /// Records the event, and adds to `verdict` what the agent and the user should hear of that.
    pub(crate) async fn record(&self, gateway: &Arc<Gateway>, event: &Event, verdict: &mut Verdict) {
        let settings = &self.capture.settings;
        if event.kind == Some(EventKind::SessionEnd) {
            gateway.session_ended(&event.agent, &event.session, settings.archive);
        }
        let Some(half) = self.half(event, verdict) else { return };
        let (is_prompt, mut notices) = (event.kind == Some(EventKind::Prompt), Vec::new());
        notices.extend(self.capture.notice().filter(|_| is_prompt));

        let (mut kept, text) = (Vec::new(), event.text.as_deref().filter(|_| self.envelope.commitment.is_some()));
        if let Some(text) = text.filter(|_| settings.content) {
            let body = gateway.pipeline.redact(&text.into()).as_str().unwrap_or_default().into();
            let kind = if is_prompt { Kind::Prompt } else { Kind::Answer };
            kept.push(Item { kind, source: format!("{} {}", event.agent, event.session), body });
        }
        if settings.freeze && matches!(half, Half::Prompt(_) | Half::NextPrompt(_)) {
            let links = self.envelope.links.clone().or(text.map(Links::of)).unwrap_or_default();
            let (frozen, pages) = gateway.freeze(&event.agent, links, settings).await;
            verdict.context.extend(frozen.manifest().filter(|_| event.abilities.context));
            notices.extend(frozen.refusal());
            kept.extend(pages);
        }

        let turn = Turn {
            agent: event.agent.clone(),
            session: event.session.clone(),
            id: event.turn.clone(),
            time: if is_prompt { self.received } else { Timestamp::now() },
            half,
            echo: self.envelope.echo.clone(),
            pending_ttl: settings.pending_ttl(),
            kept,
        };
        if matches!(half, Half::Ended) {
            // An agent that exits does not wait for the store.
            gateway.queue(Arrival::Turn(turn));
            return;
        }
        match gateway.enter(Arrival::Turn(turn)).await {
            Ok(Some(cause)) if gateway.capture.should_tell(event, "inbox") => {
                notices.push(format!("Turns are kept encrypted, and get their receipts later, as {cause}."));
            }
            Ok(_) => {}
            Err(cause) => verdict.notices.push(unrecorded(&gateway.home, event, &cause)),
        }
        verdict.notices.extend(notices.iter().map(|notice| format!("barbless: {}", printable(notice))));
    }
}

/// Notes that a turn has no receipt, and gives what the user is told. That never blocks.
fn unrecorded(home: &Home, event: &Event, cause: &str) -> String {
    let failure = Code::GatewayError(500).because(format_args!("this turn has no receipt: {cause}"));
    let turn = event.turn.as_deref().unwrap_or_default();
    // The disk may be what failed.
    let _ = Recorder::new(home, &event.agent, &event.native_name, &event.session, turn).record(failure.code);
    failure.message()
}
