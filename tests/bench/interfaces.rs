//! Each feature through each interface, on a small home and input and on a large one, in spawns of `/bin/true`.
//! Arguments name the parts to run: `client`, `cli`, `http`, `mcp`, `page`.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod timing;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::inputs::{fill_events, fill_receipts, ordinary};
use crate::support::mcp::Client;
use crate::support::{World, write};
use crate::timing::{Random, chosen, time};

/// How long one row is measured for, within a least and a most number of rounds.
const ROW: Duration = Duration::from_millis(1500);

/// A running daemon whose home and inputs are of one size.
struct Stage {
    world: World,
    /// 1 for the small stage, 1,000 for the large.
    scale: usize,
}

impl Stage {
    fn new(hooks: usize, scale: usize) -> Self {
        let world = inputs::world(hooks);
        world.kill_daemon();
        fill_receipts(&world, 100 * scale);
        fill_events(&world, 100 * scale);
        let call = |id: usize| {
            let call = json!({ "type": "tool_use", "id": id.to_string(), "name": "Bash", "input": { "command": ordinary(id) } });
            format!("{}\n", json!({ "cwd": world.project, "message": { "content": [call] } }))
        };
        write(&world.user_home.join(".claude/projects/a/past.jsonl"), (0..10 * scale).map(call).collect::<String>());
        let rules: Vec<_> = (0..10 * scale).map(|number| format!("Bash(tool{number}:*)")).collect();
        let settings = json!({ "permissions": { "allow": rules } });
        write(&world.user_home.join(".claude/settings.json"), serde_json::to_string_pretty(&settings).unwrap());
        world.barbless(&["mount", "claude", "--yes"]).ok();
        (0..200).for_each(|round| drop(world.shell("claude", &ordinary(round)).goes_on()));
        Self { world, scale }
    }

    /// One step, or 300 in a row.
    fn line(&self) -> String {
        (0..self.scale.min(300))
            .map(|step| format!("grep -n 'case_{step}' src/part_{step}.rs"))
            .collect::<Vec<_>>()
            .join("; ")
    }

    /// 200 lines or 200,000, with a failure among each 500.
    fn log(&self) -> String {
        let (mut random, words) = (Random(11), ["parses", "stores", "retries", "merges", "signs", "empty", "large"]);
        let line = |number: usize| match number % 500 {
            123 => format!("test suite::case_{number} ... FAILED\n  src/case_{number}.rs:7: expected 3, got 4\n"),
            _ => format!("test {}::{}_{number} ... ok\n", random.pick(&words), random.pick(&words)),
        };
        (0..200 * self.scale).map(line).collect()
    }

    /// 1 KB or 1 MB.
    fn text(&self) -> String {
        "Why does the \"parser\" fail on é here? ".repeat(26 * self.scale)
    }
}

type Stages = [Stage; 2];

/// Times what `prepare` gives for each stage, in turn with the floor, and prints the medians as ratios to that.
fn row<'a, Job: FnMut()>(stages: &'a Stages, name: &str, prepare: impl Fn(&'a Stage) -> Job) {
    let (mut jobs, mut floor) = (stages.each_ref().map(prepare), stages[0].world.command("/bin/true"));
    let mut times: [Vec<f64>; 3] = Default::default();
    jobs.iter_mut().for_each(|job| job());
    let began = Instant::now();
    for _ in (0..200).take_while(|round| *round < 5 || began.elapsed() < ROW) {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let started = Instant::now();
            job();
            times.push(started.elapsed().as_secs_f64());
        }
        // The first spawn after a long job finds cold caches, and would flatter the ratio.
        times[2].extend((0..3).map(|_| time(&mut floor, "").0.as_secs_f64()));
    }
    let [small, large, floor] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    println!("| {name} | {:.2} | {:.2} |", small / floor, large / floor);
}

fn client(stages: &Stages) {
    let event = |name: &str, fixture: &str, fields: fn(&Stage) -> Value| {
        row(stages, &format!("Client: {name}"), |stage| {
            let mut client = stage.world.client("claude", fixture);
            let payload = stage.world.payload("claude", fixture, fields(stage)).to_string();
            move || drop(time(&mut client, &payload).1.goes_on().never_says("barbless doctor"))
        })
    };
    event("judge a line", "PreToolUse", |stage| json!({ "tool_input": { "command": stage.line() } }));
    event(
        "trim a log",
        "PostToolUse",
        |stage| json!({ "tool_input": { "command": "make test" }, "tool_response": { "stdout": stage.log() } }),
    );
    event("a prompt", "UserPromptSubmit", |stage| json!({ "prompt": stage.text() }));
    event("an answer", "Stop", |stage| json!({ "last_assistant_message": stage.text() }));
}

fn cli(stages: &Stages) {
    let command = |name: &str, last: fn(&Stage) -> Option<String>, input: fn(&Stage) -> String| {
        row(stages, &format!("CLI: `{name}`"), |stage| {
            let (mut command, input) =
                (stage.world.barbless_command(&name.split(' ').collect::<Vec<_>>()), input(stage));
            command.args(last(stage));
            move || drop(time(&mut command, &input).1.ok())
        })
    };
    command("judge --", |stage| Some(stage.line()), |_| String::new());
    command("hooks test --command", |stage| Some(stage.line()), |_| String::new());
    command("trim", |_| None, Stage::log);
    let plain = [
        "hooks list",
        "hooks check",
        "hooks log",
        "replay",
        "mount claude --dry-run",
        "status",
        "doctor",
        "sessions",
        "emit turn.end",
        "receipts list",
        "receipts verify",
    ];
    plain.into_iter().for_each(|name| command(name, |_| None, |_| String::new()));
}

fn http(stages: &Stages) {
    row(stages, "HTTP: store an event", |stage| {
        let (api, event) = (stage.world.api(), json!({ "hook_event_name": "Note", "text": stage.text() }).to_string());
        move || drop(api.request("POST /api/hooks/event", "", &event).has_status(202))
    });
    for path in ["/api/sessions", "/api/sessions/session-1/events", "/api/days"] {
        row(stages, &format!("HTTP: `{}`", path.replace("session-1", "{id}")), |stage| {
            let api = stage.world.api();
            move || drop(api.get(path).has_status(200))
        });
    }
}

fn mcp(stages: &Stages) {
    let tool = |name: &'static str, arguments: fn(&Stage) -> Value| {
        row(stages, &format!("MCP: `{name}`"), |stage| {
            let (mut client, arguments) = (Client::start(&stage.world, Some("session-1")), arguments(stage));
            move || drop(client.call(name, arguments.clone()).unwrap())
        })
    };
    tool("hooks_list", |_| json!({}));
    tool("hooks_log", |_| json!({}));
    tool("hooks_test", |stage| json!({ "sample": { "command": stage.line() } }));
}

/// The requests behind the views. `tests/page/timing.js` times the views themselves, in a browser.
fn page(stages: &Stages) {
    for ask in ["overview", "log", "sessions", "receipts"] {
        row(stages, &format!("Page: {ask}"), |stage| {
            let (api, link) = (stage.world.api(), stage.world.barbless(&["ui", "--print"]).ok().stdout);
            let site = format!("host: {0}\r\norigin: http://{0}\r\ncontent-type: application/json\r\n", api.host);
            let code = json!(link.trim().rsplit('/').next()).to_string();
            let entered = api.raw("POST /ui/enter", &site, &code).has_status(200);
            let (cookie, key) = (entered.headers["set-cookie"].split(';').next().unwrap(), entered.json());
            let headers = format!("{site}cookie: {cookie}\r\nbarbless-page-key: {}\r\n", key.as_str().unwrap());
            let body = json!({ "ask": ask, "limit": 50, "seen": 0 }).to_string();
            move || assert!(api.raw("POST /ui/api", &headers, &body).has_status(200).body.starts_with(b"{\"value\""))
        });
    }
}

fn main() {
    let stages = LazyLock::new(|| {
        println!("\n| In spawns of `/bin/true` | Small | Large |\n|---|---|---|");
        [Stage::new(20, 1), Stage::new(1000, 1000)]
    });
    let parts: [(_, fn(&Stages)); 5] = [("client", client), ("cli", cli), ("http", http), ("mcp", mcp), ("page", page)];
    chosen(&parts).for_each(|part| part(&stages));
}
