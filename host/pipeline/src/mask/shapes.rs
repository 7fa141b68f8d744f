//! What credentials look like.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

struct Shape {
    /// Named in the mask.
    kind: &'static str,
    /// One of these is in any match, in some letter case. Most texts have none, and then no regex is even compiled.
    hints: &'static [&'static str],
    /// The secret is the first group that took part, or else the whole match.
    pattern: &'static str,
}

const fn shape(kind: &'static str, hints: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { kind, hints, pattern }
}

/// A name that ends like this holds a secret. `max_tokens` and `token_count` do not.
macro_rules! secret_name {
    () => {
        r"(?i:secret|token|password|passwd|passphrase|credentials?|(?:api|access|secret|private|auth)[_-]?key)"
    };
}
const NAME_HINTS: &[&str] = &["secret", "token", "passw", "passphrase", "credential", "key"];

const SHAPES: &[Shape] = &[
    shape(
        "private_key",
        &["PRIVATE KEY"],
        r"PRIVATE KEY(?: BLOCK)?-----((?:(?:\s|\\n)+[A-Za-z0-9+/=]{40,})+(?:(?:\s|\\n)+[A-Za-z0-9+/]+=+)?)",
    ),
    shape(
        "github_token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    ),
    shape("gitlab_token", &["glpat-"], r"glpat-[\w-]{20,}"),
    shape("aws_key", &["AKIA", "ASIA"], r"\bA[KS]IA[0-9A-Z]{16}\b"),
    shape("anthropic_key", &["sk-ant-"], r"sk-ant-[\w-]{16,}"),
    shape("openai_key", &["sk-"], r"\bsk-(?:(?:proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    shape("stripe_key", &["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    shape("slack_token", &["xox", "xapp-"], r"\b(?:xox[a-z]|xapp)-[\w-]{10,}"),
    shape("google_key", &["AIza", "ya29."], r"AIza[\w-]{35}|ya29\.[\w-]{20,}"),
    shape("npm_token", &["npm_"], r"\bnpm_[A-Za-z0-9]{36,}"),
    shape("pypi_token", &["pypi-"], r"\bpypi-Ag[\w-]{30,}"),
    shape("huggingface_token", &["hf_"], r"\bhf_[A-Za-z0-9]{30,}"),
    shape("jwt", &["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}"),
    shape(
        "webhook",
        &["hooks.slack.com", "/api/webhooks/"],
        r"(?:hooks\.slack\.com/[a-z]+|/api/webhooks)/([\w/-]{16,})",
    ),
    shape("password", &["://"], r#"://[^\s/:@'"]*:([^\s/@'"]+)@"#),
    shape("password", &["curl "], r#"\bcurl [^|;&\n]*?(?:-u|--user)[ =]?["']?[^\s:"']*:([^\s"']+)"#),
    shape("authorization", &["bearer "], r"(?i:\bbearer) ([\w.~+/=-]{16,})"),
    shape(
        "authorization",
        &["authorization"],
        r#"(?i:authorization["']?: ?["']?(?:bearer|basic|token)) ([\w.~+/=-]{6,})"#,
    ),
    shape(ASSIGNED, NAME_HINTS, concat!(secret_name!(), r#"=(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'&;]+))"#)),
    shape(
        FOLLOWING,
        NAME_HINTS,
        concat!(secret_name!(), r#"["']?(?::[ \t]*|[ \t]+=[ \t]+)(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;]+))"#),
    ),
    shape(
        ASSIGNED,
        NAME_HINTS,
        concat!(r"--[\w-]*", secret_name!(), r#"[ \t]+(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';]+))"#),
    ),
];

/// The kinds that are known by the name before them: `TOKEN=x` or `--token x`, and `token: x`.
const ASSIGNED: &str = "secret";
const FOLLOWING: &str = "secret_value";

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// Whether a JSON field of this name holds a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| compile(concat!(secret_name!(), "$|^(?i:authorization|cookie)$")));
    name.len() >= 5 && NAME.is_match(name.as_bytes())
}

/// Each credential in `text`, with its kind. In a shell line, `literal` gives how much of a text is free of syntax.
pub(super) fn find(text: &str, literal: Option<fn(&str) -> usize>) -> Vec<(Range<usize>, &'static str)> {
    static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let hints =
            SHAPES.iter().enumerate().flat_map(|(index, shape)| shape.hints.iter().map(move |hint| (hint, index)));
        let (hints, owners): (Vec<&&str>, _) = hints.unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(hints).expect("the hints are few"), owners)
    });
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

    // The lines that hold a hint of each shape. Only a private key runs on past its line.
    let mut hinted = [const { Vec::<Range<usize>>::new() }; SHAPES.len()];
    for hint in HINTS.0.find_overlapping_iter(text) {
        let index = HINTS.1[hint.pattern().as_usize()];
        if hinted[index].last().is_none_or(|line| line.end < hint.end()) {
            let end = text[hint.end()..].find('\n').filter(|_| SHAPES[index].kind != "private_key");
            let start = text[..hint.start()].rfind('\n').unwrap_or(0);
            hinted[index].push(start..end.map_or(text.len(), |end| hint.end() + end));
        }
    }
    let mut found = Vec::new();
    for (index, line) in
        hinted.iter().enumerate().flat_map(|(index, lines)| lines.iter().map(move |line| (index, line)))
    {
        let shape = &SHAPES[index];
        for groups in
            COMPILED[index].get_or_init(|| compile(shape.pattern)).captures_iter(text[line.clone()].as_bytes())
        {
            let within = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match()).range();
            let mut range = line.start + within.start..line.start + within.end;
            // What looks like the rest of a quoted value could as well be the next command.
            if let (Some(literal), false) = (literal, shape.kind == "private_key") {
                range.end = range.start + literal(&text[range.clone()]);
            }
            if is_plausible(shape.kind, &text[range.clone()], literal.is_some()) {
                found.push((range, shape.kind));
            }
        }
    }
    found
}

/// Whether what follows a secret's name is a secret, rather than a count, a variable, a path or the next word.
fn is_plausible(kind: &str, value: &str, in_shell: bool) -> bool {
    let is_count = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_path = value.starts_with(['/', '~', '.']) || value.contains("/..");
    let is_reference = value.starts_with(['$', '<', '{']);
    match kind {
        _ if value.is_empty() => false,
        ASSIGNED | FOLLOWING if is_count || is_path || is_reference || value.starts_with(['-', '=', ':']) => false,
        // A word of its own may be a program, a branch or a file, which guards must see.
        FOLLOWING => {
            let mixed = value.contains(|letter: char| letter.is_ascii_digit()) || value.len() >= 16;
            value.len() >= 6 && mixed && !(in_shell && value.len() < 32 && value.contains(['.', '/']))
        }
        _ => true,
    }
}
