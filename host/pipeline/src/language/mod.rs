//! The hook language: from a file's text to hooks that are ready to match.

pub(crate) mod caution;
pub(crate) mod condition;
pub(crate) mod document;
pub(crate) mod edit;
mod globs;
pub(crate) mod hook;
pub(crate) mod limit;
pub(crate) mod set;
mod sieve;
pub(crate) mod spec;
pub(crate) mod templates;
