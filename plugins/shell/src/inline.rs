//! The plain cases of `python -c`, `node -e` and their kin: calls that run a command, or delete or write a path, with
//! their argument in sight. A deletion is given as the `rm` that would do the same, and a write as the `tee`.

use barbless_sdk::shell::{Input, Part, Word};

use crate::expand::{literal, word_of};
use crate::programs::listed;
use crate::tree::is_name_byte;
use crate::walk::Walker;

const RUNS: &str = "system popen Popen exec execSync execFileSync spawn spawnSync shell_exec passthru check_call \
    check_output getoutput run call";
const DELETES_TREE: &str = "rmtree rmSync rmdirSync removeSync rimraf rimrafSync rm rm_rf rm_r remove_tree remove_dir";
const DELETES_FILE: &str = "unlink unlinkSync remove";
const WRITES_FILE: &str = "writeFileSync appendFileSync file_put_contents";
/// How many tokens of a call are read.
const REACH: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Sign(u8),
}

pub fn is_interpreter(name: &str) -> bool {
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    matches!(
        name,
        "python"
            | "node"
            | "nodejs"
            | "bun"
            | "deno"
            | "tsx"
            | "ruby"
            | "perl"
            | "php"
            | "lua"
            | "Rscript"
            | "awk"
            | "gawk"
    )
}

/// Whether the word after this flag is code.
pub fn takes_code(flag: &str) -> bool {
    listed("eval --eval --print", flag)
        || flag.len() <= 4 && flag.starts_with('-') && flag.ends_with(['c', 'e', 'E', 'p', 'r'])
}

fn tokens(code: &str) -> Vec<Token<'_>> {
    let (bytes, mut at, mut tokens) = (code.as_bytes(), 0, Vec::new());
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if matches!(byte, b'"' | b'\'' | b'`') {
            let quote =
                if bytes[start..].starts_with(&[byte; 3]) { &bytes[start..start + 3] } else { &bytes[start..at] };
            at = start + quote.len();
            while at < bytes.len() && !bytes[at..].starts_with(quote) {
                at += 1 + usize::from(bytes[at] == b'\\');
            }
            tokens.extend(code.get(start + quote.len()..at).map(Token::Text));
            at += quote.len();
        } else if byte == b'#' || bytes[start..].starts_with(b"//") {
            at += bytes[at..].iter().take_while(|&&byte| byte != b'\n').count();
        } else if is_name_byte(byte) {
            at += bytes[at..].iter().take_while(|&&byte| is_name_byte(byte)).count();
            tokens.push(Token::Name(&code[start..at]));
        } else if !matches!(byte, b' ' | b'\t') {
            tokens.push(Token::Sign(byte));
        }
    }
    tokens
}

/// The tokens up to the end of the expression that they start, with its further arguments if `all`.
fn expression<'a, 'b>(tokens: &'a [Token<'b>], all: bool) -> &'a [Token<'b>] {
    let mut depth = 0;
    let inside = |token: &&Token| {
        match token {
            Token::Sign(b'(' | b'[') => depth += 1,
            Token::Sign(b')' | b']') => depth -= 1,
            Token::Sign(b',') if depth == 0 && !all => depth = -1,
            Token::Sign(b';' | b'\n') if depth == 0 => depth = -1,
            _ => {}
        }
        depth >= 0
    };
    &tokens[..tokens.iter().take(REACH).take_while(inside).count()]
}

/// Whether the arguments of `open` are a path that is written out, and a mode that writes.
fn opens_to_write(arguments: &[Token]) -> bool {
    let path = expression(arguments, false);
    let is_plain = matches!(path, [Token::Text(_)]) || path.contains(&Token::Name("expanduser"));
    is_plain
        && matches!(arguments[path.len()..], [Token::Sign(b','), Token::Text(mode), ..] if mode.starts_with(['w', 'a']))
}

impl Walker {
    pub fn interpreter(&mut self, words: &[Word]) {
        let inline = words.windows(2).find(|pair| takes_code(&pair[0].text)).map(|pair| pair[1].clone());
        let attached = || words.iter().find(|word| word.text.starts_with("--eval=")).cloned();
        let code = match (inline.or_else(attached), self.input.take()) {
            _ if words[0].text.ends_with("awk") => words.iter().find(|word| word.text.contains("system")).cloned(),
            (Some(code), _) | (None, Some(Input::Text(code))) => Some(code),
            (None, Some(Input::Pipe(span))) => self.printed(span),
            (None, None) => None,
        };
        let code = self.source_of(code.as_slice());
        if listed("ruby perl php", &words[0].text)
            && let Some(line) = code.strip_prefix('`').or_else(|| code.strip_prefix("puts `"))
        {
            self.guess(line.split('`').next().unwrap_or_default());
        }
        let tokens = tokens(&code);
        for (at, token) in tokens.iter().enumerate() {
            let (Token::Name(name), Some(next)) = (token, tokens.get(at + 1)) else { continue };
            let rest = match next {
                Token::Sign(b'(') => &tokens[at + 2..],
                Token::Text(_) => &tokens[at + 1..],
                _ => continue,
            };
            let of_os = at >= 2 && matches!(tokens[at - 2], Token::Name("os" | "fs" | "Deno"));
            let of_other = at >= 2
                && tokens[at - 1] == Token::Sign(b'.')
                && !matches!(tokens[at - 2], Token::Name("subprocess" | "sp"));
            if listed(RUNS, name) && !(listed("run call", name) && of_other) || *name == "execute" && of_os {
                self.run_call(expression(rest, true));
            } else if listed(DELETES_TREE, name) {
                self.path_call(&["rm", "-r"], expression(rest, false), &tokens[..at]);
            } else if listed(DELETES_FILE, name) && (*name != "remove" || of_os) {
                self.path_call(&["rm", "-f"], expression(rest, false), &tokens[..at]);
            } else if listed(WRITES_FILE, name) || *name == "open" && opens_to_write(rest) {
                self.path_call(&["tee"], expression(rest, false), &tokens[..at]);
            }
        }
    }

    fn run_call(&mut self, arguments: &[Token]) {
        let keyword = arguments.iter().position(|token| matches!(token, Token::Sign(b'=' | b'{')));
        let texts = arguments[..keyword.unwrap_or(arguments.len())].iter().filter_map(|token| match token {
            Token::Text(text) => Some(crate::lex::unescape(text)),
            _ => None,
        });
        match &texts.collect::<Vec<_>>()[..] {
            [line] => self.guess(line),
            words => {
                let words: Vec<_> = words.iter().map(|text| self.filled(text)).collect();
                self.command(&words);
            }
        }
    }

    /// Gives a call on a path as `program` with that path.
    fn path_call<'a>(&mut self, program: &[&str], mut argument: &'a [Token<'a>], before: &'a [Token<'a>]) {
        if let [name @ Token::Name(_)] = argument {
            let recent = &before[before.len().saturating_sub(8 * REACH)..];
            let set = recent.windows(2).rposition(|pair| pair == [*name, Token::Sign(b'=')]);
            argument = set.map_or(&[], |at| expression(&recent[at + 2..], false));
        }
        // In `folder + "/name"`, the start of the path is not in sight.
        if let [Token::Name(name), Token::Sign(b'+'), ..] = argument
            && !listed("home HOME", name)
        {
            return;
        }
        let mut parts = Vec::new();
        for token in argument {
            match token {
                Token::Name("home" | "homedir" | "HOME") | Token::Text("HOME") => parts.push(Part::Folder("~".into())),
                Token::Name("getcwd" | "cwd" | "pwd") => parts.extend(self.variable("PWD")),
                Token::Name("gettempdir" | "tmpdir" | "mkdtemp" | "mkdtempSync") => return,
                Token::Text("os" | "path" | "node:os" | "node:path") => {}
                Token::Text(text) => {
                    let path = text.strip_prefix('~').inspect(|_| parts.push(Part::Folder("~".into())));
                    parts.extend((!parts.is_empty()).then(|| Part::Text("/".into())));
                    let word = self.filled(path.unwrap_or(text));
                    parts.extend(crate::expand::parts_of(&word).iter().cloned());
                }
                _ => {}
            }
        }
        // A name at the end, as in `join(folder, name)`, is a part of the path that is not in sight.
        if let Some(Token::Name(_)) = argument.iter().rfind(|token| **token != Token::Sign(b')'))
            && argument.contains(&Token::Sign(b','))
        {
            parts.push(Part::Text("/_".into()));
        }
        if !parts.is_empty() {
            self.command(&Vec::from_iter(program.iter().map(|word| literal(word)).chain([word_of(parts)])));
        }
    }

    fn filled(&mut self, text: &str) -> Word {
        self.expand_whole(&[crate::tree::Piece::Quoted(text.into())])
    }
}
