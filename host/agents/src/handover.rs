//! The shell text by which a command's output comes to barbless where no hook's reply could replace it.

use std::path::{Path, PathBuf};

/// How the output of an agent's shell commands comes to be trimmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// By a hook's reply, where the event allows one.
    Reply,
    /// The session's shell rewrites its output file as it exits: see [`exit_trap`].
    ExitTrap,
    /// The line is prefixed so that it runs under `barbless relay`: see [`Relay`].
    Relay,
}

impl Route {
    /// The commands whose output this route cannot reach.
    pub fn left_alone(self) -> &'static str {
        match self {
            Self::Reply => "those that succeed, if a reply can replace output only with an error",
            Self::ExitTrap => {
                "those in the background; failed ones that `exec`, set an EXIT trap, or ran in a session older than the mount, or on Windows"
            }
            Self::Relay => {
                "those in a terminal or a shell other than bash and zsh; all on Windows, or without the rule that `barbless mount codex` adds"
            }
        }
    }
}

/// Single quotes alone, which every shell and Codex's rule matcher read the same way.
fn quote(text: &str) -> String {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn barbless(program: &Path, home: &Path) -> Option<String> {
    Some(format!("{} --home {}", quote(program.to_str()?), quote(home.to_str()?)))
}

/// A line for the file that Claude Code's shell reads before each command, in bash or zsh. Where the system says that
/// little was printed, no process is started. A trap that is already set stays.
pub fn exit_trap(program: &Path, home: &Path) -> Option<String> {
    let action = format!(
        "{{ set +eu -- \"$?\"; barbless_at=; IFS=' \t' read -r _ barbless_at </proc/self/fdinfo/1; \
         [ \"${{barbless_at:-999}}\" -lt 600 ] || {} shell-exit --status \"$1\" -- \
         \"$BASH_EXECUTION_STRING$ZSH_EXECUTION_STRING\" </dev/null; }} 2>/dev/null",
        barbless(program, home)?
    );
    Some(format!("[ -n \"${{BASH_VERSION:+$(trap -p EXIT)}}\" ] || trap {} EXIT\n", quote(&action)))
}

/// The user's command within the whole line that Claude Code gave its shell.
pub fn evaluated(line: &str) -> Option<String> {
    // The first `eval` that stands bare. What comes before it is the session's set-up, which may be any shell text.
    line.match_indices(" && eval ").find_map(|(at, start)| {
        let mut words = shlex::Shlex::new(&line[at + start.len()..]);
        let command = words.next()?;
        words.any(|word| word == "pwd").then_some(command)
    })
}

/// The script that a Codex command sources first. Codex's rules split such a line into its commands, so each of the
/// user's rules judges the rest as it would have alone; a pipe with `2>&1` would hide the line from all of them.
pub struct Relay {
    /// Where the script lies.
    pub path: PathBuf,
    text: String,
}

impl Relay {
    /// The name of the file, in Codex's `rules` folder, that holds [`Self::rule`].
    pub const RULE_FILE: &str = "barbless.rules";

    /// The relay of a home. None if Codex could not read its path as one plain word.
    pub fn of(home: &Path) -> Option<Self> {
        let path = home.join("relay.sh");
        let text = path
            .to_str()
            .filter(|text| cfg!(unix) && !text.contains(|c: char| c == '\'' || c.is_control()))?
            .to_owned();
        Some(Self { path, text })
    }

    /// What goes before the user's line.
    pub fn prefix(&self) -> String {
        format!(". {}; ", quote(&self.text))
    }

    /// The rule without which the prefix would count as one more command that the user has not allowed.
    pub fn rule(&self) -> String {
        let path = serde_json::Value::from(self.text.as_str());
        format!(
            "# Written by `barbless mount`. The script only runs the rest of its line, which your other rules judge.\n\
             prefix_rule(pattern = [\".\", {path}], decision = \"allow\")\n"
        )
    }

    /// The script. It does nothing unless it heads the line of a bash or zsh whose output is no terminal.
    pub fn script(&self, program: &Path) -> Option<String> {
        let (barbless, program, prefix) =
            (barbless(program, self.path.parent()?)?, quote(program.to_str()?), quote(&self.prefix()));
        Some(format!(
            r#"# Written by barbless: runs the rest of the line in the same shell, with its output trimmed.
if [ ! -t 1 ] && [ -x {program} ]; then
  case ${{BASH_EXECUTION_STRING-}} in {prefix}*)
    shopt -q login_shell && set -- -lc || set -- -c
    exec {barbless} relay -- "$0" "$1" "$BASH_EXECUTION_STRING"
  esac
  case ${{ZSH_EXECUTION_STRING-}} in {prefix}*)
    [[ -o login ]] && set -- -lc || set -- -c
    exec {barbless} relay -- "$ZSH_ARGZERO" "$1" "$ZSH_EXECUTION_STRING"
  esac
fi
"#
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_command_is_found_in_claudes_line() {
        let line = r#"source a && { 'eval' 'x'; } && eval 'a && eval '"'"'b'"'"'' < /dev/null && pwd -P >| /tmp/cwd"#;
        assert_eq!(evaluated(line).as_deref(), Some("a && eval 'b'"));
        assert_eq!(evaluated("make test"), None);
    }
}
