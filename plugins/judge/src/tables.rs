//! The rows of `tables/*.txt`, which say what their fields mean.

/// A line of `reads.txt`.
pub struct Read {
    pub pattern: &'static str,
    pub operands: Operands,
    pub not: &'static str,
    pub only: &'static str,
    pub text: &'static str,
    pub file: &'static str,
    pub most: &'static str,
    pub check: &'static str,
}

impl Read {
    const ANY: Self =
        Self { pattern: "", operands: Operands::None, not: "", only: "", text: "", file: "", most: "", check: "" };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    None,
    Text,
    Names,
    Counted,
    Files,
    Search,
    Revisions,
    Command,
}

/// A line of `effects.txt`.
pub struct Rule {
    pub pattern: &'static str,
    pub effect: Effect,
    /// The reason of `Refuse` and `Ask`. For the others, the flags that take a value.
    pub note: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Refuse,
    Ask,
    GitPush,
    GitDiscard,
    Sql,
    DeleteTree,
    Delete,
    DeleteFound,
    Mirror,
    Move,
    Overwrite,
    OverwriteLast,
    OverwriteOf,
    OverwriteNamed,
    ChangeModes,
    Download,
    Decode,
    Interpret,
    Reveal,
    Send,
    Upload,
    Request,
    Launch,
    Check,
    Text,
}

include!(concat!(env!("OUT_DIR"), "/tables.rs"));
