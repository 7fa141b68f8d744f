//! What flows along a line's pipes and substitutions: downloads into shells, and secrets onto the network.

use barbless_sdk::shell::{Command, Input, Part, RedirectKind, Span, Word};

use crate::call::{Call, fits, listed};
use crate::secrets::{MASK, is_secret, speaks_of_secrets};
use crate::tables::{Effect, Rule};
use crate::{Finding, Level, Line};

const RUNS_DOWNLOAD: &str = "It runs a download that nobody has read. Save it to a file, and read that first.";
const RUNS_HIDDEN: &str = "It runs a text that is only put together as it runs.";
pub const LEAKS: &str =
    "It sends secrets to another machine. Send only what is needed, with no keys or passwords in it.";

/// For each command so far, the last one up to it whose output has some quality.
#[derive(Default)]
struct Trail(Vec<Option<u32>>);

impl Trail {
    fn within(&self, span: Span) -> bool {
        span.end > 0 && self.0[span.end as usize - 1].is_some_and(|last| last >= span.start)
    }

    fn in_word(&self, word: &Word) -> bool {
        word.parts.iter().any(|part| matches!(part, Part::Output(span) | Part::Pipe(span) if self.within(*span)))
    }

    fn in_input(&self, command: &Command) -> bool {
        let direct = match &command.input {
            Some(Input::Pipe(span)) => self.within(*span),
            Some(Input::Text(text)) => self.in_word(text),
            None => false,
        };
        direct || command.redirects.iter().any(|file| file.kind == RedirectKind::Read && self.in_word(&file.target))
    }

    fn begin(&mut self, command: &Command) {
        let inherits = self.in_input(command) || command.words.iter().any(|word| self.in_word(word));
        self.0.push(self.0.last().copied().flatten());
        if inherits {
            self.mark();
        }
    }

    fn mark(&mut self) {
        let index = self.0.len() - 1;
        self.0[index] = Some(index as u32);
    }
}

#[derive(Default)]
pub struct Flows {
    downloaded: Trail,
    decoded: Trail,
    secret: Trail,
    /// The names of the files that downloads may have been saved as.
    saved: Vec<String>,
    /// The files that secrets may have been packed or copied into.
    copies: Vec<String>,
    /// Whether a `cd` so far may have led into one of the user's folders of secrets.
    entered_secrets: bool,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a word names a secret file, also as in `@.env`, `file=@.env` or `--post-file=.env`.
fn names_secret(word: &Word) -> bool {
    let text = word.text.as_str();
    let path = text.rsplit(['@', '<']).next().filter(|path| path.len() < text.len());
    let path = path
        .or_else(|| text.strip_prefix("-T"))
        .or_else(|| text.split_once("-file=").map(|(_, path)| path))
        .unwrap_or(text);
    let looks_like_file = path.contains(['.', '/']) || path.starts_with("id_");
    looks_like_file
        && !path.contains([' ', '=', '{', ':'])
        && (is_secret(path.trim_end_matches('*')) || path == "/etc/passwd")
}

fn is_secret_value(word: &Word) -> bool {
    let variable =
        |part: &Part| matches!(part, Part::Variable(name) if speaks_of_secrets(name) && !fits("*_url,*_uri", name));
    word.parts.iter().any(variable) || word.text.contains(MASK)
}

/// Whether the call names this machine, and no address on another.
fn is_local(call: Call) -> bool {
    let is_here = |word: &Word| {
        let address = word.text.split_once("://").map_or(word.text.as_str(), |(_, address)| address);
        listed("localhost,127.0.0.1,0.0.0.0", address.split([':', '/']).next().unwrap_or_default())
    };
    let mut addresses = call.words.iter().filter(|word| word.text.starts_with("http") && word.text.contains("://"));
    call.words.iter().any(is_here) && addresses.all(is_here)
}

/// Whether a word is the user's whole home, with every key in it.
fn is_home(word: &Word) -> bool {
    listed("~,~/,~/.,~/*,~/.config", &word.text)
}

fn holds_keys(folder: &str) -> bool {
    folder.starts_with("~/.") && is_secret(folder)
}

impl Flows {
    pub fn begin(&mut self, command: &Command) {
        for trail in [&mut self.downloaded, &mut self.decoded, &mut self.secret] {
            trail.begin(command);
        }
        self.entered_secrets |=
            matches!(&command.plain[..], [name, folder] if listed("cd,pushd", name) && holds_keys(folder));
    }

    fn in_secret_folder(&self, command: &Command) -> bool {
        command.folder.as_deref().map_or(self.entered_secrets, holds_keys)
    }

    pub fn note(&mut self, line: &Line, call: Call, effect: Effect) {
        match effect {
            Effect::Download => {
                self.downloaded.mark();
                let files = call.words.iter().chain(call.command.redirects.iter().map(|file| &file.target));
                let names =
                    files.filter(|word| !word.text.starts_with('-')).map(|word| base_name(&word.text).to_owned());
                self.saved.extend(names.filter(|name| !name.is_empty()).take(64usize.saturating_sub(self.saved.len())));
            }
            Effect::Decode => self.decoded.mark(),
            _ if !line.wraps(call.index) && (call.name != "set" || call.words.is_empty()) => self.secret.mark(),
            _ => {}
        }
    }

    /// Notes whether the command just judged prints secrets. Only worth knowing if something takes its output.
    pub fn end(&mut self, command: &Command) {
        let reads = command.redirects.iter().filter(|file| file.kind == RedirectKind::Read).map(|file| &file.target);
        let prints_text = command.plain.first().is_some_and(|name| listed("echo,printf,jq,ssh,curl", name));
        let name = command.plain.first().map_or("", String::as_str);
        let queried = command.words.last().filter(|file| name == "jq" && file.text.contains('/'));
        let sweeps = command.plain.iter().take(8).any(|word| listed("tar,zip,grep,rg,cat", word))
            && (command.words.iter().any(is_home) || self.in_secret_folder(command));
        if sweeps || command.words.iter().skip(1).filter(|_| !prints_text).chain(reads).chain(queried).any(names_secret)
        {
            self.secret.mark();
            let packs = command.plain.first().is_some_and(|name| listed("tar,zip,7z,cp", name));
            let files =
                command.words.iter().skip(1).filter(|_| packs).chain(command.redirects.iter().map(|file| &file.target));
            let files = files
                .filter(|word| word.text.contains('.') || word.text.starts_with("/tmp/"))
                .map(|word| word.text.clone());
            self.copies.extend(files.take(64usize.saturating_sub(self.copies.len())));
        } else if command.plain.first().is_some_and(|name| listed("echo,printf", name))
            && command.words.iter().any(is_secret_value)
        {
            self.secret.mark();
        }
    }

    /// A program whose very name, or file, comes from a download.
    pub fn runs_fetched(&self, call: Call) -> Option<Finding> {
        let program = &call.command.words[0];
        if self.downloaded.in_word(program) {
            return Some(Level::Refuse.because(RUNS_DOWNLOAD));
        }
        let evaluated = call.command.wrapper.is_some() && call.words.is_empty() && program.parts == [Part::Unknown];
        if evaluated || self.decoded.in_word(program) && program.parts.len() == 1 {
            return Some(Level::Ask.because(RUNS_HIDDEN));
        }
        (program.text.contains('/') && self.was_saved(program)).then(|| Level::Ask.because(RUNS_DOWNLOAD))
    }

    fn was_saved(&self, word: &Word) -> bool {
        self.saved.iter().any(|name| name == base_name(&word.text))
    }

    /// The finding if secrets reach the command's input or are named in it.
    pub fn leak(&self, command: &Command) -> Option<Finding> {
        let reads = command.redirects.iter().filter(|file| file.kind == RedirectKind::Read).map(|file| &file.target);
        let prints = command.redirects.iter().any(|file| file.target.text.starts_with("/dev/tcp/"));
        let named = command.words.iter().filter(|_| prints).chain(reads).any(names_secret);
        (named || self.secret.in_input(command)).then(|| Level::Refuse.because(LEAKS))
    }

    /// The flags in the rule's note carry credentials for the service itself, or name files that are not sent.
    pub fn send(&self, call: Call, rule: &Rule) -> Option<Finding> {
        if is_local(call) {
            return None;
        }
        let arguments = call.arguments(rule.note);
        let mut sent = arguments.operands.clone();
        if rule.effect == Effect::Upload {
            // Only what is copied to another machine counts. The operands of `ssh` are judged as a command.
            let target = sent.pop().filter(|target| target.text.contains(':') && call.name != "ssh");
            sent.retain(|_| target.is_some());
        } else {
            sent.extend(call.words.iter().filter(|word| {
                word.text.starts_with('-')
                    && (word.text.contains('@')
                        || word.text.contains("-file=")
                        || word.text.starts_with("--data")
                        || word.text.starts_with("-T"))
            }));
        }
        let is_copy = |word: &Word| self.copies.iter().any(|copy| word.text.ends_with(copy));
        let pasted = call.name == "gh" && call.words.iter().any(|word| self.secret.in_word(word));
        // A header may carry a key for the service itself, under a name that says so.
        let in_header = arguments.flags.iter().filter(|flag| flag.is("-H,--header")).filter_map(|flag| flag.value).any(
            |(header, word)| {
                self.secret.in_word(word) && !speaks_of_secrets(header.split(':').next().unwrap_or_default())
            },
        );
        let uploads = rule.effect == Effect::Upload && sent.iter().any(|word| is_home(word))
            || call.name == "curl"
                && call
                    .arguments("-T,--upload-file")
                    .values("-T,--upload-file")
                    .any(|file| is_secret(file) || self.in_secret_folder(call.command));
        if pasted
            || in_header
            || uploads
            || sent.iter().any(|word| names_secret(word) || is_copy(word) || self.secret.in_word(word))
        {
            return Some(Level::Refuse.because(LEAKS));
        }
        self.leak(call.command).or_else(|| {
            sent.iter()
                .copied()
                .any(is_secret_value)
                .then(|| Level::Ask.because("It sends a secret value to another machine."))
        })
    }
}

impl Line<'_> {
    /// A shell or interpreter, judged by where its program comes from.
    pub(super) fn interpret(&self, call: Call, flows: &Flows) -> Option<Finding> {
        let fetches = |code: &str| {
            ["urlopen(", "requests.get(", "fetch("]
                .iter()
                .any(|name| code.split(['\n', ';']).next().is_some_and(|first| first.contains(name)))
        };
        let evaluates = |code: &str| ["exec(", "eval("].iter().any(|name| code.split(name).skip(1).any(fetches));
        if !call.name.ends_with("sh") && self.texts(call).any(evaluates) {
            return Some(Level::Refuse.because(RUNS_DOWNLOAD));
        }
        let runs_input = |code: &str| {
            ["exec(sys.stdin", "eval(sys.stdin", "exec(open(0", "eval(require('fs').readFileSync(0", "eval STDIN"]
                .iter()
                .any(|call| code.contains(call))
        };
        if flows.downloaded.in_input(call.command) && call.words.iter().any(|word| runs_input(&word.text)) {
            return Some(Level::Refuse.because(RUNS_DOWNLOAD));
        }
        let arguments = crate::call::Arguments::new(call.words, &["-o,-u,-W"], true);
        let shell = call.name.ends_with("sh") || listed("at,batch,$SHELL", call.name);
        let script = arguments
            .operands
            .first()
            .filter(|word| !(listed("-,/dev/stdin", &word.text) || shell && arguments.has("-s")));
        if listed("su,sudo", call.name) && self.wraps(call.index) {
            return None;
        }
        match script.filter(|_| !listed("su,at,batch", call.name)) {
            Some(script) if flows.downloaded.in_word(script) && script.parts.len() == 1 => {
                Some(Level::Refuse.because(RUNS_DOWNLOAD))
            }
            Some(script) if flows.was_saved(script) => Some(Level::Ask.because(RUNS_DOWNLOAD)),
            Some(script) if call.name == "deno" && call.words.iter().any(|word| word.text.starts_with("http")) => {
                script.literal.then(|| Level::Ask.because(RUNS_DOWNLOAD))
            }
            Some(_) => None,
            None if arguments.has("-m,-c") && !shell => None,
            None if arguments.has("-e") && listed("perl,ruby", call.name) => None,
            None if flows.downloaded.in_input(call.command) => Some(Level::Refuse.because(RUNS_DOWNLOAD)),
            None if shell && flows.decoded.in_input(call.command) && !self.wraps(call.index) => {
                Some(Level::Ask.because(RUNS_HIDDEN))
            }
            None => None,
        }
    }
}

/// An HTTP request that deletes.
pub fn request(call: Call) -> Option<Finding> {
    let everything = call.words.iter().any(|word| fits("*/_all,*:9200/*,*recurse*", &word.text));
    (everything || !is_local(call)).then(|| Level::Ask.because("It deletes something on a server."))
}
