//! `barbless plugin`.

mod build;
mod inspect;
mod kit;
mod new;
mod test;

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Error, Result, ensure};
use barbless_sandbox::{MAX_COMPONENT_BYTES, Plugin};

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a plugin in a new folder
    New(new::New),
    /// Build the plugin in a folder, and leave NAME.wasm there
    Build(build::Build),
    /// Say what a component is and what it asks for, without compiling or running it
    Inspect(inspect::Inspect),
    /// Run a plugin in the sandbox: on the cases in its tests.json, or on one event
    Test(Box<test::Test>),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::New(command) => command.run(),
            Self::Build(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Test(command) => command.run(context),
        }
    }
}

/// Reads a regular file that is no larger than a component may be.
fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() <= MAX_COMPONENT_BYTES as u64, "it is larger than {} MiB", MAX_COMPONENT_BYTES >> 20);
        Ok(fs::read(path)?)
    };
    read().with_context(|| path.display().to_string())
}

fn read_plugin(path: &Path) -> Result<Plugin> {
    Plugin::read(read(path)?).map_err(Error::msg).with_context(|| path.display().to_string())
}

/// A dropped-in action cannot stand in for a built-in, so under such a name it would never run.
fn refuse_built_in_name(name: &str) -> Result<()> {
    let taken = barbless_sandbox::built_in_names().any(|built_in| built_in.eq_ignore_ascii_case(name));
    ensure!(!taken, "`{name}` is the name of a built-in; pick another");
    Ok(())
}
