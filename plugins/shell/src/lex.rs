//! The grammar of words: quotes, expansions and the text of here-documents.

use crate::syntax::{Document, Reader};
use crate::tree::{Operation, Piece, Pieces, is_name_byte};

const OPEN_QUOTE: &str = "a quote or expansion is not closed";

pub fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`' | b'{' | b',' | b'}')
}

fn push_bare(pieces: &mut Pieces, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Bare(last)) => last.push_str(text),
        _ => pieces.push(Piece::Bare(text.into())),
    }
}

fn push_quoted(pieces: &mut Pieces, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Quoted(last)) => last.push_str(text),
        _ => pieces.push(Piece::Quoted(text.into())),
    }
}

impl<'a> Reader<'a> {
    pub fn at_process(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    /// Reads one word. It has no pieces if none starts here.
    pub fn word(&mut self) -> Pieces {
        let mut pieces = Vec::new();
        while let Some(byte) = self.peek() {
            if self.at_process() {
                self.at += 2;
                pieces.push(Piece::Process(self.inner_list()));
            } else if byte == b'(' && self.extended_glob(&mut pieces) {
            } else if ends_word(byte) {
                break;
            } else if is_special(byte) {
                self.special(byte, &mut pieces);
            } else {
                push_bare(&mut pieces, self.take_while(|byte| !ends_word(byte) && !is_special(byte)));
            }
        }
        pieces
    }

    /// `!(a|b)` and its kin, read as `*`. In zsh the brackets can hold code, hence the problem.
    fn extended_glob(&mut self, pieces: &mut Pieces) -> bool {
        let Some(Piece::Bare(text)) = pieces.last_mut() else { return false };
        if !text.ends_with(['!', '@', '*', '+', '?']) {
            return false;
        }
        text.pop();
        text.push('*');
        self.take_while(|byte| byte != b')');
        self.eat(")");
        self.problem.get_or_insert("it has an extended glob");
        true
    }

    fn next_char(&mut self) -> &'a str {
        let rest = self.rest();
        let length = rest.chars().next().map_or(0, char::len_utf8);
        self.at += length;
        &rest[..length]
    }

    fn close(&mut self, token: &str) {
        if !self.eat(token) {
            self.fail(OPEN_QUOTE);
        }
    }

    fn special(&mut self, byte: u8, pieces: &mut Pieces) {
        self.at += 1;
        match byte {
            b'\\' if self.eat("\n") => {}
            b'\\' if self.peek().is_none() => push_quoted(pieces, "\\"),
            b'\\' => push_quoted(pieces, self.next_char()),
            b'\'' => {
                push_quoted(pieces, self.take_while(|byte| byte != b'\''));
                self.close("'");
            }
            b'"' => {
                if self.peek() == Some(b'"') {
                    push_quoted(pieces, "");
                }
                self.interpolated(Some(b'"'), pieces);
                self.close("\"");
            }
            b'$' if self.eat("'") => push_quoted(pieces, &self.ansi_c()),
            b'$' if self.peek() == Some(b'"') => {}
            b'$' => self.dollar(false, pieces),
            b'`' => self.backticks(false, pieces),
            _ => pieces.push(Piece::Brace(byte)),
        }
    }

    /// Text in which only `$`, backticks and `\` count, up to `end`.
    fn interpolated(&mut self, end: Option<u8>, pieces: &mut Pieces) {
        while let Some(byte) = self.peek().filter(|&byte| Some(byte) != end) {
            if self.eat("$") {
                self.dollar(true, pieces);
            } else if self.eat("`") {
                self.backticks(true, pieces);
            } else if byte != b'\\' {
                push_quoted(pieces, self.take_while(|byte| !matches!(byte, b'$' | b'`' | b'\\') && Some(byte) != end));
            } else if !self.eat("\\\n") {
                self.at += 1;
                let escapes = matches!(self.peek(), Some(b'$' | b'`' | b'\\')) || self.peek() == end;
                push_quoted(pieces, if escapes { self.next_char() } else { "\\" });
            }
        }
    }

    fn ansi_c(&mut self) -> String {
        let start = self.at;
        while !matches!(self.peek(), None | Some(b'\'')) {
            self.eat("\\");
            self.next_char();
        }
        let mut text = unescape(&self.text[start..self.at]);
        text.truncate(text.find('\0').unwrap_or(text.len()));
        if text.contains(crate::expand::HOLE) {
            self.problem.get_or_insert(crate::walk::CONTROL_CHARACTER);
        }
        self.close("'");
        text
    }

    /// The commands of `$(…)` or `<(…)`. A newline in there does not start an outer here-document.
    fn inner_list(&mut self) -> crate::tree::List {
        let outer = std::mem::take(&mut self.documents);
        let list = self.list_until(")");
        if !std::mem::replace(&mut self.documents, outer).is_empty() {
            self.problem.get_or_insert("a here-document is not closed");
        }
        list
    }

    /// What follows a `$`.
    fn dollar(&mut self, quoted: bool, pieces: &mut Pieces) {
        while self.eat("\\\n") {}
        if let Some(sum) = self.arithmetic() {
            pieces.push(sum);
        } else if self.eat("(") {
            pieces.push(Piece::Substitution { list: self.inner_list(), quoted });
        } else if self.eat("{") {
            pieces.extend(self.nested(|reader| Some(reader.parameter(quoted))));
        } else if matches!(self.peek(), Some(b'[' | b'=' | b'~' | b'^')) && !quoted || self.peek() == Some(b'[') {
            // Old arithmetic, and the expansion flags of zsh.
            pieces.push(Piece::Opaque(Vec::new()));
        } else if self.peek().is_some_and(|byte| byte.is_ascii_digit() || b"@*#?-$!".contains(&byte)) {
            pieces.push(Piece::Variable { name: self.next_char().into(), operation: None, quoted });
        } else {
            let mut name = self.take_while(is_name_byte).to_owned();
            while self.eat("\\\n") {
                name.push_str(self.take_while(is_name_byte));
            }
            if name.is_empty() {
                push_quoted(pieces, "$");
            } else {
                pieces.push(Piece::Variable { name, operation: None, quoted });
            }
        }
    }

    /// What follows `${`.
    fn parameter(&mut self, quoted: bool) -> Piece {
        let all = self.rest().starts_with("@}") || self.rest().starts_with("*}");
        let name = if all { self.next_char() } else { self.take_while(is_name_byte) };
        if !name.is_empty() && self.eat("}") {
            return Piece::Variable { name: name.into(), operation: None, quoted };
        }
        let operation = if self.eat(":-") || self.eat("-") {
            Operation::Default
        } else if self.eat(":?") || self.eat("?") {
            Operation::Required
        } else if let Some(sign) = ["#", "%"].into_iter().find(|sign| self.eat(sign)) {
            Operation::Trim { end: sign == "%", longest: self.eat(sign) }
        } else {
            Operation::Other
        };
        let mut pieces = Vec::new();
        while let Some(byte) = self.peek().filter(|&byte| byte != b'}') {
            if byte == b'\'' && quoted {
                // Whether it quotes depends on the operator and the shell.
                self.problem.get_or_insert("it has a single quote inside a quoted ${…}");
                self.at += 1;
            } else if self.at_process() {
                self.at += 2;
                pieces.push(Piece::Process(self.inner_list()));
            } else if is_special(byte) {
                self.special(byte, &mut pieces);
            } else {
                push_bare(&mut pieces, self.next_char());
            }
        }
        self.close("}");
        if name.is_empty() {
            return Piece::Opaque(pieces);
        }
        Piece::Variable { name: name.into(), operation: Some((operation, pieces)), quoted }
    }

    /// Reads `((…))`, unless the brackets turn out to be two subshells.
    pub fn arithmetic(&mut self) -> Option<Piece> {
        let inner = self.rest().strip_prefix("((")?;
        let mut open = 1;
        let length = inner.bytes().position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        })?;
        if !inner[length..].starts_with("))") {
            return None;
        }
        self.at += length + 4;
        Some(Piece::Arithmetic(self.aside(&inner[..length], Self::expand_all)))
    }

    fn expand_all(reader: &mut Reader) -> Pieces {
        let mut pieces = Vec::new();
        reader.interpolated(None, &mut pieces);
        pieces
    }

    /// Reads a text that was cut out of this one.
    fn aside<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Reader) -> T) -> T {
        let mut reader = Reader::new(text, self.depth);
        let value = reader.nested(read);
        self.problem = self.problem.or(reader.problem);
        value
    }

    fn backticks(&mut self, quoted: bool, pieces: &mut Pieces) {
        let mut text = String::new();
        while !matches!(self.peek(), None | Some(b'`')) {
            if self.eat("\\") && !matches!((self.peek(), quoted), (Some(b'`' | b'$' | b'\\'), _) | (Some(b'"'), true)) {
                text.push('\\');
            }
            text.push_str(self.next_char());
        }
        self.close("`");
        pieces.push(Piece::Substitution { list: self.aside(&text, |reader| reader.whole()), quoted });
    }

    /// Reads the here-documents that the line just ended has announced.
    pub fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.documents) {
            let text = self.document_text(&document);
            let pieces = if document.expands { self.aside(&text, Self::expand_all) } else { vec![Piece::Quoted(text)] };
            document.text.get_or_init(|| pieces);
        }
    }

    fn document_text(&mut self, document: &Document) -> String {
        let mut text = String::new();
        while self.peek().is_some() {
            let start = text.len();
            loop {
                let line = self.take_while(|byte| byte != b'\n');
                text.push_str(if document.strips_tabs { line.trim_start_matches('\t') } else { line });
                let continues =
                    document.expands && line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
                if !self.eat("\n") || !continues {
                    break;
                }
                text.pop();
            }
            if text[start..] == document.delimiter {
                text.truncate(start);
                return text;
            }
            // Inside `$(…)`, Bash also ends the document at a delimiter that a bracket follows.
            if text[start..].strip_prefix(&document.delimiter).is_some_and(|after| after.contains(')'))
                && self.depth > 0
            {
                self.problem.get_or_insert("a here-document is not closed");
            }
            text.push('\n');
        }
        self.problem.get_or_insert("a here-document is not closed");
        text
    }
}

/// Replaces the backslash escapes of `$'…'` and `printf`.
pub fn unescape(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let (skip, radix, most) = match after.bytes().next() {
            Some(b'x') => (1, 16, 2),
            Some(b'u') => (1, 16, 4),
            Some(b'U') => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let end = skip + after[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        if let Ok(code) = u32::from_str_radix(&after[skip..end], radix) {
            text.extend(char::from_u32(if radix == 8 { code & 0xff } else { code }));
            rest = &after[end..];
            continue;
        }
        let mut chars = after.chars();
        match chars.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some('e' | 'E') => text.push('\x1b'),
            Some('c') => text.extend(chars.next().map(|letter| char::from(letter as u8 & 0x1f))),
            Some(quote @ ('\\' | '\'' | '"' | '?')) => text.push(quote),
            other => text.extend(['\\'].into_iter().chain(other)),
        }
        rest = chars.as_str();
    }
    text + rest
}
