//! One file for each command.

mod allow;
mod daemon;
mod demo;
mod given;
mod hooks;
mod judge;
mod once;
mod plugin;
mod proposals;
mod receipts;
mod registry;
mod replay;
mod secrets;
mod trim;
mod ui;

use anyhow::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the whole product in a throw-away home
    Demo,
    /// Run, start or stop the daemon
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// List, check, change and try hooks
    Hooks(Box<hooks::Arguments>),
    /// Cut a log on standard input to what the agent would get
    Trim(trim::Trim),
    #[cfg(unix)]
    #[command(hide = true)]
    ShellExit(trim::ShellExit),
    #[cfg(unix)]
    #[command(hide = true)]
    Relay(trim::Relay),
    /// Say what the hooks make of a shell line, part by part
    Judge(judge::Judge),
    /// Let one command that the judge stopped through, once
    Once(once::Once),
    /// Say what today's hooks would have done in past sessions
    Replay(replay::Replay),
    /// Review a project's hooks, and allow them as they are
    Allow(allow::Allow),
    /// Withdraw what was allowed of a project's hooks
    Revoke(allow::Revoke),
    /// Decide on the changes that agents proposed
    Proposals(proposals::Arguments),
    /// Open the page, where you decide on proposals, edit hooks and watch sessions
    Ui(ui::Arguments),
    /// Start, build, inspect and test a plugin
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Keep named secrets, encrypted
    #[command(subcommand)]
    Secrets(secrets::Command),
    /// Register the native commands that a project's hooks may name
    #[command(subcommand)]
    Commands(registry::Command),
    /// List and verify the receipts of turns
    #[command(subcommand)]
    Receipts(receipts::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Demo => demo::run(),
            Self::Daemon(command) => command.run(context),
            Self::Hooks(command) => command.run(context),
            Self::Trim(command) => command.run(context),
            #[cfg(unix)]
            Self::ShellExit(command) => command.run(context),
            #[cfg(unix)]
            Self::Relay(command) => command.run(context),
            Self::Judge(command) => command.run(context),
            Self::Once(command) => command.run(context),
            Self::Replay(command) => command.run(context),
            Self::Allow(command) => command.run(context),
            Self::Revoke(command) => command.run(context),
            Self::Proposals(command) => command.run(context),
            Self::Ui(command) => command.run(context),
            Self::Plugin(command) => command.run(context),
            Self::Secrets(command) => command.run(context),
            Self::Commands(command) => command.run(context),
            Self::Receipts(command) => command.run(context),
        }
    }
}
