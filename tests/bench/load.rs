//! The daemon at rest, and under 64 sessions that send 200,000 events through real clients. Linux only.
//! Arguments name the parts to run: `idle`, `sessions`.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::inputs::{ordinary, pushing, world};
use crate::support::World;
use crate::timing::{chosen, resident_mib, time};

const SESSIONS: usize = 64;
/// Each is a prompt, twelve tool calls with their results, less one, and a Stop.
const TURNS: usize = 125;
const EVENTS_A_TURN: usize = 25;
const EVENTS: usize = SESSIONS * TURNS * EVENTS_A_TURN;

/// How often any of a process's threads has gone to sleep, and so been woken.
fn wake_ups(pid: u32) -> u64 {
    let of_thread = |task: fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<u64>().ok())
    };
    fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten().filter_map(of_thread).sum()
}

fn idle() {
    const MINUTES: u64 = 3;
    let world = world(20);
    world.shell("claude", &ordinary(0)).goes_on();
    world.turn("prompt", "answer");
    let pid = world.daemon_pid().unwrap();
    thread::sleep(Duration::from_secs(30));
    let before = wake_ups(pid);
    thread::sleep(Duration::from_secs(60 * MINUTES));
    let (resident, woken) = (resident_mib(pid, "VmRSS:").unwrap(), wake_ups(pid) - before);
    println!("\nIdle daemon: {resident:.1} MiB resident, {woken} wake-ups of all its threads in {MINUTES} minutes");
}

/// Sends one session's turns. Each reply has to be the one to this session's own event.
fn converse(world: &World, session: usize, sent: &AtomicUsize) {
    let agent = ["claude", "codex"][session % 2];
    let mut clients = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"].map(|event| {
        (world.client(agent, event), world.payload(agent, event, json!({ "session_id": format!("load-{session}") })))
    });
    let mut send = |which: usize, turn: usize, fields: Value| {
        let (client, payload) = &mut clients[which];
        payload[["prompt_id", "turn_id"][session % 2]] = turn.to_string().into();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        sent.fetch_add(1, Relaxed);
        time(client, &payload.to_string()).1.ok().never_says("barbless doctor")
    };
    for turn in 0..TURNS {
        send(0, turn, json!({ "prompt": format!("Turn {turn} of {session}.") }));
        for call in 0..12 {
            let round = (session * TURNS + turn) * 12 + call;
            let line = if call == 0 { pushing(round) } else { format!("{} # {round}", ordinary(round)) };
            let fields = json!({ "tool_input": { "command": line }, "tool_use_id": round.to_string() });
            let done = send(1, turn, fields.clone());
            if call == 0 {
                done.denied("Open a pull request.");
            } else {
                assert_eq!(done.goes_on().context(), line);
                send(2, turn, fields);
            }
        }
        send(3, turn, json!({ "last_assistant_message": format!("Answer {turn} of {session}.") }));
    }
}

fn sessions() {
    let world = world(19);
    let echo = ["hooks", "add", "echo", "--event", "tool.before", "--do", "context", "--context", "{command}"];
    world.barbless(&echo).ok();
    let (pid, sent, began) = (world.daemon_pid().unwrap(), AtomicUsize::new(0), Instant::now());
    let resident = thread::scope(|scope| {
        let (world, sent) = (&world, &sent);
        let all: Vec<_> = (0..SESSIONS).map(|session| scope.spawn(move || converse(world, session, sent))).collect();
        [10, 25, 50, 75, 100].map(|percent| {
            while sent.load(Relaxed) < EVENTS * percent / 100 && !all.iter().all(|one| one.is_finished()) {
                thread::sleep(Duration::from_millis(100));
            }
            format!("{:.1} MiB at {percent}%", resident_mib(pid, "VmRSS:").unwrap())
        })
    });
    let rate = EVENTS as f64 / began.elapsed().as_secs_f64();
    assert_eq!(world.daemon_pid(), Some(pid));
    world.stop();
    let whole = format!("(SELECT 1 FROM timeline GROUP BY session HAVING count(*) = {})", TURNS * EVENTS_A_TURN);
    assert_eq!((world.count("timeline"), world.count(&whole)), (EVENTS as i64, SESSIONS as i64));
    assert_eq!(world.count("receipts WHERE pairing = 'id'"), (SESSIONS * TURNS) as i64);
    world.barbless(&["receipts", "verify"]).ok();
    println!(
        "\n{SESSIONS} sessions, {EVENTS} events at {rate:.0} a second: each was answered right, and stored in its session"
    );
    println!("The daemon's resident memory: {}", resident.join(", "));
}

fn main() {
    let parts: [(_, fn()); 2] = [("idle", idle), ("sessions", sessions)];
    chosen(&parts).for_each(|part| part());
}
