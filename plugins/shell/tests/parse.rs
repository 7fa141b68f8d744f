//! What lines parse to.

use barbless_plugin_shell::{MAX_LENGTH, parse};
use barbless_sdk::shell::{Input, Part, RedirectKind, Span};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each command's plain words, with ` ; ` between commands.
fn plain(line: &str) -> String {
    let script = parse(line);
    assert_eq!(script.problem, None, "{line}");
    let commands = script.commands.iter().filter(|command| !command.words.is_empty());
    commands.map(|command| command.plain.join(" ")).collect::<Vec<_>>().join(" ; ")
}

#[test]
fn every_command_that_would_run_is_found() {
    for (line, expected) in [
        ("a && b || c; d & e | f |& g\nh # i", "a ; b ; c ; d ; e ; f ; g ; h"),
        ("(a; { b; }) > x", "a ; b"),
        ("if a; then b; elif c; then d; else e; fi", "a ; b ; c ; d ; e"),
        ("while a; do b; done; until c\ndo d\ndone", "a ; b ; c ; d"),
        ("case $(a) in (x|y) b;; *) c ;; esac", "a ; b ; c"),
        ("for x in 1 2; do a $x; done", "a 1 ; a 2"),
        ("f() { a \"$1\"; }; f b", "f b ; a b"),
        ("function f { a; }", "a"),
        ("a \"$(b `c`)\" <(d) ${x:-$(e)} $((1 + $(f)))", "c ; b $(…) ; d ; e ; f ; a $(…) <(…) $x… …"),
        ("a <<E\n$(b)\nE\nc <<'E'\n$(d)\nE", "b ; a ; c"),
        ("a \"$(cat <<'E'\n) b\nE\n)\"", "cat ; a ) b"),
        ("[[ -f x && $(a) < y ]] && ! b", "a ; [[ -f x && $(…) < y ; b"),
        ("time (a); time b", "a ; time b ; b"),
        ("r''m \\-r\"f\" $'\\x61\\142' a\\\nb", "rm -rf ab ab"),
        ("x='a -b'; $x \"$x\"; a${IFS}b", "a -b a -b ; a b"),
        ("a {b,c{1..2}}d {} {e}", "a bd c1d c2d {} {e}"),
        ("x=a/b.c.d; a ${x%.*} ${x%%.*} ${x#*.} ${x##*.}", "a a/b.c a/b c.d d"),
        ("$(echo a) b", "echo a ; a b"),
        ("/usr/bin/git -C x -c a=b --no-pager push -f", "git push -f"),
        ("git --version; cargo +nightly test", "git --version ; cargo test"),
        ("docker -H x compose -f y down -v", "docker compose down -v"),
        ("echo 'git push' sh -c a; command -v a", "echo git push sh -c a ; command -v a"),
    ] {
        assert_eq!(plain(line), expected, "{line}");
    }
}

#[test]
fn wrappers_are_unwrapped() {
    for line in [
        "sudo -Eu root A=1 a b",
        "env -i -u X A=1 timeout -s KILL 5 nice -n5 nohup a b",
        "env -S 'a' b",
        "bash -euo pipefail -c 'a b'",
        "sh -c 'a \"$1\"' sh b",
        "sh -c '\"$@\"' sh a b",
        "eval a 'b'",
        "bash <<E\na b\nE",
        "echo 'a b' | sudo sh",
        "cat <<E | bash -s\na b\nE",
        "source <(echo a b)",
        "ssh -p 22 host -t 'a b'",
        "pdsh -w host 'a b'",
        "pssh -h hosts 'a b'",
        "clush -g web a b",
        "adb shell 'a b'",
        "nodemon --exec 'a b'",
        "concurrently 'a b'",
        "echo 'a b' | at now",
        "sqlite3 x.db '.shell a b'",
        "su - root -c 'a b'",
        "flock /tmp/lock -c 'a b'",
        "docker compose -f x exec -u root db a b",
        "kubectl -n x exec -it pod -c y -- a b",
        "uv run --with x a b",
        "npx -y a b",
        "watch -n 1 'a b'",
        "echo b | xargs -n1 a",
        "echo b | xargs -I% sh -c 'a %'",
        "parallel a ::: b",
        "find . -exec a b \\;",
        "trap 'a b' EXIT",
        "python3 -c \"import os; os.system('a b')\"",
        "node -e \"require('child_process').spawnSync('a', ['b'], {stdio: 'inherit'})\"",
        "git rebase -x 'a b' main",
        "unheard-of --flag bash -c 'a b'",
    ] {
        let script = parse(line);
        let last = script.commands.last().unwrap();
        assert_eq!((last.plain.join(" ").as_str(), &script.problem), ("a b", &None), "{line}");
        assert!(last.wrapper.is_some(), "{line}");
        let remote = ["ssh", "pdsh", "pssh", "clush", "adb", "docker", "kubectl"];
        assert_eq!(last.remote, remote.iter().any(|name| line.starts_with(name)), "{line}");
    }
}

#[test]
fn the_folder_follows_cd_where_that_is_certain() {
    for (line, expected) in [
        ("a", Some("")),
        ("cd x/y && cd ../z; a", Some("x/z")),
        ("cd ../..; a", Some("../..")),
        ("cd; cd x; a", Some("~/x")),
        ("cd \"$HOME/..\"; a", Some("~/..")),
        ("cd '~'; a", Some("./~")),
        ("cd /x/../..; a", Some("/")),
        ("(cd x); cd y | b; a", Some("")),
        ("cd x; cd -; a", Some("")),
        ("cd x || exit; a", Some("x")),
        ("b && cd x && a", Some("x")),
        ("env -C x a", Some("x")),
        ("cd x || a", None),
        ("b && cd x; a", None),
        ("if b; then cd x; fi; a", None),
        ("while b; do cd ..; a; done", None),
        ("cd $X; a", None),
    ] {
        assert_eq!(parse(line).commands.last().unwrap().folder.as_deref(), expected, "{line}");
    }
}

#[test]
fn words_say_what_they_are_made_of() {
    let text = |text: &str| Part::Text(text.into());
    for (line, expected) in [
        ("a '*' ", vec![]),
        ("a ~/x", vec![Part::Folder("~".into()), text("/x")]),
        ("eval \"a '$HOME/x'\"", vec![Part::Folder("~".into()), text("/x")]),
        ("a 'x'*.rs", vec![text("x"), Part::Glob("*.rs".into())]),
        ("a x$Y", vec![text("x"), Part::Variable("Y".into())]),
        ("b && y=1; a $y", vec![Part::Unknown]),
        ("y=1; while b; do a $y; y=2; done; a $y", vec![Part::Unknown]),
        ("b | xargs a", vec![Part::Output(Span { start: 0, end: 1 })]),
        ("b | while read -r y; do a \"$y\"; done", vec![Part::Output(Span { start: 0, end: 1 })]),
    ] {
        let script = parse(line);
        let word = &script.commands.last().unwrap().words[1];
        assert_eq!((&word.parts, word.literal), (&expected, expected.is_empty()), "{line}");
    }
}

#[test]
fn redirections_name_files_and_not_descriptors() {
    let script = parse("a <i >o 2>>e 2>&1 >&- &>b >&c <<<text");
    let command = &script.commands[0];
    let files: Vec<_> = command.redirects.iter().map(|file| (file.kind, file.target.text.as_str())).collect();
    use RedirectKind::{Append, Read, Write};
    assert_eq!(files, [(Read, "i"), (Write, "o"), (Append, "e"), (Write, "b"), (Write, "c")]);
    assert!(matches!(&command.input, Some(Input::Text(word)) if word.text == "text"));
}

#[test]
fn bad_and_oversized_lines_have_a_problem() {
    let doubling = format!("x=aaaaaaaa; {} a $x", "x=$x$x; ".repeat(60));
    let loops = format!("{}a{}", "for x in 1 2 3 4; do ".repeat(20), "; done".repeat(20));
    let repeated =
        ["(", "$(", "${x:-", "$((", "{ ", "sudo ", "eval ", "a;", "f()", "\"$("].map(|text| text.repeat(50_000));
    let short = ["a 'b", "a \"b", "a $(b", "a |", "a &&", "if a", "a )", "a >", "a <<E\nb", "a\0", "f() { f; }; f"];
    for line in repeated.into_iter().chain(short.map(String::from)).chain([doubling, loops, "a".repeat(MAX_LENGTH + 1)])
    {
        assert!(parse(&line).problem.is_some(), "{line:.60}");
    }
    assert_eq!(parse("a\nb 'c").commands[0].plain, ["a"]);
}

const TOKENS: &[&str] = &[
    " ",
    " ",
    "\n",
    ";",
    "&",
    "|",
    "(",
    ")",
    "{",
    "}",
    ",",
    "..",
    "<",
    ">",
    "<<",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "$(",
    "${",
    "=",
    "~",
    "#",
    "*",
    "[",
    "]",
    "a",
    "é",
    "1",
    "-",
    "--",
    "-c ",
    "-I",
    "if ",
    "then ",
    "fi",
    "for ",
    "in ",
    "do ",
    "done",
    "case ",
    "esac",
    "[[ ",
    "cd ",
    "sh ",
    "eval ",
    "xargs ",
    "sudo ",
    "ssh ",
    "echo ",
    "find -exec ",
    "docker ",
    "compose ",
    "exec ",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_parses_to_a_script_that_only_points_backwards(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..14)) {
        for (index, command) in parse(&tokens.concat()).commands.iter().enumerate() {
            prop_assert!(command.wrapper.is_none_or(|wrapper| (wrapper as usize) < index));
            for part in command.words.iter().flat_map(|word| &word.parts) {
                if let Part::Output(span) | Part::Pipe(span) = part {
                    prop_assert!(span.start <= span.end && span.end as usize <= index);
                }
            }
        }
    }
}
