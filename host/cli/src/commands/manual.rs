//! `barbless completions` and `barbless man`, both made from the definitions of the commands.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::CommandFactory;

use crate::Cli;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Write a page for each command into this folder, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "barbless", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

impl Man {
    pub fn run(self) -> Result<()> {
        let Some(folder) = self.out else {
            return Ok(clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?);
        };
        let written = fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
        written.with_context(|| format!("cannot write the pages into {}", folder.display()))
    }
}
