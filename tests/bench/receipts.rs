//! A turn, a proof and `verify` with a million receipts, or as many as the argument says.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::process::Stdio;
use std::time::{Duration, Instant};

use barbless_store::Store;
use serde_json::json;

use crate::inputs::fill_receipts;
use crate::support::{Done, World, write};
use crate::timing::{Runner, race, report, resident_mib};

fn main() {
    let count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let (empty, full, started) = (World::new(), World::new(), Instant::now());
    fill_receipts(&full, count);
    let bytes = full.home.join("store.db").metadata().unwrap().len() / count as u64;
    println!("{count} receipts in {:.0?}, {bytes} bytes each", started.elapsed());

    let (started, mut peak) = (Instant::now(), 0.0);
    let verify = full.barbless_command(&["receipts", "verify"]).stdout(Stdio::piped()).spawn().unwrap();
    while let Some(so_far) = resident_mib(verify.id(), "VmHWM:") {
        peak = so_far;
        std::thread::sleep(Duration::from_millis(10));
    }
    Done::from(verify.wait_with_output().unwrap()).ok().says(&format!("{count} receipts"));
    println!("verify: {:.2?}, at most {peak:.0} MiB resident", started.elapsed());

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
