//! Finds the commands that a command runs: those of wrappers, shells, `xargs` and `find`.

use barbless_sdk::shell::{Input, Part, Span, Word};

use crate::expand::{after, parts_of, word_of};
use crate::programs::{self, Rest, Wrapper, listed};
use crate::walk::{Walker, assignment};

const XARGS: &str = "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --max-chars --jobs";

/// Reads the option at the head of `words`: its flag, its value if `valued` says it takes one, and the words left.
fn option(words: &[Word], valued: impl Fn(&str) -> bool) -> Option<(String, Option<Word>, &[Word])> {
    let (word, rest) = words.split_first().filter(|(word, _)| word.text.starts_with('-') && word.text != "--")?;
    let text = word.text.as_str();
    let (flag, end) = if text.starts_with("--") {
        match text.split_once('=') {
            Some((flag, _)) => return Some((flag.into(), Some(after(word, flag.len() + 1)), rest)),
            None => (text.to_owned(), text.len()),
        }
    } else {
        let mut flags = text.char_indices().skip(1).map(|(at, letter)| (format!("-{letter}"), at + letter.len_utf8()));
        flags.find(|(flag, _)| valued(flag)).unwrap_or((text.into(), text.len()))
    };
    Some(match rest {
        _ if end < text.len() => (flag, Some(after(word, end)), rest),
        [value, rest @ ..] if valued(&flag) => (flag, Some(value.clone()), rest),
        _ => (flag, None, rest),
    })
}

fn without_dashes(words: &[Word]) -> &[Word] {
    if words.first().is_some_and(|word| word.text == "--") { &words[1..] } else { words }
}

impl Walker {
    pub fn unwrap(&mut self, index: usize) {
        if !self.spend(self.commands[index].words.iter().map(|word| word.text.len() + 16).sum()) {
            return;
        }
        let command = &self.commands[index];
        let (words, wrapper) = (command.words.clone(), programs::wrapper(&command.plain));
        let (name, own) = (programs::base_name(&words[0].text), Span { start: index as u32, end: index as u32 + 1 });
        if let Some(wrapper) = wrapper {
            let rest = &words[words.len() + wrapper.name.split(' ').count() - command.plain.len()..];
            if matches!(name, "eval" | "command" | "builtin" | "time") {
                return self.wrapped(wrapper, rest);
            }
            self.subshell(|walker| walker.wrapped(wrapper, rest));
            return;
        }
        self.subshell(|walker| match name {
            "xargs" | "parallel" => walker.xargs(&words[1..], name == "parallel"),
            "find" => walker.find(&words, own, "-exec -execdir -ok -okdir"),
            "fd" | "fdfind" => walker.find(&words, own, "-x -X --exec --exec-batch"),
            "trap" if words.len() > 2 && !words[1].text.starts_with('-') => walker.script(&words[1..2]),
            "alias" => words.iter().filter_map(assignment).for_each(|(_, value)| walker.script(&[value])),
            "git" if let Some((setting, start)) = programs::git_alias(&words) => match after(setting, start) {
                alias if alias.text.starts_with('!') => walker.script(&[after(&alias, 1)]),
                alias => walker.script(&[words[0].clone(), alias]),
            },
            "at" | "batch" => walker.script_file(None),
            "source" | "." => walker.script_file(words.get(1)),
            _ if crate::inline::is_interpreter(name) => walker.interpreter(&words),
            _ if programs::is_shell(name) => walker.shell(&words[1..]),
            _ => {
                for word in &words {
                    if let Some(start) = programs::shell_escape(name, word) {
                        walker.script(&[after(word, start)]);
                    }
                }
                if let Some(start) = programs::guessed_start(words.iter().map(|word| word.text.as_str())) {
                    walker.command(&words[start..]);
                }
            }
        });
    }

    fn script(&mut self, words: &[Word]) {
        let source = self.source_of(words);
        self.source(&source);
    }

    pub fn command(&mut self, words: &[Word]) {
        let assignments: Vec<_> = words.iter().map_while(assignment).collect();
        let (words, input) = (words[assignments.len()..].to_vec(), self.inherited_input());
        if !words.is_empty() {
            self.run(words, assignments, Vec::new(), input);
        }
    }

    fn wrapped(&mut self, wrapper: &Wrapper, mut words: &[Word]) {
        if wrapper.remote {
            (self.remote, self.folder) = (true, None);
        }
        let valued =
            |flag: &str| [wrapper.valued, wrapper.scripts, wrapper.folders].iter().any(|list| listed(list, flag));
        let mut operands =
            if matches!(wrapper.rest, Rest::Nothing | Rest::AfterDashes) { usize::MAX } else { wrapper.operands };
        let mut scripted = false;
        while let Some(word) = words.first() {
            if let Some((flag, value, rest)) = option(words, valued) {
                words = rest;
                match value {
                    None if wrapper.name == "command" && flag.contains(['v', 'V']) => return,
                    Some(value) if flag == "-S" && wrapper.name == "env" => {
                        return self.script(&[&[value], rest].concat());
                    }
                    Some(value) if listed(wrapper.folders, &flag) => self.enter(&value),
                    Some(value) if listed(wrapper.scripts, &flag) => {
                        scripted = true;
                        self.script(&[value]);
                    }
                    _ => {}
                }
            } else if word.text == "--" {
                words = &words[1 + if operands <= wrapper.operands { operands.min(words.len() - 1) } else { 0 }..];
                break;
            } else if operands > 0 {
                (operands, words) = (operands - 1, &words[1..]);
            } else {
                break;
            }
        }
        match wrapper.rest {
            _ if words.is_empty() && !scripted && listed("ssh su sudo", wrapper.name) => self.script_file(None),
            Rest::Command | Rest::AfterDashes => self.command(words),
            Rest::Script => self.script(words),
            Rest::Nothing => {}
        }
    }

    fn shell(&mut self, mut words: &[Word]) {
        let (mut inline, mut from_input) = (false, false);
        while let [word, rest @ ..] = words
            && word.text.starts_with(['-', '+'])
        {
            let short = if word.text.starts_with("--") { "" } else { word.text.as_str() };
            inline |= short.contains('c') || word.text == "--command";
            from_input |= short.contains('s');
            let valued = short.ends_with(['o', 'O']) || listed("--rcfile --init-file", &word.text);
            words = &rest[usize::from(valued).min(rest.len())..];
        }
        let arguments = words.get(if inline { 2 } else { 0 }..).unwrap_or_default().to_vec();
        let outer = self.arguments.replace(arguments);
        if inline {
            self.variables.extend(words.get(1).map(|name| ("0".into(), name.clone())));
            self.script(&words[..words.len().min(1)]);
        } else {
            self.script_file(words.first().filter(|_| !from_input));
        }
        self.arguments = outer;
    }

    /// Follows a script that comes from standard input or a pipe, if its text is in the line.
    fn script_file(&mut self, file: Option<&Word>) {
        let text = match (file, self.input.take()) {
            (Some(Word { parts, .. }), _) if let [Part::Pipe(span)] = parts[..] => self.printed(span),
            (Some(file), _) if file.text != "/dev/stdin" => None,
            (_, Some(Input::Text(text))) => Some(text),
            (_, Some(Input::Pipe(span))) => self.printed(span),
            (_, None) => None,
        };
        self.script(text.as_slice());
    }

    fn xargs(&mut self, mut words: &[Word], parallel: bool) {
        let (mut marker, mut input) = (parallel.then(|| "{}".to_owned()), self.input.take());
        let mut delimiter = None;
        while let Some((flag, value, rest)) = option(words, |flag| listed(XARGS, flag)) {
            match flag.as_str() {
                "--null" => delimiter = Some("\0".into()),
                "-d" | "--delimiter" => delimiter = value.map(|value| crate::lex::unescape(&value.text)),
                _ if !flag.starts_with("--") && flag.contains('0') => delimiter = Some("\0".into()),
                "-I" | "-J" | "--replace" => marker = Some(value.map_or("{}".into(), |value| value.text)),
                "-a" | "--arg-file" => input = None,
                _ if flag.starts_with("-i") => marker = Some(if flag == "-i" { "{}".into() } else { flag[2..].into() }),
                _ => {}
            }
            words = rest;
        }
        let mut lists = without_dashes(words).splitn(2, |word| parallel && word.text == ":::");
        let words = lists.next().unwrap_or_default();
        let text = match &input {
            Some(Input::Text(text)) => Some(text.clone()),
            Some(Input::Pipe(span)) => self.printed(*span),
            None => None,
        };
        let items = match (lists.next(), text, input) {
            (Some(items), ..) => items.to_vec(),
            (_, Some(text), _)
                if let Some(delimiter) = &delimiter
                    && !text.text.contains('\\') =>
            {
                items_of(&text, &Vec::from_iter(delimiter.chars().take(1)))
            }
            // Cut at any other letter, a list of paths gives other paths.
            _ if !matches!(delimiter.as_deref(), None | Some("\0" | "\n")) => vec![word_of([Part::Unknown])],
            (_, Some(text), _) if !text.text.contains(['\'', '"', '\\']) => {
                items_of(&text, if marker.is_some() { &['\n'] } else { &[' ', '\t', '\n'] })
            }
            (.., Some(Input::Pipe(span))) => vec![word_of([Part::Output(span)])],
            _ => vec![word_of([Part::Unknown])],
        };
        match marker.filter(|marker| !marker.is_empty() && words.iter().any(|word| word.text.contains(marker))) {
            _ if words.is_empty() => items.chunks(1).filter(|_| parallel).for_each(|item| self.script(item)),
            Some(marker) => items.iter().for_each(|item| self.each(words, &marker, item, parallel)),
            None if parallel => self.script(&[words, &items].concat()),
            None => self.command(&[words, &items].concat()),
        }
    }

    /// Runs `words` with `item` in place of each `marker`.
    fn each(&mut self, words: &[Word], marker: &str, item: &Word, as_script: bool) {
        let size = |word: &Word| word.text.len() + 16 + word.text.matches(marker).count() * (item.text.len() + 16);
        if !self.spend(words.iter().map(size).fold(0, usize::saturating_add).min(usize::MAX / 2)) {
            return;
        }
        let replace = |part: &Part| match part {
            Part::Text(text) => {
                let pieces = text.split(marker).flat_map(|text| [parts_of(item).into(), vec![Part::Text(text.into())]]);
                pieces.skip(1).flatten().collect()
            }
            part => vec![part.clone()],
        };
        let words: Vec<_> = words.iter().map(|word| word_of(parts_of(word).iter().flat_map(replace))).collect();
        if as_script { self.script(&words) } else { self.command(&words) }
    }

    fn find(&mut self, mut words: &[Word], own: Span, flags: &str) {
        let found = word_of([Part::Output(own)]);
        while let Some(start) = words.iter().position(|word| listed(flags, &word.text)) {
            let (flag, rest) = (&words[start].text, &words[start + 1..]);
            let ends =
                |at: &usize| rest[*at].text == ";" || rest[*at].text == "+" && *at > 0 && rest[at - 1].text == "{}";
            let command;
            (command, words) = rest.split_at((0..rest.len()).find(ends).unwrap_or(rest.len()));
            self.subshell(|walker| {
                walker.folder = walker.folder.take().filter(|_| !flag.ends_with("dir"));
                if flags.starts_with("-x") && !command.iter().any(|word| word.text.contains("{}")) {
                    walker.command(&[command, std::slice::from_ref(&found)].concat());
                } else {
                    walker.each(command, "{}", &found, false);
                }
            });
        }
    }
}

fn items_of(text: &Word, separators: &[char]) -> Vec<Word> {
    let mut items = vec![Vec::new()];
    for part in parts_of(text).iter() {
        let pieces = match part {
            Part::Text(text) => text.split(separators).map(|text| Part::Text(text.into())).collect(),
            part => vec![part.clone()],
        };
        let mut pieces = pieces.into_iter();
        items.last_mut().into_iter().for_each(|item| item.extend(pieces.next()));
        items.extend(pieces.map(|piece| vec![piece]));
    }
    items.into_iter().map(word_of).filter(|word| !word.text.is_empty()).collect()
}
