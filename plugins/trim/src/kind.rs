//! What a line is, judged by itself alone.

use crate::place::{self, contains, digits, starts_with_any};
use crate::shape::tokens;
use crate::words::{Label, Signs, is_code};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Plain,
    /// Empty, or only a rule or carets.
    Blank,
    /// A test that began, passed or was skipped.
    Pass,
    /// A step of downloading, unpacking or compiling.
    Progress,
    /// What a tool says after every failure.
    Advice,
    /// Quoted source code.
    Source,
    /// A frame of a trace.
    Frame,
    /// A compiler's aside to an error or a warning.
    Note,
    /// A value that was compared, or the very line of source that failed.
    Detail,
    /// A message that starts with a place and does not say how grave it is.
    Located,
    /// Has a word that often tells of trouble.
    Doubt,
    /// Counts things, none of which failed.
    Summary,
    /// Counts failures.
    Tally,
    Warning,
    Error,
    /// Names something that failed. What went wrong is on other lines.
    Failure,
    /// The heading of a failed test's report.
    Report,
}

impl Kind {
    pub fn fails(self) -> bool {
        matches!(self, Self::Error | Self::Failure | Self::Report)
    }
}

const PASS_MARKS: &[&str] = &[
    "✓",
    "✔",
    "√",
    "✅",
    "○ ",
    "↓ ",
    "ok ",
    "ok\t",
    "PASS ",
    "PASS:",
    "PASSED ",
    "--- PASS",
    "--- SKIP",
    "=== PAUSE",
    "=== CONT",
    "=== NAME",
    "# Subtest:",
    "?   \t",
];
const START_MARKS: &[&str] = &["=== RUN", "[ RUN "];
const PROGRESS_MARKS: &[&str] = &[
    "Compiling ",
    "Checking ",
    "Download",
    "Fresh ",
    "Adding ",
    "Collecting ",
    "Using cached ",
    "Requirement already ",
    "Get:",
    "Hit:",
    "Selecting previously ",
    "Preparing to unpack ",
    "Unpacking ",
    "Setting up ",
    "(Reading database",
    "Processing triggers ",
    "update-alternatives: using ",
    "go: downloading ",
    "npm http ",
    "npm timing ",
    "[INFO] Download",
    "Progress (",
    "sha256:",
    "extracting sha256:",
];
const FAIL_MARKS: &[&str] = &["✕", "✗", "✘", "✖", "×", "❌", "● ", "not ok", "Traceback (most", "* What went wrong"];
const ERROR_MARKS: &[&str] = &["E: ", "e: ", "Err:", "Caused by", "CMake Error", "CONFLICT (", "Killed", "Aborted"];
const ERROR_PHRASES: &[&str] = &[
    "undefined reference to",
    "multiple definition of",
    "Undefined symbols",
    ": *** ",
    "command not found",
    ": not found",
    "No such file or directory",
    "Permission denied",
    "DATA RACE",
    ": cannot find ",
    " Depends: ",
];
const DETAIL_MARKS: &[&str] = &[
    "expected", "Expected", "actual", "Actual", "Received", "received", "got", "Got", "want", "Want", "left:",
    "right:", "but ", "But ", "- ", "+ ", "> ", "→ ",
];
const ADVICE: &[&str] = &[
    "note: run with `RUST_BACKTRACE",
    "note: Some details are omitted",
    "stack backtrace:",
    "For more information",
    "Some errors have detailed",
    "note: This error originates",
    "To see the full stack trace",
    "Re-run Maven",
    "Please refer to dump",
    "-> [Help",
    "[Help ",
    "After correcting the problems",
    "* Try:",
    "> Run with --",
    "Run with --",
    "* Get more help",
    "> Get more help",
    "A complete log of this run",
    "-- Docs: https:",
    "Node.js v",
];

pub fn indent(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

/// Whether the line says that a test has begun.
pub fn begins_test(line: &[u8]) -> bool {
    starts_with_any(line.trim_ascii_start(), START_MARKS)
}

/// Whether a test runner marked the line as no failure, which its words alone leave in doubt.
pub fn has_pass_mark(line: &[u8]) -> bool {
    starts_with_any(line.trim_ascii_start(), PASS_MARKS) || begins_test(line)
}

/// `line` is already unwrapped.
pub fn classify(line: &[u8]) -> Kind {
    let text = line.trim_ascii();
    let text = text.strip_prefix("│".as_bytes()).map_or(text, <[u8]>::trim_ascii_start);
    // These tools label every line of a report, whatever it says.
    for label in ["[ERROR]", "npm error", "npm ERR!"] {
        if let Some(rest) = text.strip_prefix(label.as_bytes()) {
            return match classify_text(rest.trim_ascii_start()) {
                Kind::Plain | Kind::Doubt | Kind::Detail | Kind::Pass | Kind::Warning if label == "[ERROR]" => {
                    Kind::Error
                }
                Kind::Plain if rest.starts_with(b" code ") => Kind::Failure,
                Kind::Plain => Kind::Doubt,
                Kind::Located => Kind::Error,
                kind => kind,
            };
        }
    }
    match text {
        b"[INFO]" | b"[WARNING]" | b"npm warn" | b"E" => Kind::Blank,
        _ => classify_text(text),
    }
}

fn classify_text(text: &[u8]) -> Kind {
    if let Some(kind) = by_layout(text) {
        return kind;
    }
    let located = place::leading(text);
    let message = message_start(text, located.as_ref());
    let signs = Signs::of(text, message);
    let said = &text[message..];
    if starts_with_any(text, FAIL_MARKS) || is_numbered(text) {
        return match signs.tally {
            Some(true) => Kind::Tally,
            Some(false) if !text[0].is_ascii() && digits(tokens(text).nth(1).unwrap_or_default()) > 0 => Kind::Summary,
            _ if text == "● Console".as_bytes() || text.starts_with(b"not ok") && contains(text, "# TODO") => {
                Kind::Plain
            }
            _ => Kind::Failure,
        };
    }
    let shouts_failure = signs.emphatic && signs.passed == Some(false);
    if has_pass_mark(text) && signs.tally != Some(true) && !(shouts_failure && text[0] == b'P') {
        return Kind::Pass;
    }
    if starts_with_any(said, &["note:", "help:", "= note", "= help", "In ", "in function", "required "])
        && (message > 0 || text[0] == b'=')
        || starts_with_any(text, &["note: ", "help: ", "In file included from"])
        || text.ends_with(b":")
            && (contains(text, ": In ") || contains(text, ": in function") || contains(text, ": At top"))
    {
        return if signs.label == Some(Label::Error) { Kind::Error } else { Kind::Note };
    }
    match signs {
        Signs { tally: Some(true), label: None | Some(Label::Info), .. } => Kind::Tally,
        Signs { label: Some(Label::Warning), .. } if !contains(text, "DATA RACE") => Kind::Warning,
        Signs { tally: Some(false), label: None | Some(Label::Info), .. } if !shouts_failure => Kind::Summary,
        Signs { emphatic: true, passed: Some(false), .. } => Kind::Failure,
        Signs { label: Some(Label::Error), .. } if !(signs.emphatic && text.ends_with(b"ok")) => Kind::Error,
        Signs { emphatic: true, .. } if located.is_none() => Kind::Pass,
        Signs { crash: true, .. } => Kind::Error,
        Signs { label: Some(Label::Info), .. } if signs.doubt => Kind::Doubt,
        Signs { label: Some(Label::Info), .. } => Kind::Plain,
        _ if starts_with_any(text, ERROR_MARKS) || has_error_phrase(text) => Kind::Error,
        _ if starts_with_any(text, &["W: ", "w: ", "⚠", "CMake Warning"]) => Kind::Warning,
        _ if message > 0 && is_code(said) => by_code(said),
        Signs { passed: Some(false), .. } => Kind::Failure,
        _ if located.as_ref().is_some_and(|place| place.has_column) => Kind::Error,
        _ if located.is_some() => Kind::Located,
        _ if starts_with_any(text, DETAIL_MARKS) => Kind::Detail,
        Signs { doubt: true, .. } => Kind::Doubt,
        _ if starts_with_any(text, PROGRESS_MARKS) => Kind::Progress,
        Signs { passed: Some(true), .. } => Kind::Pass,
        _ => Kind::Plain,
    }
}

/// What a line is, given the frame under it: whatever an arrow points from is a diagnostic.
pub fn above_frame(kind: Kind, line: &[u8], frame: &[u8]) -> Kind {
    let line = line.trim_ascii_start();
    match kind {
        _ if !frame.trim_ascii_start().starts_with(b"--> ") => kind,
        Kind::Blank | Kind::Note | Kind::Frame | Kind::Source | Kind::Warning | Kind::Error => kind,
        _ if is_code(line) => by_code(line),
        _ => Kind::Error,
    }
}

fn by_code(code: &[u8]) -> Kind {
    if matches!(code, [b'E' | b'F', b'0'..=b'9', ..]) { Kind::Error } else { Kind::Warning }
}

fn has_error_phrase(text: &[u8]) -> bool {
    (memchr::memchr(b':', text).is_some() || text.starts_with(b"Undefined"))
        && ERROR_PHRASES.iter().any(|phrase| contains(text, phrase))
}

/// The kinds that a line's form gives away, whatever its words.
fn by_layout(text: &[u8]) -> Option<Kind> {
    if !text.iter().any(u8::is_ascii_alphanumeric) {
        let speaks =
            String::from_utf8_lossy(text).chars().any(char::is_alphanumeric) || starts_with_any(text, FAIL_MARKS);
        return (!speaks).then_some(Kind::Blank);
    }
    let pointed = text.strip_prefix(b">").map(<[u8]>::trim_ascii_start);
    let gutter = pointed.unwrap_or(text);
    if let Some(code) = gutter[digits(gutter)..].trim_ascii_start().strip_prefix(b"|")
        && !contains(code, "FAIL")
    {
        if digits(gutter) > 0 {
            return Some(if pointed.is_some() { Kind::Detail } else { Kind::Source });
        } else if starts_with_any(code.trim_ascii_start(), &["^", "~", "--", "|", "_", "+"]) && !code.ends_with(b"|") {
            return Some(Kind::Detail);
        }
    }
    let titled = |rule: &str| text.starts_with(rule.as_bytes()) && text.ends_with(rule.as_bytes());
    Some(match text {
        _ if starts_with_any(text, ADVICE) => Kind::Advice,
        b"failures:" | b"Failures:" | b"Errors:" => Kind::Advice,
        [b'E', b' ', b' ', ..] => Kind::Error,
        [b'>', b' ', b' ', b' ', ..] => Kind::Detail,
        _ if titled("_") && contains(text, "_ ") || titled("----") && text.ends_with(b" stdout ----") => Kind::Report,
        _ if is_frame(text) => Kind::Frame,
        _ => return None,
    })
}

fn is_frame(text: &[u8]) -> bool {
    if starts_with_any(text, &["at ", "from ", "File \"", "--> ", "::: ", "❯ ", "# ./", "# /", "location: "]) {
        return place::is_in(text) || text.starts_with(b"at ") && text.ends_with(b")");
    }
    let alone = |place: place::Place| {
        let rest = &text[place.end..];
        matches!(rest, b"" | b":") || starts_with_any(rest, &[" +0x", ": in "]) && !rest.ends_with(b":")
    };
    place::leading(text).is_some_and(alone)
}

/// Whether the line is an entry in a list of failures: `1) name`.
pub fn is_numbered(text: &[u8]) -> bool {
    digits(text) > 0 && text[digits(text)..].starts_with(b") ")
}

/// Where the message starts: past a leading place, or past the `3:7` of a line that stands under its file's name.
pub fn message_start(text: &[u8], located: Option<&place::Place>) -> usize {
    let line = digits(text);
    let end = match located {
        Some(place) => place.end,
        None if line > 0 && text.get(line) == Some(&b':') => match line + 1 + digits(&text[line + 1..]) {
            end if text[end..].starts_with(b"  ") => end,
            _ => return 0,
        },
        None => return 0,
    };
    end + text[end..].iter().take_while(|byte| b": -\t".contains(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_told_apart() {
        let cases: &[(Kind, &[&str])] = &[
            (
                Kind::Pass,
                &[
                    "test errors::fails_when_empty ... ok",
                    "tests/a.py::test_level[ERROR] PASSED   [ 11%]",
                    "  ✓ throws TypeError: when it failed (3 ms)",
                    "ok 12 - reports an error: twice",
                    "=== RUN   TestFailure",
                    "[       OK ] Shop.Fails (0 ms)",
                    "case 12 passed",
                ],
            ),
            (
                Kind::Plain,
                &[
                    "gcc -Werror=format -c src/error.c -o error.o",
                    "    raise ValueError(text)",
                    "listening on example.com:443",
                ],
            ),
            (
                Kind::Error,
                &[
                    "a.c:3:7: error: 'shelf' undeclared",
                    "src/a.ts(1,5): error TS2322: Type 'string' is not assignable",
                    "src/a.ts:1:5 - error TS2322: Type 'string' is not assignable",
                    "  4:18  error  'limit' is constant  no-const-assign",
                    "error[E0308]: mismatched types",
                    "   ^-- SC1037 (error): Braces are required",
                    "./a.go:3:1: undefined: shelf",
                    "a.py:3:1: F821 undefined name 'shelf'",
                    "java.lang.IllegalStateException: closed",
                    "#12 3.456 E: Unable to locate package shelf",
                    "web-1  | KeyError: 'pear'",
                    "2031-04-05T10:11:12.123Z ERROR the till is not ok",
                    "time=10:11 level=error msg=closed",
                    "make[1]: *** [Makefile:4: shop] Error 1",
                    "a.c:(.text+0x9): undefined reference to `audit'",
                    "[ERROR] /src/A.java:[3,7] cannot find symbol",
                    "thread 'a' panicked at src/lib.rs:7:9:",
                    "WARNING: DATA RACE",
                ],
            ),
            (
                Kind::Failure,
                &[
                    "test a ... FAILED",
                    "--- FAIL: TestA (0.00s)",
                    "not ok 3 - passes",
                    "FAILED a.py::test_a - assert status == OK",
                    "case 0 failed",
                    "#   Failed test 'adds'",
                    "test_a (shop.Shop.test_a) ... ERROR",
                    "check 7 ... not ok",
                    "[INFO] BUILD FAILURE",
                    " 91/300 Test  #91: a ......***Failed    0.00 sec",
                ],
            ),
            (
                Kind::Warning,
                &[
                    "a.c:2:7: warning: unused variable 'error' [-Wunused-variable]",
                    "npm warn deprecated glob@7.2.3: no longer supported",
                    "  a.py:3: DeprecationWarning: use b",
                    "a.py:3:0: C0116: Missing docstring",
                ],
            ),
            (
                Kind::Summary,
                &["test result: ok. 8 passed; 0 failed", "Tests run: 5, Failures: 0, Errors: 0", "# fail 0"],
            ),
            (
                Kind::Tally,
                &["=== 3 failed, 7 passed in 0.2s ===", "Tests run: 5, Failures: 1", "  2 failing", "Found 2 errors."],
            ),
            (Kind::Progress, &["   Compiling thiserror v2.0.1", "Downloading error-ex-1.3.2.tgz"]),
            (Kind::Source, &["  12 |     return Err(Error::Failed);", "      1| require('./gone');"]),
            (
                Kind::Frame,
                &["\tat Shop.fails(Shop.java:12)", "  File \"a.py\", line 3, in error", " --> src/lib.rs:4:1"],
            ),
        ];
        let all = cases.iter().flat_map(|(kind, lines)| lines.iter().map(move |line| (kind, line)));
        let found = all.map(|(kind, line)| (*kind, classify(crate::prefix::unwrap(line.as_bytes())), line));
        assert_eq!(found.filter(|(kind, found, _)| kind != found).collect::<Vec<_>>(), []);
    }
}
