//! What holds of whole logs. Real tools' logs are tested through the `barbless` binary.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::trimmer::{FOOTER, Trimmer};

fn trim_within(log: &[u8], exit_code: Option<i32>, budget: usize) -> Option<String> {
    let mut trimmer = Trimmer::default();
    log.chunks(50_000).all(|piece| trimmer.feed(piece)).then_some(())?;
    trimmer.finish(exit_code, budget).map(|trimmed| trimmed.naming("/whole.log"))
}

fn trim(log: &str) -> String {
    trim_within(log.as_bytes(), Some(1), 8000).expect("the log is cut")
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

/// A different word of letters alone for each number.
fn word(n: usize) -> String {
    (n * 7919 + 1000).to_string().bytes().map(|digit| char::from(b"qzjxkvwybg"[usize::from(digit - b'0')])).collect()
}

#[track_caller]
fn assert_has(trimmed: &str, facts: impl IntoIterator<Item = impl AsRef<str>>) {
    for fact in facts {
        assert!(trimmed.contains(fact.as_ref()), "{:?} is not in:\n{trimmed}", fact.as_ref());
    }
}

#[test]
fn short_output_is_left() {
    assert_eq!(trim_within(lines(150, |n| format!("test {n:<65} ... ok")).as_bytes(), None, 100), None);
    assert_eq!(trim_within(b"", None, 100), None);
    assert!(trim_within(lines(151, |n| format!("test {n} ... ok")).as_bytes(), None, 8000).is_some());
}

#[test]
fn data_is_left() {
    let items = lines(9000, |n| format!("  {{\"id\": {n}, \"error\": null}},"));
    for data in [
        format!("[\n{items}  1\n]\n"),
        format!(
            "\n> shop@1.0.0 report\n> node report.js\n\n{{\"items\": [\n{}1]}}\nDone in 1s\n",
            &items[..items.find("{\"id\": 400").unwrap()]
        ),
        lines(9000, |n| format!("{{\"id\": {n}}}")),
        format!("diff --git a/a b/a\n{}", lines(900, |n| format!("+line {n}"))),
        "\0\x01\x02\n".repeat(9000),
    ] {
        assert_eq!(trim_within(data.as_bytes(), None, 8000), None, "{}", &data[..30]);
    }
    trim(&lines(900, |n| format!("[{n}/900] Building object {n}")));
}

#[test]
fn a_cut_log_is_not_cut_again() {
    let once = trim(&lines(9000, |n| if n % 20 == 0 { format!("a.c:{n}:1: error: bad") } else { format!("cc {n}.c") }));
    assert_eq!(trim_within(once.as_bytes(), Some(1), 8000), None);
}

#[test]
fn one_odd_line_is_kept() {
    type Form = fn(usize, &str) -> String;
    let forms: [(Form, &str, &str); 9] = [
        (|n, end| format!("check {} ... {end}", word(n)), "ok", "wobbly"),
        (|n, end| format!("{} ... {end}", word(n)), "fine", "wobbly"),
        (|n, mark| format!("{mark} {} {}", word(n), word(n + 1)), "✓", "?"),
        (|n, state| format!("[{n:04}] {} {state} in {}.{}s", word(n), n % 7, n % 10), "green", "amber"),
        (|n, code| format!("job {n} of {} ended rc={code}", word(n)), "0", "3"),
        (|n, note| format!("PASS case_{n}{note}"), "", " but the disk caught fire"),
        (
            |n, what| format!("2031-04-05 10:{:02}:{:02} INFO worker {what} {n}", n / 60 % 60, n % 60),
            "stored row",
            "saw a ghost in row",
        ),
        (
            |n, what| if what.is_empty() { format!("test_{n} PASSED") } else { what.into() },
            "",
            "the moon is in the wrong house",
        ),
        (
            |n, what| if what.is_empty() { format!("{} {}", word(n), word(n + 9)) } else { what.into() },
            "",
            "=> 17 != 18",
        ),
    ];
    for (form, usual, odd) in forms {
        for (count, at) in [(400, 217), (400, 5), (400, 390), (60_000, 41_234)] {
            // Lines that differ only in a number are one line to the sieve.
            if count > 400 && usual == "0" {
                continue;
            }
            let log = lines(count, |n| form(n, if n == at { odd } else { usual }));
            for exit_code in [Some(0), Some(1)] {
                let trimmed = trim_within(log.as_bytes(), exit_code, 8000).unwrap();
                assert_has(&trimmed, [form(at, odd)]);
                assert!(trimmed.len() < 1500, "{trimmed}");
            }
        }
    }
}

#[test]
fn many_failures_in_an_unknown_form_are_kept() {
    let line = |n| format!("probe {} => {}", word(n), if n % 40 == 7 { "sour" } else { "sweet" });
    let trimmed = trim(&(lines(1200, line) + "1170 passed, 30 failed\n"));
    assert_has(&trimmed, (7..1200).step_by(40).map(line));
}

#[test]
fn facts_outrank_the_budget() {
    let report = |n| {
        let frames = lines(30, |depth| format!("    at step{depth} (src/steps.js:{depth}:1)"));
        format!("  ● {}\n\n    the {} is off\n\n    at check (a.test.js:{n}:5)\n{frames}", word(n), word(n + 1))
    };
    let trimmed = trim(&lines(300, report));
    assert_has(
        &trimmed,
        (0..300)
            .flat_map(|n| [format!("● {}", word(n)), format!("the {} is", word(n + 1)), format!("a.test.js:{n}:5")]),
    );
    assert!(!trimmed.contains("steps.js:5:"));
    assert!(trim(&lines(600, report)).lines().next().unwrap().contains("/whole.log"));
    assert!(trim(&lines(20, report)).len() <= 8000);
}

#[test]
fn equal_messages_stay_with_their_own_tests_and_files() {
    let log = lines(80, |n| {
        format!(
            "/src/{}.js\n  1:1  error  Missing semicolon  semi\n{}",
            word(n),
            "  2:1  warning  No var  no-var\n".repeat(9)
        )
    });
    assert_eq!(trim(&log).matches("Missing semicolon").count(), 80);
    let log = lines(80, |n| format!("____ test_{n} ____\n{}E   KeyError: 'a'\n", "    setup()\n".repeat(30)));
    assert_eq!(trim(&log).matches("KeyError").count(), 80);
}

#[test]
fn warnings_are_shown_once_and_counted() {
    for count in [900, 90_000] {
        let log = lines(count, |n| match n % 3 {
            0 => format!("{}.c:{n}:1: warning: unused variable '{}'", word(n), word(n)),
            1 => format!("{}.c:{n}:1: warning: '{}' is deprecated", word(n), ["gets", "bzero"][n % 2]),
            _ => format!("cc -c {}.c", word(n)),
        });
        let trimmed = trim(&(log + &"done\n".repeat(9)));
        assert_eq!(trimmed.matches("warning:").count(), 3, "{trimmed}");
        assert_has(&trimmed, [format!("{} like the above", count / 3), format!("{} like the above", count / 6)]);
    }
}

#[test]
fn a_flood_of_errors_does_not_hide_another() {
    let log = lines(200_000, |n| match n {
        150_000 => "src/till.c:9:2: error: the till is closed".into(),
        _ => format!("ERROR request {n} timed out"),
    });
    let trimmed = trim(&log);
    assert_has(&trimmed, ["the till is closed", "request 0 timed", "request 199999 timed"]);
    assert!(trimmed.len() < 2000, "{trimmed}");
}

#[test]
fn failures_deep_in_a_long_log_keep_their_places() {
    let log = lines(100_000, |n| match n % 1000 {
        999 => format!("error[E0308]: mismatched types\n --> src/{}.rs:{n}:1", word(n)),
        _ => format!("test {} ... ok", word(n)),
    });
    assert_has(&trim(&log), (999..100_000).step_by(1000).map(|n| format!(".rs:{n}:1")));
}

#[test]
fn a_diagnostic_needs_no_word_for_error() {
    let log = lines(200, |n| {
        format!("F821 Undefined name `{}`\n --> a.py:{n}:1\n  |\n1 | {}\n  |\n", word(n), "x".repeat(80))
    });
    assert_has(&trim(&log), (0..200).flat_map(|n| [word(n), format!("a.py:{n}:1")]));
}

#[test]
fn a_runners_prefix_hides_nothing() {
    let report = "error[E0308]: mismatched types\n --> src/a.rs:41:5\n\n/src/b.js\n  2:1  warning  No var\n  4:18  error  Constant";
    let log = lines(400, |n| if n == 200 { report.into() } else { format!("test {} ... ok", word(n)) });
    for prefix in [
        "#12 3.456 ",
        "2031-04-05T10:11:12.1234567Z ",
        "[10:11:12] ",
        "web-1  | ",
        "@shop/web:test: ",
        "[0] ",
        "apps/web test: ",
        "    ",
    ] {
        let log: String = log.lines().map(|line| format!("{prefix}{line}\n")).collect();
        let trimmed = trim_within(log.as_bytes(), Some(1), 1).unwrap();
        assert_has(&trimmed, ["mismatched", "a.rs:41:5", "/src/b.js", "4:18"]);
    }
}

#[test]
fn a_report_that_is_marked_on_every_line_is_read_as_one() {
    let report = [
        "code ERESOLVE",
        "ERESOLVE unable to resolve dependency tree",
        "",
        "Found: react@18.2.0",
        "peer react@16 from old-ui",
    ];
    let log = lines(300, |n| format!("npm http fetch GET 200 /{}", word(n)))
        + &lines(25, |n| format!("npm error {}", report.get(n).unwrap_or(&"and so on")));
    assert_has(&trim(&log), report);
}

fn any_line() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => "test [a-z]{3,9} \\.\\.\\. ok",
        2 => "( {0,4})(E  |at |> |# |1\\) |● |_+ |File \"|-+ |\\| )?[a-z:.()0-9 ]{0,20}",
        1 => "( {0,2})([a-z]{1,3}\\.c:[0-9]{1,2}(:[0-9])?: )?(error|warning|note|FAIL|Traceback \\(most|3 failed):? ?[a-zé' ]{0,9}",
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn kept_lines_are_verbatim_and_gaps_add_up(log in prop::collection::vec(any_line(), 200..500), budget in 1..9000usize) {
        let Some(trimmed) = trim_within((log.join("\n") + "\n").as_bytes(), None, budget) else { return Ok(()) };
        let mut at = 0;
        for line in trimmed.lines().take_while(|line| !line.starts_with(FOOTER)) {
            match line.strip_prefix('[').and_then(|marker| marker.split_once(' ')) {
                Some((count, rest)) if rest.starts_with("line") => at += count.parse::<usize>().unwrap(),
                Some(_) => {}
                None => {
                    prop_assert_eq!(line, &log[at]);
                    at += 1;
                }
            }
        }
        prop_assert_eq!(at, log.len());
    }

    #[test]
    fn no_bytes_cause_a_panic(pieces in prop::collection::vec((any_line(), prop::collection::vec(any::<u8>(), 0..4), "[\n\r\x1b\\[]{0,2}"), 0..900)) {
        let log: Vec<u8> = pieces.into_iter().flat_map(|(line, bytes, end)| [line.into_bytes(), bytes, end.into_bytes()].concat()).collect();
        trim_within(&log, Some(1), 8000);
    }
}
