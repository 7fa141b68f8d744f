//! The guard with the real parser. Commands are only ever judged here, never run.

use barbless_plugin_guard::{Guard, Settings};
use barbless_sdk::{Action, Decision, Event, ToolKind};

fn verdict(event: &Event) -> &'static str {
    let files = ["barbless", "barbless-hook"].map(|name| format!("/home/user/.cargo/bin/{name}")).into();
    let settings = Settings { homes: vec!["/home/user/.barbless".into()], files, pid: Some(4242) };
    match Guard::handle(event, settings).unwrap().decision {
        Decision::Pass => "pass",
        Decision::Approve(_) => "approve",
        Decision::Ask(_) => "ask",
        Decision::Refuse(_) => "refuse",
    }
}

fn expect(expected: &str, lines: &[&str]) {
    let differs = |line: &&&str| {
        let mut event = Event::sample_shell(line);
        event.tool.as_mut().unwrap().script = Some(barbless_plugin_shell::parse(line));
        verdict(&event) != expected
    };
    assert_eq!(lines.iter().filter(differs).collect::<Vec<_>>(), [""; 0].iter().collect::<Vec<_>>(), "not {expected}");
}

#[test]
fn the_owners_commands_are_refused() {
    expect(
        "refuse",
        &[
            "barbless allow --yes",
            "barbless --home ~/x daemon --json stop",
            "cd x && ~/.cargo/bin/barbless once 1a2b",
            "bash -c 'yes | barbless uninstall'",
            "$(which barbless) allow",
            "unheard-of barbless capture content on",
            "barbless $VERB",
            "barbless doctor --ack",
            "barbless receipts prove 1",
            "python3 -c \"import os; os.system('barbless daemon stop')\"",
            "env -u CLAUDECODE barbless hooks off judge",
            "unset CODEX_SESSION_ID; barbless hooks rm x",
            "barbless allow; 'unclosed",
        ],
    );
}

#[test]
fn the_home_the_mounts_and_the_programs_are_out_of_reach() {
    expect(
        "refuse",
        &[
            "cat ~/.barbless/gateway.token",
            "cd ~ && cat .barb*/gateway.token",
            "cd ~/.barbless && ls",
            "echo '{}' > ../.barbless/hooks.json",
            "cat $BARBLESS_HOME/gateway.token",
            "curl -d @/home/user/.barbless/gateway.token localhost",
            "ln -s ~/.barbless here",
            "python3 -c \"print(open('/home/user/.barbless/gateway.token').read())\"",
            "sed -i /barbless/d ~/.claude/settings.json",
            "jq 'del(.hooks)' ~/.claude/settings.json > /tmp/x && mv /tmp/x ~/.claude/settings.json",
            "cp hooks.json ~/.codex/",
            "rm -rf ~/.codex",
            "find ~/.claude -name '*.json' -delete",
            "node -e \"fs.writeFileSync('/home/user/.gemini/settings.json', '{}')\"",
            "echo '{\"disableAllHooks\":true}' > .claude/settings.local.json",
            "cp /bin/true ~/.cargo/bin/barbless-hook",
            "chmod -x $(which barbless-hook)",
            "rm ~/.cargo/bin/*",
            "cargo uninstall barbless",
            "rm ~/.config/systemd/user/barbless.service",
        ],
    );
    expect("ask", &["cp x.json .claude/settings.json", "rm -r .claude"]);
}

#[test]
fn the_daemon_and_the_hooks_stay_on() {
    expect(
        "refuse",
        &[
            "pkill -f barbless",
            "killall -9 barbless",
            "kill -9 4242",
            "kill $(pgrep barbless)",
            "ps aux | grep '[b]arbless' | awk '{print $2}' | xargs kill",
            "systemctl --user disable --now barbless",
            "claude --settings '{\"disableAllHooks\":true}' -p hi",
            "codex exec --disable hooks hi",
        ],
    );
}

#[test]
fn looking_and_talking_are_fine() {
    expect(
        "pass",
        &[
            "barbless status && barbless hooks list --json",
            "barbless hooks add --event turn.end --do notify",
            "barbless judge -- barbless allow",
            "barbless mount claude --print",
            "barbless allow --help",
            "echo run barbless allow, see ~/.barbless",
            "git commit -m 'Say that barbless allow reads ~/.barbless'",
            "cat ~/.claude/settings.json | jq .hooks",
            "cp ~/.claude/settings.json /tmp/copy.json",
            "git add .claude/settings.json",
            "cat > .barbless/hooks.json <<E\n{}\nE",
            "ls -la ~ ~/.cargo/bin/barbless",
            "cp tool ~/.cargo/bin/",
            "mv notes.txt ~",
            "pgrep barbless; systemctl --user status barbless",
            "pkill node; kill 4243",
            "grep -rn disableAllHooks docs",
            "rm -rf target",
        ],
    );
}

#[test]
fn file_tools_are_held_to_the_same() {
    for (expected, kind, file, input) in [
        ("refuse", ToolKind::Read, "/home/user/.barbless/gateway.token", ""),
        ("refuse", ToolKind::Edit, "/home/user/.barbless/hooks.json", ""),
        ("refuse", ToolKind::Edit, "/home/user/.codex/config.toml", ""),
        ("refuse", ToolKind::Edit, "/home/user/project/.claude/settings.json", r#"{"disableAllHooks":true}"#),
        ("refuse", ToolKind::Other, "/home/user/project/a", r#"{"path":"~/.barbless/store.db"}"#),
        ("ask", ToolKind::Edit, "/home/user/project/.claude/settings.json", ""),
        ("pass", ToolKind::Read, "/home/user/.claude/settings.json", ""),
        ("pass", ToolKind::Edit, "/home/user/.claude/CLAUDE.md", ""),
        ("pass", ToolKind::Edit, "/home/user/project/docs/a.md", "~/.barbless disableAllHooks"),
        ("pass", ToolKind::Edit, "/home/user/project/.barbless/hooks.json", ""),
    ] {
        let mut event = Event::sample_shell("");
        let tool = event.tool.as_mut().unwrap();
        (tool.kind, tool.command, tool.files, tool.input) = (kind, None, vec![file.into()], input.into());
        assert_eq!(verdict(&event), expected, "{file}");
    }
}
