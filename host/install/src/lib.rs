//! Ties barbless to the agents and to the login, checks those ties, and undoes them.
//!
//! A [`Plan`] gathers new texts for settings files, which the `merge` component works out, and writes nothing until
//! it is committed. [`check`] only reads.

pub mod check;
mod command;
pub mod contents;
mod document;
mod file;
mod finding;
mod mount;
mod places;
mod plan;
pub mod service;
mod trust;

use std::path::PathBuf;

use anyhow::{Context, Result};
use barbless_channel::Home;
pub use finding::{Finding, Level};
pub use places::{Mount, found_agents};
pub use plan::{Draft, Plan};

/// What mounts and the login service point at.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The home.
    pub home: Home,
    /// `barbless`.
    pub program: PathBuf,
    /// `barbless-hook`, beside it.
    pub client: PathBuf,
}

impl Installation {
    /// The installation that this program is part of.
    pub fn of(home: &Home) -> Result<Self> {
        let program = std::env::current_exe().context("cannot tell where this program is")?;
        // A link on the PATH has no client beside it. On Windows this would give a path that no shell takes.
        let program = if cfg!(unix) { program.canonicalize().unwrap_or(program) } else { program };
        let beside = |name| program.with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX));
        let client = beside("barbless-hook");
        Ok(Self { home: home.clone(), program: if program.exists() { program } else { beside("barbless") }, client })
    }
}

/// A path as the text that a settings file holds.
fn text_of(path: &std::path::Path) -> Result<&str> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.with_context(|| format!("the path {path:?} is not plain text, so no settings file can hold it"))
}
