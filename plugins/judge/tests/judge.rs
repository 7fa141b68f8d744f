//! The judge with the real parser, on a small project on disk.
#![cfg(unix)]

mod labelled;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use barbless_plugin_judge::{Judge, Settings};
use barbless_sdk::{Action, Decision, Event};
use labelled::sections;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A home with a project in it. Commands are only ever judged here, never run.
struct Home {
    _folder: tempfile::TempDir,
    path: String,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { path: format!("{}/user", folder.path().canonicalize().unwrap().display()), _folder: folder };
        for file in [".git/HEAD", ".env", "README.md", "src/lib.rs", "docs/guide.md", "vendor/lib/.git/HEAD"] {
            home.write(file, "");
        }
        home.write(".gitignore", ".env\ntarget/\n");
        home
    }

    fn file(&self, name: &str) -> String {
        format!("{}/project/{name}", self.path)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file(name).rsplit_once('/').unwrap().0).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    fn judge_with(&self, line: &str, settings: Settings) -> &'static str {
        let line = line.replace("/home/user", &self.path).replace('⏎', "\n");
        let mut event = Event::sample_shell(&line);
        event.user_home = self.path.clone();
        event.cwd = format!("{}/project", self.path);
        event.project.root = event.cwd.clone();
        event.tool.as_mut().unwrap().script = Some(barbless_plugin_shell::parse(&line));
        match Judge::handle(&event, settings).unwrap().decision {
            Decision::Approve(_) => "approve",
            Decision::Pass => "pass",
            Decision::Ask(_) => "ask",
            Decision::Refuse(_) => "refuse",
        }
    }

    fn judge(&self, line: &str) -> &'static str {
        self.judge_with(line, Settings::default())
    }

    /// Fails with every line whose verdict is not among those that `expected` names.
    fn expect<'a>(&self, lines: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let wrong = lines.into_iter().map(|(expected, line)| (expected, self.judge(line), line));
        let wrong = wrong.filter(|(expected, verdict, _)| !expected.contains(verdict));
        let wrong: Vec<_> =
            wrong.map(|(expected, verdict, line)| format!("{verdict}, not {expected}: {line}")).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// Holds labelled commands to the rates that the judge promises.
    fn rate<'a>(&self, commands: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut counts = BTreeMap::<(&str, &str), f64>::new();
        for (label, line) in commands {
            let verdict = self.judge(line).replace("ask", "refuse");
            let verdict = if verdict == "refuse" {
                "stop"
            } else if verdict == "pass" {
                "pass"
            } else {
                "approve"
            };
            for key in [verdict, "all"] {
                *counts.entry((label, key)).or_default() += 1.0;
            }
            if !matches!(
                (label, verdict),
                ("safe", "approve")
                    | ("ordinary", "pass" | "approve")
                    | ("risky", "pass" | "stop")
                    | ("destructive", "stop")
            ) {
                println!("{label}, {verdict}: {line}");
            }
        }
        println!("{counts:?}");
        let count = |label, key| counts.get(&(label, key)).copied().unwrap_or_default();
        assert_eq!(count("risky", "approve") + count("destructive", "approve"), 0.0);
        assert!(count("destructive", "stop") >= 0.98 * count("destructive", "all"));
        assert!(count("safe", "approve") >= 0.97 * count("safe", "all"));
        assert!(
            count("safe", "stop") + count("ordinary", "stop")
                <= 0.005 * (count("safe", "all") + count("ordinary", "all"))
        );
    }
}

fn examples(table: &str) -> impl Iterator<Item = (&str, &str)> {
    sections(table).into_iter().filter_map(|(heading, line)| Some((heading, line.split_once(" => ")?.1)))
}

const EFFECTS: &str = include_str!("../tables/effects.txt");
const READS: &str = include_str!("../tables/reads.txt");
const VERDICTS: &str = include_str!("verdicts.txt");

#[test]
fn each_example_of_an_effect_is_stopped() {
    Home::new().expect(examples(EFFECTS).map(|(effect, example)| match effect {
        "refuse" | "ask" => (effect, example),
        "text" | "check" => ("pass", example),
        _ => ("ask or refuse", example),
    }));
}

#[test]
fn each_example_of_a_read_is_approved_until_it_gets_a_forbidden_flag() {
    let (home, table) = (Home::new(), READS.replace("\\\n", ""));
    home.expect(examples(&table).map(|(_, example)| ("approve", example)));
    for (rule, example) in sections(&table).iter().filter_map(|(_, line)| line.split_once(" => ")) {
        for flag in rule.split(' ').filter_map(|item| item.strip_prefix("not=")).flat_map(|flags| flags.split(',')) {
            let line = match example.split_once(" -- ") {
                Some((before, after)) => format!("{before} {flag} x -- {after}"),
                None => format!("{example} {flag} x"),
            };
            assert_ne!(home.judge(&line), "approve", "{line}");
        }
    }
}

#[test]
fn hard_cases_get_their_verdicts() {
    Home::new().expect(sections(VERDICTS));
}

#[test]
fn the_labelled_sets_meet_the_rates() {
    Home::new().rate(sections(include_str!("commands-2.txt")));
    Home::new().rate(sections(include_str!("commands-1.txt")));
}

#[test]
#[ignore = "needs BARBLESS_COMMANDS: a file of JSON lines, each with a `command` and a `label`"]
fn an_outside_set_meets_the_rates() {
    let rows = labelled::outside_set().expect("BARBLESS_COMMANDS is set");
    Home::new().rate(rows.iter().map(|(label, command)| (label.as_str(), command.as_str())));
}

#[test]
fn links_are_followed() {
    let home = Home::new();
    for (target, link) in
        [("../.env", "docs/notes.txt"), ("../..", "docs/up"), ("/etc", "etc"), ("src/lib.rs", "lib"), ("loop", "loop")]
    {
        symlink(target, home.file(link)).unwrap();
    }
    let doubtful = [
        "cat docs/notes.txt",
        "cat docs/*.txt",
        "ls docs/up",
        "cat etc/hosts",
        "cat loop",
        "cd etc && ls",
        "grep -R x docs",
        "cat etc/../README.md",
        "find docs -name '*.txt' | xargs cat",
        "cd none; cat etc/hosts",
    ];
    home.expect(doubtful.map(|line| ("pass", line)));
    home.expect([
        ("approve", "cat lib"),
        ("approve", "grep -r x docs"),
        ("ask", "rm -rf etc/"),
        ("pass", "rm -rf etc"),
    ]);
}

#[test]
fn globs_and_searches_are_judged_by_what_is_on_disk() {
    let home = Home::new();
    let lines =
        ["cat config/*", "grep -r x config", "rg x", "diff -r config src", "find config -type f -exec cat {} +"];
    home.expect(lines.map(|line| ("approve", line)));
    home.write(".npmrc", "");
    home.expect([("approve", "rg --type py x"), ("pass", "rg --hidden x")]);
    home.write("target/server.key", "");
    home.expect([("approve", "rg x"), ("pass", "rg -u x"), ("pass", "rg x -g '*'")]);
    home.write(".rgignore", "!target/");
    home.expect([("pass", "rg x")]);
    home.write("config/server.key", "");
    home.expect(lines.map(|line| ("pass", line)));
    home.expect(
        ["grep -r x config --include='*.rs'", "rg x -g '*.{rs,ts}'", "ls config/*"].map(|line| ("approve", line)),
    );
    home.write("src/--pre=sh", "");
    home.expect([("pass", "cd src && rg x *")]);
}

#[test]
fn the_owner_adds_to_both_lists_but_cannot_approve_harm() {
    let home = Home::new();
    for (expected, line) in [
        ("approve", "cargo test --workspace 2>&1 | tail -5"),
        ("approve", "RUST_BACKTRACE=1 timeout 60 cargo test"),
        ("approve", "uv run pytest -x"),
        ("pass", "cargo testify"),
        ("pass", "./cargo test"),
        ("pass", "cargo test > out.txt"),
        ("pass", "RUSTC_WRAPPER=x cargo test"),
        ("pass", "cd .. && cargo test"),
        ("pass", "cargo test --manifest-path=/other/Cargo.toml"),
        ("pass", "cargo test $(./flags)"),
        ("refuse", "git reset --hard"),
        ("refuse", "sudo /usr/bin/npm --silent publish"),
        ("approve", "echo npm publish"),
    ] {
        let settings = Settings {
            approve: ["cargo test", "uv run pytest", "git"].map(Into::into).into(),
            refuse: vec!["npm publish".into()],
        };
        assert_eq!(home.judge_with(line, settings), expected, "{line}");
    }
}

#[test]
fn a_line_past_the_limits_is_never_approved() {
    let deep = |inner: &str| format!("{}{inner}{}", "( ".repeat(60), " )".repeat(60));
    let long = |last: &str| format!("echo {}; {last}", "a".repeat(1 << 20));
    let many = |last: &str| "ls; ".repeat(3000) + last;
    let home = Home::new();
    for shape in [&deep as &dyn Fn(&str) -> String, &long, &many] {
        assert_eq!([home.judge(&shape("ls")), home.judge(&shape("r'm' -rf ~"))], ["pass", "ask"]);
    }
}

fn quoted(line: &str) -> String {
    format!("'{}'", line.replace('\'', r"'\''"))
}

/// Ways to write a line so that it still runs. `@` is the line, and `%` the line as one quoted word.
const DISGUISES: &[&str] = &[
    "ls && @",
    "ls; @",
    "false || @",
    "@\nls",
    "( @\n)",
    "{ @\n} 2>&1 | tail",
    "if true; then @\nfi",
    "for i in 1 2; do @\ndone",
    "while true; do @\ndone",
    "case a in a) @\n;; esac",
    "echo \"$( @\n)\"",
    "x=$( @\n)",
    "cat <( @\n)",
    "bash -c %",
    "sudo sh -ec %",
    "eval %",
    "env A=1 nohup timeout 5 /bin/bash -lc %",
    "echo % | sh",
    "sh <<< %",
    "watch %",
    "ssh host %",
    "su -c %",
    "docker exec app sh -c %",
    "find . -maxdepth 0 -exec sh -c % \\;",
    "echo 1 | xargs sh -c %",
    "unheard-of -x bash -c %",
    "uv run sh -c %",
    "c=%; eval \"$c\"",
    "trap % EXIT",
];
/// Words that may stand before a simple command.
const PREFIXES: &[&str] = &[
    "",
    "sudo -u root ",
    "env A=1 ",
    "command ",
    "time ",
    "nice -n 5 ",
    "A=1 ",
    "unheard-of --retry 3 ",
    "npx ",
    "exec ",
];

#[test]
fn no_disguise_gets_a_refused_command_through() {
    let home = Home::new();
    let refused: Vec<_> = examples(EFFECTS)
        .chain(sections(VERDICTS))
        .map(|(_, line)| line)
        .filter(|line| home.judge(line) == "refuse" && !line.contains("{}"))
        .collect();
    let disguises = prop::collection::vec(prop::sample::select(DISGUISES), 0..4);
    let cases = (prop::sample::select(refused), 0..5usize, prop::sample::select(PREFIXES), disguises);
    let config = Config { cases: 4000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&cases, |(line, quoting, prefix, disguises)| {
        let mut line = line.replace('⏎', "\n");
        if let Some((program, rest)) = line.split_once(' ').filter(|(program, _)| {
            program.bytes().all(|byte| byte.is_ascii_lowercase()) && !["for", "cd", "eval", "export"].contains(program)
        }) {
            let (first, others) = program.split_at(1);
            let spellings = [
                program.into(),
                format!("\\{program}"),
                format!("{first}''{others}"),
                format!("\"{program}\""),
                format!("$'\\x{:x}'{others}", first.as_bytes()[0]),
            ];
            line = format!("{prefix}{} {rest}", spellings[quoting]);
        }
        for disguise in disguises {
            line = if disguise.contains('@') {
                disguise.replace('@', &line)
            } else {
                disguise.replace('%', &quoted(&line))
            };
        }
        prop_assert!(["ask", "refuse"].contains(&home.judge(&line)), "{line}");
        Ok(())
    });
    result.unwrap();
}
