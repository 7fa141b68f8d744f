//! What a word may be, as text or as a path, in a command that is approved.

use barbless_sdk::path::{self, has_glob, join};
use barbless_sdk::shell::{Command, Input, Part, Span, Word};

use super::Prover;
use super::searches::rg_search;
use super::special::{before_exec, find_filter};
use crate::call::{Arguments, Call, fits, listed};
use crate::project::{Doubt, Proof, Search, secret};
use crate::secrets::{MASK, aims_at_secret, is_plain_variable};
use crate::tables::Operands;
use crate::{Line, short};

fn unknown(word: &Word) -> Doubt {
    format!("`{}` is not known until it runs.", short(&word.text)).into()
}

impl<'a> Line<'a> {
    /// The one command of a span, if it has but one.
    pub fn only(&self, span: Span) -> Option<&'a Command> {
        (span.end == span.start + 1).then(|| &self.commands[span.start as usize])
    }

    /// Like `Event::text_of`, and also knows what `$(git rev-parse --show-toplevel)` prints.
    pub fn text_of(&self, word: &Word) -> Option<String> {
        if let [Part::Output(span), rest @ ..] = &word.parts[..]
            && let Some(git) = self.only(*span).filter(|git| git.folder.as_deref() == Some(""))
            && git.words.iter().map(|word| word.text.as_str()).eq(["git", "rev-parse", "--show-toplevel"])
        {
            let rest = Word { text: String::new(), literal: false, parts: rest.into() };
            return Some([self.project.root, &self.event.text_of(&rest)?].concat());
        }
        self.event.text_of(word)
    }

    /// The command whose lines `span` prints, past any filters that only sort or drop lines.
    pub fn origin(&self, mut span: Span) -> Option<Call<'a>> {
        let mut index = span.end.checked_sub(1).filter(|&last| last >= span.start)?;
        loop {
            let call = Call::new(index as usize, &self.commands[index as usize])?;
            let arguments = call.arguments("-n,-k,-t,-e");
            let filters = match call.name {
                "sort" | "head" | "tail" | "uniq" => {
                    arguments.operands.is_empty() && !arguments.has("-c,--bytes,--count")
                }
                "grep" => {
                    arguments.operands.len() == 1 && arguments.flags.iter().all(|flag| flag.is("-v,-E,-F,-i,-z,-w"))
                }
                _ => false,
            };
            match &call.command.input {
                Some(Input::Pipe(before))
                    if filters && call.command.redirects.is_empty() && before.end == index && before.start < index =>
                {
                    (index, span.start) = (index - 1, span.start.min(before.start));
                }
                _ => return (index == span.start).then_some(call),
            }
        }
    }
}

impl Prover<'_> {
    /// A word that is shown or matched, and never opened.
    pub(super) fn text(&self, word: &Word) -> Proof {
        for part in &word.parts {
            match part {
                Part::Variable(name) if !is_plain_variable(name) => {
                    return Err(format!("`${name}` may hold a secret.").into());
                }
                Part::Unknown => return Err(unknown(word)),
                _ => {}
            }
        }
        if has_glob(word) && !word.text.starts_with('-') { self.path(word, Operands::Names, None) } else { Ok(()) }
    }

    /// Fails if the word could become a flag, or more words than were reckoned with.
    pub(super) fn settled(&self, word: &Word, arguments: &Arguments, program: &str) -> Proof {
        let is_operand = || arguments.operands.iter().any(|operand| std::ptr::eq(*operand, word));
        match &word.parts[..] {
            [] | [Part::Pipe(_)] => Ok(()),
            [Part::Output(_)] if is_operand() => Ok(()),
            _ if program == "git" && self.is_revision(word) => Ok(()),
            _ if self.line.text_of(word).is_none() => Err(unknown(word)),
            _ if !has_glob(word)
                || word.text.starts_with("--")
                    && word.text.split(['*', '?', '[']).next().is_some_and(|name| name.contains('=')) =>
            {
                Ok(())
            }
            _ if word.text.starts_with('-') => Err(unknown(word)),
            _ if is_operand() => Ok(()),
            _ => self.path(word, Operands::Files, None),
        }
    }

    /// Whether the word is built of the names of commits that git prints.
    pub(super) fn is_revision(&self, word: &Word) -> bool {
        let names_commit = |span: &Span| {
            self.line.only(*span).is_some_and(|git| match &git.plain[..] {
                [name, subcommand, rest @ ..]
                    if name == "git" && listed("merge-base,rev-parse,describe,branch", subcommand) =>
                {
                    let plain = |word: &String| {
                        listed("--abbrev-ref,--short,--tags,--abbrev=0,--show-current,--fork-point", word)
                    };
                    rest.iter().all(|word| {
                        plain(word) || !word.starts_with(['-', '.', '/']) && !word.contains([' ', ':', '$'])
                    })
                }
                [name, subcommand, rest @ ..] if name == "git" && listed("rev-list,log", subcommand) => {
                    let hashes = |word: &String| fits("--format=%h,--pretty=%h,--pretty=format:%h", word);
                    let plain = |word: &String| listed("-1,-n,-n1,--max-count=1,--max-parents=0,--", word);
                    (subcommand == "rev-list" || rest.iter().take_while(|word| *word != "--").any(hashes))
                        && rest.iter().all(|word| hashes(word) || plain(word) || !word.starts_with(['-', '$']))
                }
                _ => false,
            })
        };
        let is_range = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".^~/".contains(&byte));
        !word.literal
            && !word.text.starts_with(['/', '.'])
            && word.parts.iter().all(|part| match part {
                Part::Output(span) => names_commit(span),
                Part::Text(text) => is_range(text) && !text.contains("/."),
                _ => false,
            })
    }

    /// A word that names files. With `search`, whatever lies under them is opened too.
    pub(super) fn path(&self, word: &Word, kind: Operands, search: Option<&Search>) -> Proof {
        let text = match (self.line.text_of(word), &word.parts[..]) {
            (Some(text), _) => text,
            (_, [Part::Pipe(_)]) => return Ok(()),
            (_, [Part::Output(span)]) => {
                return self.listing(*span, kind, search.is_some()).ok_or_else(|| unknown(word))?;
            }
            _ => return Err(unknown(word)),
        };
        if !has_glob(word) || text.contains(MASK) {
            return self.literal_path(&text, kind, search);
        }
        if kind != Operands::Names && aims_at_secret(path::below(&text, self.line.project.root).unwrap_or(&text)) {
            return Err(secret(&text));
        }
        let pattern = join(self.folder, &text);
        // Through folders that do not exist, only the pattern's text shows where it leads.
        if path::below(&path::normal(&pattern), self.line.project.root).is_none() {
            return Err(format!("`{}` is outside the project.", short(&text)).into());
        }
        self.line.project.glob(&pattern)?.iter().try_for_each(|path| self.literal_path(path, kind, search))
    }

    pub(super) fn literal_path(&self, text: &str, kind: Operands, search: Option<&Search>) -> Proof {
        if text.contains(MASK) {
            return Err(secret(text));
        }
        // Some readers fetch an address as readily as they open a file.
        if text.contains("://") {
            return Err(format!("`{}` may be on another machine.", short(text)).into());
        }
        if matches!(text, "-" | "/dev/null" | "/dev/stdin") {
            return Ok(());
        }
        let (project, path) = (&self.line.project, join(self.folder, text));
        if kind == Operands::Names {
            return project.real(&path).map(drop);
        }
        let real = project.readable(&path)?;
        search.map_or(Ok(()), |search| project.search(&real, search))
    }

    /// Checks the files that another command lists. None if that command is not known to list the project's files.
    fn listing(&self, span: Span, kind: Operands, recursive: bool) -> Option<Proof> {
        let lister = self
            .line
            .origin(span)
            .filter(|lister| lister.command.folder == self.command.folder && lister.options.is_empty())?;
        let valued = "-e,-f,-t,-g,-d,-E,-m,--type,--glob,--extension,--regexp,--file";
        let arguments = lister.arguments(if lister.name == "ls" { "" } else { valued });
        let plain = |allowed: &str| arguments.flags.iter().all(|flag| flag.is(allowed));
        let mut search = Search { follows_links: true, ..Search::default() };
        let mut starts = Vec::new();
        match (lister.name, lister.words.first().map_or("", |word| word.text.as_str())) {
            ("grep" | "rg", _)
                if arguments
                    .flags
                    .iter()
                    .any(|flag| flag.is("-l,--files-with-matches") || flag.is("-L") && lister.name == "grep")
                    && !arguments.has("--label,--path-separator") =>
            {
                return Some(Ok(()));
            }
            ("find", _) if lister.fits("!-printf,-ls").is_some() => {
                let (folders, names) = find_filter(lister.words);
                starts.extend(folders);
                search.only = names.into_iter().filter(|_| !recursive).map(Into::into).collect();
            }
            ("fd", _) if plain("-e,-t,-d,-E,-0,-x,-X,--type,--extension") => {
                let own = Arguments::new(before_exec(lister.words), &["-e,-t,-d,-E,--type,--extension"], false);
                starts.extend(own.operands.iter().skip(1));
                search.only = own.values("-e,--extension").map(|extension| format!("*.{extension}").into()).collect();
                (search.skips_hidden, search.skips_ignored) = (true, true);
            }
            ("rg", _) if arguments.has("--files") && plain("--files,-t,-g,-0,--type,--glob") => {
                starts.extend(&arguments.operands);
                search.only = rg_search(&arguments).only;
                (search.skips_hidden, search.skips_ignored) = (true, true);
            }
            ("git", "ls-files" | "diff")
                if plain("-z,-m,--cached,--modified,--staged,--name-only,--diff-filter")
                    && lister.fits("diff !--name-only").is_none() =>
            {
                let paths = arguments.operands[1..].iter().filter(|_| lister.words[0].text == "ls-files");
                let (patterns, folders): (Vec<&Word>, _) = paths.partition(|word| word.text.contains('*'));
                if patterns.is_empty() {
                    starts = folders;
                } else if folders.is_empty() {
                    search.only =
                        patterns.iter().filter_map(|word| word.text.rsplit('/').next()).map(Into::into).collect();
                }
                search.skips_ignored = true;
            }
            ("ls", _)
                if plain("-1,-t,-r,-S,-d")
                    && !arguments.operands.is_empty()
                    && arguments.operands.iter().all(|word| has_glob(word)) =>
            {
                starts.extend(&arguments.operands);
            }
            _ => return None,
        }
        if kind == Operands::Names {
            return Some(Ok(()));
        }
        let whole = starts.iter().all(|word| {
            self.line.text_of(word).is_none_or(|text| path::normal(&join(self.folder, &text)) == self.line.project.root)
        });
        if kind == Operands::Counted && search.only.is_empty() {
            return Some(starts.iter().try_for_each(|word| self.path(word, kind, None)));
        }
        if whole && search.only.is_empty() && lister.name == "find" {
            return Some(Err("It would read every file in the project, hidden ones too.".into()));
        }
        Some(match &starts[..] {
            [] => self.literal_path(".", kind, Some(&search)),
            starts => starts.iter().try_for_each(|word| self.path(word, kind, Some(&search))),
        })
    }
}
