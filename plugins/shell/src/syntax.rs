//! The grammar of commands. After an error the reader jumps to the end, and what it has read so far stands.

use std::cell::OnceCell;
use std::rc::Rc;

use barbless_sdk::shell::RedirectKind;

use crate::lex::ends_word;
use crate::tree::{Chain, Form, Join, List, Node, Piece, Pieces, Redirection, is_name, is_name_byte};
use crate::{MAX_DEPTH, TOO_DEEP};

const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];
const MAX_STAGES: usize = 4 * crate::MAX_COMMANDS;

pub struct Reader<'a> {
    pub text: &'a str,
    pub at: usize,
    pub depth: usize,
    pub problem: Option<&'static str>,
    pub documents: Vec<Document>,
    stages: usize,
}

/// A here-document whose text has not been reached yet.
pub struct Document {
    pub delimiter: String,
    pub expands: bool,
    pub strips_tabs: bool,
    pub text: Rc<OnceCell<Pieces>>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self { text, at: 0, depth, problem: None, documents: Vec::new(), stages: 0 }
    }

    pub fn whole(&mut self) -> List {
        let list = self.list();
        if self.peek().is_some() {
            self.fail("it has a word or bracket out of place");
        }
        list
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !keep(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    pub fn fail(&mut self, problem: &'static str) {
        self.problem.get_or_insert(problem);
        self.at = self.text.len();
    }

    /// Reads something one level down.
    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.fail(TOO_DEEP);
            return T::default();
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some(b'#') {
            self.take_while(|byte| byte != b'\n');
        }
    }

    fn blank_lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            self.read_documents();
            self.blanks();
        }
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|after| after.bytes().next().is_none_or(ends_word))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect(&mut self, keyword: &str) {
        self.blank_lines();
        if !(if keyword == ")" { self.eat(")") } else { self.keyword(keyword) }) {
            self.fail("a bracket, branch or loop is not closed");
        }
    }

    /// Reads commands up to `closer`, and that too.
    pub fn list_until(&mut self, closer: &str) -> List {
        let list = self.list();
        self.expect(closer);
        list
    }

    fn list(&mut self) -> List {
        let mut list = Vec::new();
        loop {
            self.blank_lines();
            if matches!(self.peek(), None | Some(b')' | b';')) || CLOSERS.iter().any(|word| self.at_keyword(word)) {
                return list;
            }
            let links = self.links();
            let background = self.eat("&");
            list.push(Chain { links, background });
            let ends_case = self.rest().starts_with(";;") || self.rest().starts_with(";&");
            if !background && (ends_case || !self.eat(";")) && self.peek() != Some(b'\n') {
                return list;
            }
        }
    }

    fn links(&mut self) -> Vec<(Join, Vec<Node>)> {
        let mut links = vec![(Join::First, self.pipeline())];
        while self.rest().starts_with("&&") || self.rest().starts_with("||") {
            let join = if self.peek() == Some(b'&') { Join::And } else { Join::Or };
            self.at += 2;
            self.blank_lines();
            links.push((join, self.pipeline()));
        }
        links
    }

    fn pipeline(&mut self) -> Vec<Node> {
        let mut stages = Vec::new();
        loop {
            self.stages += 1;
            if self.stages > MAX_STAGES {
                self.fail(crate::walk::TOO_BIG);
            }
            stages.extend(self.nested(|reader| Some(reader.node())));
            self.blanks();
            if self.rest().starts_with("||") || !(self.eat("|&") || self.eat("|")) {
                return stages;
            }
            self.blank_lines();
        }
    }

    fn node(&mut self) -> Node {
        while self.keyword("!") || self.keyword("coproc") || self.time_keyword() {}
        let Some(form) = self.compound() else { return self.simple() };
        let mut redirections = Vec::new();
        while self.redirection(&mut redirections) {}
        Node { form, redirections }
    }

    /// Skips a `time` that stands before a compound command. Before a simple one it is read as a wrapper.
    fn time_keyword(&mut self) -> bool {
        let start = self.at;
        if self.keyword("time") {
            self.keyword("-p");
            self.blanks();
            let openers = ["{", "!", "if", "for", "while", "until", "case", "[["];
            if self.peek() == Some(b'(') || openers.iter().any(|word| self.at_keyword(word)) {
                return true;
            }
        }
        self.at = start;
        false
    }

    fn compound(&mut self) -> Option<Form> {
        Some(if let Some(sum) = self.arithmetic() {
            Form::Simple { assignments: Vec::new(), words: vec![vec![Piece::Quoted("let".into())], vec![sum]] }
        } else if self.eat("(") {
            Form::Subshell(self.list_until(")"))
        } else if self.keyword("{") {
            Form::Group(self.list_until("}"))
        } else if self.keyword("if") {
            self.branches()
        } else if self.keyword("while") || self.keyword("until") {
            let mut list = self.list_until("do");
            list.extend(self.list_until("done"));
            Form::While(list)
        } else if self.keyword("for") || self.keyword("select") {
            self.for_loop()
        } else if self.keyword("case") {
            self.case()
        } else if self.keyword("[[") {
            self.test()
        } else if self.keyword("function") {
            self.blanks();
            let name = self.take_while(|byte| !ends_word(byte));
            self.empty_brackets();
            self.function(name)
        } else {
            return None;
        })
    }

    fn empty_brackets(&mut self) -> bool {
        let start = self.at;
        self.blanks();
        let found = self.eat("(") && {
            self.blanks();
            self.eat(")")
        };
        self.at = if found { self.at } else { start };
        found
    }

    fn function(&mut self, name: &str) -> Form {
        self.blank_lines();
        let body = self.nested(|reader| Some(reader.node()));
        body.map_or(Form::Group(Vec::new()), |body| Form::Function(name.into(), Rc::new(body)))
    }

    fn branches(&mut self) -> Form {
        let mut lists = Vec::new();
        loop {
            let mut list = self.list_until("then");
            list.extend(self.list());
            lists.push(list);
            if !self.keyword("elif") {
                break;
            }
        }
        if self.keyword("else") {
            lists.push(self.list());
        }
        self.expect("fi");
        Form::Branches(Vec::new(), lists)
    }

    fn for_loop(&mut self) -> Form {
        self.blanks();
        let (name, values) = if let Some(sum) = self.arithmetic() {
            ("_", vec![vec![sum]])
        } else {
            let name = self.take_while(is_name_byte);
            self.blank_lines();
            let arguments = Piece::Variable { name: "@".into(), operation: None, quoted: true };
            (name, if self.keyword("in") { self.words() } else { vec![vec![arguments]] })
        };
        self.blanks();
        self.eat(";");
        self.expect("do");
        Form::For { name: name.into(), values, body: self.list_until("done") }
    }

    fn words(&mut self) -> Vec<Pieces> {
        std::iter::from_fn(|| self.next_word()).collect()
    }

    fn next_word(&mut self) -> Option<Pieces> {
        self.blanks();
        Some(self.word()).filter(|word| !word.is_empty())
    }

    fn case(&mut self) -> Form {
        let (mut words, mut lists) = (Vec::from_iter(self.next_word()), Vec::new());
        self.expect("in");
        loop {
            self.blank_lines();
            if self.peek().is_none() || self.at_keyword("esac") {
                self.expect("esac");
                return Form::Branches(words, lists);
            }
            self.eat("(");
            words.extend(self.words());
            while self.eat("|") {
                words.extend(self.words());
            }
            self.expect(")");
            lists.push(self.list());
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// `[[ … ]]`, whose operators are only words.
    fn test(&mut self) -> Form {
        let mut words = vec![vec![Piece::Quoted("[[".into())]];
        loop {
            self.blank_lines();
            if matches!(self.peek(), None | Some(b';')) || self.at_keyword("]]") {
                self.expect("]]");
                return Form::Simple { assignments: Vec::new(), words };
            }
            let word = self.next_word();
            words.push(
                word.unwrap_or_else(|| vec![Piece::Quoted(self.take_while(|byte| b"&|()<>".contains(&byte)).into())]),
            );
        }
    }

    fn simple(&mut self) -> Node {
        let (mut assignments, mut words, mut redirections) = (Vec::new(), Vec::<Pieces>::new(), Vec::new());
        loop {
            if self.redirection(&mut redirections) {
                continue;
            }
            if words.is_empty()
                && let Some(assignment) = self.assignment()
            {
                assignments.push(assignment);
                continue;
            }
            let start = self.at;
            let Some(mut word) = self.next_word() else { break };
            let source = &self.text[start..self.at];
            if source.ends_with('=') && self.eat("(") {
                word.push(self.array());
            } else if words.is_empty() && self.empty_brackets() {
                return Node { form: self.function(source), redirections };
            }
            words.push(word);
        }
        if assignments.is_empty() && words.is_empty() && redirections.is_empty() {
            self.fail("a command is missing");
        }
        Node { form: Form::Simple { assignments, words }, redirections }
    }

    fn assignment(&mut self) -> Option<(String, Pieces)> {
        let start = self.at;
        let name = self.take_while(is_name_byte);
        let appends = self.eat("+");
        if !is_name(name) || !self.eat("=") {
            self.at = start;
            return None;
        }
        let mut value = if self.eat("(") { vec![self.array()] } else { self.word() };
        if appends {
            value.insert(0, Piece::Variable { name: name.into(), operation: None, quoted: true });
        }
        Some((name.into(), value))
    }

    fn array(&mut self) -> Piece {
        let mut pieces = Vec::new();
        loop {
            self.blank_lines();
            let Some(word) = self.next_word() else { break };
            pieces.extend(word);
        }
        self.expect(")");
        Piece::Opaque(pieces)
    }

    fn redirection(&mut self, found: &mut Vec<Redirection>) -> bool {
        self.blanks();
        let start = self.at;
        self.take_while(|byte| byte.is_ascii_digit());
        let operators = ["<<<", "<<-", "&>>", "<<", ">>", "&>", ">|", ">&", "<&", "<>", "<", ">"];
        let redirects = matches!(self.peek(), Some(b'<' | b'>' | b'&')) && !self.at_process();
        let Some(operator) = redirects.then(|| operators.into_iter().find(|token| self.eat(token))).flatten() else {
            self.at = start;
            return false;
        };
        self.blanks();
        let start = self.at;
        let target = self.word();
        if target.is_empty() {
            self.fail("a redirection has no target");
            return false;
        }
        found.push(match operator {
            "<<<" => Redirection::Text(Rc::new(target.into())),
            "<<" | "<<-" => Redirection::Text(self.announce_document(start, &target, operator == "<<-")),
            "<" => Redirection::File(RedirectKind::Read, target),
            "<&" => Redirection::Duplicate(RedirectKind::Read, target),
            ">&" => Redirection::Duplicate(RedirectKind::Write, target),
            ">>" | "&>>" | "<>" => Redirection::File(RedirectKind::Append, target),
            _ => Redirection::File(RedirectKind::Write, target),
        });
        true
    }

    fn announce_document(&mut self, start: usize, word: &[Piece], strips_tabs: bool) -> Rc<OnceCell<Pieces>> {
        let (mut delimiter, mut expands) = (String::new(), true);
        for piece in word {
            match piece {
                Piece::Bare(text) => delimiter.push_str(text),
                Piece::Quoted(text) => {
                    delimiter.push_str(text);
                    expands = false;
                }
                _ => self.problem = self.problem.or(Some("a here-document has an unusual delimiter")),
            }
        }
        if self.text[start..self.at].contains('$') {
            self.problem.get_or_insert("a here-document has an unusual delimiter");
        }
        let text = Rc::new(OnceCell::new());
        self.documents.push(Document { delimiter, expands, strips_tabs, text: text.clone() });
        text
    }
}
