//! The routes by which a shell hands its output over, in a real bash that is set up as each agent sets it up.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use barbless_agents::handover::Relay;
use serde_json::json;

use crate::support::trim::{add_test_run, assert_trimmed, log};
use crate::support::{SESSION, World, run, signal, write};

/// A world in which a Claude Code session has begun, and the line that its shell reads first.
fn claude() -> (World, String) {
    let world = World::new();
    add_test_run(&world);
    let file = world.user_home.join(".claude/session-env").join(SESSION).join("hook.sh");
    write(&file, "");
    for _ in 0..2 {
        let payload = world.payload("claude", "SessionStart", json!({})).to_string();
        run(world.client("claude", "SessionStart").env("CLAUDE_ENV_FILE", &file), payload).ok();
    }
    let setup = fs::read_to_string(file).unwrap();
    assert_eq!(setup.lines().count(), 1);
    (world, setup)
}

fn in_claude(world: &World, setup: &str, command: &str) -> (String, ExitStatus) {
    let path = world.user_home.join("tmp/claude-0/project").join(SESSION).join("tasks/a.output");
    write(&path, "");
    let file = File::options().append(true).open(&path).unwrap();
    let line = format!("true && {setup}: && eval '{}' < /dev/null && pwd -P >| ../cwd", command.replace('\'', r"'\''"));
    let mut shell = world.command("bash");
    shell.args(["-c", &line]).env("CLAUDE_CODE_SESSION_ID", SESSION).stdout(file.try_clone().unwrap()).stderr(file);
    let status = shell.status().unwrap();
    (fs::read_to_string(path).unwrap(), status)
}

#[test]
fn claudes_shell_trims_as_it_exits_and_is_otherwise_the_same() {
    let (world, setup) = claude();
    world.kill_daemon();
    for (command, code) in
        [("sh run-tests", 3), ("set -eu; IFS=:; cd .; sh run-tests 0", 0), ("set -e; sh run-tests 9", 9)]
    {
        let (output, status) = in_claude(&world, &setup, command);
        assert_trimmed(&output);
        assert_eq!(status.code(), Some(code));
    }
    for command in [
        "set -x; false",
        "kill -TERM $$",
        "cat expected.log; exit 1",
        "sh run-tests 2>&1 | cat",
        "trap 'echo bye' EXIT",
    ] {
        assert!(in_claude(&world, &setup, command) == in_claude(&world, "", command), "{command}");
    }
    in_claude(&world, &setup, "exec >mine.log 2>&1; sh run-tests");
    assert!(fs::read_to_string(world.project.join("mine.log")).unwrap() == log());
}

#[test]
fn claudes_background_commands_and_a_stopped_barbless_are_left_alone() {
    let (world, setup) = claude();
    let input = json!({ "command": "sh run-tests", "run_in_background": true });
    world.send("claude", "PreToolUse", json!({ "tool_input": input })).goes_on();
    assert!(in_claude(&world, &setup, "sh run-tests").0 == log());

    assert_eq!(world.shell("claude", "sh run-tests").goes_on().command(), "");
    assert_trimmed(&in_claude(&world, &setup, "sh run-tests").0);

    world.barbless(&["daemon", "stop", "--yes"]).ok();
    assert!(in_claude(&world, &setup, "sh run-tests").0 == log());
}

fn codex() -> World {
    let world = World::new();
    add_test_run(&world);
    world.barbless(&["mount", "codex"]).ok();
    world
}

/// The shell for a line as the hook rewrites it.
fn relayed(world: &World, command: &str) -> Command {
    let line = world.shell("codex", command).goes_on().command();
    assert!(line.len() > command.len() && line.ends_with(command), "{command} became {line:?}");
    let mut shell = world.command("bash");
    shell.args(["-c", &line]).env("CODEX_SESSION_ID", SESSION);
    shell
}

#[test]
fn codex_gets_the_prefix_only_for_logs_and_only_with_its_rule() {
    let world = codex();
    for command in ["ls", "git diff", "echo hello", "npm run dev", "make > run.log", "make | wc -l", "make &"] {
        assert_eq!(world.shell("codex", command).ok().stdout, "", "{command}");
    }
    write(&world.user_home.join(".codex/rules").join(Relay::RULE_FILE), "");
    assert_eq!(world.shell("codex", "make test").ok().stdout, "");
}

#[test]
fn hooks_see_the_users_own_command_on_codex() {
    let world = codex();
    world.set_hooks(json!([
        { "event": "tool.before", "when": { "runs": ["make deploy"] }, "do": "refuse" },
        { "event": "tool.after", "do": "context", "with": { "text": "Ran <{command}>." } },
    ]));
    let line = world.shell("codex", "make test").command();
    let reply = world.send("codex", "PostToolUse", json!({ "tool_input": { "command": line } }));
    assert_eq!(reply.context(), "Ran <make test>.");
    assert_eq!(world.shell("codex", &line).command(), line);
    assert_eq!(world.shell("codex", &line.replace("test", "deploy")).denied("").command(), "");
}

#[test]
fn the_relay_trims_and_is_otherwise_the_same() {
    let world = codex();
    let mut shell = relayed(&world, "trap : EXIT; exec sh run-tests");
    world.kill_daemon();
    let done = run(&mut shell, "");
    assert_trimmed(&done.stdout);
    assert_eq!(done.code, Some(3));

    write(&world.project.join("report"), "env | sort; pwd; cat; trap; no-such-tool");
    for command in
        ["sh report; echo $0 $# $-; no-such-tool", "sh -e run-tests 0 >/dev/null 2>&1; kill -TERM $$", "set -e; ./none"]
    {
        let plain = run(
            world.command("bash").args(["-c", &format!("exec 2>&1; {command}")]).env("CODEX_SESSION_ID", SESSION),
            "typed",
        );
        let done = run(&mut relayed(&world, command), "typed");
        assert_eq!((done.code, done.stdout), (plain.code, plain.stdout), "{command}");
    }
}

#[test]
fn a_question_gets_through_the_relay_and_a_signal_gets_back() {
    let world = codex();
    write(&world.project.join("ask"), "echo 'Go on?'; read -r answer; echo \"Got $answer\"; read -r answer");
    let mut child = relayed(&world, "sh ask").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    assert_eq!(lines.next().unwrap().unwrap(), "Go on?");
    stdin.write_all(b"yes\n").unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "Got yes");
    signal(child.id(), libc::SIGTERM);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}
