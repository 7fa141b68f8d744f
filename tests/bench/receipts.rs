//! A turn, a proof and `verify` with a million receipts, or as many as the argument says.

#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::time::Instant;

use barbless_channel::{Commitment, Side};
use barbless_store::{Half, Settings, Store, Turn};
use serde_json::json;

use crate::support::{Done, World, write};
use crate::timing::{Runner, race, report, time};

const BATCH: usize = 20_000;

/// Records turns as the daemon does, in sessions of fifty.
fn fill(world: &World, count: usize) {
    barbless_store::create_key_file(&world.home).unwrap();
    let store = Store::open(&world.home).unwrap();
    let (custody, pending_ttl) = (store.custody().unwrap(), Settings::default().pending_ttl());
    let time = jiff::Timestamp::now();
    for start in (0..count).step_by(BATCH) {
        let halves = (start..count.min(start + BATCH)).flat_map(|number| {
            let answer = Half::Answer { answer: Some(Commitment::new(Side::Answer, "answer")), continued: false };
            [Half::Prompt(Commitment::new(Side::Prompt, "prompt")), answer].map(|half| {
                let (agent, session, id) = ("claude".into(), (number / 50).to_string(), Some(number.to_string()));
                Turn { agent, session, id, time, half, echo: None, pending_ttl, kept: Vec::new() }
            })
        });
        store.record(&custody, &halves.collect::<Vec<_>>()).unwrap();
    }
}

/// The peak resident size of any child so far, in MiB.
fn children_peak() -> f64 {
    // SAFETY: the structure is plain numbers, and the pointer is to a live one.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss as f64 / if cfg!(target_os = "macos") { 1_048_576.0 } else { 1024.0 }
}

fn main() {
    let count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let (empty, full, started) = (World::new(), World::new(), Instant::now());
    fill(&full, count);
    let bytes = full.home.join("store.db").metadata().unwrap().len() / count as u64;
    println!("{count} receipts in {:.0?}, {bytes} bytes each", started.elapsed());

    let (took, done) = time(&mut full.barbless_command(&["receipts", "verify"]), "");
    done.ok().says(&format!("{count} receipts"));
    println!("verify: {took:.2?}, at most {:.0} MiB resident", children_peak());

    let id = Store::open(&full.home).unwrap().latest_receipts(Some(count as u64 / 3), 1).unwrap()[0].id;
    ["prompt", "answer"].into_iter().for_each(|text| write(&full.project.join(text), text));
    let prove = ["receipts", "prove", &hex::encode(id), "--prompt-file", "prompt", "--answer-file", "answer"];
    let proves =
        Runner::new("receipts prove", full.barbless_command(&prove), |_| String::new(), |_, done| drop(done.ok()));
    report("A proof", &race(vec![Runner::floor(full.command("/bin/true")), proves], 200));

    let mut turns = [0.0; 2];
    for event in ["UserPromptSubmit", "Stop"] {
        let runners = [("no receipts", &empty), ("many receipts", &full)].map(|(name, world)| {
            let input = move |round: usize| {
                world.payload("claude", event, json!({ "session_id": format!("session-{round}") })).to_string()
            };
            Runner::new(name, world.start().client("claude", event), input, |_, done: Done| {
                drop(done.ok().never_says("barbless"))
            })
        });
        let times = race(runners.into(), 500);
        report(event, &times);
        turns = [0, 1].map(|at| turns[at] + times[at].median());
    }
    assert_eq!(full.count("receipts WHERE pairing = 'id'"), count as i64 + 510);
    println!("\nA whole turn with many receipts, against one with none: {:.2}", turns[1] / turns[0]);
}
