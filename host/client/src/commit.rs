//! What stands for a prompt or an answer on its way to the daemon.

use barbless_agents::{Agent, EventKind, Outline};
use barbless_channel::{ARCHIVED_AGENT, Code, Commitment, Envelope, Failure, Home, Side};

/// Begins an event's envelope. A turn may end without an answer, but not begin without a prompt.
pub(crate) fn envelope(home: &Home, agent: &dyn Agent, event: &str, outline: &Outline) -> Result<Envelope, Failure> {
    let capture_off = capture_off();
    let (kind, session) =
        (agent.event(event).map(|event| event.kind), || outline.text("session_id").unwrap_or_default());
    let spoken = match kind {
        Some(EventKind::Prompt) => {
            let prompt = outline.text("prompt");
            Some((
                Side::Prompt,
                prompt.ok_or_else(|| Code::PromptMissing.because("the event has no text in `prompt`"))?,
            ))
        }
        Some(EventKind::TurnEnd) => {
            outline.text(agent.answer_field()).filter(|text| agent.is_answer(text)).map(|answer| (Side::Answer, answer))
        }
        _ => None,
    };
    if kind == Some(EventKind::SessionEnd) && agent.name() == ARCHIVED_AGENT && capture_off.is_none() {
        home.note_import(&session());
    }
    let commit =
        |(side, text): (Side, String)| (Commitment::new(side, &text), Commitment::echo(side, &session(), &text));
    let (commitment, echo) = spoken.filter(|_| capture_off.is_none()).map(commit).unzip();
    Ok(Envelope {
        agent: agent.name().into(),
        event: event.into(),
        commitment,
        echo,
        capture_off,
        ..Envelope::default()
    })
}

/// With `BARBLESS_CAPTURE=off`, the mark of this process's lane, which is empty if it is in none.
fn capture_off() -> Option<String> {
    let is_off = std::env::var_os("BARBLESS_CAPTURE")?.as_encoded_bytes().trim_ascii().eq_ignore_ascii_case(b"off");
    is_off.then(|| std::env::var("BARBLESS_LANE").unwrap_or_default())
}
