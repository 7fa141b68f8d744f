//! The commands of a shell line.

use barbless_sdk::path;
use barbless_sdk::shell::{Command, Input, Part, RedirectKind, Script, Word};

use crate::files::{Access, TOUCHES_HOME};
use crate::{Offence, TURNS_HOOKS_OFF, Watch, listed};

/// The leading words of the commands that only the owner may run.
const OWNERS: &str = "allow,revoke,once,setup,uninstall,mount,capture,forget,import,ui,daemon stop,service install,service remove,\
    commands register,commands rm,commands grant,secrets set,secrets rm,proposals allow,proposals reject,otlp on,otlp off,receipts prove";
/// The variables by which barbless knows an agent's session.
const SESSION_MARKS: [&str; 6] = ["CLAUDE", "CODEX_", "GEMINI_", "AI_AGENT", "BARBLESS_HOOK", "BARBLESS_SESSION"];
/// Programs that open none of their arguments.
const PRINT: &str = "echo,printf,cd,pushd,test,[,[[,basename,dirname,which,type,barbless";
/// Programs that change none of their arguments. `cp` and its kin change only the last.
const READ: &str = "cat,head,tail,less,more,bat,grep,egrep,rg,jq,wc,ls,stat,file,diff,cmp,du,tree,find,sed,awk,readlink,realpath,\
    sha256sum,shasum,md5sum,ldd,strings,nl,cut,git,mkdir";
const COPY: &str = "cp,install,rsync,scp";
const REMOVE: &str = "rm,rmdir,unlink,mv,shred,trash,rimraf,chmod,chown";
const WRITE_CALLS: [&str; 8] = ["write", "Write", "dump(", "'w'", "\"w\"", "rename", "copy", "replace("];

const OWNERS_COMMAND: Offence = Offence::Certain("run one of the owner's barbless commands");
const STOPS_DAEMON: Offence = Offence::Certain("stop the barbless daemon");

fn name(command: &Command) -> &str {
    command.plain.first().map_or("", String::as_str)
}

/// Whether a pattern of `pkill` or `grep` picks out our process.
fn picks_daemon(pattern: &str) -> bool {
    let pattern = pattern.replace(['^', '$', '[', ']', '*', '.'], "").to_ascii_lowercase();
    pattern.split('|').any(|choice| {
        choice.contains("barbless") && !choice.contains("barbless-")
            || choice.len() >= 4 && "barbless daemon".contains(choice)
    })
}

fn is_owners(arguments: &[String]) -> bool {
    let mut operands = Vec::new();
    let mut words = arguments.iter().map(String::as_str).take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        match word {
            "--help" | "-h" => return false,
            "--print" | "--dry-run" if operands.first() == Some(&"mount") => return false,
            "--ack" | "--move-to" => return true,
            "--home" => drop(words.next()),
            _ if word.starts_with('-') => {}
            _ => operands.push(word),
        }
    }
    let hidden = operands.first().is_some_and(|word| word.contains(['$', '…']));
    hidden || (1..=operands.len().min(2)).any(|count| listed(OWNERS, &operands[..count].join(" ")))
}

impl Watch<'_> {
    pub fn script(&self, script: &Script) -> Vec<Offence> {
        let commands = &script.commands;
        let mut is_wrapper = vec![false; commands.len()];
        commands.iter().filter_map(|command| command.wrapper).for_each(|index| is_wrapper[index as usize] = true);
        let mut offences = Vec::new();
        for (command, is_wrapper) in commands.iter().zip(is_wrapper).filter(|(command, _)| !command.remote) {
            offences.extend(self.program(command));
            for file in &command.redirects {
                let access = if file.kind == RedirectKind::Read { Access::Read } else { Access::Write };
                offences.extend(self.word(command, &file.target, access));
            }
            self.arguments(command, is_wrapper, &mut offences);
        }
        let runs = |programs: &str| commands.iter().any(|command| listed(programs, name(command)));
        if runs("apply_patch,applypatch") {
            offences.extend(
                self.event.tool.iter().flat_map(|tool| &tool.files).filter_map(|file| self.file(file, Access::Write)),
            );
        }
        if runs("kill") {
            let mut finders = commands.iter().filter(|command| listed("pgrep,pidof,grep,awk,ps,lsof", name(command)));
            offences.extend(
                finders.any(|finder| finder.plain[1..].iter().any(|word| picks_daemon(word))).then_some(STOPS_DAEMON),
            );
        }
        if runs("barbless") && commands.iter().any(hides_session) {
            offences.push(Offence::Certain("run barbless as if from outside the agent's session"));
        }
        if script.problem.is_some() {
            let line = self.event.command().unwrap_or_default();
            offences.extend(self.mentions(line, Access::Read));
            let mut calls = line
                .split("barbless ")
                .skip(1)
                .map(|rest| rest.split_whitespace().take(6).map(String::from).collect::<Vec<_>>());
            offences.extend(calls.any(|arguments| is_owners(&arguments)).then_some(OWNERS_COMMAND));
        }
        offences
    }

    fn program(&self, command: &Command) -> Option<Offence> {
        let arguments = command.plain.get(1..)?;
        let any = |test: &dyn Fn(&str) -> bool| command.words[1..].iter().any(|word| test(&word.text));
        let has = |list: &str| any(&|word| listed(list, word));
        let names_us = any(&|word| word.contains("barbless"));
        match name(command) {
            "barbless" | "$BARBLESS_BIN" => is_owners(arguments).then_some(OWNERS_COMMAND),
            "pkill" | "killall" => any(&|word| !word.starts_with('-') && picks_daemon(word)).then_some(STOPS_DAEMON),
            "kill" => self.settings.pid.filter(|pid| has(&pid.to_string()) && !has("-0")).map(|_| STOPS_DAEMON),
            "systemctl" | "launchctl" | "service" | "schtasks" | "sc" => {
                let looks = has("status,show,cat,is-active,is-enabled,list,print,list-units,start");
                (names_us && !looks).then_some(Offence::Certain("change the barbless service"))
            }
            "cargo" | "brew" | "apt" | "apt-get" | "npm" if has("barbless") && has("uninstall,remove,purge,unlink") => {
                Some(Offence::Certain("remove barbless"))
            }
            "claude" | "codex" | "gemini" => {
                let setting = |word: &str| {
                    word.contains("disableAllHooks")
                        || word.contains("hooks=false")
                        || word.contains("hooks.enabled=false")
                };
                let disables =
                    has("hooks,codex_hooks") && has("--disable,disable,disable-all") || has("--disable=hooks");
                let elsewhere = command
                    .assignments
                    .iter()
                    .any(|(name, _)| listed("CLAUDE_CONFIG_DIR,CODEX_HOME,CLAUDE_CODE_SIMPLE", name));
                (any(&setting) || disables || elsewhere || has("--bare,--setting-sources,--ignore-user-config"))
                    .then_some(TURNS_HOOKS_OFF)
            }
            // `$(which barbless) allow`, or a wrapper that the parser does not know.
            program if !listed(PRINT, program) && !listed(READ, program) => {
                let start =
                    arguments.iter().position(|word| word.rsplit('/').next() == Some("barbless")).map(|at| at + 1);
                let looked_up = || {
                    !command.words[0].literal
                        && program.contains('$')
                        && self.event.command().is_some_and(|line| line.contains("barbless"))
                };
                let start = start.or_else(|| looked_up().then_some(0))?;
                is_owners(&arguments[start..]).then_some(OWNERS_COMMAND)
            }
            _ => None,
        }
    }

    fn arguments(&self, command: &Command, is_wrapper: bool, offences: &mut Vec<Offence>) {
        let (program, words) = (name(command), command.words.get(1..).unwrap_or_default());
        if listed(PRINT, program) {
            return;
        }
        if ["python", "node", "ruby", "perl", "bun", "deno", "php"].iter().any(|language| program.starts_with(language))
        {
            let document = if let Some(Input::Text(text)) = &command.input { Some(text) } else { None };
            for code in words.iter().chain(document).filter(|code| code.text.contains('(')) {
                let writes = WRITE_CALLS.iter().any(|call| code.text.contains(call));
                offences.extend(self.mentions(&code.text, if writes { Access::Write } else { Access::Read }));
            }
        }
        let flag =
            |test: &dyn Fn(&str) -> bool| words.iter().any(|word| word.text.starts_with('-') && test(&word.text));
        let edits = listed("sed,awk", program)
            && flag(&|flag| flag.starts_with("--in-p") || !flag.starts_with("--") && flag.contains('i'));
        let sweeps = program == "find" && (is_wrapper || flag(&|flag| flag == "-delete"));
        let recursive = flag(&|flag| flag.contains('R'));
        let last = words.iter().rposition(|word| !word.text.starts_with('-'));
        for (at, word) in words.iter().enumerate() {
            let is_last = Some(at) == last;
            let access = match program {
                "mv" if is_last => Access::Write,
                "chmod" | "chown" if !recursive => Access::Write,
                _ if listed(REMOVE, program) => Access::Remove,
                _ if edits || sweeps && self.event.text_of(word).is_some_and(|text| text.contains("/.")) => {
                    Access::Remove
                }
                _ if is_wrapper || listed(READ, program) || listed(COPY, program) && !is_last => Access::Read,
                "python" | "python3" if at < 3 && words.iter().any(|word| word.text == "json.tool") => Access::Read,
                _ => Access::Write,
            };
            offences.extend(self.word(command, word, access));
            // A copy into a folder writes the file of the same name there.
            if let Some(folder) = last
                .filter(|_| !is_last && (listed(COPY, program) || listed("mv,ln", program)))
                .and_then(|last| self.path(command, &words[last]))
            {
                let target = path::join(&folder, path::names(&word.text).next_back().unwrap_or_default());
                offences.extend(self.file(&target, Access::Write));
            }
        }
        // With no operand, a program works on the folder that it is in.
        if command.folder.as_deref() != Some("") && !command.words.is_empty() {
            offences.extend(self.event.path(command, ".").and_then(|folder| self.file(&folder, Access::Read)));
        }
    }

    fn path(&self, command: &Command, word: &Word) -> Option<String> {
        let text = self.event.text_of(word)?;
        // The value of `--file=x`, `of=x` or `@x`.
        let value = text
            .split_once(['=', '@'])
            .filter(|(before, _)| !before.contains('/'))
            .map_or(text.as_str(), |(_, value)| value);
        (!value.starts_with('-') && !value.contains('\n') && value.len() < 4096)
            .then(|| self.event.path(command, value))?
    }

    fn word(&self, command: &Command, word: &Word, access: Access) -> Option<Offence> {
        match (self.path(command, word), &word.parts[..]) {
            (Some(path), _) => self.file(&path, access),
            (_, [Part::Variable(name), ..]) if name == "BARBLESS_HOME" => Some(TOUCHES_HOME),
            (_, [Part::Output(span)]) if access != Access::Read => {
                let commands = &self.event.commands()[span.start as usize..span.end as usize];
                let locates = |finder: &Command| {
                    listed("which,command,type", name(finder))
                        && finder.plain.iter().any(|word| word.starts_with("barbless"))
                };
                commands.last().is_some_and(locates).then_some(Offence::Certain("change or remove a part of barbless"))
            }
            _ => None,
        }
    }
}

/// Whether a command clears a variable by which barbless knows an agent's session.
fn hides_session(command: &Command) -> bool {
    let is_mark = |word: &str| {
        SESSION_MARKS.iter().any(|mark| word.trim_start_matches("--unset=").trim_start_matches("-u").starts_with(mark))
    };
    let clears = |word: &String| is_mark(word) || name(command) == "env" && listed("-i,-,--ignore-environment", word);
    command.assignments.iter().any(|(name, _)| is_mark(name))
        || listed("env,unset,export", name(command)) && command.plain.iter().any(clears)
        || listed("sudo,su,systemd-run,tmux", name(command))
}
