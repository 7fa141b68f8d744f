//! Takes one event to the daemon, keeping back its prompt or answer unless the daemon asks for it.

use std::time::{Duration, Instant};

use barbless_agents::{Agent, EventKind, Outline, Reply};
use barbless_channel::{
    Answer, Code, Commitment, Connection, Envelope, Failure, Home, Launch, ROUND_TRIP_LIMIT, Side, route,
};

use crate::Caller;

/// How long a daemon may take to start.
const START_LIMIT: Duration = Duration::from_secs(8);
/// How long all hooks may take. Below the 600 s that agents allow a hook, after which they would carry on.
const EVENT_LIMIT: Duration = Duration::from_secs(570);

pub(crate) fn deliver(
    home: &Home,
    caller: &Caller,
    agent: &dyn Agent,
    payload: &str,
    outline: Outline,
) -> Result<Reply, Failure> {
    let commitment = commit(agent, &caller.event, &outline)?;
    let withheld = outline.without(agent.spoken_fields());
    let mut envelope = Envelope {
        agent: agent.name().to_owned(),
        event: caller.event.clone(),
        commitment,
        withheld: withheld.is_some(),
    };

    let mut connection = connect(home, caller)?;
    let mut post = |path, body: &[u8]| {
        caller.allow(ROUND_TRIP_LIMIT, "the daemon does not answer");
        connection.post::<Answer<Reply>>(path, body)
    };
    let started = Instant::now();
    let mut answer = post(route::EVENT, &envelope.pack(withheld.as_deref().unwrap_or(payload)))?;
    loop {
        answer = match answer {
            Answer::Done(reply) => return Ok(reply),
            Answer::Failed(failure) => return Err(failure),
            _ if started.elapsed() > EVENT_LIMIT => return Err(Code::Timeout.because("the hooks did not finish")),
            Answer::Pending => post(route::WAIT, &[])?,
            Answer::NeedText => {
                envelope.withheld = false;
                post(route::EVENT, &envelope.pack(payload))?
            }
        };
    }
}

/// The commitment to the event's prompt or answer. A turn may end without an answer, but not begin without a prompt.
fn commit(agent: &dyn Agent, event: &str, outline: &Outline) -> Result<Option<Commitment>, Failure> {
    match agent.event(event).map(|event| event.kind) {
        Some(EventKind::Prompt) => match outline.text("prompt") {
            Some(prompt) => Ok(Some(Commitment::new(Side::Prompt, &prompt))),
            None => Err(Code::PromptMissing.because("the event has no text in `prompt`")),
        },
        Some(EventKind::TurnEnd) => {
            Ok(outline.text(agent.answer_field()).map(|answer| Commitment::new(Side::Answer, &answer)))
        }
        _ => Ok(None),
    }
}

fn connect(home: &Home, caller: &Caller) -> Result<Connection, Failure> {
    caller.allow(ROUND_TRIP_LIMIT, "the daemon does not answer");
    if let Some(connection) = Connection::to(home)? {
        return Ok(connection);
    }
    if home.is_off() {
        return Err(Code::GatewayNotRunning.because("the owner stopped the daemon"));
    }
    caller.allow(START_LIMIT, "the daemon did not start in time");
    // Beside this program, never from PATH, which a repository can set.
    let client = std::env::current_exe().and_then(std::fs::canonicalize);
    let client = client.map_err(|error| Code::GatewayNotRunning.because(error))?;
    home.connect_or_start(&client.with_file_name(format!("barbless{}", std::env::consts::EXE_SUFFIX)), Launch::Revive)
}
