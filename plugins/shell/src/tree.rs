//! The syntax tree.

use std::cell::OnceCell;
use std::rc::Rc;

use barbless_sdk::shell::RedirectKind;

pub type List = Vec<Chain>;
pub type Pieces = Vec<Piece>;

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub links: Vec<(Join, Vec<Node>)>,
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Join {
    First,
    And,
    Or,
}

/// One stage of a pipeline.
pub struct Node {
    pub form: Form,
    pub redirections: Vec<Redirection>,
}

pub enum Form {
    Simple {
        assignments: Vec<(String, Pieces)>,
        words: Vec<Pieces>,
    },
    Group(List),
    Subshell(List),
    /// An `if` or a `case`: the words that it expands, and lists that each may or may not run.
    Branches(Vec<Pieces>, Vec<List>),
    While(List),
    For {
        name: String,
        values: Vec<Pieces>,
        body: List,
    },
    Function(String, Rc<Node>),
}

pub enum Redirection {
    File(RedirectKind, Pieces),
    /// `>&word`: a file, unless the word names a descriptor.
    Duplicate(RedirectKind, Pieces),
    /// A here-string, or a here-document, whose text is only read at the end of its line.
    Text(Rc<OnceCell<Pieces>>),
}

pub enum Piece {
    Bare(String),
    Quoted(String),
    /// An unquoted `{`, `,` or `}`.
    Brace(u8),
    Variable {
        name: String,
        operation: Option<(Operation, Pieces)>,
        quoted: bool,
    },
    Substitution {
        list: List,
        quoted: bool,
    },
    Process(List),
    Arithmetic(Pieces),
    /// An array or the like, which may hold substitutions.
    Opaque(Pieces),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    /// `${x:-word}`
    Default,
    /// `${x:?word}`
    Required,
    /// `${x#pattern}` and `${x%pattern}`, or with the sign doubled.
    Trim {
        end: bool,
        longest: bool,
    },
    Other,
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.as_bytes()[0].is_ascii_digit() && text.bytes().all(is_name_byte)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
