//! One file for each command.

mod allow;
mod capture;
mod daemon;
mod demo;
mod doctor;
mod emit;
mod forget;
mod given;
mod hooks;
mod import;
mod judge;
mod launch;
mod manual;
mod mcp;
mod mount;
mod once;
mod otlp;
mod plugin;
mod proposals;
mod receipts;
mod registry;
mod replay;
mod secrets;
mod service;
mod sessions;
mod setup;
mod status;
mod trim;
mod ui;

use anyhow::Result;
pub use emit::SESSION_VARIABLE;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the whole product in a throw-away home
    Demo,
    /// Mount every agent, start the daemon at login, and check it all
    Setup(setup::Setup),
    /// Undo `setup` and every mount
    Uninstall(setup::Uninstall),
    /// Merge barbless's hooks into one settings file of an agent
    Mount(mount::Arguments),
    /// Show what runs and what is mounted
    Status,
    /// Check everything, and say how to mend what is broken
    Doctor(doctor::Doctor),
    /// Start the daemon at login
    #[command(subcommand)]
    Service(service::Command),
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
    /// Serve the tools with which an agent proposes hooks, by MCP on standard input and output
    Mcp,
    /// Show what each agent is doing
    Sessions(sessions::Arguments),
    /// Run an agent that has no hooks, and report what it does
    Launch(launch::Launch),
    /// Send one event from a script
    Emit(emit::Emit),
    /// Export events to an OpenTelemetry collector
    #[command(subcommand)]
    Otlp(otlp::Command),
    /// Keep named secrets, encrypted
    #[command(subcommand)]
    Secrets(secrets::Command),
    /// Register the native commands that a project's hooks may name
    #[command(subcommand)]
    Commands(registry::Command),
    /// List, verify and prove the receipts of turns
    #[command(subcommand)]
    Receipts(receipts::Command),
    /// Choose what is kept beyond receipts, and read it
    Capture(capture::Arguments),
    /// Archive the transcripts that the daemon missed
    Import(import::Import),
    /// Destroy the salts and the kept content of a turn, a session, or all before a date
    Forget(forget::Forget),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Print the man page
    Man(manual::Man),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Demo => demo::run(),
            Self::Setup(command) => command.run(context),
            Self::Uninstall(command) => command.run(context),
            Self::Mount(command) => command.run(context),
            Self::Doctor(command) => command.run(context),
            Self::Service(command) => command.run(context),
            Self::Status => status::run(context),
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
            Self::Mcp => mcp::run(context),
            Self::Sessions(command) => command.run(context),
            Self::Launch(command) => command.run(context),
            Self::Emit(command) => command.run(context),
            Self::Otlp(command) => command.run(context),
            Self::Secrets(command) => command.run(context),
            Self::Commands(command) => command.run(context),
            Self::Receipts(command) => command.run(context),
            Self::Capture(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Forget(command) => command.run(context),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }
}
