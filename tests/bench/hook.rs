//! The whole `barbless-hook` process, beside a bare spawn and plain scripts. Needs bash, jq and Python.
//! Arguments name the parts to run: `scripts`, `hooks`, `turn`, `size`, `start`, `memory`.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::inputs::{before_tool, ordinary, pushing, world};
use crate::support::{Done, World, run};
use crate::timing::{Runner, Times, chosen, race, report, resident_mib, time};

const BASH_HOOK: &str = r#"
if jq -r .tool_input.command | grep -Eq '(^|[;&|(] *)git push'; then echo 'Open a pull request.' >&2; exit 2; fi"#;
const PYTHON_HOOK: &str = r#"
import json, re, sys
if re.search(r"(^|[;&|(] *)git push", json.load(sys.stdin)["tool_input"]["command"]):
    print("Open a pull request.", file=sys.stderr)
    sys.exit(2)"#;

fn client<'a>(name: &str, world: &'a World, line: fn(usize) -> String, check: fn(Done) -> Done) -> Runner<'a> {
    let input = move |round| before_tool(world, json!({ "command": line(round) }), round);
    Runner::new(name, world.client("claude", "PreToolUse"), input, move |_, done| drop(check(done)))
}

fn refusing<'a>(name: &str, world: &'a World) -> Runner<'a> {
    client(name, world, pushing, |done| done.denied("Open a pull request."))
}

fn scripts() {
    let world = world(20);
    // The interpreter itself, not a version manager's script in front of it.
    let python = run(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]), "").ok().stdout;
    let script = |name, program: &str, text| {
        let mut command = world.command(program);
        command.args(["-c", text]);
        let input = |round| before_tool(&world, json!({ "command": pushing(round) }), round);
        Runner::new(name, command, input, |_, done| assert_eq!(done.code, Some(2), "{done:?}"))
    };
    let ours = || {
        vec![
            Runner::floor(world.command("/bin/true")),
            refusing("barbless, one of 20 hooks refuses", &world),
            client("barbless, the built-in hooks decide", &world, ordinary, Done::goes_on),
        ]
    };
    report("Before a tool", &race(ours(), 1000));
    let mut all = ours();
    all.extend([script("bash and jq", "/bin/bash", BASH_HOOK), script("Python", python.trim(), PYTHON_HOOK)]);
    report("Between scripts, which leave the processor's caches cold", &race(all, 1000));
}

fn hooks() {
    let (one, thousand) = (world(1), world(1000));
    report("By number of hooks", &race(vec![refusing("1 hook", &one), refusing("1,000 hooks", &thousand)], 1000));
}

fn turn() {
    let world = world(20);
    let half = |name, event: &'static str, field: &'static str| {
        let world = &world;
        let input = move |round: usize| {
            world
                .payload("claude", event, json!({ "prompt_id": round.to_string(), field: ordinary(round) }))
                .to_string()
        };
        Runner::new(name, world.client("claude", event), input, |_, done| assert_eq!(done.ok().stdout, ""))
    };
    let runners = vec![
        Runner::floor(world.command("/bin/true")),
        half("prompt", "UserPromptSubmit", "prompt"),
        half("Stop, with its receipt", "Stop", "last_assistant_message"),
    ];
    report("A turn", &race(runners, 1000));
}

fn size() {
    let world = world(20);
    let writing = |megabytes: usize| {
        let (world, content) = (&world, "let key = tokens.next(); // \"é\"\n".repeat(megabytes * 1_000_000 / 36));
        let input = move |round| {
            let input = json!({ "file_path": world.project.join("big.rs"), "content": content });
            let fields = json!({ "tool_input": input, "tool_use_id": format!("call-{megabytes}-{round}") });
            world.payload("claude", "PreToolUse.Write", fields).to_string()
        };
        Runner::new(&format!("{megabytes} MB"), world.client("claude", "PreToolUse"), input, |_, done| {
            drop(done.goes_on())
        })
    };
    report("By size of event", &race(vec![writing(1), writing(10)], 20));
}

fn start() {
    let world = world(20);
    let (mut floor, mut first) = (Vec::new(), Vec::new());
    for round in 0..30 {
        world.kill_daemon();
        floor.extend((0..5).map(|_| time(&mut world.command("/bin/true"), "").0));
        let input = before_tool(&world, json!({ "command": ordinary(round) }), round);
        let (took, done) = time(&mut world.client("claude", "PreToolUse"), &input);
        done.goes_on();
        first.push(took);
    }
    let sorted = |name: &str, mut sorted: Vec<Duration>| {
        sorted.sort();
        Times { name: name.into(), sorted }
    };
    report("With no daemon, and a warm code cache", &[sorted("/bin/true", floor), sorted("first event", first)]);
}

fn memory() {
    let world = world(20);
    world.shell("claude", &ordinary(0)).goes_on();
    // A pipe that is full holds the client at its last step, where its peak can be read.
    let (_reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&[0; 65536]).unwrap();
    let mut client = world.client("claude", "PreToolUse").stdin(Stdio::piped()).stdout(writer).spawn().unwrap();
    let input = before_tool(&world, json!({ "command": pushing(0) }), 0);
    client.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    std::thread::sleep(Duration::from_secs(1));
    println!("\nResident memory\nclient, at its peak: {:.1} MiB", resident_mib(client.id(), "VmHWM:").unwrap());
    client.kill().unwrap();
    client.wait().unwrap();
}

fn main() {
    let parts: [(_, fn()); 6] =
        [("scripts", scripts), ("hooks", hooks), ("turn", turn), ("size", size), ("start", start), ("memory", memory)];
    chosen(&parts).for_each(|part| part());
}
