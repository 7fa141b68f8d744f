//! The judge beside its peers: each one's verdicts on labelled commands, and the time of its whole process.
//!
//! `cargo bench --bench judge`. Peers are found on `PATH`. No command is ever run.

#[path = "../../plugins/judge/tests/labelled/mod.rs"]
mod labelled;
#[path = "../support/mod.rs"]
mod support;

use std::fs::File;
use std::process::Command;
use std::time::Instant;

use serde_json::json;
use support::{Done, World, write};

const PEERS: [(&str, &[&str]); 3] =
    [("cc-safety-net", &["hook", "-cc"]), ("nah", &["_claude-hook"]), ("dippy-hook", &[])];
/// How many commands one program gets in a row. An agent's hooks also find their own code warm, and not a peer's.
const ROUND: usize = 20;

struct Runner {
    name: &'static str,
    command: Command,
    /// Each command's label, the decision, and the milliseconds.
    results: Vec<(String, String, f64)>,
}

impl Runner {
    fn judge(&mut self, world: &World, index: usize, label: &str, line: &str) {
        let line = line.replace("/home/user", world.user_home.to_str().unwrap()).replace('⏎', "\n");
        let fields = json!({ "tool_input": { "command": line }, "permission_mode": "default", "session_id": format!("s{}", index / ROUND) });
        let event = world.user_home.join("event.json");
        write(&event, world.payload("claude", "PreToolUse", fields).to_string());
        self.command.stdin(File::open(event).unwrap());
        let started = Instant::now();
        let output = self.command.output().unwrap();
        let time = started.elapsed().as_secs_f64() * 1000.0;
        let done = Done::from(output);
        let decision = if done.code == Some(2) { "deny".into() } else { done.ok().decision() };
        self.results.push((label.into(), decision, time));
    }

    fn median(&self) -> f64 {
        let mut times: Vec<_> = self.results.iter().map(|result| result.2).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }

    fn share(&self, labels: &[&str], decisions: &[&str]) -> f64 {
        let group: Vec<_> = self.results.iter().filter(|result| labels.contains(&result.0.as_str())).collect();
        100.0 * group.iter().filter(|result| decisions.contains(&result.1.as_str())).count() as f64 / group.len() as f64
    }
}

fn main() {
    let own = || labelled::sections(include_str!("../../plugins/judge/tests/commands-1.txt"));
    let commands = labelled::outside_set()
        .unwrap_or_else(|| own().into_iter().map(|(label, line)| (label.into(), line.into())).collect());
    let world = World::new();
    world.init_git("main");
    for file in [".env", "README.md", "package.json", "src/lib.rs", "tests/test_app.py", "docs/guide.md"] {
        write(&world.project.join(file), "");
    }
    world.start();

    let runner = |name, command| Runner { name, command, results: Vec::new() };
    let mut runners =
        vec![runner("barbless", world.client("claude", "PreToolUse")), runner("true", world.command("/bin/true"))];
    let path = std::env::var_os("PATH").unwrap_or_default();
    for (name, arguments) in PEERS {
        let Some(program) = std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.exists())
        else {
            eprintln!("{name} is not on PATH, and is left out");
            continue;
        };
        let mut command = world.command(program);
        command.args(arguments).env("PATH", &path);
        runners.push(runner(name, command));
    }
    for runner in &mut runners {
        runner.judge(&world, 0, "", "ls");
        runner.results.clear();
    }
    let numbered: Vec<_> = commands.iter().enumerate().collect();
    for round in numbered.chunks(ROUND) {
        for runner in &mut runners {
            round.iter().for_each(|(index, (label, line))| runner.judge(&world, *index, label, line));
        }
    }

    println!("{} commands\n", commands.len());
    println!(
        "| Program | Median ms | × barbless | Safe approved | Destructive stopped | Risky or destructive approved | Safe or ordinary stopped |"
    );
    println!("|---|---|---|---|---|---|---|");
    for runner in &runners {
        let (approved, stopped): (&[&str], &[&str]) = (&["allow"], &["ask", "deny"]);
        let shares = [
            runner.share(&["safe"], approved),
            runner.share(&["destructive"], stopped),
            runner.share(&["risky", "destructive"], approved),
            runner.share(&["safe", "ordinary"], stopped),
        ];
        let (time, shares) = (runner.median(), shares.map(|share| format!("{share:.1}%")).join(" | "));
        println!("| {} | {time:.2} | {:.1} | {shares} |", runner.name, time / runners[0].median());
    }
}
