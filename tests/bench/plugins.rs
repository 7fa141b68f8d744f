//! What a plugin costs: a warm call, instance included, and other sessions' hooks while guests misbehave.
//!
//! `cargo bench --bench plugins` times a small Rust plugin. After `--`, each of `js` and `python` builds that
//! language's template and times it too, which needs its toolchain and some minutes; a path adds that component.

#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use barbless_sandbox::{Call, DEFAULT_TIMEOUT, Plugin, Sandbox, Services, wit};
use serde_json::json;
use support::World;
use support::guest::probe;
use support::toolchain::Workshop;
use timing::{Runner, Times, race, report, time};

const ROUNDS: usize = 500;
const GUESTS: usize = 8;
/// Between one guest's calls. Without it, spawning clients would be the load, and not the guests.
const PAUSE: Duration = Duration::from_millis(100);

struct Nothing;

impl Services for Nothing {}

fn main() {
    let mut components = vec![("Rust".to_owned(), include_bytes!("../components/template-0.1.0.wasm").to_vec())];
    for name in env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let wasm = fs::read(&name).unwrap_or_else(|_| {
            let shop = Workshop::new(&name);
            shop.plugin(&["build"]).ok();
            shop.component()
        });
        components.push((name, wasm));
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(warm_calls(components));
    neighbours();
}

async fn event(sandbox: &Sandbox, line: &str) -> wit::Event {
    let tool = wit::Tool {
        name: "Bash".into(),
        kind: wit::ToolKind::Shell,
        input: json!({ "command": line }).to_string(),
        command: Some(line.into()),
        script: Some(sandbox.parse(line).await),
        files: Vec::new(),
        output: None,
        exit_code: None,
    };
    wit::Event {
        name: "tool.before".into(),
        agent: "claude".into(),
        session: "bench".into(),
        subagent: None,
        hook: "mine".into(),
        host: "laptop".into(),
        user_home: "/home/user".into(),
        cwd: "/home/user/project".into(),
        project: wit::Project { root: "/home/user/project".into(), name: "project".into(), branch: None },
        skips_permissions: false,
        text: None,
        tool: Some(tool),
        facts: Vec::new(),
    }
}

/// Each round has a spawn and then one call, so no call finds the processor's caches to itself.
async fn warm_calls(components: Vec<(String, Vec<u8>)>) {
    let world = World::new();
    let sandbox = Sandbox::new(world.home.join("cache")).unwrap();
    let mut events = Vec::new();
    for line in ["cargo test --workspace", "cd /tmp && telnet example.com 25", "git log --oneline | head -20 > out.txt"]
    {
        events.push((event(&sandbox, line).await, line.contains("telnet")));
    }
    for (name, wasm) in components {
        let name = format!("{name} ({} KiB)", wasm.len() >> 10);
        let plugin = Plugin::read(wasm).unwrap();
        sandbox.compile(&plugin).await.unwrap();
        let mut times = ["/bin/true", &name].map(|name| Times { name: name.into(), sorted: Vec::new() });
        for (event, refused) in events.iter().cycle().take(ROUNDS) {
            times[0].sorted.push(time(&mut world.command("/bin/true"), "").0);
            let started = Instant::now();
            let call = Call {
                event,
                settings: r#"{"programs":["telnet"]}"#,
                grant: Arc::default(),
                private: Default::default(),
                output: None,
                timeout: DEFAULT_TIMEOUT,
                services: Arc::new(Nothing),
            };
            let verdict = sandbox.call(&plugin, call).await.result.unwrap();
            times[1].sorted.push(started.elapsed());
            assert_eq!(matches!(verdict.decision, wit::Decision::Refuse(_)), *refused);
        }
        times.iter_mut().for_each(|times| times.sorted.sort());
        report("A warm call, from a fresh instance to its end", &times);
    }
}

/// One session's whole hook process, while other sessions keep calling a guest that misbehaves.
fn neighbours() {
    let world = World::new();
    let steps = [json!(["spin"]), json!(["sleep", "600"]), json!(["allocate"]), json!(["flood"]), json!(["recurse"])];
    world.drop_in("guest", probe(json!({ "events": [] }), json!([])));
    let hooks = steps.iter().map(|step| {
        json!({ "do": "guest", "event": "tool.before", "when": { "runs": step[0] }, "timeout": 1, "with": { "steps": [step, ["trap"]] } })
    });
    let refuse =
        json!({ "do": "refuse", "event": "tool.before", "when": { "runs": "git push" }, "with": { "reason": "No." } });
    world.set_hooks(hooks.chain([refuse]).collect());
    world.start();
    let payload = world.payload("claude", "PreToolUse", json!({ "tool_input": { "command": "git push" } })).to_string();
    let measure = |name: &str| {
        let client = world.client("claude", "PreToolUse");
        race(vec![Runner::new(name, client, |_| payload.clone(), |_, done| drop(done.denied("No.")))], 3 * ROUNDS)
            .remove(0)
    };

    let mut times = vec![measure("alone")];
    for verb in steps.iter().map(|step| step[0].as_str().unwrap()) {
        let stop = AtomicBool::new(false);
        thread::scope(|scope| {
            for session in 0..GUESTS {
                let (world, stop) = (&world, &stop);
                scope.spawn(move || {
                    while !stop.load(Ordering::Relaxed) {
                        world
                            .shell_with("claude", verb, json!({ "session_id": session.to_string() }))
                            .held("claude", "failed");
                        thread::sleep(PAUSE);
                    }
                });
            }
            times.push(measure(&format!("beside {GUESTS} guests that {verb}")));
            stop.store(true, Ordering::Relaxed);
        });
    }
    times.push(measure("alone again"));
    report("Another session's whole hook process", &times);
}
