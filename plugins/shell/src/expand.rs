//! Expands words as far as the line itself allows.

use std::borrow::Cow;

use barbless_sdk::shell::{Input, Part, Span, Word};

use crate::braces::{self, Item};
use crate::lex::unescape;
use crate::tree::{Operation, Piece};
use crate::walk::Walker;

/// In text that is parsed again (`eval "rm $x"`), a part's number stands between two of these.
pub const HOLE: char = '\u{1}';

pub fn literal(text: &str) -> Word {
    Word { text: text.into(), literal: true, parts: Vec::new() }
}

pub fn parts_of(word: &Word) -> Cow<'_, [Part]> {
    if word.literal { vec![Part::Text(word.text.clone())].into() } else { word.parts.as_slice().into() }
}

pub fn word_of(parts: impl IntoIterator<Item = Part>) -> Word {
    let mut word = literal("");
    for part in parts {
        match &part {
            Part::Text(text) if text.is_empty() => continue,
            Part::Text(text) | Part::Glob(text) => word.text.push_str(text),
            Part::Folder(folder) => word.text.push_str(if folder.is_empty() { "." } else { folder }),
            Part::Variable(name) => word.text.extend(["$", name]),
            Part::Output(_) => word.text.push_str("$(…)"),
            Part::Pipe(_) => word.text.push_str("<(…)"),
            Part::Computed | Part::Unknown => word.text.push('…'),
        }
        match (word.parts.last_mut(), part) {
            (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
            (_, part) => word.parts.push(part),
        }
    }
    word.literal = matches!(word.parts[..], [] | [Part::Text(_)]);
    if word.literal {
        word.parts = Vec::new();
    }
    word
}

/// The rest of a word after its first `length` bytes, which must be plain text.
pub fn after(word: &Word, length: usize) -> Word {
    let mut parts = parts_of(word).into_owned();
    match parts.first_mut() {
        Some(Part::Text(text) | Part::Glob(text)) if text.is_char_boundary(length) => drop(text.drain(..length)),
        _ => return word_of([Part::Unknown]),
    }
    word_of(parts)
}

/// `text` without the start or end that matches `pattern`.
fn trim<'a>(text: &'a str, pattern: &str, end: bool, longest: bool) -> &'a str {
    let cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let mut kept = cuts
        .map(|(head, tail)| if end { (head, tail) } else { (tail, head) })
        .filter(|(_, cut)| barbless_sdk::path::matches(pattern, cut));
    if end == longest { kept.next() } else { kept.next_back() }.map_or(text, |(kept, _)| kept)
}

/// The words that one written word becomes.
#[derive(Default)]
struct Fields {
    done: Vec<Word>,
    current: Vec<Part>,
    /// An assignment's value or a here-document: neither split nor matched against files.
    whole: bool,
    bracket: bool,
}

impl Fields {
    fn unquoted(&mut self, text: &str) {
        self.bracket |= text.contains('[');
        let glob = !self.whole && (text.contains(['*', '?']) || self.bracket && text.contains(']'));
        self.current.push(if glob { Part::Glob(text.into()) } else { Part::Text(text.into()) });
    }

    fn end(&mut self) {
        if !self.current.is_empty() {
            self.done.push(word_of(std::mem::take(&mut self.current)));
        }
    }

    fn value(&mut self, parts: Vec<Part>, quoted: bool) {
        for part in parts {
            match part {
                Part::Text(text) if !quoted && !self.whole => {
                    for (index, field) in text.split([' ', '\t', '\n']).enumerate() {
                        if index > 0 {
                            self.end();
                        }
                        if !field.is_empty() {
                            self.unquoted(field);
                        }
                    }
                }
                part => self.current.push(part),
            }
        }
    }
}

impl Walker {
    pub fn expand(&mut self, word: &[Piece], words: &mut Vec<Word>) {
        match word {
            [Piece::Bare(text)] | [Piece::Quoted(text)] if !text.contains(['*', '?', '[', '~', HOLE]) => {
                if self.spend(text.len()) {
                    words.push(literal(text));
                }
                return;
            }
            _ => {}
        }
        let Some(choices) = braces::expand(word) else {
            self.expand_whole(word);
            return words.push(word_of([Part::Unknown]));
        };
        let mut fields = Fields::default();
        for items in choices {
            for (index, item) in items.iter().enumerate() {
                match item {
                    Item::Piece(piece) => self.piece(piece, index == 0, &mut fields),
                    Item::Value(text) => self.bare(text, false, &mut fields),
                }
            }
            fields.end();
        }
        words.append(&mut fields.done);
    }

    pub fn expand_whole(&mut self, word: &[Piece]) -> Word {
        let mut fields = Fields { whole: true, ..Fields::default() };
        for (index, piece) in word.iter().enumerate() {
            self.piece(piece, index == 0, &mut fields);
        }
        word_of(fields.current)
    }

    fn piece(&mut self, piece: &Piece, first: bool, fields: &mut Fields) {
        if !self.spend(0) {
            return fields.current.push(Part::Unknown);
        }
        match piece {
            Piece::Bare(text) => self.bare(text, first, fields),
            Piece::Quoted(text) => self.fill(text, fields, |fields, text| fields.current.push(Part::Text(text.into()))),
            Piece::Brace(byte) => fields.current.push(Part::Text(char::from(*byte).into())),
            Piece::Variable { name, operation: None, quoted } if name == "@" || name == "*" => {
                let arguments = self.arguments.clone().unwrap_or_else(|| vec![word_of([Part::Unknown])]);
                for (index, argument) in arguments.iter().enumerate() {
                    if index > 0 && (fields.whole || *quoted && name == "*") {
                        fields.current.push(Part::Text(" ".into()));
                    } else if index > 0 {
                        fields.end();
                    }
                    self.value(parts_of(argument).into_owned(), *quoted, fields);
                }
            }
            Piece::Variable { name, operation, quoted } => {
                let parts = self.parameter(name, operation.as_ref().map(|(kind, word)| (*kind, word.as_slice())));
                self.value(parts, *quoted, fields);
            }
            Piece::Substitution { list, quoted } => {
                let span = self.subshell(|walker| walker.list(list));
                let parts = match self.printed(span) {
                    Some(word) if word.literal => vec![Part::Text(word.text.trim_end_matches('\n').into())],
                    Some(word) if matches!(word.parts[..], [Part::Folder(_)]) => word.parts,
                    _ => vec![Part::Output(span)],
                };
                self.value(parts, *quoted, fields);
            }
            Piece::Process(list) => fields.current.push(Part::Pipe(self.subshell(|walker| walker.list(list)))),
            Piece::Arithmetic(pieces) => {
                // The shell evaluates a name's value in turn, and that can hold a command.
                let sum = self.expand_whole(pieces);
                let mut names = sum.text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
                let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
                let known = |name: &str| matches!(&self.variable(name)[..], [Part::Text(value)] if is_number(value));
                let plain = sum.literal
                    && sum.text.len() < 256
                    && !sum.text.contains(['=', '['])
                    && names.all(|name| is_number(name) || known(name));
                fields.current.push(if plain { Part::Computed } else { Part::Unknown });
            }
            Piece::Opaque(pieces) => {
                self.expand_whole(pieces);
                fields.current.push(Part::Unknown);
            }
        }
    }

    fn value(&mut self, parts: Vec<Part>, quoted: bool, fields: &mut Fields) {
        let size = |part: &Part| match part {
            Part::Text(text) if !quoted => text.len() * 4,
            Part::Text(text) | Part::Glob(text) | Part::Folder(text) | Part::Variable(text) => text.len() + 16,
            _ => 16,
        };
        let affordable = self.spend(parts.iter().map(size).sum());
        fields.value(if affordable { parts } else { vec![Part::Unknown] }, quoted);
    }

    fn bare(&mut self, text: &str, first: bool, fields: &mut Fields) {
        // A tilde counts at the start of a word, and after the `=` of one that looks like an assignment.
        let name = text.split_once("=~").map(|(name, _)| name).filter(|name| crate::tree::is_name(name));
        let (before, rest) = text.split_at(name.map_or(0, |name| name.len() + 1));
        let Some(rest) = rest.strip_prefix('~').filter(|_| first) else {
            return self.fill(text, fields, Fields::unquoted);
        };
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        fields.current.push(Part::Text(before.into()));
        match user {
            "" => fields.current.extend(self.variable("HOME")),
            "+" => fields.current.extend(self.variable("PWD")),
            "root" => fields.current.push(Part::Folder("/root".into())),
            _ if crate::tree::is_name(user) => fields.current.push(Part::Folder(format!("~/../{user}"))),
            _ => fields.current.push(Part::Unknown),
        }
        self.fill(path, fields, Fields::unquoted);
    }

    /// Adds text, with the parts that its holes stand for.
    fn fill(&mut self, text: &str, fields: &mut Fields, add: fn(&mut Fields, &str)) {
        self.spend(text.len());
        for (index, text) in text.split(HOLE).enumerate() {
            if index % 2 == 0 {
                add(fields, text);
            } else {
                let part = text.parse().ok().and_then(|number: usize| self.holes.get(number));
                self.value(vec![part.cloned().unwrap_or(Part::Unknown)], true, fields);
            }
        }
    }

    /// Words as the text of a script, with a hole for each part that is not known.
    pub fn source_of(&mut self, words: &[Word]) -> String {
        let mut source = String::new();
        for (index, word) in words.iter().enumerate() {
            source.extend((index > 0).then_some(' '));
            for part in parts_of(word).iter() {
                if let Part::Text(text) | Part::Glob(text) = part {
                    source.push_str(text);
                } else {
                    source.push_str(&format!("{HOLE}{}{HOLE}", self.holes.len()));
                    self.holes.push(part.clone());
                }
            }
        }
        source
    }

    fn parameter(&mut self, name: &str, operation: Option<(Operation, &[Piece])>) -> Vec<Part> {
        let mut value = self.variable(name);
        let Some((operation, word)) = operation else { return value };
        let unquoted = word.iter().all(|piece| matches!(piece, Piece::Bare(_)));
        let word = self.expand_whole(word);
        match (operation, &value[..]) {
            (Operation::Default, [Part::Text(text)]) if text.is_empty() => return parts_of(&word).into_owned(),
            (Operation::Default, [Part::Variable(_)]) if !word.literal => value.push(Part::Unknown),
            (Operation::Trim { end, longest }, [Part::Text(text)])
                if unquoted && word.literal && text.len() + word.text.len() <= 256 =>
            {
                self.spend(text.len() * text.len());
                return vec![Part::Text(trim(text, &word.text, end, longest).into())];
            }
            (Operation::Trim { .. }, parts)
                if word.literal && !parts.iter().any(|part| matches!(part, Part::Variable(_) | Part::Unknown)) =>
            {
                value.retain(|part| matches!(part, Part::Output(_)));
                value.push(Part::Computed);
            }
            (Operation::Trim { .. } | Operation::Other, _) => {
                value.retain(|part| matches!(part, Part::Variable(_) | Part::Output(_)));
                value.push(Part::Unknown);
            }
            _ => {}
        }
        value
    }

    pub fn variable(&self, name: &str) -> Vec<Part> {
        if let (Ok(position @ 1..), Some(arguments)) = (name.parse::<usize>(), &self.arguments) {
            return arguments.get(position - 1).map_or(vec![Part::Text(String::new())], |word| parts_of(word).into());
        }
        match (self.variables.iter().rfind(|(known, _)| known == name), name) {
            (Some((_, value)), _) => parts_of(value).into_owned(),
            (None, "HOME") => vec![Part::Folder("~".into())],
            (None, "PWD") => vec![self.folder.clone().map_or(Part::Unknown, Part::Folder)],
            (None, "IFS") => vec![Part::Text(" \t\n".into())],
            (None, _) => vec![Part::Variable(name.into())],
        }
    }

    /// What the commands of `span` print, if they are one plain `echo`, `printf`, `pwd` or `cat` of a here-document.
    pub fn printed(&mut self, span: Span) -> Option<Word> {
        let [command] = &self.commands[span.start as usize..span.end as usize] else { return None };
        let (program, mut arguments) = command.words.split_first().filter(|_| command.redirects.is_empty())?;
        let word = match (program.text.as_str(), &command.input) {
            ("pwd", _) if arguments.is_empty() => word_of([Part::Folder(command.folder.clone()?)]),
            ("cat", Some(Input::Text(text))) if arguments.is_empty() => text.clone(),
            ("printf", _) => match arguments {
                [format] if format.literal && !format.text.contains('%') => literal(&unescape(&format.text)),
                [format, text] if matches!(format.text.as_str(), "%s" | "%s\\n") => text.clone(),
                _ => return None,
            },
            ("echo", _) => {
                let mut escapes = false;
                while let [flag, rest @ ..] = arguments
                    && flag
                        .text
                        .strip_prefix('-')
                        .is_some_and(|flags| flags.trim_matches(['n', 'e', 'E']).is_empty() && !flags.is_empty())
                {
                    escapes |= flag.text.contains('e');
                    arguments = rest;
                }
                let spaced = arguments.iter().flat_map(|word| [vec![Part::Text(" ".into())], parts_of(word).into()]);
                let word = word_of(spaced.skip(1).flatten());
                if escapes && word.literal { literal(&unescape(&word.text)) } else { word }
            }
            _ => return None,
        };
        self.spend(word.text.len()).then_some(word)
    }
}
