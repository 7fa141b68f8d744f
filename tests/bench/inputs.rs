//! The commands, hook files and stores that the benchmarks work on.
#![allow(dead_code, reason = "each benchmark uses its own part")]

use barbless_channel::{Commitment, Side};
use barbless_store::{Delivery, Entry, Half, Settings, Signal, Store, Turn, Writer};
use serde_json::{Value, json};

use crate::support::World;
use crate::timing::Random;

/// A line of ordinary work, different in each round.
pub fn ordinary(round: usize) -> String {
    let mut random = Random(round as u64);
    let step = |random: &mut Random| {
        let file = format!("src/{}_{}.rs", random.pick(&["parser", "main", "store", "net"]), random.below(100));
        let steps = [
            "git status --short".to_owned(),
            format!("git diff HEAD~{} -- {file}", random.below(9)),
            format!("grep -rn 'fn run_{}' src | head -20", random.below(1000)),
            format!("sed -n '{},+40p' {file}", random.below(500)),
            format!("cargo test case_{} 2>&1 | tail -30", random.below(1000)),
            format!("wc -l {file} > /dev/null"),
            format!("git commit -m \"Fix case {} in $(basename {file})\"", random.below(1000)),
            "ls -la".to_owned(),
        ];
        random.pick(&steps).clone()
    };
    (0..=random.below(3)).map(|_| step(&mut random)).collect::<Vec<_>>().join(" && ")
}

pub fn pushing(round: usize) -> String {
    format!("{} && git push origin topic-{round}", ordinary(round))
}

/// A repository and `count` hooks on the event before a tool, of which only the last matches, and only a push.
pub fn world(count: usize) -> World {
    let idle = (1..count).map(|number| {
        let whens = [
            json!({ "runs": [format!("deploy{number} now")] }),
            json!({ "text": format!(r"\bsecret{number}\b.*--force") }),
            json!({ "tool": format!("^mcp__service{number}__") }),
            json!({ "files": [format!("vault{number}/**")] }),
            json!({ "agents": ["claude"], "branches": [format!("release{number}/*")] }),
        ];
        json!({ "event": "tool.before", "when": whens[number % whens.len()], "do": "refuse" })
    });
    let rule = json!({ "event": "tool.before", "when": { "runs": ["git push"] }, "do": "refuse", "with": { "reason": "Open a pull request." } });
    let world = World::with_hooks(idle.chain([rule]).collect());
    world.init_git("topic");
    world.start();
    world
}

/// A different call in each round, as real ones are.
pub fn before_tool(world: &World, input: Value, round: usize) -> String {
    world
        .payload("claude", "PreToolUse", json!({ "tool_input": input, "tool_use_id": format!("call-{round}") }))
        .to_string()
}

const BATCH: usize = 20_000;

/// Records turns as the daemon does, in sessions of fifty.
pub fn fill_receipts(world: &World, count: usize) {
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

/// Stores so many events, ten to a session.
pub fn fill_events(world: &World, events: usize) {
    let fill = move |writing: &barbless_store::Writing| {
        (0..events).try_for_each(|number| {
            let session = Some(format!("{:016x}", (number as u64 / 10).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
            let (agent, event) = ("claude".into(), "tool.after".into());
            let entry = Entry { received_at: jiff::Timestamp::now(), session, agent, event, ..Entry::default() };
            writing.store.append_event(&Delivery { entry, signal: Signal::Work, ..Delivery::default() }).map(drop)
        })
    };
    Writer::start(world.home.clone()).unwrap().submit(fill, Result::unwrap);
}
