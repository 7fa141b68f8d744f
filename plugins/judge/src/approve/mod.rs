//! The proof that a command only reads inside the project. Whatever is not known fails the proof.

mod languages;
mod searches;
mod special;
mod words;

pub use self::special::find_filter;

use barbless_sdk::path::{self, has_glob, join};
use barbless_sdk::shell::{Command, Input, RedirectKind, Word};

use crate::call::{Arguments, Call, fits, listed};
use crate::project::{Proof, secret};
use crate::secrets::{MASK, aims_at_secret, is_secret};
use crate::tables::{self, Operands, Read};
use crate::{Finding, Level, Line, leading, short};

const MAX_WORDS: usize = 1000;
const SYSTEM_FOLDERS: &str = "/bin,/usr/bin,/usr/local/bin,/opt/homebrew/bin";
/// Variables that may be set for a program, with any value.
const HARMLESS: &str = "lc_*,lang,language,tz,term,columns,lines,no_color,force_color,clicolor,clicolor_force,ci,rust_backtrace,\
    rust_log,node_env,git_optional_locks,git_terminal_prompt,pythonunbuffered,pythondontwritebytecode";
/// Names that a line may use for its own values, though they are in capitals like those that programs read.
const OWN_NAMES: &str = "file,files,dir,dirs,src,out,name,root,base,target,pattern,log,count,total,branch,version,start,end,line,\
    *_file,*_dir";

/// One command being proved harmless.
#[derive(Clone, Copy)]
struct Prover<'a> {
    line: &'a Line<'a>,
    command: &'a Command,
    /// The absolute folder that it runs in.
    folder: &'a str,
}

impl Line<'_> {
    pub fn approval(&self, index: usize) -> Finding {
        match self.prove(index) {
            Ok(reason) => Level::Approve.because(reason),
            Err(doubt) => Level::Pass.because(doubt),
        }
    }

    fn prove(&self, index: usize) -> Proof<&'static str> {
        let command = &self.commands[index];
        if command.remote {
            return Err("It runs on another machine or in a container.".into());
        }
        let folder = self.folder_of(command).ok_or("Its working folder is not known.")?;
        let reason = Prover { line: self, command, folder: &folder }.command(index)?;
        // After a `cd` that fails, the line goes on in an earlier folder, unless only `&&` joins it.
        let goes_on = self.event.command().is_some_and(|line| line.contains([';', '\n']) || line.contains("||"));
        if goes_on && folder != self.event.cwd && self.project.real(&folder).is_ok_and(|real| !real.exists) {
            Prover { line: self, command, folder: &self.last_real_folder.borrow() }.command(index)?;
        } else {
            self.last_real_folder.replace(folder);
        }
        Ok(reason)
    }

    pub fn folder_of(&self, command: &Command) -> Option<String> {
        if let Some(folder) = &command.folder {
            return Some(self.event.folder(folder));
        }
        // `cd "$(git rev-parse --show-toplevel)"` from the root goes nowhere.
        let stays = || {
            let mut moves = self
                .commands
                .iter()
                .filter(|other| other.plain.first().is_some_and(|name| listed("cd,pushd,popd,env,sudo,find,fd", name)));
            moves.all(|other| matches!(&other.words[..], [_, target] if self.text_of(target).as_deref() == Some(self.project.root)))
        };
        (!command.remote && self.event.cwd == self.project.root && *self.stays_in_root.get_or_init(stays))
            .then(|| self.event.cwd.clone())
    }
}

impl Prover<'_> {
    fn command(&self, index: usize) -> Proof<&'static str> {
        let command = self.command;
        if command.words.len() > MAX_WORDS {
            return Err("It has more than 1,000 words, too many to check.".into());
        }
        // What follows `password=` in a search pattern is masked too. As a path, such a word fails later.
        let searches = command.plain.first().is_some_and(|name| listed("grep,rg", name));
        if command
            .words
            .iter()
            .any(|word| word.text.find(MASK).is_some_and(|at| !searches || at == 0 || word.text.starts_with('-')))
        {
            return Err("It has a secret value in it.".into());
        }
        for (name, value) in &command.assignments {
            let splits_for_read = name == "IFS" && command.plain.first().is_some_and(|program| program == "read");
            if !splits_for_read {
                self.assignment(name, &value.text, !command.words.is_empty())?;
            }
            self.text(value)?;
        }
        for file in &command.redirects {
            match file.kind {
                _ if file.target.literal && listed("/dev/null,/dev/stdout,/dev/stderr", &file.target.text) => {}
                RedirectKind::Read => self.path(&file.target, Operands::Files, None)?,
                _ => return Err(format!("It writes to `{}`.", short(&file.target.text)).into()),
            }
        }
        if let Some(Input::Text(text)) = &command.input {
            self.text(text)?;
        }
        let Some(call) = Call::new(index, command) else { return Ok("It runs nothing.") };
        let read = self.reads(call);
        if read.is_err() && self.is_listed(command) {
            self.line.project.real(self.folder)?;
            command.words[1..].iter().try_for_each(|word| self.listed_argument(word))?;
            return Ok("It is listed under `approve`.");
        }
        read.map(|()| "It only reads.")
    }

    /// Whether the owner approves this command, or a wrapper together with this command's name.
    fn is_listed(&self, command: &Command) -> bool {
        let entry = |command: &Command| {
            leading(&self.line.settings.approve, command.words.iter().map(|word| word.text.as_str()))
        };
        let wrapper = command.wrapper.and_then(|wrapper| entry(&self.line.commands[wrapper as usize]));
        entry(command).is_some()
            || wrapper.is_some_and(|entry| entry.split_whitespace().skip(1).any(|word| word == command.words[0].text))
    }

    fn listed_argument(&self, word: &Word) -> Proof {
        match word.text.split_once('=') {
            Some((_, value)) if word.literal => self.literal_path(value, Operands::Files, None),
            _ => self.path(word, Operands::Files, None),
        }
    }

    fn assignment(&self, name: &str, value: &str, exported: bool) -> Proof {
        let lower = !name.bytes().any(|byte| byte.is_ascii_uppercase());
        let special =
            fits("path,cdpath,fpath,*_proxy,npm_*,git_*,ld_*,xdg_*,*config*,*cache*,pip_*,bat_*,gh_*,docker_*", name);
        let own = !exported && !special && (lower || name.len() == 1 || fits(OWN_NAMES, name));
        if own
            || fits(HARMLESS, name) && !value.contains("..") && !value.starts_with(['/', ':'])
            || listed("PAGER,GIT_PAGER,GH_PAGER", name) && matches!(value, "" | "cat")
        {
            return Ok(());
        }
        Err(format!("Setting `{name}` can change what a program runs or reads.").into())
    }

    fn reads(&self, call: Call) -> Proof {
        let program = &self.command.words[0];
        let installed = program.text.rsplit_once('/').is_none_or(|(folder, _)| listed(SYSTEM_FOLDERS, folder));
        if !program.literal || !installed {
            return Err("It runs a program that may be the project's own.".into());
        }
        let found = tables::reads(call.name).iter().find_map(|read| Some((read, call.fits(read.pattern)?)));
        let (read, subcommands) = found.ok_or("It is not known to be read-only.")?;
        // Flags before a subcommand could take it for their value.
        if subcommands > 0 && call.words[..subcommands].iter().any(|word| word.text.starts_with('-') || !word.literal) {
            return Err("It is not known to be read-only.".into());
        }
        let call = Call { words: &call.words[subcommands..], ..call };
        if call.name == "git" {
            return Prover { folder: &self.git_folder(call)?, ..*self }.program(call, read);
        }
        self.program(call, read)
    }

    fn program(&self, call: Call, read: &Read) -> Proof {
        if let Some(proof) = self.own_grammar(call, read.check) {
            return proof;
        }
        let words = if read.check == "fd" { special::before_exec(call.words) } else { call.words };
        let mut arguments = Arguments::new(words, &[read.text, read.file], read.operands == Operands::Command);
        // What a wrapper runs is judged by itself. Any other word that is not known could turn out to be a flag.
        let own = words.len()
            - if read.operands == Operands::Command { arguments.operands.len().saturating_sub(1) } else { 0 };
        if read.operands != Operands::Text || !read.only.is_empty() || !read.not.is_empty() {
            words[..own].iter().try_for_each(|word| self.settled(word, &arguments, call.name))?;
        }
        self.flags(&arguments, read)?;
        if arguments.operands.len() > read.most.parse().unwrap_or(usize::MAX)
            || !read.most.is_empty()
                && read.operands == Operands::Files
                && arguments.operands.iter().any(|word| !word.literal)
        {
            return Err("A further operand would make it write.".into());
        }
        let (kind, search) = self.special(call, read, &mut arguments)?;
        match kind {
            Operands::None if !arguments.operands.is_empty() => {
                Err("With an operand it is not known to be read-only.".into())
            }
            Operands::Command if !self.line.wraps(call.index) && call.name != "xargs" => {
                Err("It is not known to be read-only.".into())
            }
            Operands::None | Operands::Command => Ok(()),
            Operands::Text => words.iter().try_for_each(|word| self.text(word)),
            Operands::Revisions => {
                let paths = words.iter().position(|word| word.text == "--").map_or(0, |at| words.len() - at - 1);
                let revisions = arguments.operands.len().saturating_sub(paths);
                arguments.operands.iter().enumerate().try_for_each(|(at, word)| self.revision(word, at < revisions))
            }
            _ if arguments.operands.is_empty() && (kind == Operands::Names || search.is_some()) => {
                self.literal_path(".", kind, search.as_ref())
            }
            _ => arguments.operands.iter().try_for_each(|word| self.path(word, kind, search.as_ref())),
        }
    }

    fn flags(&self, arguments: &Arguments, read: &Read) -> Proof {
        for flag in &arguments.flags {
            let number = !flag.long && flag.name.as_bytes()[0].is_ascii_digit();
            let declared = flag.is(read.text) || flag.is(read.file) || flag.is(read.only) || number;
            // git's `--text` is a flag of its own, and not `--textconv` cut short.
            let forbidden = flag.may_be(read.not) && !flag.is("--text");
            // A flag that is cut short still takes its value, which would be mistaken for the pattern.
            let shifts = read.operands == Operands::Search && (flag.may_be(read.text) || flag.may_be(read.file));
            if !declared && (!read.only.is_empty() || forbidden || shifts) {
                let dashes = if flag.long { "--" } else { "-" };
                return Err(format!("With `{dashes}{}` it is not known to be read-only.", short(flag.name)).into());
            }
            match flag.value {
                Some((_, word)) if flag.is(read.text) => self.text(word)?,
                None => {}
                Some(_) if read.operands == Operands::Text => {}
                // `git log -L 1,5:file`
                Some((value, _)) if flag.is("-L") && value.split(':').any(is_secret) => return Err(secret(value)),
                Some((value, _)) if value.contains("%G") => return Err("It runs a program to check signatures.".into()),
                Some(_) if flag.is("-L") || flag.is("--format,--pretty,--date") => {}
                Some((value, word)) if value.len() == word.text.len() => self.path(word, Operands::Files, None)?,
                Some((value, word)) if word.literal => self.literal_path(value, Operands::Files, None)?,
                Some((value, _)) => return Err(format!("`{}` is not known until it runs.", short(value)).into()),
            }
        }
        Ok(())
    }

    /// The folder that git works in, once its options are known to name no program and no other repository.
    fn git_folder(&self, call: Call) -> Proof<String> {
        let (mut folder, mut options) = (self.folder.to_owned(), call.options.iter());
        while let Some(option) = options.next() {
            let mut value = || options.next().and_then(|word| self.line.text_of(word).filter(|_| !has_glob(word)));
            let known = match option.text.as_str() {
                "--no-pager" | "-P" | "--no-optional-locks" | "--literal-pathspecs" => true,
                "-C" => value().map(|path| folder = join(&folder, &path)).is_some(),
                "-c" => {
                    value().is_some_and(|setting| fits("color.*,core.quotepath=*,core.pager=cat,core.pager=", &setting))
                }
                _ => false,
            };
            if !known {
                return Err("That option of git can name a program or another repository.".into());
            }
        }
        self.line.project.own_repository(&folder)?;
        Ok(folder)
    }

    /// A revision, a `revision:path`, or a path that git matches by itself.
    fn revision(&self, word: &Word, before_dashes: bool) -> Proof {
        let text = word.text.as_str();
        if text.contains("stash") && text.contains("^3") {
            return Err("It shows untracked files, which may hold secrets.".into());
        }
        // Such a word is a branch or a range, like `main..fix/token`, unless there is a file of that name.
        if before_dashes
            && word.literal
            && !text.replacen("...", "", 1).replacen("..", "", 1).contains(['.', ':', '*', '?', '['])
            && !path::names(text).any(|name| name == "..")
            && !self.line.project.real(&join(self.folder, text))?.exists
        {
            return Ok(());
        }
        if text.starts_with(":!") || text.starts_with(":^") || text.starts_with(":(exclude") || self.is_revision(word) {
            return Ok(());
        }
        let path = text.rsplit([':', ')']).next().unwrap_or(text);
        if word.literal && (is_secret(path) || path.contains(['*', '?', '[']) && aims_at_secret(path)) {
            return Err(secret(path));
        }
        self.path(word, Operands::Files, None)
    }
}
