//! One event's way through the daemon: from its agent's dialect, through the hooks, into the store, and back.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use barbless_agents::{Decision, Event, EventKind, Reply};
use barbless_channel::{Answer, Code, Envelope, Failure, Home, Recorder};
use barbless_pipeline::Mode;
use barbless_store::{Committed, Half, Turn};

use crate::Gateway;

pub(crate) async fn serve(gateway: Arc<Gateway>, body: Bytes) -> Answer<Reply> {
    let Some((envelope, payload)) = Envelope::unpack(&body) else { return Answer::Failed(other_version()) };
    let answered = async { answer(&gateway, &envelope, payload, &body).await.unwrap_or_else(Answer::Failed) };
    // By reference: it is large, and each layer that took it by value would copy it onto the stack.
    gateway.twins.once(&envelope, payload, std::pin::pin!(answered)).await
}

fn other_version() -> Failure {
    Code::RequestRejected(400).because("the daemon is of another version")
}

async fn answer(gateway: &Gateway, envelope: &Envelope, payload: &str, body: &Bytes) -> Result<Answer<Reply>, Failure> {
    let began = Instant::now();
    let agent = barbless_agents::agent(&envelope.agent).ok_or_else(other_version)?;
    let mut event = agent.read(&envelope.event, payload).map_err(|error| Code::EventUnreadable.because(error))?;

    gateway.handover.unwrap(agent, &mut event);
    event.abilities.ask &= !envelope.headless;

    let plan = gateway.pipeline.plan(event.clone(), envelope.withheld, Mode::Live).await;
    if plan.needs_text() {
        return Ok(Answer::NeedText);
    }
    let mut verdict = plan.run().await.verdict.within(&event);
    gateway.handover.conclude(agent, &event, &mut verdict);

    if event.kind == Some(EventKind::Prompt) {
        verdict.notices.extend(gateway.home.tell_failures());
    }

    let committed =
        envelope.commitment.map(|commitment| Committed { digest: commitment.digest, salt: commitment.salt });
    let half = match (event.kind, committed) {
        // What a subagent is told and answers is part of its session's turn.
        _ if event.subagent.is_some() => None,
        (Some(EventKind::Prompt), Some(prompt)) if matches!(verdict.decision, Decision::Refuse(_)) => {
            Some(Half::RefusedPrompt(prompt))
        }
        (Some(EventKind::Prompt), Some(prompt)) => Some(Half::Prompt(prompt)),
        (Some(EventKind::TurnEnd), answer) => Some(Half::Answer { answer, continued: event.continued }),
        (Some(EventKind::AgentError), _) => Some(Half::Interrupted),
        _ => event.interrupted.then_some(Half::Interrupted),
    };
    if let Some(half) = half {
        let (agent, session, id) = (event.agent.clone(), event.session.clone(), event.turn.clone());
        let (done, written) = tokio::sync::oneshot::channel();
        gateway
            .writer
            .record(Turn { agent, session, id, time: jiff::Timestamp::now(), half }, |result| drop(done.send(result)));
        if let Err(cause) = written.await.unwrap_or_else(|_| Err("the store's writer has stopped".into())) {
            verdict.notices.push(unrecorded(&gateway.home, &event, &cause));
        }
    }
    let reply = agent.reply(&event, &verdict);
    gateway.recorder.note(began, event, verdict, body.clone());
    Ok(Answer::Done(reply))
}

/// Notes that a turn has no receipt, and gives what the user is told. That never blocks.
fn unrecorded(home: &Home, event: &Event, cause: &str) -> String {
    let failure = Code::GatewayError(500).because(format_args!("this turn has no receipt: {cause}"));
    let turn = event.turn.as_deref().unwrap_or_default();
    // The disk may be what failed.
    let _ = Recorder::new(home, &event.agent, &event.native_name, &event.session, turn).record(failure.code);
    failure.message()
}
