//! One event's way through the daemon: from its agent's dialect, through the hooks, into the store, and back.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use barbless_agents::{EventKind, Reply};
use barbless_channel::{Answer, Code, Envelope, Failure};
use barbless_pipeline::Mode;

use crate::Gateway;
use crate::capture::Wanted;

pub(crate) async fn serve(gateway: Arc<Gateway>, body: Bytes) -> Answer<Reply> {
    let Some((envelope, payload)) = Envelope::unpack(&body) else { return Answer::Failed(other_version()) };
    let answered = async { answer(&gateway, &envelope, payload, &body).await.unwrap_or_else(Answer::Failed) };
    // By reference: it is large, and each layer that took it by value would copy it onto the stack.
    gateway.twins.once(&envelope, payload, std::pin::pin!(answered)).await
}

fn other_version() -> Failure {
    Code::RequestRejected(400).because("the daemon is of another version")
}

async fn answer(
    gateway: &Arc<Gateway>,
    envelope: &Envelope,
    payload: &str,
    body: &Bytes,
) -> Result<Answer<Reply>, Failure> {
    let began = Instant::now();
    if !crate::descriptors::are_spare() {
        return Err(Code::GatewayError(503).because("the daemon has run out of file descriptors"));
    }
    let agent = barbless_agents::agent(&envelope.agent).ok_or_else(other_version)?;
    let mut event = agent.read(&envelope.event, payload).map_err(|error| Code::EventUnreadable.because(error))?;

    gateway.handover.unwrap(agent, &mut event);
    event.abilities.ask &= !envelope.headless;

    let plan = gateway.pipeline.plan(event.clone(), envelope.withheld, Mode::Live).await;
    if plan.needs_text() {
        return Ok(Answer::NeedText);
    }
    let wanted = Wanted::of(gateway, agent, envelope, &event, began);
    if let Some(request) = wanted.as_ref().and_then(|wanted| wanted.lacks(&event)) {
        return Ok(request);
    }
    let suppressed = envelope.capture_off.as_ref().map(|mark| (mark, plan.project().to_string_lossy().into_owned()));
    let mut verdict = plan.run().await.verdict.within(&event);
    let trimmed = gateway.handover.conclude(agent, &event, &mut verdict);

    if event.kind == Some(EventKind::Prompt) {
        verdict.notices.extend(gateway.home.tell_failures());
    }

    if let Some(wanted) = wanted {
        wanted.record(gateway, &event, &mut verdict).await;
    }
    if let Some((mark, project)) = suppressed {
        gateway.suppress(&event, mark, project, &mut verdict);
        return Ok(Answer::Done(agent.reply(&event, &verdict)));
    }
    let reply = agent.reply(&event, &verdict);
    gateway.recorder.note(began, event, verdict, trimmed, body.clone());
    Ok(Answer::Done(reply))
}
