//! The whole `barbless-hook` process, beside a bare spawn and plain scripts. Needs bash, jq and Python.
//! Arguments name the parts to run: `scripts`, `hooks`, `turn`, `size`, `start`, `memory`.

#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Done, World, run};
use crate::timing::{Random, Runner, Times, race, report, time};

const BASH_HOOK: &str = r#"
if jq -r .tool_input.command | grep -Eq '(^|[;&|(] *)git push'; then echo 'Open a pull request.' >&2; exit 2; fi"#;
const PYTHON_HOOK: &str = r#"
import json, re, sys
if re.search(r"(^|[;&|(] *)git push", json.load(sys.stdin)["tool_input"]["command"]):
    print("Open a pull request.", file=sys.stderr)
    sys.exit(2)"#;

/// A line of ordinary work, different in each round.
fn ordinary(round: usize) -> String {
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

fn pushing(round: usize) -> String {
    format!("{} && git push origin topic-{round}", ordinary(round))
}

/// A repository and `count` hooks on the event before a tool, of which only the last matches, and only a push.
fn world(count: usize) -> World {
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
fn before_tool(world: &World, input: Value, round: usize) -> String {
    world
        .payload("claude", "PreToolUse", json!({ "tool_input": input, "tool_use_id": format!("call-{round}") }))
        .to_string()
}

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
    let runners = vec![
        Runner::floor(world.command("/bin/true")),
        refusing("barbless, one of 20 hooks refuses", &world),
        client("barbless, the built-in hooks decide", &world, ordinary, Done::goes_on),
        script("bash and jq", "/bin/bash", BASH_HOOK),
        script("Python", python.trim(), PYTHON_HOOK),
    ];
    report("Before a tool", &race(runners, 1000));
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

fn resident_mib(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap() / 1024.0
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
    println!("\nResident memory\nclient, at its peak: {:.1} MiB", resident_mib(client.id(), "VmHWM:"));
    println!("daemon, idle: {:.1} MiB", resident_mib(world.daemon_pid().unwrap(), "VmRSS:"));
    client.kill().unwrap();
    client.wait().unwrap();
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, fn()); 6] =
        [("scripts", scripts), ("hooks", hooks), ("turn", turn), ("size", size), ("start", start), ("memory", memory)];
    for (_, part) in parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)) {
        part();
    }
}
