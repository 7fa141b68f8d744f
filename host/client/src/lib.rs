//! All that `barbless-hook` does: read the event, reach the daemon, and answer the agent.
//!
//! It runs before every tool call, so it starts no runtime and no thread. To an agent, exit status 2 means "refused":
//! no failure here, not even a panic, exits with it.

mod caller;
mod commit;
mod deliver;
mod flags;
mod shell;
mod terminal;
mod watchdog;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use barbless_agents::{Agent, Outline, Reply, read_payload};
use barbless_channel::{Code, Failure, Home};

use crate::caller::Caller;
use crate::flags::Flags;

/// How long the agent may take to hand the event over.
const READ_LIMIT: Duration = Duration::from_secs(5);
/// How long the agent may take to accept the reply.
const WRITE_LIMIT: Duration = Duration::from_secs(3);

/// Serves the event on standard input, and gives the exit status.
pub fn run() -> u8 {
    let mut arguments = std::env::args_os();
    let (program, flags, mut caller) = (arguments.next(), Flags::parse(arguments), Caller::default());
    if let Some(text) = flags.info {
        return answer(&Reply { stdout: text.to_owned(), ..Reply::default() }, &caller);
    }
    (caller.agent, caller.event) = (flags.agent, flags.event.clone().unwrap_or_default());
    caller.headless = flags.agent.is_some_and(|agent| terminal::is_headless(agent, &caller.event));
    caller.mount = BuildHasherDefault::<DefaultHasher>::new().hash_one((program, flags.project));

    // A panic's own message could quote the event.
    std::panic::set_hook(Box::new(|_| {}));
    let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serve(flags, &mut caller)));
    let served = served.unwrap_or_else(|_| Err(Code::InternalError.because("the client crashed")));
    answer(&served.unwrap_or_else(|failure| caller.fail(&failure)), &caller)
}

/// The home, if no project could have put it there.
fn find_home(given: Option<PathBuf>) -> Result<Home, Failure> {
    let home = Home::locate(given)?;
    if !home.is_default() {
        home.check_place(&[&std::env::current_dir().unwrap_or_default()])?;
    }
    Ok(home)
}

fn serve(flags: Flags, caller: &mut Caller) -> Result<Reply, Failure> {
    let home = find_home(flags.home);
    home.iter().for_each(|home| caller.record_in(home, "", ""));
    let Some(agent) = flags.agent else { return Err(Code::Usage.because(flags.problem.unwrap_or_default())) };
    caller.allow(READ_LIMIT, "the agent did not finish sending the event");
    let unreadable = |error| Code::EventUnreadable.because(error);
    let payload = read_payload(io::stdin().lock()).map_err(unreadable);
    let outline = payload.as_deref().map_err(Failure::clone).and_then(|text| Outline::of(text).map_err(unreadable));
    let field = |name| outline.as_ref().ok().and_then(|outline| outline.text(name));
    // The agent reads the reply as one to the event that it sent, whatever a mount's flag says.
    if let Some(name) = field("hook_event_name") {
        caller.event = name;
    }

    let session = field("session_id").unwrap_or_default();
    let turn = outline.as_ref().ok().and_then(Outline::turn_id).unwrap_or_default();
    let home = home.and_then(|home| match field("cwd").filter(|cwd| home.path().starts_with(cwd)) {
        Some(cwd) => home.check_place(&[Path::new(&cwd)]).map(|()| home),
        None => Ok(home),
    });
    // A home that is refused is not written to. The owner's own is where the doctor will look.
    caller.forget_home();
    home.clone().or_else(|_| find_home(None)).iter().for_each(|home| caller.record_in(home, &session, &turn));
    let home = home?;
    shell::prepare(agent, &caller.event, &home);
    let delivered = match flags.problem {
        Some(problem) => Err(Code::Usage.because(problem)),
        None => home.check_variable().and(outline).and_then(|outline| {
            deliver::deliver(&home, caller, agent, payload.as_deref().unwrap_or_default(), outline)
        }),
    };
    match delivered {
        Err(_) if home.is_off() => Ok(say_off(&home, agent, &caller.event, &session)),
        delivered => delivered,
    }
}

/// Tells each session once that the owner turned barbless off, at an event where the user sees it.
fn say_off(home: &Home, agent: &dyn Agent, event: &str, session: &str) -> Reply {
    if agent.event(event).is_some_and(|event| event.abilities.notice) && home.should_say_off(session) {
        return agent.report(event, "barbless is off, so no hook runs. `barbless daemon start` turns it on.");
    }
    Reply::default()
}

fn answer(reply: &Reply, caller: &Caller) -> u8 {
    if reply.stdout.is_empty() && reply.stderr.is_empty() {
        return reply.exit;
    }
    // If standard output is closed or never drained, a refusal still holds by its exit status.
    let unheard = match &reply.refusal {
        Some(reason) => Reply { exit: 2, ..Reply::complaint(reason) },
        None => Reply::complaint(&Code::Timeout.because("the agent did not take the reply").message()),
    };
    watchdog::arm(WRITE_LIMIT, unheard.clone(), caller.recorder());
    let mut stdout = io::stdout().lock();
    let said = stdout.write_all(reply.stdout.as_bytes()).and_then(|()| stdout.flush());
    let reply = if said.is_ok() { reply } else { &unheard };
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    reply.exit
}
