//! `barbless`, the program for people.

#[macro_use]
mod output;
mod commands;
mod context;
mod owner;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use barbless_channel::Home;
use clap::Parser;

use crate::context::Context;

/// A sandboxed host for the hooks of coding agents.
#[derive(Parser)]
#[command(name = "barbless", version)]
struct Cli {
    /// The folder with your hooks, keys and receipts [default: the one that `setup` chose, or ~/.barbless]
    #[arg(long, global = true, env = "BARBLESS_HOME", value_name = "DIR", hide_env_values = true, display_order = 900)]
    home: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true, display_order = 901)]
    json: bool,
    /// Do not ask for confirmation
    #[arg(long, short, global = true, display_order = 902)]
    yes: bool,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    barbless_sandbox::compile_apart();
    let Cli { home, json, yes, command } = Cli::parse();
    let home = Home::locate(home).map_err(|failure| anyhow::anyhow!("{failure}. {}", failure.code.remedy()));
    let done = home.and_then(|home| command.run(&Context { home, json, yes }));
    let Err(error) = done else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "barbless: {}", barbless_pipeline::printable(&format!("{error:#}")));
    ExitCode::from(if error.is::<context::Usage>() { 2 } else { 1 })
}
