//! Takes one event to the daemon, keeping back its prompt or answer unless the daemon asks for it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use barbless_agents::{Agent, EventKind, Outline, Reply};
use barbless_channel::{
    Answer, Code, Connection, Endpoint, Envelope, Failure, Home, Launch, Links, ROUND_TRIP_LIMIT, route,
};

use crate::caller::Caller;
use crate::commit;

/// How long a daemon may take to start.
const START_LIMIT: Duration = Duration::from_secs(8);
/// The same, where an older one has to end first.
const REPLACE_LIMIT: Duration = Duration::from_secs(20);
/// How long all hooks may take. Below the 600 s that agents allow a hook, after which they would carry on.
const EVENT_LIMIT: Duration = Duration::from_secs(570);

pub(crate) fn deliver(
    home: &Home,
    caller: &Caller,
    agent: &dyn Agent,
    payload: &str,
    outline: Outline,
) -> Result<Reply, Failure> {
    let begun = commit::envelope(home, agent, &caller.event, &outline)?;
    let withheld = outline.without(agent.spoken_fields());
    let envelope = Envelope { withheld: withheld.is_some(), headless: caller.headless, mount: caller.mount, ..begun };
    let (started, endpoint) = (Instant::now(), Endpoint::read(home)?);
    let send = |endpoint| {
        let texts = (withheld.as_deref().unwrap_or(payload), payload);
        exchange(connect(home, caller, agent, endpoint)?, caller, envelope.clone(), texts, started)
    };
    match (send(endpoint), endpoint) {
        // It was being replaced, and its successor serves the event.
        (
            Err(Failure { code: Code::GatewayUnreachable | Code::ListenerMismatch | Code::ListenerNotOwner, .. }),
            Some(old),
        ) if home.has_left(&old) => send(None),
        (sent, _) => sent,
    }
}

/// Sends the first of the two payloads, and the whole one if the daemon asks for it.
fn exchange(
    mut connection: Connection,
    caller: &Caller,
    mut envelope: Envelope,
    (first, payload): (&str, &str),
    started: Instant,
) -> Result<Reply, Failure> {
    let mut post = |path, body: &[u8]| {
        caller.allow(ROUND_TRIP_LIMIT, "the daemon does not answer");
        connection.post::<Answer<Reply>>(path, body)
    };
    let mut answer = post(route::EVENT, &envelope.pack(first))?;
    loop {
        answer = match answer {
            Answer::Done(reply) => return Ok(reply),
            Answer::Failed(failure) => return Err(failure),
            _ if started.elapsed() > EVENT_LIMIT => return Err(Code::Timeout.because("the hooks did not finish")),
            Answer::Pending => post(route::WAIT, &[])?,
            Answer::NeedLinks => {
                let prompt = Outline::of(payload).ok().and_then(|outline| outline.text("prompt"));
                envelope.links = Some(Links::of(&prompt.unwrap_or_default()));
                post(route::EVENT, &envelope.pack(first))?
            }
            Answer::NeedText => {
                envelope.withheld = false;
                post(route::EVENT, &envelope.pack(payload))?
            }
        };
    }
}

fn connect(home: &Home, caller: &Caller, agent: &dyn Agent, endpoint: Option<Endpoint>) -> Result<Connection, Failure> {
    caller.allow(ROUND_TRIP_LIMIT, "the daemon does not answer");
    if let Some(connection) = endpoint.map_or(Ok(None), |endpoint| Connection::at(home, &endpoint))? {
        // Looking at the program's file takes system calls, so it is done once a turn and never before a tool.
        let opens = agent
            .event(&caller.event)
            .is_some_and(|event| matches!(event.kind, EventKind::SessionStart | EventKind::Prompt));
        if !(connection.is_outdated() || opens && program().is_ok_and(|program| home.daemon_predates(&program))) {
            return Ok(connection);
        }
        drop(connection);
        caller.allow(REPLACE_LIMIT, "the daemon was not replaced in time");
        return home.connect_to_current(&program()?, Launch::Revive);
    }
    if home.is_off() {
        return Err(Code::GatewayNotRunning.because("the owner stopped the daemon"));
    }
    if !home.path().exists() && home.is_chosen() {
        // The owner's guards went with it, so this event has not passed them. The next starts a daemon.
        let _ = home.create();
        return Err(Code::GatewayNotRunning
            .because("the home was deleted, with your hooks and receipts. From now on only the built-in hooks run"));
    }
    // A daemon that has no endpoint but still runs is on its way out.
    caller.allow(
        if home.daemon_pid().is_some() { REPLACE_LIMIT } else { START_LIMIT },
        "the daemon did not start in time",
    );
    home.connect_or_start(&program()?, Launch::Revive)
}

/// The daemon's program: beside this one, never from PATH, which a repository can set.
fn program() -> Result<PathBuf, Failure> {
    let client = std::env::current_exe().and_then(std::fs::canonicalize);
    let client = client.map_err(|error| Code::GatewayNotRunning.because(error))?;
    Ok(client.with_file_name(format!("barbless{}", std::env::consts::EXE_SUFFIX)))
}
