//! Follows the tree as a shell would, keeping track of the folder and of the line's own variables and functions.
//!
//! Whatever only some runs would change is unknown afterwards. All work is paid from one budget that grows with the
//! line's length, so loops, functions and `eval` cannot make it more than linear.

use std::rc::Rc;

use barbless_sdk::shell::{Command, Input, Part, Redirect, Script, Span, Word};

use crate::expand::{HOLE, after, word_of};
use crate::syntax::Reader;
use crate::tree::{Chain, Form, Join, Node, Piece, Pieces, Redirection, is_name};
use crate::{MAX_COMMANDS, MAX_DEPTH, TOO_DEEP, programs};

pub const TOO_BIG: &str = "it expands to more than 2,000 commands or too much text";
pub const CONTROL_CHARACTER: &str = "it has a control character";
const MAX_NAMES: usize = 2000;
const MAX_FOLDER: usize = 4096;

#[derive(Default)]
pub struct Walker {
    pub commands: Vec<Command>,
    pub folder: Option<String>,
    /// Every assignment so far. The last one of a name counts.
    pub variables: Vec<(String, Word)>,
    /// `$1` and the rest, where they are known.
    pub arguments: Option<Vec<Word>>,
    pub holes: Vec<Part>,
    pub input: Option<Input>,
    pub wrapper: Option<u32>,
    pub remote: bool,
    functions: Vec<Function>,
    problem: Option<&'static str>,
    budget: usize,
    depth: usize,
}

struct Function {
    name: String,
    body: Rc<Node>,
    called: bool,
    running: bool,
}

/// The shell's state at some point.
struct Mark {
    folder: Option<String>,
    variables: usize,
}

impl Walker {
    pub fn script_of(line: &str) -> Script {
        let mut walker = Self { folder: Some(String::new()), budget: (1 << 20) + 32 * line.len(), ..Self::default() };
        if line.contains(['\0', HOLE]) {
            walker.report(CONTROL_CHARACTER);
        }
        walker.source(line);
        // A function that the line does not call may still be run by a trap or a child shell.
        while let Some(index) = walker.functions.iter().position(|function| !function.called) {
            walker.call(index, None);
        }
        Script { commands: walker.commands, problem: walker.problem.map(Into::into) }
    }

    fn report(&mut self, problem: &'static str) {
        self.problem.get_or_insert(problem);
    }

    /// Pays for one step on `size` bytes. False once the budget is gone.
    pub fn spend(&mut self, size: usize) -> bool {
        self.budget = self.budget.saturating_sub(size + 16);
        if self.budget == 0 || self.commands.len() >= MAX_COMMANDS || self.variables.len() >= MAX_NAMES {
            self.budget = 0;
            self.report(TOO_BIG);
        }
        self.budget > 0
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.report(TOO_DEEP);
        }
        if self.spend(0) {
            self.depth += 1;
            walk(self);
            self.depth -= 1;
        }
    }

    /// Parses a script and follows it.
    pub fn source(&mut self, text: &str) {
        if self.spend(text.len()) {
            let mut reader = Reader::new(text, self.depth);
            let list = reader.whole();
            self.problem = self.problem.or(reader.problem);
            self.list(&list);
        }
    }

    /// Follows a text that may be no script at all, so its syntax errors are not the line's.
    pub fn guess(&mut self, text: &str) {
        let problem = self.problem;
        self.subshell(|walker| walker.source(text));
        if self.problem != Some(TOO_BIG) && self.problem != Some(TOO_DEEP) {
            self.problem = problem;
        }
    }

    fn mark(&self) -> Mark {
        Mark { folder: self.folder.clone(), variables: self.variables.len() }
    }

    /// Forgets what changed since `mark`. True if anything did.
    fn doubt(&mut self, mark: &Mark) -> bool {
        let moved = self.folder != mark.folder;
        if moved {
            self.folder = None;
        }
        for (_, value) in &mut self.variables[mark.variables..] {
            *value = word_of([Part::Unknown]);
        }
        moved || self.variables.len() > mark.variables
    }

    /// Walks something whose changes do not outlive it, and gives the commands that it added.
    pub fn subshell(&mut self, walk: impl FnOnce(&mut Self)) -> Span {
        let (mark, start) = (self.mark(), self.commands.len() as u32);
        walk(self);
        self.folder = mark.folder;
        self.variables.truncate(mark.variables);
        Span { start, end: self.commands.len() as u32 }
    }

    pub fn list(&mut self, list: &[Chain]) {
        for chain in list {
            if chain.background {
                let Span { start, .. } = self.subshell(|walker| walker.chain(chain));
                self.commands[start as usize..].iter_mut().for_each(|command| command.background = true);
            } else {
                self.chain(chain);
            }
        }
    }

    fn chain(&mut self, chain: &Chain) {
        let start = self.mark();
        let mut certain = None;
        for (join, stages) in &chain.links {
            if *join == Join::Or {
                // This runs only if something before it failed, perhaps a `cd`.
                let (before, folder) = (self.mark(), self.folder.clone());
                self.folder = folder.filter(|folder| Some(folder) == start.folder.as_ref());
                let entered = self.folder.clone();
                self.pipeline(stages);
                if self.folder == entered {
                    self.folder.clone_from(&before.folder);
                }
                self.doubt(certain.as_ref().unwrap_or(&before));
            } else {
                self.pipeline(stages);
            }
            // Assignments and `cd`s at the head of a chain are taken to succeed.
            let settles = |command: &Command| {
                command.plain.first().is_none_or(|name| name == "cd" || name == "export" || name == "mkdir")
            };
            if certain.is_none() && !(*join != Join::Or && self.commands.last().is_some_and(settles)) {
                certain = Some(self.mark());
            }
        }
        if let Some(certain) = certain {
            self.doubt(&certain);
        }
    }

    fn pipeline(&mut self, stages: &[Node]) {
        if let [node] = stages {
            return self.node(node);
        }
        let outer = self.inherited_input();
        for node in stages {
            self.input = Some(Input::Pipe(self.subshell(|walker| walker.node(node))));
        }
        self.input = outer;
    }

    pub fn inherited_input(&mut self) -> Option<Input> {
        let size = if let Some(Input::Text(word)) = &self.input { word.text.len() + 16 * word.parts.len() } else { 0 };
        if self.spend(size) { self.input.clone() } else { None }
    }

    fn node(&mut self, node: &Node) {
        self.deeper(|walker| {
            if let Form::Simple { assignments, words } = &node.form {
                return walker.simple(assignments, words, &node.redirections);
            }
            let outer = walker.inherited_input();
            if !node.redirections.is_empty() {
                walker.simple(&[], &[], &node.redirections);
                let end = walker.commands.len() as u32;
                if let Some(entry) = walker.commands.last() {
                    let reads = entry.redirects.iter().any(|file| file.kind == barbless_sdk::shell::RedirectKind::Read);
                    walker.input =
                        if reads { Some(Input::Pipe(Span { start: end - 1, end })) } else { entry.input.clone() };
                }
            }
            walker.compound(&node.form);
            walker.input = outer;
        });
    }

    fn compound(&mut self, form: &Form) {
        let start = self.mark();
        match form {
            Form::Simple { .. } => {}
            Form::Group(list) => self.list(list),
            Form::Subshell(list) => drop(self.subshell(|walker| walker.list(list))),
            Form::Branches(words, lists) => {
                let words: Vec<_> = words.iter().map(|word| self.expand_whole(word)).collect();
                self.note_unknown(&words);
                for list in lists {
                    self.list(list);
                    self.doubt(&start);
                }
            }
            Form::While(list) => self.repeat(list, None),
            Form::For { name, values, body } => {
                let values = self.expand_all(values);
                for value in values {
                    // The entry shows the assignment, which may be to `PATH`.
                    let repeats = !value.literal
                        && !matches!(value.parts[..], [Part::Folder(_)] | [Part::Folder(_), Part::Text(_)]);
                    self.run(Vec::new(), vec![(name.clone(), value.clone())], Vec::new(), None);
                    if repeats { self.repeat(body, Some((name, &value))) } else { self.list(body) }
                }
                self.doubt(&start);
            }
            Form::Function(name, body) if self.functions.len() < MAX_NAMES => {
                self.functions.push(Function { name: name.clone(), body: body.clone(), called: false, running: false });
            }
            Form::Function(..) => self.report(TOO_BIG),
        }
    }

    /// Gives words that belong to no command an entry, if evaluating them could do anything.
    fn note_unknown(&mut self, words: &[Word]) {
        if let Some(word) = words.iter().find(|word| word.parts.contains(&Part::Unknown)) {
            self.run(Vec::new(), vec![("_".into(), word.clone())], Vec::new(), None);
        }
    }

    /// A loop's body, and once more if a second round would start from another state than the first.
    fn repeat(&mut self, body: &[Chain], each: Option<(&String, &Word)>) {
        let start = self.mark();
        self.list(body);
        let (old, new) = self.variables.split_at(start.variables);
        let carries = new.iter().any(|(name, _)| old.iter().any(|(known, _)| known == name));
        let moved = self.folder != start.folder;
        self.spend(old.len() * new.len());
        if self.doubt(&start) && (moved || carries) {
            self.variables.extend(each.map(|(name, value)| (name.clone(), value.clone())));
            self.list(body);
            self.doubt(&start);
        }
    }

    fn expand_all(&mut self, written: &[Pieces]) -> Vec<Word> {
        let mut words = Vec::with_capacity(written.len());
        for word in written {
            let declares = words.first().is_some_and(|first: &Word| programs::declares(&first.text));
            match word.first() {
                Some(Piece::Bare(text)) if declares && text.contains('=') => words.push(self.expand_whole(word)),
                _ => self.expand(word, &mut words),
            }
        }
        words
    }

    fn simple(&mut self, assignments: &[(String, Pieces)], words: &[Pieces], redirections: &[Redirection]) {
        let words = self.expand_all(words);
        let (mut redirects, mut text) = (Vec::new(), None);
        for redirection in redirections {
            match redirection {
                Redirection::Text(pieces) => text = Some(self.expand_whole(pieces.get().map_or(&[], Vec::as_slice))),
                Redirection::File(kind, target) | Redirection::Duplicate(kind, target) => {
                    let mut targets = self.expand_all(std::slice::from_ref(target));
                    if matches!(redirection, Redirection::Duplicate(..)) {
                        targets.retain(|target| !target.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'));
                    }
                    redirects.extend(targets.into_iter().map(|target| Redirect { kind: *kind, target }));
                }
            }
        }
        let known = self.variables.len();
        for (name, value) in assignments {
            let value = self.expand_whole(value);
            self.variables.push((name.clone(), value));
        }
        let assignments = self.variables.split_off(known);
        let input = text.map(Input::Text).or_else(|| self.inherited_input());
        self.run(words, assignments, redirects, input);
    }

    /// Records one command, then follows whatever it runs or changes.
    pub fn run(
        &mut self,
        words: Vec<Word>,
        assignments: Vec<(String, Word)>,
        redirects: Vec<Redirect>,
        input: Option<Input>,
    ) {
        if !self.spend(self.folder.as_ref().map_or(0, String::len)) {
            return;
        }
        let index = self.commands.len();
        let (plain, folder) = (programs::plain(&words), self.folder.clone());
        let function = words.first().and_then(|name| self.functions.iter().rposition(|known| known.name == name.text));
        let (wrapper, remote, background) = (self.wrapper, self.remote, false);
        self.commands.push(Command {
            words,
            plain,
            assignments,
            redirects,
            input,
            folder,
            wrapper,
            remote,
            background,
        });
        let command = &self.commands[index];
        if command.words.is_empty() {
            return self.variables.extend(command.assignments.iter().cloned());
        }
        if function.is_none() && !programs::may_wrap(command) {
            return self.builtin(index);
        }
        let known = self.variables.len()..self.variables.len() + command.assignments.len();
        self.variables.extend(command.assignments.iter().cloned());
        let input = std::mem::replace(&mut self.input, command.input.clone());
        self.wrapper = Some(index as u32);
        self.deeper(|walker| match function {
            Some(function) => walker.call(function, Some(walker.commands[index].words[1..].to_vec())),
            None => walker.unwrap(index),
        });
        self.variables.drain(known);
        (self.input, self.wrapper, self.remote) = (input, wrapper, remote);
    }

    fn call(&mut self, index: usize, arguments: Option<Vec<Word>>) {
        let function = &mut self.functions[index];
        function.called = true;
        if std::mem::replace(&mut function.running, true) {
            return self.report("a function calls itself");
        }
        let body = function.body.clone();
        let (outer, start) = (std::mem::replace(&mut self.arguments, arguments), self.mark());
        self.node(&body);
        self.doubt(&start);
        self.arguments = outer;
        self.functions[index].running = false;
    }

    /// Applies a command that changes the shell itself.
    fn builtin(&mut self, index: usize) {
        let command = &self.commands[index];
        let mut operands = command.words[1..].iter().filter(|word| !word.text.starts_with('-') || word.text == "-");
        match command.words[0].text.as_str() {
            "cd" | "pushd" | "chdir" => {
                let target = operands.next().cloned().unwrap_or_else(|| word_of(self.variable("HOME")));
                let back = self.variable("OLDPWD");
                self.variables.push(("OLDPWD".into(), word_of(self.variable("PWD"))));
                self.enter(&if target.text == "-" { word_of(back) } else { target });
            }
            "popd" => self.folder = None,
            "shift" => self.arguments = None,
            "set" if command.words.iter().any(|word| word.text == "--") => self.arguments = None,
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                let value = match &command.input {
                    Some(Input::Pipe(span)) if command.words[0].text == "read" => Part::Output(*span),
                    _ => Part::Unknown,
                };
                let names = operands.filter(|word| is_name(&word.text));
                self.variables.extend(names.map(|name| (name.text.clone(), word_of([value.clone()]))));
            }
            name if programs::declares(name) => self.variables.extend(operands.filter_map(assignment)),
            _ => {}
        }
    }

    /// Changes the folder as `cd` does, by the path's text.
    pub fn enter(&mut self, target: &Word) {
        let (base, path) = match &target.parts[..] {
            [] if target.text.starts_with('/') => (Some("/".into()), target.text.as_str()),
            [] => (self.folder.take(), target.text.as_str()),
            [Part::Folder(base)] => (Some(base.clone()), ""),
            [Part::Folder(base), Part::Text(path)] if path.starts_with('/') => (Some(base.clone()), path.as_str()),
            _ => (None, ""),
        };
        self.folder = base.map(|base| join(base, path)).filter(|folder| folder.len() <= MAX_FOLDER);
    }
}

/// The name and value of a word such as `A=b`.
pub fn assignment(word: &Word) -> Option<(String, Word)> {
    let (name, _) = word.text.split_once('=').filter(|(name, _)| is_name(name))?;
    Some((name.into(), after(word, name.len() + 1)))
}

fn join(mut folder: String, path: &str) -> String {
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        let last = folder.rfind('/').map_or(0, |slash| slash + 1);
        if name == ".." && folder != "~" && !matches!(&folder[last..], "" | "..") {
            folder.truncate(if last == 1 && folder.starts_with('/') { 1 } else { last.saturating_sub(1) });
        } else if name != ".." || folder != "/" {
            let separator = match folder.as_str() {
                "" if name.starts_with('~') => "./",
                "" | "/" => "",
                _ => "/",
            };
            folder.extend([separator, name]);
        }
    }
    folder
}
