//! Times whole processes side by side, in a shuffled order, so that drift and noise hit all of them alike.
#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Done;

/// A small seeded generator, so that each run has the same inputs.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}

/// One program in a race.
pub struct Runner<'a> {
    pub name: String,
    pub command: Command,
    /// Its standard input in a round.
    pub input: Box<dyn Fn(usize) -> String + 'a>,
    /// Panics unless it did its job in a round.
    pub check: Box<dyn Fn(usize, Done) + 'a>,
}

impl<'a> Runner<'a> {
    pub fn new(
        name: &str,
        command: Command,
        input: impl Fn(usize) -> String + 'a,
        check: impl Fn(usize, Done) + 'a,
    ) -> Self {
        Self { name: name.into(), command, input: Box::new(input), check: Box::new(check) }
    }

    /// The floor: a bare spawn, in the same surroundings as the others.
    pub fn floor(command: Command) -> Self {
        Self::new("/bin/true", command, |_| "{}".into(), |_, done| drop(done.ok()))
    }
}

/// A runner's times, sorted.
pub struct Times {
    pub name: String,
    pub sorted: Vec<Duration>,
}

impl Times {
    pub fn percentile(&self, percent: usize) -> f64 {
        self.sorted[(self.sorted.len() - 1) * percent / 100].as_secs_f64()
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

/// From just before the spawn until the process has ended and its output is read. No shell is involved.
pub fn time(command: &mut Command, input: &str) -> (Duration, Done) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    // It need not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (started.elapsed(), output.into())
}

/// Runs each runner once in each round, after a few rounds that do not count.
pub fn race(mut runners: Vec<Runner>, rounds: usize) -> Vec<Times> {
    const WARM_UP: usize = 10;
    let mut times: Vec<_> =
        runners.iter().map(|runner| Times { name: runner.name.clone(), sorted: Vec::new() }).collect();
    let (mut order, mut random): (Vec<_>, _) = ((0..runners.len()).collect(), Random(7));
    for round in 0..WARM_UP + rounds {
        (1..order.len()).for_each(|at| order.swap(at, random.below(at + 1)));
        for &index in &order {
            let runner = &mut runners[index];
            let (took, done) = time(&mut runner.command, &(runner.input)(round));
            (runner.check)(round, done);
            times[index].sorted.extend((round >= WARM_UP).then_some(took));
        }
    }
    times.iter_mut().for_each(|times| times.sorted.sort());
    times
}

/// Prints each runner's times, as ratios to the first one's median.
pub fn report(title: &str, times: &[Times]) {
    println!("\n{title}\n{:<44}{:>11}{:>9}{:>12}", "", "median ms", "ratio", "p99/median");
    for runner in times {
        let median = runner.median();
        let (ratio, tail) = (median / times[0].median(), runner.percentile(99) / median);
        println!("{:<44}{:>11.3}{ratio:>9.2}{tail:>12.2}", runner.name, median * 1000.0);
    }
}

/// A size from a running process's status on Linux: `VmRSS:` for now, `VmHWM:` for its peak.
pub fn resident_mib(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    Some(kib? / 1024.0)
}

/// The parts that the command line names, or all if it names none.
pub fn chosen<'a, Part>(parts: &'a [(&str, Part)]) -> impl Iterator<Item = &'a Part> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = move |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
    parts.iter().filter(move |(name, _)| is_wanted(name)).map(|(_, part)| part)
}
